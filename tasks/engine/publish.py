"""Copy finished outputs from the cache into results/, where they outlive it."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from topolocate.schemas.errors import InputError
from topolocate.tasks.engine.cache import locked
from topolocate.tasks.io.atomic import DRAFTS, remove, replacing
from topolocate.tasks.io.files import files_in
from topolocate.tasks.io.store import read_json, write_json

#: Files by their relative name under a target folder.
Files = dict[str, Path]


def listing(folder: Path, under: str = "") -> Files:
    return {str(Path(under) / file.relative_to(folder)): file for file in files_in(folder)}


def results_lock(results: Path) -> AbstractContextManager[None]:
    return locked(results / ".lock", "results")


def _differing(files: Files, target: Path) -> list[str]:
    """The top-level names under `target` that do not hold just what `files` says."""
    differing = []
    for top in dict.fromkeys(Path(name).parts[0] for name in files):
        wanted = {target / n: source for n, source in files.items() if Path(n).parts[0] == top}
        if (
            not (target / top).exists()
            or set(files_in(target / top)) != set(wanted)
            or not all(filecmp.cmp(copy, source) for copy, source in wanted.items())
        ):
            differing.append(top)
    return differing


def holds(files: Files, target: Path) -> bool:
    return not _differing(files, target)


def mirror(files: Files, target: Path, *, overwrite: bool = True) -> list[str]:
    """Make `target` hold `files`, and return the names that changed. Hold `results_lock`.

    Everything is copied before anything is replaced, so a full disk leaves the old files whole.
    """
    for leftover in target.glob(DRAFTS):
        remove(leftover)
    changed = [n for n in _differing(files, target) if overwrite or not (target / n).exists()]
    with ExitStack() as stack:
        for top in changed:
            temporary = stack.enter_context(replacing(target / top))
            for name, source in files.items():
                if Path(name).parts[0] == top:
                    copy = temporary.joinpath(*Path(name).parts[1:])
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(source, copy)
    return changed


@dataclass(frozen=True)
class Published:
    """`results/<corpus>/<experiment>/`."""

    folder: Path

    @property
    def corpus(self) -> str:
        return self.folder.parent.name

    def __str__(self) -> str:
        return f"{self.corpus}/{self.folder.name}"

    @property
    def record(self) -> dict[str, Any]:
        """`run`: its folder in runs/. `source`: the corpus's hash. `uses`: its cache entries."""
        return read_json(self.folder / "run.json")

    @property
    def complete(self) -> bool:
        names = ("run.json", "metrics.json", "predictions.parquet")
        return all((self.folder / name).exists() for name in names)

    def holds(self, files: Files) -> bool:
        return self.complete and holds(files, self.folder)

    def _says(self, record: dict[str, Any]) -> bool:
        try:
            return self.complete and record.items() <= self.record.items()
        except InputError:  # damaged, and about to be written again
            return False

    def update(self, files: Files, record: dict[str, Any]) -> None:
        mirror(files, self.folder / "runs" / record["run"], overwrite=False)
        if "metrics.json" in mirror(files, self.folder):
            remove(self.folder / "report.html")
        if not self._says(record):
            with replacing(self.folder / "run.json") as temporary:
                write_json(temporary, record)


def published(results: Path) -> Iterator[Published]:
    found = (Published(path.parent) for path in sorted(results.glob("*/*/run.json")))
    return (result for result in found if result.complete)
