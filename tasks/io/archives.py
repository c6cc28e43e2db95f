"""Unpack zip and tar archives safely, and walk a file, folder or archive as one list of files."""

import io
import logging
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.fields import listed
from topolocate.tasks.io.files import (
    HEAD,
    check_expansion,
    damaged,
    files_in,
    not_utf8,
    open_binary,
    read_head,
)
from topolocate.tasks.io.office import office_kind

log = logging.getLogger("topolocate")

MAX_MEMBERS = 1_000_000
#: An archive may hold archives, to this depth.
MAX_NESTING = 3
MAX_FOLDERS = 50

_OFFICE = (".xlsx", ".docx", ".pptx", ".ods", ".odt", ".epub", ".numbers", ".pages")

#: A member's name, its size, and its content.
_Members = Iterator[tuple[str, int, IO[bytes]]]


@dataclass(frozen=True)
class InputFile:
    path: Path  # where it can be opened, until the walk moves on
    name: str  # what messages call it: "corpora/wotr.tar.xz/wotr/test/1.xml"
    inner: str  # its path inside the folder or archive; empty for a file given by itself
    encoding: str | None = None  # as the user named it. Without one, text is UTF-8.
    remedy: str = ""  # how the user can name one

    @cached_property
    def start(self) -> bytes:
        """Its beginning, by which its format is told."""
        return read_head(self.path, self.name)

    @property
    def _codec(self) -> str:
        """A byte-order mark is not part of the text."""
        if not self.start.startswith((b"\xff\xfe", b"\xfe\xff")):
            return "utf-8-sig" if self.encoding in (None, "utf-8") else self.encoding
        if not self.encoding or not self.encoding.startswith(("utf-16", "utf-32")):
            raise self.undecodable()
        return self.encoding[:6]

    @cached_property
    def head(self) -> str:
        return self.start.decode(self._codec, errors="replace")

    def undecodable(self, where: str | None = None) -> InputError:
        return not_utf8(where or self.name, self.encoding, self.remedy)

    @contextmanager
    def open_text(self, errors: str = "strict") -> Iterator[io.TextIOWrapper]:
        """With "surrogateescape", a reader can name the row that has bytes of another encoding."""
        with open_binary(self.path, self.name) as stream:
            try:
                yield io.TextIOWrapper(stream, self._codec, errors, newline="")
            except UnicodeError as error:
                raise self.undecodable() from error

    @property
    def is_empty(self) -> bool:
        return len(self.start) < HEAD and not self.head.strip()


@dataclass
class _Allowance:
    """What an archive has given so far. Archives inside it draw on the same one."""

    name: str
    packed: int
    unpacked: int = 0
    members: int = 0

    def take(self, size: int) -> None:
        self.unpacked += size
        self.members += 1
        check_expansion(self.name, self.packed, self.unpacked)
        if self.members > MAX_MEMBERS:
            raise InputError(
                f"{self.name}: holds more than {MAX_MEMBERS:,} files, which is the limit. "
                "Unpack it yourself."
            )


def is_archive(path: Path, name: str | None = None) -> bool:
    """Whether the content is zip or tar. Office files, which are zips too, do not count."""
    head = read_head(path, name, 512)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return path.suffix.lower() not in _OFFICE and office_kind(path) is None
    return head[257:263] in (b"ustar\x00", b"ustar ") and b"\x00" in head[:257]


def _members(path: Path, name: str) -> _Members:
    """Regular files only: a tar's links and devices are passed over."""
    if read_head(path, name, 4) in (b"PK\x03\x04", b"PK\x05\x06"):
        with zipfile.ZipFile(path) as archive:
            for info in archive.infolist():
                if info.flag_bits & 1:
                    raise InputError(f"{name}: needs a password. Unpack it yourself.")
                if not info.is_dir():
                    with archive.open(info) as content:
                        yield info.filename, info.file_size, content
        return
    with open_binary(path, name) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        for member in tar:
            if member.isfile() and (extracted := tar.extractfile(member)):
                yield member.name, member.size, extracted
            elif member.issym() or member.islnk():
                log.warning("%s: the link %r is not followed.", name, member.name)
        # tarfile takes an archive cut off between two members for a whole one.
        if tar.fileobj is None or not tar.fileobj.read(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("no end-of-archive mark")
        while stream.read(2**20):  # a decompressor verifies its checksum only at the very end
            pass


def _place(folder: Path, member: str, name: str) -> Path:
    parts = PurePosixPath(member.replace("\\", "/")).parts
    if not parts or ".." in parts or PureWindowsPath(member).anchor:
        raise InputError(
            f"{name}: the member {member!r} points outside the archive. "
            "Pack it again with relative paths."
        )
    if len(parts) > MAX_FOLDERS or max(len(p.encode(errors="replace")) for p in parts) > 255:
        raise InputError(
            f"{name}: the member {member[:80]!r} is more than {MAX_FOLDERS} folders deep, or has "
            "a name over 255 bytes. Pack it again with shorter paths."
        )
    return folder.joinpath(*parts)


@contextmanager
def _unpacked(path: Path, name: str, allowance: _Allowance) -> Iterator[Path]:
    with TemporaryDirectory(prefix="topolocate-") as folder:
        try:
            for member, size, content in _members(path, name):
                # Neither zipfile nor tarfile gives more bytes than a member declares.
                allowance.take(size)
                target = _place(Path(folder), member, name)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
        except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
            raise InputError(f"{name}: a file and a folder share a name. Pack it again.") from error
        except NotImplementedError as error:
            raise InputError(f"{name}: {error}. Unpack it yourself.") from error
        except (
            zipfile.BadZipFile,
            tarfile.TarError,
            EOFError,
            zlib.error,
            lzma.LZMAError,
        ) as error:
            raise damaged(name, error) from error
        yield Path(folder)


def walk(
    source: Path, on_error: Callable[[InputError], None] | None = None, name_skipped: bool = False
) -> Iterator[InputFile]:
    """The files of a file, folder or archive, in order of name, without the strays.

    A file or archive that cannot be opened raises, or goes to `on_error` while the walk goes on.
    """

    def visit(file: InputFile, depth: int, allowance: _Allowance | None) -> Iterator[InputFile]:
        if file.path.is_dir():
            skipped: list[Path] = []
            for path in files_in(file.path, skipped if name_skipped else None):
                relative = path.relative_to(file.path).as_posix()
                inner = f"{file.inner}/{relative}" if file.inner else relative
                try:
                    yield from visit(
                        InputFile(path, f"{file.name}/{relative}", inner), depth, allowance
                    )
                except InputError as error:
                    if on_error is None or allowance is not None:
                        raise
                    on_error(error)
            if names := [path.relative_to(file.path).as_posix() for path in skipped]:
                log.warning(
                    "%s: skipped, as hidden files, READMEs, backups or unfinished downloads: %s. "
                    "To read one, rename it.",
                    *(file.name, listed(names)),
                )
        elif file.path.exists() and not file.path.is_file():
            raise InputError(f"{file.name}: not a regular file. Save its content to one.")
        elif not is_archive(file.path, file.name):
            yield file
        elif depth == MAX_NESTING:
            raise InputError(
                f"{file.name}: archives are nested more than {MAX_NESTING} deep, which is the "
                "limit. Unpack it yourself."
            )
        else:
            allowance = allowance or _Allowance(file.name, file.path.stat().st_size)
            with _unpacked(file.path, file.name, allowance) as folder:
                yield from visit(InputFile(folder, file.name, file.inner), depth + 1, allowance)

    return visit(InputFile(source, str(source), ""), 0, None)
