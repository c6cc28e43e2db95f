"""Office files, which are zips of XML: tell them from archives, and check them before parsing."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from defusedxml.ElementTree import ParseError, iterparse

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.files import check_elements, check_expansion, failures

#: Far less than for an archive: parsed XML takes many times its size in memory.
FREE_EXPANSION = 16 * 2**20

#: How the files of Office before 2007 begin, and any that has a password.
OLE = b"\xd0\xcf\x11\xe0"

_UNREADABLE = OSError, zipfile.BadZipFile, ValueError, RuntimeError, EOFError, zlib.error
_ODS = b"application/vnd.oasis.opendocument.spreadsheet"
_PARTS = {"xl/": "xlsx", "word/": "docx"}


def office_kind(path: Path) -> str | None:
    """By its content: "xlsx", "ods", "docx", "other" for slides and the like, or None."""
    with suppress(*_UNREADABLE), zipfile.ZipFile(path) as package:
        names = package.namelist()
        if "mimetype" in names and package.open("mimetype").read(len(_ODS)) == _ODS:
            return "ods"
        if "[Content_Types].xml" in names or "mimetype" in names:
            kinds = (k for part, k in _PARTS.items() if any(n.startswith(part) for n in names))
            return next(kinds, "other")
    return None


@contextmanager
def opened(path: Path, name: str, *, whole: bool = False) -> Iterator[BinaryIO]:
    """The file, to hand to a library. With `whole`, that will hold all its XML in memory."""
    with path.open("rb") as stream, failures(name):
        package, tags = zipfile.ZipFile(stream), 0
        size = sum(part.file_size for part in package.infolist())
        check_expansion(name, path.stat().st_size, size, FREE_EXPANSION)
        for part in package.infolist():
            if part.filename.endswith((".xml", ".rels")):
                with package.open(part) as content, suppress(ParseError):
                    next(iterparse(content, ("start",)))  # entities come before any element
                if whole:
                    check_elements(name, tags := tags + package.read(part).count(b"<") // 2)
        yield stream


def unreadable(name: str) -> InputError:
    return InputError(
        f"{name}: a workbook or document that is of an old or unknown kind, has a password, or "
        'is damaged. Save it as .xlsx, .docx or "CSV UTF-8".'
    )
