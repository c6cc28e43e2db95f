"""What is in a workspace: its settings, and the files that were dropped into it."""

import tomllib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from topolocate.schemas.config import Config, parse_config
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.settings import unknown
from topolocate.tasks.engine.sources import arriving, signature
from topolocate.tasks.io.files import printable, stem
from topolocate.tasks.io.folders import entries_in, files_under

FOLDERS = ("corpora", "rasters", "wikipedia", "gazetteers", "inbox")
#: What results/ holds besides corpora.
RESERVED = ("inbox", "index.html")


def read_config(path: Path) -> Config:
    # Notepad adds ".txt" without showing it, and the settings would be passed over in silence.
    for near in () if path.exists() else sorted(path.parent.glob("[Tt]*")):
        if near.name.lower() in (path.name, f"{path.name}.txt"):
            raise SettingsError(f"{near}: is not read under this name. Rename it {path.name}.")
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path}: not UTF-8 at byte {error.start}. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f'{path}: not valid TOML: {error}. Write each setting as key = "text", key = 1.5 or '
            'key = ["a", "b"].'
        ) from None
    config = parse_config(content, str(path))
    if config.experiments or config.run.experiments:
        from topolocate.tasks.families.experiments import check_experiments

        check_experiments(config, str(path))
    return config


def _by_name(paths: list[Path]) -> dict[str, list[Path]]:
    named = defaultdict(list)
    for path in paths:
        named[stem(path)].append(path)
    return dict(named)


def _state(path: Path) -> str | None:
    try:
        return signature(path)
    except OSError:
        return None


def root_of(folder: str | Path) -> Path:
    root = Path(folder).expanduser().resolve()
    if not root.is_dir():
        raise InputError(f"{root}: no such workspace. Make one with `topolocate init`.")
    if printable(str(root)) != str(root):  # Arrow, SQLite and GDAL take paths as UTF-8
        raise InputError(
            f"{printable(str(root))}: this path is not UTF-8, or is not read as such. "
            "Rename the folder, or start Python with PYTHONUTF8=1."
        )
    return root


@dataclass(frozen=True)
class Workspace:
    root: Path
    config: Config

    @classmethod
    def open(cls, folder: str | Path) -> "Workspace":
        root = root_of(folder)
        return cls(root, read_config(root / "topolocate.toml"))

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @cached_property
    def corpora(self) -> dict[str, list[Path]]:
        """Every file that claims each name. More than one is that corpus's error."""
        return _by_name(entries_in(self.root / "corpora"))

    @cached_property
    def rasters(self) -> dict[str, list[Path]]:
        from topolocate.tasks.rasters.files import raster_files

        return _by_name(raster_files(self.root / "rasters"))

    @property
    def has_inbox(self) -> bool:
        return bool(self.config.inbox.source or entries_in(self.root / "inbox"))

    def corpus_name(self, name: str) -> str:
        """The corpus that a user means by `name`, in any letter case or by its file name."""
        if name in self.corpora:
            return name
        matches = [known for known in self.corpora if known.lower() == stem(Path(name)).lower()]
        if len(matches) != 1:
            raise SettingsError(f"{self.root / 'corpora'}: {unknown('corpus', name, self.corpora)}")
        return matches[0]

    def arriving(self, *, wait: bool) -> frozenset[Path]:
        """The inputs that are still being copied in."""
        paths = {path for folder in FOLDERS for path in entries_in(self.root / folder)}
        paths.update(*(files_under(self.root / folder) for folder in ("wikipedia", "gazetteers")))
        # What cannot be listed, such as a broken link in a folder, fails the job that reads it.
        before = {path: state for path in paths if (state := _state(path))}
        try:
            return frozenset(arriving(before, self.config.run.settle_seconds if wait else 0))
        except FileNotFoundError:  # a file was renamed or removed meanwhile
            changed = {path for path, state in before.items() if _state(path) != state}
            return frozenset(changed | arriving(before.keys() - changed, 0))

    def locate(self, name: str) -> str:
        """The absolute path of a model folder named from the workspace or the current folder.

        Any other name is a model hub's, and is left as it is.
        """
        for path in (self.root / Path(name).expanduser(), Path(name)):
            if path.is_dir():
                return str(path.resolve())
        return name


def only_file(name: str, paths: list[Path]) -> Path:
    if len(paths) > 1:
        listed = " and ".join(str(path) for path in paths)
        raise InputError(f"{listed}: both would be called {name!r}. Rename or remove one.")
    if printable(name) != name:
        raise InputError(f"{printable(str(paths[0]))}: its name is not UTF-8. Rename it.")
    return paths[0]
