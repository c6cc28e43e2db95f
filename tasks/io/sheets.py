"""The rows of tables whose cells have types: workbooks and Parquet."""

import warnings
from collections.abc import Generator, Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any

from topolocate.schemas.errors import needs
from topolocate.tasks.io import office
from topolocate.tasks.io.fields import plain
from topolocate.tasks.io.files import check_expansion, damaged

Rows = Iterator[list[Any]]


def _sheet_rows(sheet: Any, name: str) -> Rows:
    from openpyxl.utils.escape import unescape

    def cell(value: Any) -> Any:
        if isinstance(value, datetime) and value.time() == time():
            return value.date()  # a workbook has no type for a day
        # Excel stores a carriage return as _x000D_.
        return plain(unescape(value) if isinstance(value, str) else value)

    sheet.reset_dimensions()  # some programs declare too few rows
    with office.failures(name):
        for row in sheet.iter_rows(values_only=True):
            yield [None if value is None else cell(value) for value in row]


def workbook_sheets(path: Path, name: str) -> Generator[tuple[str, Rows], None, None]:
    """The title and rows of each sheet that is not hidden. A formula gives its saved value."""
    with needs("Reading xlsx", "xlsx"):
        import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it does not keep
    with office.opened(path, name) as stream:
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                yield sheet.title, _sheet_rows(sheet, name)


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
