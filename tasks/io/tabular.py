"""Read a table that a user wrote, as spreadsheets and people save it: CSV, xlsx or Parquet."""

import csv
import io
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from topolocate.schemas.errors import InputError
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io import office
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import Columns, Record, listed, match_headers
from topolocate.tasks.io.files import (
    MAX_DOCUMENT,
    MAX_RECORD,
    check_blanks,
    fail,
    is_binary,
    not_utf8,
    open_binary,
)
from topolocate.tasks.io.sheets import parquet_rows, workbook_sheets

__all__ = ["Record", "find_header", "read_records"]

#: Titles, notes and empty rows may push the header down to this row.
HEADER_ROWS = 30
_DELIMITERS = ",;\t|"
#: After faults a file may be read this many times over, which keeps the time linear.
_REREADS = 10

OnError = Callable[[InputError], None]
_Rows = Iterator[tuple[int, list[Any]]]  # each with its number


@dataclass(frozen=True)
class Header:
    delimiter: str  # or the title of its sheet
    row: int  # counted from 1; 0 if it is not a row
    cells: list[str]
    columns: dict[str, list[int]]
    other_sheets: tuple[str, ...] = ()  # those that are not empty

    @property
    def names(self) -> list[str]:
        """The cells, trimmed. A second "note" is "note_2"."""
        names, seen = [], Counter[str]()
        for cell in map(str.strip, self.cells):
            seen[cell] += 1
            names.append(f"{cell}_{seen[cell]}" if cell and seen[cell] > 1 else cell)
        return names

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


def _best(tops: dict[str, list[list[Any]]], columns: Columns, required: Iterable[str]) -> Header:
    """The row that names the most columns, the required ones first, or else the first wide row."""
    needed, headers = set(required), [Header(",", 0, [], {})]
    for key, rows in tops.items():
        for number, row in enumerate(rows, 1):
            cells = ["" if cell is None else str(cell) for cell in row]
            headers.append(Header(key, number, cells, match_headers(cells, columns)))

    def rank(h: Header) -> tuple[int, ...]:
        width = 0 if h.columns else sum(map(bool, h.cells))
        return len(needed & h.columns.keys()), len(h.columns), min(width, 2), -h.row, width

    return max(headers, key=rank)


def find_header(head: str, columns: Columns, required: Iterable[str] = ()) -> Header:
    """Of a delimited table that starts like this."""
    return _best({d: _first_rows(head, d) for d in _DELIMITERS}, columns, required)


def _by_position(head: str, names: list[str]) -> Header | None:
    def fitting(delimiter: str) -> int:
        return sum(
            len(cells) >= len(names) and not "".join(cells[len(names) :]).strip()
            for cells in _first_rows(head, delimiter)
        )

    delimiter = max("\t;,|", key=fitting)
    columns = {name: [index] for index, name in enumerate(names)}
    return Header(delimiter, 0, names, columns) if fitting(delimiter) else None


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


def _delimited_rows(file: InputFile, header: Header, refuse: OnError) -> _Rows:
    """The rows below the header. One that was refused is empty."""
    path, name = file.path, file.name
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT))
    number, adrift = header.row, False
    # Undecodable bytes are kept as surrogates, so that the message can name their row.
    with io.TextIOWrapper(
        open_binary(path, name), encoding="utf-8-sig", errors="surrogateescape", newline=""
    ) as stream:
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
                yield number, []
                continue
            # What follows a broken cell may be more of its text, up to the next whole row.
            adrift = adrift and len(cells) != len(header.cells)
            number += not adrift
            # Backticks are the fence of a table that was copied from Markdown.
            if adrift or "".join(cells).strip() in ("", "```"):
                cells = []
            elif fault := _fault(where, cells, header):
                refuse(fault.about(cells))
                cells = []
            yield number, cells


def _workbook(file: InputFile, columns: Columns, required: list[str]) -> tuple[Header, _Rows]:
    with closing(workbook_sheets(file.path, file.name)) as sheets:
        tops = {title: list(islice(rows, HEADER_ROWS)) for title, rows in sheets}
    header = _best(tops, columns, required)
    others = (t for t, top in tops.items() if t != header.delimiter and any(map(any, top)))
    header = replace(header, other_sheets=tuple(others))

    def rows() -> _Rows:
        for title, rows in workbook_sheets(file.path, file.name):
            if title == header.delimiter:
                yield from islice(enumerate(rows, 1), header.row, None)

    return header, rows()


def is_typed(file: InputFile) -> bool:
    """Whether it is Parquet or a workbook."""
    if file.start.startswith(b"PK"):
        return office.office_kind(file.path) == "xlsx"
    return file.start.startswith(b"PAR1") and "\x00" in file.head


def open_table(
    file: InputFile,
    columns: Columns,
    required: list[str],
    on_error: OnError = fail,
    headerless: bool = False,
    hints: Columns | None = None,
) -> tuple[Header, Iterator[Record]]:
    """The likeliest header, whatever it lacks, and the rows below it. `hints` help to find it."""
    rows: _Rows
    sought = {**(hints or {}), **columns}
    if not is_typed(file):
        if file.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise office.unreadable(file.name)
        if is_binary(file.head):
            raise not_utf8(file.name)
        header = find_header(file.head, sought, required)
        if headerless and len(header.columns) < 2:
            header = _by_position(file.head, required) or header
        rows = _delimited_rows(file, header, on_error)
    elif file.start.startswith(b"PK"):
        header, rows = _workbook(file, sought, required)
    else:
        names = next(values := parquet_rows(file.path, file.name))
        header, rows = Header("", 0, names, match_headers(names, columns)), enumerate(values, 1)
    if hints:
        header = replace(header, columns=match_headers(header.cells, columns))
    return header, _records(file.name, header, rows)


def _records(name: str, header: Header, rows: _Rows) -> Iterator[Record]:
    names, blanks = header.names, 0
    for total, (number, row) in enumerate(rows, 1):
        if not row or row == header.cells or all(cell in (None, "") for cell in row):
            check_blanks(name, blanks := blanks + 1, total)
            continue
        row += [""] * (len(names) - len(row))
        values = {key: row[at[0]] for key, at in header.columns.items()}
        cells = {key: cell for key, cell in zip(names, row, strict=False) if key}
        yield Record(f"{name}, row {number}", values, number, cells)


def check_header(name: str, header: Header, columns: Iterable[str]) -> None:
    """Refuse it if one of `columns` is there twice, and say what a workbook has besides."""
    if header.other_sheets:
        sheet, others = header.delimiter, listed(header.other_sheets)
        log.warning("%s: only the sheet %r is read, and not %s.", name, sheet, others)
    for column in columns:
        if len(header.columns.get(column, ())) > 1:
            raise InputError(f"{name}, row {header.row}: two columns are {column}. Rename one.")


def read_records(
    path: Path,
    columns: Columns,
    required: Iterable[str] = (),
    *,
    headerless: bool = False,
    name: str | None = None,
    on_error: OnError = fail,
) -> Iterator[Record]:
    """Stream the rows of a table. Those of a workbook or of Parquet hold numbers as well as text.

    `columns` maps each name to other spellings of its header. "lat" and "lon" are always looked
    for, in their usual spellings. With `headerless`, a table without a header holds the `required`
    columns in order. A malformed row raises, or goes to `on_error` while the rest are read.
    """
    file, needed = InputFile(path, name or str(path), ""), list(required)
    if file.is_empty:
        raise InputError(
            f"{file.name}: the file is empty. It needs the columns {', '.join(needed)}."
        )
    header, records = open_table(
        file, {"lat": (), "lon": (), **columns}, needed, on_error, headerless
    )
    if missing := [column for column in needed if column not in header.columns]:
        raise InputError(
            f"{file.name}: no column named {' or '.join(missing)}; row {header.row or 1} has "
            f"{listed(header.names)}. The table needs a header row with {', '.join(needed)}."
        )
    check_header(file.name, header, header.columns)
    yield from records
