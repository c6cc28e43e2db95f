"""Write a file or folder so that a reader sees the old one or the whole new one."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

#: The pattern of the hidden names that a killed process may leave behind.
DRAFTS = f".{'[0-9a-f]' * 32}.tmp"


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def _flush(path: Path) -> None:
    """Have the device store a file's bytes, or a folder's names where the system can."""
    with suppress(OSError) if path.is_dir() else nullcontext():
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _keep_access(old: Path, new: Path) -> None:
    """Give `new` the owner, group, mode and access list of `old`."""
    if not old.exists() or old.is_dir() != new.is_dir():
        return
    was, now = old.stat(), new.stat()
    if (was.st_uid, was.st_gid) != (now.st_uid, now.st_gid):
        for owner in (-1, was.st_uid):  # only root may give a file away
            with suppress(OSError):
                os.chown(new, owner, was.st_gid)
    with suppress(PermissionError):  # a file system that has no modes
        shutil.copystat(old, new)
        os.utime(new, ns=(now.st_atime_ns, now.st_mtime_ns))
        if new.stat().st_gid != was.st_gid:  # the old group's rights are not for another
            new.chmod(stat.S_IMODE(was.st_mode) & ~stat.S_IRWXG | (was.st_mode & stat.S_IRWXO) << 3)


def move_over(source: Path, target: Path) -> None:
    """After a power cut too, `target` is the old one or the new one, and has the old one's mode."""
    for path in [*source.rglob("*"), source]:
        _flush(path)
        _keep_access(target / path.relative_to(source), path)
    if target.is_dir():
        old = _beside(target)
        try:
            target.rename(old)
            source.rename(target)
        finally:
            if not target.exists():
                old.rename(target)
            _flush(target.parent)
            remove(old)
    else:
        source.replace(target)
        _flush(target.parent)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path that takes the place of `target`, unless the block fails.

    It lies in a hidden folder that nobody else may enter, since `target` may be private. An error
    that names it is made to name `target`, which the user knows.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    hidden = _beside(target)
    try:
        hidden.mkdir(0o700)
        yield hidden / target.name
        move_over(hidden / target.name, target)
    except Exception as error:
        _rename_in(error, f"{hidden.name}{os.sep}", "")
        _rename_in(error, hidden.name, target.name)
        raise
    finally:
        with suppress(OSError):  # on a read-only disk it would hide the first error
            remove(hidden)


def _rename_in(error: Exception, old: str, new: str) -> None:
    def renamed(value: object) -> object:
        return str(value).replace(old, new) if isinstance(value, str | Path) else value

    error.args = tuple(map(renamed, error.args))
    for field in ("filename", "filename2", "strerror"):
        if value := getattr(error, field, None):
            setattr(error, field, renamed(value))
