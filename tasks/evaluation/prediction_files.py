"""Read any system's predictions, as Parquet, JSONL, CSV, GeoJSON or rows in memory."""

import re
from collections.abc import Iterable, Iterator, Mapping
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

#: A file, rows such as `Resolver.resolve` gives, a pandas data frame or an Arrow table.
Predictions = Path | Iterable[Mapping[str, Any]]


def _predicted(*names: str) -> tuple[str, ...]:
    words = ("pred", "predicted")
    return tuple(
        s for name in names for word in words for s in (f"{word}_{name}", f"{name}_{word}")
    )


_COLUMNS: Columns = {
    "doc_id": ("document_id", "id", "occurrenceID"),
    "start": TOPONYM["start"],
    "end": TOPONYM["end"],
    "pred_lat": _predicted("lat", "latitude"),
    "pred_lon": _predicted("lon", "lng", "long", "longitude"),
    "lat": (),
    "lon": (),
    "text": ("toponym", *TOPONYM["toponym"]),
    "confidence": (),
    "kind": (),
    "place_id": (),
    "method": (),
    "uncertainty_km": (),
    # Of a document's one spot.
    "uncertainty_m": ("coordinateUncertaintyInMeters",),
    "site": (),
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


def _from_csv(path: Path, required: tuple[str, ...]) -> Iterator[Record]:
    for record in read_records(path, _COLUMNS, required):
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
    return Record(where, {**properties.values, "pred_lat": lat, "pred_lon": lon})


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
    text, place_id = record.text("text"), record.text("place_id") or None
    found = Prediction(doc_id, start, end, text, lat, lon, confidence, place_id)
    if record.text("method") == "context":
        found = replace(found, method="context", uncertainty_km=record.number("uncertainty_km"))
    return replace(found, kind=kind_of(record))


def _from_file(path: Path, required: tuple[str, ...]) -> Iterator[Record]:
    start = read_head(path)
    head = start.decode("utf-8-sig", errors="replace")
    if start.startswith(b"PAR1"):
        return _from_parquet(path)
    if starts_as_json(head) or suffix(path) in (".jsonl", ".ndjson", ".json", ".geojson"):
        return _from_json(path, head)
    return _from_csv(path, required)


def _from_rows(rows: Any) -> Iterator[Record]:
    if hasattr(rows, "to_pylist"):
        rows = rows.to_pylist()
    elif hasattr(rows, "columns"):
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise InputError("predictions is neither a file, a list of rows nor a data frame.")
    for number, row in enumerate(rows):
        yield Record.of_object(f"predictions, row {number}", row, _COLUMNS)


def prediction_records(
    source: Predictions, required: tuple[str, ...] = ("doc_id",)
) -> list[Record]:
    """The rows, with the predicted point as lat and lon."""
    records = list(_from_file(source, required) if isinstance(source, Path) else _from_rows(source))
    # Some writers leave out null keys, so it is the whole source that has a column or lacks it.
    if any(record.has("pred_lat") or record.has("pred_lon") for record in records):
        # Beside a predicted pair, a plain lat and lon are the gold ones.
        records = [
            replace(
                r, values={**r.values, **{k: r.values.get(f"pred_{k}") for k in ("lat", "lon")}}
            )
            for r in records
        ]
    return records


def read_predictions(source: Predictions) -> Iterator[Prediction]:
    """Rows of doc_id, start, end, lat, lon, and perhaps text, confidence, place_id and kind."""
    records = prediction_records(source, _REQUIRED[:3])
    yield from map(_prediction, records)
    if records and not any(record.has("lat") for record in records):
        name = source if isinstance(source, Path) else "predictions"
        raise InputError(f"{name}: no row has lat and lon. Rows need {', '.join(_REQUIRED)}.")
