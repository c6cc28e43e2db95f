"""Write rows of any schema as JSONL, CSV, GeoJSON, Parquet, xlsx, GeoPackage or Darwin Core.

A column that is declared as text may hold a user's values of other types. A format with types
gives it the one type that they share, if they do.
"""

import csv
import io
import json
import logging
import pickle
import re
import shutil
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from topolocate.schemas.errors import SettingsError, needs
from topolocate.schemas.tables import ANSWERS
from topolocate.tasks.io.darwin_core import TERMS, georeference
from topolocate.tasks.io.store import batched

log = logging.getLogger("topolocate")

Row = dict[str, Any]
#: The rows of each document in turn. Whoever reads a pipe may be waiting for them.
Groups = Iterable[list[Row]]

#: What Excel holds: rows under a sheet's header, characters in a cell, and digits of a number.
SHEET_ROWS, CELL_LENGTH, DIGITS = 1_048_575, 32_767, 15

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")
#: A number that came as text, as all that is kept from a CSV does. It is left a number.
_NEGATIVE = re.compile("-[0-9]+([.,][0-9]+)?")
#: A workbook stores these as _xHHHH_: what XML cannot hold, and what would pass for that code.
_TO_ESCAPE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_TYPES = (
    ({str}, pa.string()),
    ({bool}, pa.bool_()),
    ({int}, pa.int64()),
    ({int, float}, pa.float64()),
    ({date}, pa.date32()),
    ({date, datetime}, pa.timestamp("us")),
    ({"zoned"}, pa.timestamp("us", "UTC")),
)


def dumps(value: Any) -> bytes:
    """JSON, with dates in ISO 8601."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=lambda v: v.isoformat())
    return text.encode(errors="replace")


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return value.isoformat() if isinstance(value, date) else dumps(value).decode()


def _jsonl(schema: pa.Schema, groups: Groups, target: BinaryIO) -> None:
    for rows in groups:
        target.write(b"".join(dumps(row) + b"\n" for row in rows))
        target.flush()


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run gains a leading apostrophe. Numbers stay numbers."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, int | float) else _text(cell)
    runs = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(_FORMULA_STARTS)
    return "'" + cell if runs else cell


def _csv(schema: pa.Schema, groups: Groups, target: BinaryIO) -> None:
    names, answers = schema.names, set(ANSWERS.names)

    def cell(name: str, value: Any) -> Any:
        kept = name not in answers and isinstance(value, str)
        return value if kept and _NEGATIVE.fullmatch(value) else _inert(value)

    for rows in chain([[dict(zip(names, names, strict=True))]], groups):
        lines = io.StringIO()
        csv.writer(lines).writerows([cell(name, row.get(name)) for name in names] for row in rows)
        target.write(lines.getvalue().encode())
        target.flush()


def _dwc(schema: pa.Schema, groups: Groups, target: BinaryIO) -> None:
    """The record's id, its georeference, and then the columns of `top`, `areas` and `keep`."""
    if "doc_id" not in schema.names:
        raise SettingsError(
            "dwc holds a georeference for each record, and no counts. Write those as csv."
        )
    own = {*ANSWERS.names, "toponyms", "relation", "site"}
    id = (schema.metadata or {}).get(b"topolocate.id", b"id").decode()
    others = {
        f"input_{name}" if name in (id, *TERMS) else name: name
        for name in schema.names
        if name not in own
    }

    def record(row: Row) -> Row:
        kept = {name: row.get(column) for name, column in others.items()}
        return {id: row["doc_id"], **georeference(row), **kept}

    names = pa.schema([(name, pa.string()) for name in (id, *TERMS, *others)])
    _csv(names, (list(map(record, rows)) for rows in groups), target)


def _point(row: Row) -> list[float] | None:
    return None if row["lat"] is None or row["lon"] is None else [row["lon"], row["lat"]]


def _geojson(schema: pa.Schema, groups: Groups, target: BinaryIO) -> None:
    target.write(b'{"type": "FeatureCollection", "features": [')
    for number, row in enumerate(chain.from_iterable(groups)):
        geometry = (point := _point(row)) and {"type": "Point", "coordinates": point}
        feature = {"type": "Feature", "geometry": geometry, "properties": row}
        target.write((b",\n" if number else b"\n") + dumps(feature))
    target.write(b"\n]}\n")


def _kind(value: Any) -> Any:
    if isinstance(value, datetime) and value.tzinfo:
        return "zoned"
    return str if type(value) is int and abs(value) >= 2**63 else type(value)


def _array(values: list[Any], type: pa.DataType) -> pa.Array:
    convert: Callable[[Any], Any] | None = None
    if type == pa.string():
        convert = _text
    elif type == pa.float64():
        convert = float
    elif type == pa.timestamp("us"):
        convert = lambda value: datetime.fromisoformat(value.isoformat())  # noqa: E731
    return pa.array(
        [None if v is None else convert(v) for v in values] if convert else values, type
    )


@contextmanager
def _typed(schema: pa.Schema, groups: Groups) -> Iterator[pa.RecordBatchReader]:
    """The rows wait on disk until the last has shown what type each text column has."""
    kinds: dict[str, set[Any]] = {f.name: set() for f in schema if f.type == pa.string()}
    with TemporaryFile() as spool:
        count = 0
        for rows in batched(chain.from_iterable(groups), 8192):
            columns = {name: [row.get(name) for row in rows] for name in schema.names}
            for name, seen in kinds.items():
                seen.update(_kind(value) for value in columns[name] if value is not None)
            pickle.dump(list(columns.values()), spool)
            count += 1
        for name, seen in kinds.items():
            type = next((type for allowed, type in _TYPES if seen <= allowed), pa.string())
            schema = schema.set(schema.get_field_index(name), pa.field(name, type))
        spool.seek(0)
        arrays = (list(map(_array, pickle.load(spool), schema.types)) for _ in range(count))
        yield pa.RecordBatchReader.from_batches(
            schema, (pa.record_batch(a, schema) for a in arrays)
        )


def _parquet(schema: pa.Schema, groups: Groups, target: BinaryIO) -> None:
    with (
        _typed(schema, groups) as batches,
        pq.ParquetWriter(target, batches.schema, compression="zstd") as writer,
    ):
        for batch in batches:
            writer.write_batch(batch)


def _gpkg(schema: pa.Schema, groups: Groups, target: BinaryIO) -> None:
    with needs("Writing GeoPackage", "gpkg"):
        import pyogrio

    names: dict[str, str] = {}
    taken = {"fid", "geom"}  # SQLite's names have no case
    for column in schema.names:
        name = column
        while name.lower() in taken:
            name = f"input_{name}"
        names[name] = column
        taken.add(name.lower())
    types = [pa.string() if pa.types.is_nested(type) else type for type in schema.types]
    flat = pa.schema([*zip(names, types, strict=True), ("geom", pa.binary())])

    def feature(row: Row) -> Row:
        wkb = (point := _point(row)) and struct.pack("<BIdd", 1, 1, *point)
        return {name: row.get(column) for name, column in names.items()} | {"geom": wkb}

    features = ([feature(row) for row in rows] for rows in groups)
    with TemporaryDirectory(prefix="topolocate-") as folder, _typed(flat, features) as batches:
        path = Path(folder, "places.gpkg")
        pyogrio.write_arrow(
            batches,
            path,
            geometry_name="geom",
            geometry_type="Point",
            crs="EPSG:4326",
            dataset_options={"VERSION": "1.2"},  # older GIS warn of later versions
        )
        with path.open("rb") as file:
            shutil.copyfileobj(file, target)


def _is_native(value: Any) -> bool:
    """Whether Excel can hold it: it has no time zones, and no true dates before March 1900."""
    if isinstance(value, date):
        return value.isoformat() >= "1900-03" and not getattr(value, "tzinfo", None)
    return (
        value is None
        or isinstance(value, float)
        or (isinstance(value, int) and abs(value) < 10**DIGITS)
    )


def _xlsx(schema: pa.Schema, groups: Groups, target: BinaryIO) -> None:
    with needs("Writing xlsx", "xlsx"):
        from openpyxl import Workbook
        from openpyxl.cell import WriteOnlyCell

    book, names, cut = Workbook(write_only=True), schema.names, 0

    def cell(value: Any) -> Any:
        nonlocal cut
        if _is_native(value):
            return value
        text = _TO_ESCAPE.sub(lambda c: f"_x{ord(c[0]):04X}_", _text(value) or "")
        cut += len(text) > CELL_LENGTH
        made = WriteOnlyCell(book.worksheets[-1], text[:CELL_LENGTH])
        made.data_type = "s"  # and so never a formula
        return made

    def add_sheet() -> Any:
        sheet = book.create_sheet("places")
        sheet.freeze_panes = "A2"
        sheet.append(list(map(cell, names)))
        return sheet

    sheet = add_sheet()
    try:
        for number, row in enumerate(chain.from_iterable(groups)):
            if number and not number % SHEET_ROWS:
                log.warning("A sheet is full at %d rows, so they go on in another.", SHEET_ROWS)
                sheet = add_sheet()
            sheet.append([cell(row.get(name)) for name in names])
    except BaseException:
        sheet.close()  # left to the garbage collector, it prints a traceback
        raise
    book.save(target)
    if cut:
        log.warning(
            "%d cells are cut at %d characters, the most that xlsx holds.", cut, CELL_LENGTH
        )


WRITERS: dict[str, Callable[[pa.Schema, Groups, BinaryIO], None]] = {
    "jsonl": _jsonl,
    "csv": _csv,
    "geojson": _geojson,
    "parquet": _parquet,
    "xlsx": _xlsx,
    "gpkg": _gpkg,
    "dwc": _dwc,
}
