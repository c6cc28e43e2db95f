"""Failures that a user can mend. Each is shown as one message, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class TopolocateError(Exception):
    """An expected failure. The message names the file, the place in it and the fix."""


class InputError(TopolocateError):
    """A file that cannot be used as it is."""

    record: object = None  # where only one record of it is at fault: its text, or its values

    def about(self, record: object) -> "InputError":
        self.record = record
        return self


class SettingsError(TopolocateError):
    """An unknown setting, name or value."""


class ModelError(TopolocateError):
    """A model that cannot be found, downloaded, loaded or trained."""


class TransientError(TopolocateError):
    """A failure that may pass by itself, so that the same job is worth another try."""


class HubUnreachable(ModelError, TransientError):
    """A model's files are not all in the cache, and the hub does not answer."""


@contextmanager
def needs(what: str, extra: str | None = None) -> Iterator[None]:
    """Around imports that the light install lacks: say what to install, with no traceback."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not error.name or error.name.startswith("topolocate"):
            raise
        package = f'"./lite[{extra}]"' if extra else "."
        raise TopolocateError(
            f"{what} needs {error.name.partition('.')[0]}, which is not installed. "
            f"In topolocate's folder: pip install {package}"
        ) from error


def needs_full_install(what: str) -> None:
    """Refuse at the start what the light install could only begin."""
    with needs(what):
        if find_spec("prefect") is None:
            raise ModuleNotFoundError(name="prefect")
