"""Files at an fsspec URL, such as s3://bucket/inbox. Credentials come from the environment."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict

from topolocate.schemas.errors import InputError, SettingsError, TransientError
from topolocate.tasks.io.files import is_stray

#: What file systems call the thing that changes with a file's contents, the surest first.
_VERSIONS = ("ETag", "etag", "generation", "mtime", "last_modified", "modify", "created")


class Remote(TypedDict):
    """A file or folder. `files` has the size and version of each, from the folder above it."""

    url: str
    files: dict[str, tuple[int, str]]


@contextmanager
def reaching(url: str) -> Iterator[tuple[Any, str]]:
    """The file system and the path in it. A failure names the URL."""
    import fsspec

    try:
        system, path = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise SettingsError(f"{url}: {error}") from None
    except Exception as error:  # some connect at once
        raise TransientError(f"{url}: cannot be reached ({error}).") from error
    try:
        system.invalidate_cache()
        yield system, path.rstrip("/")
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{url}: {error}. Check the address and the credentials.") from error
    except Exception as error:  # each service's client has its own
        if isinstance(error, OSError) and error.filename:  # of a file on this disk
            raise
        raise TransientError(
            f"{url}: cannot be reached ({error}). Check the connection and the credentials."
        ) from error


def state(info: dict[str, Any]) -> tuple[int, str]:
    return info["size"], next((str(info[key]) for key in _VERSIONS if info.get(key)), "")


def has_folders(url: str) -> bool:
    """An object store has only keys. Asked for a folder, its library would make the bucket."""
    return not re.search(r"(^|::)(s3a?|gs|gcs|abfss?|az)://", url)


def _find(system: Any, root: str) -> dict[str, dict[str, Any]]:
    """Needs no right outside `root`, since credentials are often for that prefix alone."""
    try:
        return system.find(root, detail=True)
    except PermissionError:
        # Where there are no keys below it, s3fs asks whether `root` is one, which lies outside.
        with suppress(FileNotFoundError):
            if system.ls(root):
                raise
        return {}


def remote_files(url: str, skipped: list[str] | None = None) -> dict[str, tuple[int, str]]:
    """The size and version of each file below a URL but the strays, by its relative name.

    `skipped` gains the strays that are not hidden.
    """
    with reaching(url) as (system, root):
        found = _find(system, root)
    if root in found:
        raise SettingsError(f"{url} is a file. Give the folder that holds it.")
    named = {name.removeprefix(f"{root}/"): info for name, info in sorted(found.items())}
    files = {
        name: state(info)
        for name, info in named.items()
        # A key may hold "//" or "..", and one that ends in "/" stands for a folder.
        if all(part.strip(".") and not is_stray(Path(part)) for part in name.split("/"))
    }
    if skipped is not None:
        skipped += [n for n in named if n not in files and not re.search(r"(^|/)(\.[^./]|$)", n)]
    return files


def remote_entries(url: str, skipped: list[str]) -> dict[str, Remote]:
    """The files and folders directly below a URL."""
    entries: dict[str, dict[str, tuple[int, str]]] = defaultdict(dict)
    for name, found in remote_files(url, skipped).items():
        entries[name.partition("/")[0]][name] = found
    return {name: Remote(url=f"{url}/{name}", files=files) for name, files in entries.items()}


@contextmanager
def downloaded(
    remote: Remote, under: Path, on_denied: Callable[[str, InputError], None]
) -> Iterator[Path]:
    """A file that the service will not give is left out, and goes to `on_denied` by its name."""
    above, _, name = remote["url"].rpartition("/")
    with TemporaryDirectory(dir=under) as folder:
        with reaching(above) as (system, root):
            for file in remote["files"]:
                (copy := Path(folder, file)).parent.mkdir(parents=True, exist_ok=True)
                try:
                    system.get_file(f"{root}/{file}", str(copy))
                except (FileNotFoundError, PermissionError) as error:
                    copy.unlink(missing_ok=True)
                    fix = "Restore it if it is archived, or give the credentials the right to it."
                    on_denied(file, InputError(f"{above}/{file}: cannot be read ({error}). {fix}"))
        yield Path(folder, name)


def any_readable(url: str, names: list[str]) -> bool:
    """Whether the service now gives one of these files below a URL."""
    for name in names:
        with suppress(InputError, TransientError), reaching(url) as (system, root):
            system.cat_file(f"{root}/{name}", 0, 1)
            return True
    return False
