"""The rows of a CSV or TSV file. A stray quotation mark costs no other row."""

import csv
import logging
import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, TextIO

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import MAX_DOCUMENT, MAX_RECORD

if TYPE_CHECKING:
    from topolocate.tasks.io.tabular import Header

log = logging.getLogger("topolocate")

#: After faults a file may be read this many times over, which keeps the time linear.
_REREADS = 10
#: The fence of a table that was copied from Markdown, and the line under its header.
_MARKDOWN = re.compile(r"```|[\s:]*---[-\s:]*")
_THOUSANDS = re.compile(r"\d,\d{3} ")
_DOUBT = (
    "%s: quotation marks make one cell of %d lines, though each could be a row. "
    "If they are rows, take the marks out, here and wherever else this happens."
)

OnError = Callable[[InputError], None]
#: Each with its number. One that was refused is None.
NumberedRows = Iterator[tuple[int, list[Any] | None]]


class _Lines:
    """A file's lines. Those of the row in hand are kept, so that they can be read again."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.row: list[str] = []
        self.again: deque[str] = deque()
        self.read = self.read_again = 0  # characters

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if self.again:
            line = self.again.popleft()
            self.read_again += len(line)
        else:
            line = self._stream.readline(MAX_RECORD)
            self.read += len(line)
        if not line:
            raise StopIteration
        if len(line) == MAX_RECORD:
            raise csv.Error("line over the limit")
        self.row.append(line)
        return line


def _over_limit(where: str) -> InputError:
    return InputError(
        f"{where}: a cell is over the limit of {MAX_DOCUMENT:,} characters. "
        "Split the document, or close its quotation mark."
    )


def _fault(file: InputFile, where: str, cells: list[str], header: "Header") -> InputError | None:
    try:
        "".join(cells).encode()
    except UnicodeEncodeError:
        return file.undecodable(where)
    if "".join(cells[len(header.cells) :]).strip():
        return InputError(
            f"{where}: {len(cells)} cells under a header of {len(header.cells)}. Put quotation "
            f"marks around any value with {header.delimiter!r} in it."
        )
    return None


def _unquoted(lines: list[str], header: "Header") -> list[list[str]]:
    """The lines as rows, if each is a whole one when quotation marks are taken for text."""
    rows = [line.rstrip("\r\n").split(header.delimiter) for line in lines if line.strip()]
    return rows if header.cells[1:] and all(len(row) == len(header.cells) for row in rows) else []


def _are_alike(rows: list[list[str]]) -> bool:
    """Whether a column has a number, a date or an id of one form in all of them."""
    forms = [{re.sub(r"\d+", "0", cell) for cell in column} for column in zip(*rows, strict=True)]
    return any(len(found) == 1 and "0" in min(found) for found in forms)


def _may_be_rows(lines: list[str], header: "Header") -> bool:
    """Whether a row of several lines may be several rows between two stray quotation marks."""
    if not header.cells[1:]:
        return all(map(str.strip, lines))  # an empty line parts paragraphs
    # In prose a space follows a comma or a semicolon.
    tight = "" if header.padded or header.delimiter == "\t" else "(?! )"
    delimiter = re.compile(re.escape(header.delimiter) + tight)
    filled = filter(str.strip, lines)
    return all(len(delimiter.findall(line)) >= len(header.cells) - 1 for line in filled)


def _swallowed(where: str, lines: list[str], header: "Header") -> list[list[str]]:
    """The lines as rows, where their numbers or ids leave little doubt."""
    rows = _unquoted(lines, header)
    if len(rows) < 2 or not _are_alike(rows):
        return []
    if header.delimiter == "," and all(map(_THOUSANDS.search, filter(str.strip, lines[1:]))):
        return []
    log.warning(
        "%s: the quotation marks around %d lines are taken as text, since each line is a "
        "whole row. If they are one cell, save the table as xlsx.",
        *(where, len(rows)),
    )
    return rows


def delimited_rows(file: InputFile, header: "Header", refuse: OnError) -> NumberedRows:
    """The rows below the header."""
    name = file.name
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT))
    number, adrift, told = header.row, False, False
    with file.open_text("surrogateescape") as stream:
        # Where a spreadsheet parts cells by ";", it saves a single column's commas unquoted.
        lines, delimiter = _Lines(stream), header.delimiter if header.cells[1:] else "\x1f"
        try:
            list(islice(csv.reader(lines, delimiter=delimiter), header.row))
        except csv.Error as error:
            raise _over_limit(f"{name}, row {header.row}") from error
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=header.padded, strict=True)
        while True:
            lines.row, where = [], f"{name}, row {number + 1}"
            try:
                found = [next(rows)]
                if len(lines.row) > 1 and _may_be_rows(lines.row, header):
                    if swallowed := _swallowed(where, lines.row, header):
                        found = swallowed
                    elif not told:
                        told = True
                        log.warning(_DOUBT, where, len(lines.row))
            except StopIteration:
                return
            except csv.Error as error:
                if "limit" in str(error):
                    raise _over_limit(where) from error
                problem = (
                    f"{where}: a quotation mark is out of place ({error}). Put the whole cell in "
                    'quotation marks, and write those inside it as "".'
                )
                if lines.read_again > _REREADS * lines.read:
                    raise InputError(f"{problem} The rows after it were not read.") from error
                # An unclosed quotation mark has swallowed the rows after it.
                lines.again.extendleft(reversed(lines.row[1:]))
                # Many programs write tabs with no quoting at all, as Darwin Core's archives do.
                if not (found := _unquoted(lines.row[:1], header) if delimiter == "\t" else []):
                    refuse(InputError(problem))
                    number, adrift = number + 1, True
                    yield number, None
            for cells in found:
                # What follows a broken cell may be more of its text, up to the next whole row.
                adrift = adrift and len(cells) != len(header.cells)
                number += not adrift
                content = "".join(cells).strip()
                if adrift or (content[:1] in "`:-" and _MARKDOWN.fullmatch(content)):
                    yield number, header.cells  # no row of data, as a repeated header is none
                elif fault := _fault(file, where, cells, header):
                    refuse(fault.about(cells))
                    yield number, None
                else:
                    yield number, cells if content else []
