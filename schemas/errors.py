"""Failures that a user can mend. Each is shown as one message, with no traceback."""


class TopolocateError(Exception):
    """An expected failure. The message names the file, the place in it and the fix."""


class InputError(TopolocateError):
    """A file that cannot be used as it is."""


class SettingsError(TopolocateError):
    """An unknown setting, name or value."""


class ModelError(TopolocateError):
    """A model that cannot be found, downloaded, loaded or trained."""
