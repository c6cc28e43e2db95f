"""Find, name and open the files that users drop in, compressed or not."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from defusedxml import DefusedXmlException

from topolocate.schemas.errors import InputError, TopolocateError

#: How many bytes of a file tell its format.
HEAD = 2**18
#: The longest document, in characters. War and Peace has 3.2 million.
MAX_DOCUMENT = 20_000_000
#: The most bytes that one line, JSON record or XML document may take, with its annotations.
MAX_RECORD = 128 * 2**20
#: Compressed data may grow this many times, once it is past FREE_EXPANSION bytes.
MAX_EXPANSION = 200
FREE_EXPANSION = 256 * 2**20
#: The most elements that one XML or HTML document may have.
MAX_ELEMENTS = 2_000_000
#: How deep XML elements, or the lists and objects of a value, may be nested.
MAX_DEPTH = 100
#: Lines or rows that hold no record, besides ten for each that does. A sheet has 1,048,576 rows.
MAX_BLANKS = 1_100_000

_STRAY = re.compile(
    r"""
      (\.|~\$).* | .*~ | \#.*\#
    | thumbs\.db | desktop\.ini | __macosx | __pycache__ | icon\r | sources\.md
    | (read_?me|licen[cs]e|copying|changelog)(\.(txt|md|rst|html|pdf))?
    | .*\.(part|partial|filepart|crdownload|download|tmp|bak|swp)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
#: What an operating system leaves in a folder. No user would miss it.
_LITTER = re.compile(r"\.ds_store|\._.*|thumbs\.db|desktop\.ini|__macosx|icon\r", re.IGNORECASE)
_SUFFIXES = re.compile(
    r"(?<=.)(\.sgm\.dtdvalidated|\.[a-z][a-z0-9]{0,7})??(\.tar|\.zip)?(\.gz|\.bz2|\.xz)?$",
    re.IGNORECASE,
)
_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


def is_stray(path: Path) -> bool:
    """Whether the name is that of a hidden file, a README, a lock or an unfinished download."""
    return _STRAY.fullmatch(path.name) is not None


def stem(path: Path) -> str:
    """The name without its format and compression: "wotr.tar.xz" gives "wotr"."""
    return path.name if path.is_dir() else _SUFFIXES.sub("", path.name, count=1)


def suffix(path: Path) -> str:
    """The suffix under any compression, in lower case: "news.JSONL.gz" gives ".jsonl"."""
    return Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix


def printable(name: str) -> str:
    """The name with "?" for each byte that is not UTF-8, as files from an old archive may have."""
    return name.encode(errors="replace").decode()


def skipped_in(folder: Path) -> list[Path]:
    """The strays of one folder that a user may have meant to be read."""
    return sorted(p for p in folder.glob("*") if is_stray(p) and not _LITTER.fullmatch(p.name))


def files_in(folder: Path, skipped: list[Path] | None = None) -> Iterator[Path]:
    """Every file below a folder but the strays, in order of name. Each folder is visited once."""
    pending, visited = [folder], set()
    while pending:
        path = pending.pop()
        if not path.is_dir():
            yield path
        elif (real := path.resolve()) not in visited:
            visited.add(real)
            if skipped is not None:
                skipped += skipped_in(path)
            pending += sorted((p for p in path.iterdir() if not is_stray(p)), reverse=True)


def check_expansion(name: str, packed: int, unpacked: int, free: int | None = None) -> None:
    if unpacked > max(free or FREE_EXPANSION, MAX_EXPANSION * packed):
        raise InputError(
            f"{name}: expands to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, unpack it yourself, or save it as plain text or CSV."
        )


def check_length(where: str, length: int) -> None:
    if length > MAX_DOCUMENT:
        raise InputError(
            f"{where}: the text is over the limit of {MAX_DOCUMENT:,} characters. "
            "Split it into several documents."
        )


def check_elements(name: str, count: int) -> None:
    if count > MAX_ELEMENTS:
        raise InputError(
            f"{name}: a document is over the limit of {MAX_ELEMENTS:,} elements. Split it."
        )


def check_blanks(name: str, blanks: int, total: int) -> None:
    """Of `total` lines or rows so far, `blanks` held no record."""
    if blanks > MAX_BLANKS + 10 * (total - blanks):
        raise InputError(
            f"{name}: more than {MAX_BLANKS:,} lines or rows hold nothing, which is the limit. "
            "The rest was not read: take them out."
        )


def too_long(where: str) -> InputError:
    return InputError(f"{where}: over the limit of {MAX_RECORD >> 20} MB for a record. Split it.")


def has_entities(name: str) -> InputError:
    return InputError(
        f"{name}: declares XML entities, which are neither expanded nor fetched. "
        "Remove the <!ENTITY> declarations and write their text in place."
    )


def fail(error: InputError) -> NoReturn:
    """The `on_error` of a reader that is to stop at the first fault."""
    raise error


def damaged(name: str, error: Exception) -> InputError:
    return InputError(f"{name}: cut short or damaged ({error}). Copy or download it again.")


@contextmanager
def failures(name: str) -> Iterator[None]:
    """Libraries fail in many ways on a damaged file. Each is reported as that."""
    try:
        yield
    except DefusedXmlException as error:
        raise has_entities(name) from error
    except (TopolocateError, MemoryError):
        raise
    except Exception as error:
        raise damaged(name, error) from error


def is_binary(head: str) -> bool:
    """Whether a file that starts like this is UTF-16, or no text at all. A stray NUL is neither."""
    start = head[:1024]
    odd = len(re.findall("[\x00-\x08\ufffd]", start))
    return "\x00" in start and odd > len(start) / 20


def not_utf8(where: str, encoding: str | None = None, remedy: str = "") -> InputError:
    """`remedy` tells how to name the encoding, where the user can."""
    return InputError(
        f"{where}: not {encoding or 'UTF-8'} text. Save the file with the UTF-8 encoding "
        f'(in a spreadsheet, as "CSV UTF-8"){remedy and f", or {remedy}"}.'
    )


def decoded(content: bytes, encoding: str | None, where: str, remedy: str = "") -> str:
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError as error:
        raise not_utf8(where, encoding, remedy) from error


class _Decompressed(io.RawIOBase):
    """A decompressor whose failures name the file, and whose output is bounded."""

    def __init__(self, packed: BinaryIO, decompress: Callable[..., Any], name: str) -> None:
        self._packed, self._decompress, self._name = packed, decompress, name
        self._stream, self._size = decompress(packed), os.fstat(packed.fileno()).st_size
        self._given, self._measured = 0, False

    def readable(self) -> bool:
        return True

    def _measure(self) -> None:
        """Decompress it all, which is far quicker than parsing it up to the limit."""
        self._measured, total = True, 0
        with self._decompress(self._packed.name) as stream:
            while chunk := stream.read(2**20):
                check_expansion(self._name, self._size, total := total + len(chunk))

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._stream.readinto1(buffer)
            self._given += count
            if not self._measured and self._given > max(2**19, 50 * self._packed.tell()):
                self._measure()
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            # gzip and bz2 report bad data as an OSError with no errno.
            if getattr(error, "errno", None):
                raise
            raise damaged(self._name, error) from error
        check_expansion(self._name, self._size, self._given)
        return count

    def close(self) -> None:
        self._stream.close()
        self._packed.close()
        super().close()


def open_binary(path: Path, name: str | None = None) -> BinaryIO:
    """Open a plain, gzip, bzip2 or xz file, told by its content. Messages call it `name`."""
    name = name or str(path)
    try:
        plain = path.open("rb")
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{name}: {error.strerror}. Check the path.") from error
    for magic, decompress in _COMPRESSIONS.items():
        if re.match(magic, plain.peek(10)):
            return io.BufferedReader(_Decompressed(plain, decompress, name), 2**16)
    return plain


def read_whole(path: Path, name: str) -> bytes:
    if len(content := read_head(path, name, MAX_RECORD)) == MAX_RECORD:
        raise too_long(name)
    return content


def read_head(path: Path, name: str | None = None, size: int = HEAD) -> bytes:
    """The first bytes of a file, after decompression."""
    with open_binary(path, name) as stream:
        return stream.read(size)
