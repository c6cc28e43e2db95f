"""Download public data into a workspace, each file where and as `run` expects it."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from topolocate.schemas.downloads import SOURCES, Dataset, File, regional
from topolocate.schemas.errors import SettingsError, TopolocateError, needs
from topolocate.tasks.engine.progress import log
from topolocate.tasks.engine.sources import file_digest
from topolocate.tasks.io.atomic import remove
from topolocate.tasks.io.files import is_stray, read_head, stem
from topolocate.tasks.rasters.declare import declare_properties

__all__ = ["SOURCES", "fetch"]

#: The most that the members kept of an archive may unpack to.
MAX_UNPACKED = 2**30


def fetch(names: Iterable[str], workspace: Path) -> list[Path]:
    """Download the sources of these names. Returns their files, with those already there.

    A source that fails does not stop the others: the error, raised at the end, names each.
    """
    sources = [source for name in names for source in _sources(name)]
    with needs("topolocate fetch"):
        import httpx  # noqa: F401
    # A gazetteer that cannot be read would stop every command in the workspace.
    if any(file.target.endswith(".pbf") for source in sources for file in source.files):
        with needs("Reading OpenStreetMap", "osm"):
            import osmium  # noqa: F401

    paths: list[Path] = []
    failures = []
    for source in (source for at, source in enumerate(sources) if source not in sources[:at]):
        try:
            paths += _fetch_source(source, workspace)
        except TopolocateError as error:
            failures.append(str(error))
    if failures:
        raise TopolocateError("\n".join(failures))
    return list(dict.fromkeys(paths))


def _sources(name: str) -> list[Dataset]:
    if name in SOURCES:
        return [SOURCES[part] for part in SOURCES[name].parts or [name]]
    if found := regional(name):
        return found
    raise SettingsError(
        f'Nothing to fetch is called "{name}". Choose from: {", ".join(SOURCES)}, '
        "or a region, as in geonames:KE,NG and osm:europe/monaco."
    )


def _fetch_source(source: Dataset, workspace: Path) -> list[Path]:
    """The files appear together, so that a run in between never sees half of a source."""
    from filelock import FileLock, Timeout

    from topolocate.tasks.downloads.download import DownloadError, discard

    with ExitStack() as locks:
        ready = {}
        for file in source.files:
            target = workspace / file.target
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                locks.enter_context(FileLock(_hidden(target, "lock"), blocking=False))
            except Timeout:
                raise DownloadError(
                    f"{file.target}: another fetch is downloading it. Let that one finish."
                ) from None
            if there := _present(target):
                log.info("%s is there already. To fetch it afresh, remove it first", there)
            else:
                ready[file.target] = _obtain(file, target)

        for file in source.files:
            target = workspace / file.target
            if file.target in ready and not _present(target):
                # First, or a run in between would take class codes for numbers.
                declare_properties(workspace, target, file.properties)
                ready[file.target].rename(target)
                log.info("Fetched %s", file.target)
            discard(_hidden(target, "part"))
    return [_present(workspace / file.target) or workspace / file.target for file in source.files]


def _hidden(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name}.{suffix}")


def _present(target: Path) -> Path | None:
    """The target, or what stands for it: corpora/wotr.tar.xz is the corpus wotr too."""
    same = (p for p in target.parent.iterdir() if stem(p) == stem(target) and not is_stray(p))
    return target if target.exists() else min(same, default=None)


def _obtain(file: File, target: Path) -> Path:
    """A hidden, whole and verified copy of what `target` is to be."""
    from topolocate.tasks.downloads.download import DownloadError, discard, download

    partial = whole = _hidden(target, "part")
    log.info("Fetching %s from %s", file.target, file.url)
    download(file.url, partial, label=file.target, fixed=file.sha256 is not None)
    try:
        if file.members:
            whole = _hidden(target, "unpacked")
            _verify(file, _unpack(partial, file.members, whole))
        elif file.sha256:
            _verify(file, file_digest(partial))
        elif target.suffix == ".zip":
            with zipfile.ZipFile(partial) as archive:
                if damaged := archive.testzip():
                    raise ValueError(f"{damaged} in it is damaged")
        elif target.suffix == ".pbf" and b"OSMHeader" not in read_head(partial, size=32):
            raise ValueError("it is not an OpenStreetMap extract")
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        remove(whole)
        discard(partial)
        raise DownloadError(
            f"{file.target}: what came from {file.url} is not the expected file ({error}), and "
            "was thrown away. Fetch again; if that fails too, its publisher has changed it."
        ) from error
    return whole


def _verify(file: File, digest: str) -> None:
    if file.sha256 not in (None, digest):
        raise ValueError(f"its SHA-256 checksum is {digest}, not {file.sha256}")


def _unpack(archive_file: Path, pattern: str, folder: Path) -> str:
    """Write the members that match into `folder`, and return the checksum of their listing."""
    remove(folder)
    listing = hashlib.sha256()
    with zipfile.ZipFile(archive_file) as archive:
        kept = {
            match[1]: member
            for member in archive.infolist()
            if (match := re.fullmatch(pattern, member.filename))
        }
        if not kept:
            raise ValueError("it lacks the folders that are wanted")
        if sum(member.file_size for member in kept.values()) > MAX_UNPACKED:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED >> 30} GB")
        for name in sorted(kept):
            content = archive.read(kept[name])
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            listing.update(f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode())
    return listing.hexdigest()
