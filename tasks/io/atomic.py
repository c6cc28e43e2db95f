"""Write a file or folder so that a reader sees the old one or the whole new one."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def move_over(source: Path, target: Path) -> None:
    if not target.is_dir():
        source.replace(target)
        return
    old = _beside(target)
    try:
        target.rename(old)
        source.rename(target)
    finally:
        if not target.exists():
            old.rename(target)
        remove(old)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`, which takes its place unless the block fails.

    An error that names the hidden path is made to name `target`, which the user knows.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = _beside(target)
    try:
        yield temporary
        move_over(temporary, target)
    except Exception as error:
        _rename_in(error, temporary.name, target.name)
        raise
    finally:
        with suppress(OSError):  # on a read-only disk it would hide the first error
            remove(temporary)


def _rename_in(error: Exception, old: str, new: str) -> None:
    def renamed(value: object) -> object:
        return str(value).replace(old, new) if isinstance(value, str | Path) else value

    error.args = tuple(map(renamed, error.args))
    for field in ("filename", "filename2", "strerror"):
        if value := getattr(error, field, None):
            setattr(error, field, renamed(value))
