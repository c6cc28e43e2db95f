"""Read any system's predictions, as Parquet, JSONL, CSV or GeoJSON."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Prediction
from topolocate.tasks.corpora.native import TOPONYM, kind_of, starts_as_json
from topolocate.tasks.io.fields import Columns, Record, quote
from topolocate.tasks.io.files import damaged, fail, open_binary, read_head, suffix
from topolocate.tasks.io.json_records import read_json_records, read_values
from topolocate.tasks.io.store import read_rows
from topolocate.tasks.io.tabular import read_records


def _predicted(*names: str) -> list[str]:
    words = ("pred", "predicted")
    return [s for name in names for word in words for s in (f"{word}_{name}", f"{name}_{word}")]


_COLUMNS: Columns = {
    "doc_id": ("document_id", "id"),
    "start": TOPONYM["start"],
    "end": TOPONYM["end"],
    # Beside a predicted pair, a plain lat and lon are the gold ones.
    "lat": (*_predicted("lat", "latitude"), "lat"),
    "lon": (*_predicted("lon", "lng", "long", "longitude"), "lon"),
    "text": ("toponym", *TOPONYM["toponym"]),
    "confidence": (),
    "kind": (),
}
_REQUIRED = ("doc_id", "start", "end", "lat", "lon")
#: The apostrophe that `resolve --format csv` puts before what a spreadsheet would run.
_GUARD = re.compile(r"^'(?=\s*[-=+@])")


def _from_parquet(path: Path) -> Iterator[Record]:
    try:
        for number, row in enumerate(read_rows(path), 1):
            yield Record.of_object(f"{path}, row {number}", row, _COLUMNS)
    except pa.ArrowException as error:
        raise damaged(str(path), error) from error


def _from_csv(path: Path) -> Iterator[Record]:
    for record in read_records(path, _COLUMNS, _REQUIRED):
        yield replace(record, values={k: _GUARD.sub("", v) for k, v in record.values.items()})


def _from_feature(where: str, content: object) -> Record:
    feature = Record.of_object(where, content, {"geometry": (), "properties": ()})
    properties = Record.of_object(where, feature.values.get("properties"), _COLUMNS)
    lon: Any
    lat: Any
    match feature.values.get("geometry"):
        case None:
            lon = lat = None
        case {"type": "Point", "coordinates": [lon, lat, *_]}:
            pass
        case other:
            raise feature.error(f"the geometry should be a Point or null, and is {quote(other)}.")
    return Record(where, {**properties.values, "lat": lat, "lon": lon})


def _from_json(path: Path, head: str) -> Iterator[Record]:
    with open_binary(path) as stream:
        if re.search(r'"features"\s*:\s*\[', head):
            records = read_values(stream, str(path))
        else:
            records = read_json_records(stream, str(path), head, fail)
        for where, content in records:
            match content:
                case {"type": "FeatureCollection", "features": list(features)}:
                    for number, feature in enumerate(features, 1):
                        yield _from_feature(f"{path}, feature {number}", feature)
                case {"type": "Feature"}:
                    yield _from_feature(where, content)
                case _:
                    yield Record.of_object(where, content, _COLUMNS)


def _prediction(record: Record) -> Prediction:
    doc_id, start, end = record.text("doc_id"), record.integer("start"), record.integer("end")
    if not doc_id or start is None or end is None:
        raise record.error("a prediction needs a doc_id, a start and an end.")
    if not 0 <= start < end:
        raise record.error(
            f"{start}..{end} is not a span. Offsets count characters from 0, and the end is "
            "exclusive."
        )
    lat, lon = record.point() or (None, None)
    confidence = record.number("confidence")
    if confidence is not None and not 0 <= confidence <= 1:
        raise record.error(f"confidence is {confidence:g}. Give a probability from 0 to 1.")
    text = record.text("text")
    return Prediction(doc_id, start, end, text, lat, lon, confidence, kind=kind_of(record))


def read_predictions(path: Path) -> Iterator[Prediction]:
    """Stream rows of doc_id, start, end, lat, lon, and perhaps text, confidence and kind."""
    start = read_head(path)
    head = start.decode("utf-8-sig", errors="replace")
    if start.startswith(b"PAR1"):
        records = _from_parquet(path)
    elif starts_as_json(head) or suffix(path) in (".jsonl", ".ndjson", ".json", ".geojson"):
        records = _from_json(path, head)
    else:
        records = _from_csv(path)
    rows, placed = 0, False
    for record in records:
        # Some writers leave out null keys, so only a whole file without them is wrong.
        rows, placed = rows + 1, placed or record.has("lat")
        yield _prediction(record)
    if rows and not placed:
        raise InputError(f"{path}: no row has lat and lon. Rows need {', '.join(_REQUIRED)}.")
