"""Office files, which are zips of XML: tell them from archives, and check them before parsing."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from topolocate.schemas.errors import InputError, TopolocateError
from topolocate.tasks.io.files import check_elements, check_expansion, damaged, has_entities

#: Far less than for an archive: parsed XML takes many times its size in memory.
FREE_EXPANSION = 16 * 2**20

_PARTS = {"xl/": "xlsx", "word/": "docx"}


def office_kind(path: Path) -> str | None:
    """ "xlsx", "docx", "other" for slides and OpenDocument, or None. It is told by the content."""
    with suppress(OSError, zipfile.BadZipFile, ValueError), zipfile.ZipFile(path) as package:
        names = package.namelist()
        if "[Content_Types].xml" in names or "mimetype" in names:
            kinds = (k for part, k in _PARTS.items() if any(n.startswith(part) for n in names))
            return next(kinds, "other")
    return None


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
