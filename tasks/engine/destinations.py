"""Where the inbox's results go: a folder, or an fsspec URL. Files are told by relative names."""

import filecmp
import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from topolocate.tasks.engine.step import fingerprint
from topolocate.tasks.io.atomic import DRAFTS, remove, replacing
from topolocate.tasks.io.remote import has_folders, reaching, remote_files, state


class LocalDestination:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __str__(self) -> str:
        return str(self.folder)

    def under(self, name: str) -> list[str]:
        """The file of this name, or the files in the folder of this name."""
        if (self.folder / name).is_dir():
            return [f"{name}/{file.name}" for file in (self.folder / name).glob("[!.]*")]
        return [name] * (self.folder / name).exists()

    def holds(self, name: str, file: Path, digest: str) -> bool:
        return (self.folder / name).is_file() and filecmp.cmp(self.folder / name, file)

    def put(self, name: str, file: Path, digest: str) -> None:
        with replacing(self.folder / name) as temporary:
            shutil.copy2(file, temporary)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            remove(self.folder / name)

    def tidy(self) -> None:
        """Drop the half-copied files of a killed run. Hold `results_lock`."""
        for leftover in list(self.folder.rglob(DRAFTS)):
            remove(leftover)


class RemoteDestination:
    """`notes` is a folder for what was sent, so that no file is fetched to be compared."""

    def __init__(self, url: str, notes: Path) -> None:
        self.url, self.notes = url, notes

    def __str__(self) -> str:
        return self.url

    @cached_property
    def files(self) -> dict[str, tuple[int, str]]:
        return remote_files(self.url)

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for name in self.files:
            folders.setdefault(name.rpartition("/")[0], []).append(name)
        return folders

    def under(self, name: str) -> list[str]:
        return [found for found in (name, *self._folders.get(name, ())) if found in self.files]

    def _note(self, name: str) -> Path:
        return self.notes / fingerprint([self.url, name])

    def holds(self, name: str, file: Path, digest: str) -> bool:
        with suppress(FileNotFoundError, KeyError, ValueError):
            return json.loads(self._note(name).read_bytes()) == [digest, *self.files[name]]
        return False

    def put(self, name: str, file: Path, digest: str) -> None:
        files = self.files
        with reaching(self.url) as (system, root):
            if has_folders(self.url):
                system.makedirs(f"{root}/{name}".rpartition("/")[0], exist_ok=True)
            system.put_file(str(file), f"{root}/{name}")
            files[name] = state(system.info(f"{root}/{name}"))
        with replacing(self._note(name)) as temporary:
            temporary.write_text(json.dumps([digest, *files[name]]))

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            with reaching(self.url) as (system, root):
                system.rm_file(f"{root}/{name}")
            del self.files[name]
            self._note(name).unlink(missing_ok=True)

    def tidy(self) -> None:
        """An upload that was cut short has no note, and so is made again."""


def destination_at(address: str | Path, notes: Path) -> LocalDestination | RemoteDestination:
    """A file:// URL is a folder like any other, whose files are replaced whole."""
    if isinstance(address, Path):
        return LocalDestination(address)
    if not address.startswith(("file://", "local://")):
        return RemoteDestination(address, notes)
    with reaching(address) as (_, folder):
        return LocalDestination(Path(folder))
