"""The rows of tables whose cells have types: workbooks and Parquet."""

import re
import warnings
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from topolocate.schemas.errors import needs
from topolocate.tasks.io import office
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import Unsaved, plain
from topolocate.tasks.io.files import check_expansion, damaged, failures, suffix

Rows = Iterator[list[Any]]
_Sheets = Generator[tuple[str, Rows], None, None]

_ODS_UNSAVED = re.compile(rb"<table:table-cell\b(?![^<>]*value-type=)[^<>]*table:formula=[^<>]*/>")


def _cell(value: Any) -> Any:
    if isinstance(value, datetime) and value.time() == time():
        return value.date()  # a workbook has no type for a day
    return None if value == "" else plain(value)


def _xlsx_rows(sheet: Any, saved_sheet: Callable[[str], Any], zero_is_unsaved: bool) -> Rows:
    """openpyxl gives formulas or their values, so from the first formula on both are read."""
    from openpyxl.utils.escape import unescape

    def rows(sheet: Any) -> Iterator[Any]:
        sheet.reset_dimensions()  # some programs declare too few rows
        return sheet.iter_rows()

    def value(written: Any, saved: Any) -> Any:
        found = saved.value
        is_missing = found is None or (zero_is_unsaved and found == 0)
        if written.data_type == "f" and saved.data_type not in ("str", "b") and is_missing:
            return Unsaved(written.coordinate)
        # Excel stores a carriage return as _x000D_.
        return _cell(unescape(found) if isinstance(found, str) else found)

    saved = None
    for number, row in enumerate(rows(sheet)):
        if saved is None and any(cell.data_type == "f" for cell in row):
            saved = islice(rows(saved_sheet(sheet.title)), number, None)
        yield list(map(value, row, row if saved is None else next(saved)))


def _xlsx_sheets(file: InputFile) -> _Sheets:
    """openpyxl streams, where calamine would hold every cell up to the furthest one."""
    with needs("Reading xlsx", "xlsx"):
        import openpyxl

    def guarded(rows: Rows) -> Rows:
        with failures(file.name):
            yield from rows

    warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it does not keep
    with office.opened(file.path, file.name) as stream:
        load = partial(openpyxl.load_workbook, stream, read_only=True, keep_links=False)
        values = cache(partial(load, data_only=True))
        # XlsxWriter saves 0 for every formula, and asks that they be worked out on opening.
        package = zipfile.ZipFile(stream)
        books = (package.read(n) for n in package.namelist() if n.endswith("/workbook.xml"))
        stale = any(re.search(rb'fullCalcOnLoad="(1|true)"', book) for book in books)
        for sheet in load().worksheets:
            if sheet.sheet_state == "visible":
                yield sheet.title, guarded(_xlsx_rows(sheet, lambda t: values()[t], stale))


@contextmanager
def _calamine(file: InputFile) -> Iterator[Any]:
    with needs("Reading xls and ods", "xls"):
        from python_calamine import CalamineWorkbook

    if not file.start.startswith(office.OLE):
        with office.opened(file.path, file.name) as stream:
            if _ODS_UNSAVED.search(zipfile.ZipFile(stream).read("content.xml")):
                raise Unsaved("a cell").error(file.name)
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            yield book
    except BaseException as error:  # a panic in Rust is no Exception
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":
            raise office.unreadable(file.name) from error
        raise


def _other_sheets(file: InputFile) -> _Sheets:
    def cell(value: Any) -> Any:
        is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        return int(value) if is_whole else _cell(value)

    with _calamine(file) as book:
        for number, about in enumerate(book.sheets_metadata):
            if about.visible == type(about.visible).Visible:
                sheet = book.get_sheet_by_index(number, load_merged_cells=False)
                rows = sheet.to_python(skip_empty_area=False)
                yield about.name, (list(map(cell, row)) for row in rows)


def workbook_kind(file: InputFile) -> str | None:
    if file.start.startswith(office.OLE):
        return "xls" if suffix(file.path) not in (".doc", ".docx", ".ppt", ".msg") else None
    kind = office.office_kind(file.path) if file.start.startswith(b"PK") else None
    return kind if kind in ("xlsx", "ods") else None


def workbook_sheets(file: InputFile) -> _Sheets:
    """The title and rows of each sheet that is not hidden. A formula gives its saved value."""
    return _xlsx_sheets(file) if workbook_kind(file) == "xlsx" else _other_sheets(file)


def parquet_rows(path: Path, name: str) -> Rows:
    """The columns' names, and then each row."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def values(column: pa.Array) -> list[Any]:
        if pa.types.is_timestamp(column.type):  # Python has no nanoseconds
            column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
        return list(map(plain, column.to_pylist()))

    try:
        with path.open("rb") as stream, pq.ParquetFile(stream) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_expansion(name, path.stat().st_size, sum(g.total_byte_size for g in groups))
            yield file.schema_arrow.names
            for batch in file.iter_batches(64, use_threads=False):
                yield from map(list, zip(*map(values, batch.columns), strict=True))
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise damaged(name, error) from error
