"""The content-addressed cache: `cache/<stage>/<key>/` holds what one call of a step wrote."""

import json
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from topolocate.schemas.errors import InputError, TopolocateError, TransientError
from topolocate.tasks.engine.progress import log
from topolocate.tasks.engine.sources import file_digest, signature
from topolocate.tasks.engine.step import Step, fingerprint
from topolocate.tasks.io.atomic import move_over, remove, replacing
from topolocate.tasks.io.files import files_in

MANIFEST = ".entry.json"
NEW = "not run yet"


@dataclass(frozen=True)
class Entry:
    folder: Path
    files: dict[str, str]  # the SHA-256 of each file, by relative name

    def digest(self, name: str = "") -> str:
        """A hash of the contents of the entry, or of one file or folder in it."""
        if name in self.files:
            return self.files[name]
        prefix = f"{name}/" if name else ""
        return fingerprint(
            {n.removeprefix(prefix): sha for n, sha in self.files.items() if n.startswith(prefix)}
        )


@dataclass(frozen=True)
class Call:
    """A job whose inputs all exist: everything that a worker needs in order to do it."""

    step: Step
    label: str
    arguments: dict[str, Any]
    recipe: dict[str, Any]  # the arguments, with hashes in place of paths
    sources: dict[Path, str]  # the signature of each user's file when it was hashed
    cache: Path
    force: bool

    def __str__(self) -> str:
        return f"{self.step.stage} {self.label}"

    @cached_property
    def folder(self) -> Path:
        return self.cache / self.step.stage / fingerprint([self.step, self.recipe])

    @property
    def record(self) -> Path:
        """Where the recipe of the last call with this label is kept, to say what has changed."""
        return self.cache / "recipes" / fingerprint([self.step.function.__name__, self.label])


def find(folder: Path) -> Entry | None:
    """The entry in `folder`, if each of its files is as it was written."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        for name, (size, modified, sha) in manifest.items():
            stat = (folder / name).stat()
            if stat.st_size != size:
                return None
            if stat.st_mtime_ns != modified and file_digest(folder / name) != sha:
                return None
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return Entry(folder, {name: sha for name, (_, _, sha) in manifest.items()})


def _seal(folder: Path) -> dict[str, str]:
    manifest = {
        file.relative_to(folder).as_posix(): (s.st_size, s.st_mtime_ns, file_digest(file))
        for file, s in ((file, file.stat()) for file in files_in(folder))
    }
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return {name: sha for name, (_, _, sha) in manifest.items()}


@contextmanager
def locked(path: Path, what: str) -> Iterator[None]:
    """Hold a lock that the system frees when the process dies, however it dies."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("%s: waiting for another run", what)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _join_series(call: Call, partial: Path) -> None:
    rest = {
        name: {**value, call.step.extended_by: None}
        if isinstance(value, dict) and call.step.extended_by in value
        else value
        for name, value in call.recipe.items()
    }
    (partial / f".series-{fingerprint(json.dumps(rest))}").touch()


def series(out: Path) -> list[Path]:
    """A running step's folder, and those of the calls that differed only in `extended_by`."""
    markers = (found for own in out.glob(".series-*") for found in out.parent.glob(f"*/{own.name}"))
    return sorted({out, *(marker.parent for marker in markers)})


def build(call: Call) -> Entry:
    """Run the step, unless another run has done so meanwhile."""
    folder = call.folder
    partial = folder.with_suffix(".partial")
    with locked(folder.with_suffix(".lock"), str(call)):
        if not call.force and (entry := find(folder)):
            return entry
        if call.force or not call.step.resumable:
            remove(partial)
        partial.mkdir(exist_ok=True)
        try:
            if call.step.extended_by and not call.force:
                _join_series(call, partial)
            _run(call, partial)
            if call.step.extended_by and call.force:  # it may be gone on from, but began anew
                _join_series(call, partial)
            files = _seal(partial)
        except BaseException as error:
            # Checkpoints outlive an interruption, a full disk or a lost worker. After any other
            # failure they may be its cause.
            passing = OSError | MemoryError | TransientError | BrokenExecutor
            interrupted = isinstance(error, passing) or not isinstance(error, Exception)
            if not (call.step.resumable and interrupted):
                remove(partial)
            raise
        move_over(partial, folder)
        with replacing(call.record) as record:
            record.write_text(json.dumps(call.recipe))
        return Entry(folder, files)


def _run(call: Call, out: Path) -> None:
    try:
        call.step(out, **call.arguments)
    finally:
        for path, before in call.sources.items():
            if not path.exists() or signature(path) != before:
                raise InputError(f"{path}: changed while it was being read. Run again.")


def why_stale(call: Call) -> str:
    if call.force:
        return "forced"
    if call.folder.exists():
        return "its cached output is damaged"
    if call.folder.with_suffix(".partial").exists():
        return "it was not finished"
    try:
        last = json.loads(call.record.read_bytes())
    except (FileNotFoundError, ValueError):
        return NEW
    changes = []
    for name, now in call.recipe.items():
        before = last.get(name)
        if isinstance(now, dict) and isinstance(before, dict):
            changes += [key for key in now | before if now.get(key) != before.get(key)]
        elif now != before:
            changes.append(name)
    return f"{', '.join(changes[:4])} changed" if changes else "its output is not in the cache"


@contextmanager
def in_use(cache: Path) -> Iterator[None]:
    """Keep `sweep` away while a run reads and writes the cache."""
    from filelock import FileLock

    badge = FileLock(cache / "running" / uuid.uuid4().hex)
    with locked(cache / "gate.lock", "run"):
        badge.acquire()
    try:
        yield
    finally:
        badge.release()
        Path(badge.lock_file).unlink(missing_ok=True)


def sweep(cache: Path, keep: set[str], stages: list[str], *, dry_run: bool) -> tuple[int, int]:
    """Drop each "<stage>/<key>" of these stages not in `keep`. Returns the entries and bytes."""
    from filelock import FileLock, Timeout

    entries = size = 0
    with locked(cache / "gate.lock", "clean"):
        for badge in cache.glob("running/*"):
            try:
                with FileLock(badge, timeout=0):
                    badge.unlink(missing_ok=True)
            except Timeout:
                raise TopolocateError(f"{cache}: a run is using it. Clean after the run.") from None
        for stage in stages:
            for path in list(cache.glob(f"{stage}/*")):
                if f"{stage}/{path.stem}" not in keep:
                    entries += path.is_dir()
                    size += sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
                    if not dry_run:
                        remove(path)
    return entries, size
