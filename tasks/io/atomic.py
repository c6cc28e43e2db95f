"""Write a file or folder so that a reader sees the old one or the whole new one."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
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
    old = target.rename(_beside(target))
    source.rename(target)
    remove(old)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`, which takes its place unless the block fails."""
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = _beside(target)
    try:
        yield temporary
        move_over(temporary, target)
    finally:
        remove(temporary)
