"""Write what `resolve` found, a row for each toponym, as it arrives."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from topolocate.schemas.errors import SettingsError
from topolocate.schemas.records import Document, Prediction
from topolocate.schemas.tables import ANSWERS
from topolocate.tasks.io.store import answer_row, batched
from topolocate.tasks.reports.marked import write_marked

Results = Iterable[tuple[Document, list[Prediction]]]

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_results(results: Results, format: str, target: BinaryIO) -> None:
    """Write to an open file or pipe, and leave it open. `format` is one of FORMATS."""
    if format not in _WRITERS:
        raise SettingsError(f"unknown output format {format!r}. Use one of {', '.join(FORMATS)}.")
    _WRITERS[format](results, target)
    target.flush()


def _rows(results: Results) -> Iterator[dict[str, Any]]:
    for _, predictions in results:
        yield from map(answer_row, predictions)


def _json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode()


def _write_jsonl(results: Results, target: BinaryIO) -> None:
    for _, predictions in results:
        target.write(b"".join(_json(answer_row(p)) + b"\n" for p in predictions))
        target.flush()  # whoever reads the pipe may be waiting for this document


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run gains a leading apostrophe. Numbers stay numbers."""
    if isinstance(cell, str) and (
        cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(_FORMULA_STARTS)
    ):
        return "'" + cell
    return cell


def _csv(rows: Iterable[Iterable[Any]]) -> bytes:
    lines = io.StringIO()
    csv.writer(lines).writerows(rows)
    return lines.getvalue().encode()


def _write_csv(results: Results, target: BinaryIO) -> None:
    target.write(_csv([ANSWERS.names]))
    for _, predictions in results:
        target.write(_csv(map(_inert, answer_row(p).values()) for p in predictions))
        target.flush()


def _write_geojson(results: Results, target: BinaryIO) -> None:
    target.write(b'{"type": "FeatureCollection", "features": [')
    for number, row in enumerate(_rows(results)):
        located = row["lat"] is not None and row["lon"] is not None
        point = {"type": "Point", "coordinates": [row["lon"], row["lat"]]} if located else None
        feature = {"type": "Feature", "geometry": point, "properties": row}
        target.write((b",\n" if number else b"\n") + _json(feature))
    target.write(b"\n]}\n")


def _write_parquet(results: Results, target: BinaryIO) -> None:
    with pq.ParquetWriter(target, ANSWERS, compression="zstd") as writer:
        for batch in batched(_rows(results), 8192):
            writer.write_table(pa.Table.from_pylist(batch, ANSWERS))


_WRITERS: dict[str, Callable[[Results, BinaryIO], None]] = {
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "geojson": _write_geojson,
    "parquet": _write_parquet,
    "html": write_marked,
}
FORMATS = tuple(_WRITERS)
