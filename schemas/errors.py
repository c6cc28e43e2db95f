"""Failures that a user can mend. Each is shown as one message, with no traceback."""


class TopolocateError(Exception):
    """An expected failure. The message names the file, the place in it and the fix."""


class InputError(TopolocateError):
    """A file that cannot be used as it is."""


class SettingsError(TopolocateError):
    """An unknown setting, name or value."""


class ModelError(TopolocateError):
    """A model that cannot be found, downloaded, loaded or trained."""


class TransientError(TopolocateError):
    """A failure that may pass by itself, so that the same job is worth another try."""


class HubUnreachable(ModelError, TransientError):
    """A model's files are not all in the cache, and the hub does not answer."""
