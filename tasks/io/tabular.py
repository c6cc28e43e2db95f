"""Read a table that a user wrote, as spreadsheets and people save it."""

import csv
import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.fields import Columns, Record, match_headers, quote
from topolocate.tasks.io.files import (
    MAX_DOCUMENT,
    MAX_RECORD,
    fail,
    is_binary,
    not_utf8,
    open_binary,
    read_head,
)

__all__ = ["Record", "find_header", "read_records"]

#: Titles, notes and empty rows may push the header down to this row.
HEADER_ROWS = 30
_DELIMITERS = ",;\t|"
#: After faults a file may be read this many times over, which keeps the time linear.
_REREADS = 10


@dataclass(frozen=True)
class Header:
    delimiter: str
    row: int  # counted from 1; 0 if the table has no header
    cells: list[str]
    columns: dict[str, list[int]]

    @property
    def padded(self) -> bool:
        """Whether a space follows each delimiter. If not, leading spaces belong to the text."""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])


def _first_rows(head: str, delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        lines = io.StringIO(head, newline="")
        rows.extend(islice(csv.reader(lines, delimiter=delimiter), HEADER_ROWS))
    return rows


def find_header(head: str, columns: Columns, required: Iterable[str] = ()) -> Header | None:
    """The row and delimiter that name the most columns, the required ones first."""
    needed = set(required)
    headers = (
        Header(delimiter, number, cells, match_headers(cells, columns))
        for delimiter in _DELIMITERS
        for number, cells in enumerate(_first_rows(head, delimiter), 1)
    )
    return max(
        (header for header in headers if header.columns),
        key=lambda h: (len(needed & h.columns.keys()), len(h.columns), -h.row),
        default=None,
    )


def _by_position(head: str, names: list[str]) -> Header | None:
    def fitting(delimiter: str) -> int:
        return sum(
            len(cells) >= len(names) and not "".join(cells[len(names) :]).strip()
            for cells in _first_rows(head, delimiter)
        )

    delimiter = max("\t;,|", key=fitting)
    columns = {name: [index] for index, name in enumerate(names)}
    return Header(delimiter, 0, names, columns) if fitting(delimiter) else None


def _header(
    path: Path, name: str, columns: Columns, required: list[str], headerless: bool
) -> Header:
    start = read_head(path, name)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f'{name}: a workbook or an archive. Save the table as "CSV UTF-8".')
    head = start.decode("utf-8-sig", errors="replace")
    if is_binary(head):
        raise not_utf8(name)
    if not head.strip():
        raise InputError(f"{name}: the file is empty. It needs the columns {', '.join(required)}.")
    header = find_header(head, columns, required)
    if headerless and (header is None or len(header.columns) < 2):
        header = _by_position(head, required) or header
    missing = [column for column in required if header is None or column not in header.columns]
    if header is None or missing:
        seen = f"row {header.row} has {quote(header.cells)}" if header else "there is no header"
        raise InputError(
            f"{name}: no column named {' or '.join(missing)}; {seen}. "
            f"The table needs a header row with {', '.join(required)}."
        )
    for column, indexes in header.columns.items():
        if len(indexes) > 1:
            raise InputError(f"{name}, row {header.row}: two columns are {column}. Rename one.")
    return header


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


def _rows(
    path: Path, name: str, header: Header, refuse: Callable[[InputError], None]
) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header, numbered."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT))
    number, adrift = header.row, False
    # Undecodable bytes are kept as surrogates, so that the message can name their row.
    with io.TextIOWrapper(
        open_binary(path, name), encoding="utf-8-sig", errors="surrogateescape", newline=""
    ) as stream:
        lines, delimiter = _Lines(stream), header.delimiter
        try:
            list(islice(csv.reader(lines, delimiter=delimiter), header.row))
        except csv.Error as error:
            raise _over_limit(f"{name}, row {header.row}") from error
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=header.padded, strict=True)
        while True:
            lines.row, where = [], f"{name}, row {number + 1}"
            try:
                cells = next(rows)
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
                refuse(InputError(problem))
                # An unclosed quotation mark has swallowed the rows after it.
                lines.again.extendleft(reversed(lines.row[1:]))
                number, adrift = number + 1, True
                continue
            # What follows a broken cell may be more of its text, up to the next whole row.
            adrift = adrift and len(cells) != len(header.cells)
            if not adrift:
                number += 1
                yield number, cells


def _fault(where: str, cells: list[str], header: Header) -> InputError | None:
    try:
        "".join(cells).encode()
    except UnicodeEncodeError:
        return not_utf8(where)
    if "".join(cells[len(header.cells) :]).strip():
        return InputError(
            f"{where}: {len(cells)} cells under a header of {len(header.cells)}. Put quotation "
            f"marks around any value with {header.delimiter!r} in it."
        )
    return None


def read_records(
    path: Path,
    columns: Columns,
    required: Iterable[str] = (),
    *,
    headerless: bool = False,
    name: str | None = None,
    on_error: Callable[[InputError], None] = fail,
) -> Iterator[Record]:
    """Stream the rows of a delimited table, plain or compressed.

    `columns` maps each name to other spellings of its header. "lat" and "lon" are always looked
    for, in their usual spellings. With `headerless`, a table without a header holds the `required`
    columns in order. A malformed row raises, or goes to `on_error` while the rest are read.
    """
    name = name or str(path)
    header = _header(path, name, {"lat": (), "lon": (), **columns}, list(required), headerless)
    for number, cells in _rows(path, name, header, on_error):
        # Backticks are the fence of a table that was copied from Markdown.
        if cells == header.cells or "".join(cells).strip() in ("", "```"):
            continue
        where = f"{name}, row {number}"
        if fault := _fault(where, cells, header):
            on_error(fault)
            continue
        cells += [""] * (len(header.cells) - len(cells))
        yield Record(where, {key: cells[at[0]] for key, at in header.columns.items()}, number)
