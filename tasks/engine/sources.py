"""The user's files: what is in them, and whether they have finished arriving."""

import hashlib
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from topolocate.tasks.engine.step import fingerprint
from topolocate.tasks.io.atomic import replacing
from topolocate.tasks.io.files import files_in

#: The hash of a larger file is remembered for as long as its size and times stay the same.
REMEMBER_BYTES = 16 * 2**20


def user_cache() -> Path:
    """For what cannot be kept in a workspace."""
    return platformdirs.user_cache_path("topolocate")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def signature(path: Path) -> str:
    """Changes whenever something under `path` is written."""
    stats = ((file, file.stat()) for file in files_in(path))
    return fingerprint([(file, s.st_size, s.st_mtime_ns) for file, s in stats])


def source_digest(path: Path, memory: Path, *, quick: bool = False) -> str:
    """A hash of the names and contents under `path`.

    With `quick` nothing is written, and a large file that was never hashed counts as new.
    """

    def digest(file: Path) -> str:
        stat = file.stat()
        if stat.st_size < REMEMBER_BYTES:
            return file_digest(file)
        note = memory / fingerprint([file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
        if note.exists() and len(known := note.read_bytes()) == 64:
            return known.decode("latin-1")
        if quick:
            return "unread"
        found = file_digest(file)
        with replacing(note) as temporary:
            temporary.write_text(found)
        return found

    return fingerprint([(file.relative_to(path.parent), digest(file)) for file in files_in(path)])


def _open_for_writing() -> set[Path]:
    if sys.platform != "linux":  # other systems are slow to answer, and do not tell the mode
        return set()
    import psutil

    files: set[Path] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            files |= {Path(f.path) for f in process.open_files() if f.mode != "r"}
    return files


def arriving(paths: Iterable[Path], settle_seconds: float) -> set[Path]:
    """Those of `paths` that are still being written.

    Waits until the newest has been left alone for `settle_seconds`, and no longer than that.
    """
    files = {path: list(files_in(path)) for path in paths if path.exists()}
    before = {path: signature(path) for path in files}
    newest = max((file.stat().st_mtime for each in files.values() for file in each), default=0)
    time.sleep(min(settle_seconds, max(0, newest + settle_seconds - time.time())))
    held = _open_for_writing() if files else set()
    return {
        path
        for path in files
        if signature(path) != before[path] or any(file.resolve() in held for file in files[path])
    }
