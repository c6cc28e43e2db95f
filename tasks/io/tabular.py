"""Read a table that a user wrote, as people save it: CSV, a workbook or Parquet."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from topolocate.schemas.errors import InputError
from topolocate.tasks.io import office
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.delimited import NumberedRows, OnError, delimited_rows
from topolocate.tasks.io.fields import Columns, Record, listed, match_headers
from topolocate.tasks.io.files import HEAD, check_blanks, fail, is_binary, suffix
from topolocate.tasks.io.sheets import parquet_rows, workbook_kind, workbook_sheets

__all__ = ["OnError", "Record", "find_header", "read_records"]

log = logging.getLogger("topolocate")

#: Titles, notes and empty rows may push the header down to this row.
HEADER_ROWS = 30
_DELIMITERS = ",;\t|"
_SENTENCE = re.compile(r"[.!?…。][\"'”’)]*$")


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


def _first_rows(head: str, delimiter: str, count: int | None = HEADER_ROWS) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        lines = io.StringIO(head, newline="")
        rows.extend(islice(csv.reader(lines, delimiter=delimiter), count))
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


def is_all_table(file: InputFile, header: Header) -> bool:
    """Whether a file that is not named as a table has no prose above or below the one in it."""
    rows = _first_rows(file.head, header.delimiter, None)
    rows = rows if len(file.start) < HEAD else rows[:-1]
    filled = [(n, row) for n, row in enumerate(rows, 1) if "".join(row).strip(" `")]
    above = [" ".join(filter(None, row)).strip() for n, row in filled if n < header.row]
    below = [row[0] for n, row in filled if n > header.row and len(row) == 1 < len(header.cells)]
    if suffix(file.path) in (".md", ".markdown", ".rst"):
        return not above and not below
    if any(_SENTENCE.search(line) for line in above) or any(" " in line.strip() for line in below):
        log.warning(
            "%s holds a table among other text, and is read as one document. To read the table "
            "alone, give --text-column.",
            file.name,
        )
        return False
    if titles := [line for line in above if not line.startswith("sep=")]:
        log.warning("%s: read as a table, without the title %s.", file.name, listed(titles))
    return True


def _workbook(
    file: InputFile, columns: Columns, required: list[str]
) -> tuple[Header, NumberedRows]:
    with closing(workbook_sheets(file)) as sheets:
        tops = {title: list(islice(rows, HEADER_ROWS)) for title, rows in sheets}
    header = _best(tops, columns, required)
    others = (t for t, top in tops.items() if t != header.delimiter and any(map(any, top)))
    header = replace(header, other_sheets=tuple(others))

    def rows() -> NumberedRows:
        for title, rows in workbook_sheets(file):
            if title == header.delimiter:
                yield from islice(enumerate(rows, 1), header.row, None)

    return header, rows()


def is_typed(file: InputFile) -> bool:
    """Whether it is Parquet or a workbook."""
    is_parquet = file.start.startswith(b"PAR1") and b"\x00" in file.start
    return is_parquet or workbook_kind(file) is not None


def open_table(
    file: InputFile,
    columns: Columns,
    required: list[str],
    on_error: OnError = fail,
    headerless: bool = False,
    hints: Columns | None = None,
    every_row: bool = False,
) -> tuple[Header, Iterator[Record]]:
    """The likeliest header, whatever it lacks, and the rows below it. `hints` help to find it."""
    rows: NumberedRows
    sought = {**(hints or {}), **columns}
    if not is_typed(file):
        if file.start.startswith((b"PK\x03\x04", office.OLE)):
            raise office.unreadable(file.name)
        if is_binary(file.head):
            raise file.undecodable()
        header = find_header(file.head, sought, required)
        if headerless and len(header.columns) < 2:
            header = _by_position(file.head, required) or header
        rows = delimited_rows(file, header, on_error)
    elif workbook_kind(file):
        header, rows = _workbook(file, sought, required)
    else:
        names = next(values := parquet_rows(file.path, file.name))
        header, rows = Header("", 0, names, match_headers(names, columns)), enumerate(values, 1)
    if hints:
        header = replace(header, columns=match_headers(header.cells, columns))
    return header, _records(file.name, header, rows, every_row)


def _records(name: str, header: Header, rows: NumberedRows, every_row: bool) -> Iterator[Record]:
    """With `every_row`, refused rows are blank records, and so are blank ones before the last."""
    names, blanks = header.names, 0
    waiting: list[int] = []

    def record(number: int, row: list[Any]) -> Record:
        row = row + [""] * (len(names) - len(row))
        values = {key: row[at[0]] for key, at in header.columns.items()}
        cells = {key: cell for key, cell in zip(names, row, strict=False) if key}
        return Record(f"{name}, row {number}", values, number, cells)

    for total, (number, row) in enumerate(rows, 1):
        is_blank = row is not None and all(cell in (None, "") for cell in row)
        if is_blank or row == header.cells or (row is None and not every_row):
            check_blanks(name, blanks := blanks + 1, total)
            if every_row and is_blank:
                waiting.append(number)
            continue
        yield from (record(blank, []) for blank in waiting)
        waiting.clear()
        yield record(number, row or [])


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
