"""Score one spot a document against records that each have one true point."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

from topolocate.models.geo.geodesy import MISS_KM, geodesic_km
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.resolve import AnswerSettings
from topolocate.schemas.tables import FORMAT
from topolocate.tasks.evaluation.prediction_files import Predictions, prediction_records
from topolocate.tasks.io.fields import Columns, quote
from topolocate.tasks.io.files import fail
from topolocate.tasks.resolve.lines import read_rows
from topolocate.tasks.resolve.strings import COLUMNS

Point = tuple[float, float]

_WITHIN_KM = (1, 10, 25)
_CONFIDENT = 0.5
#: A corpus marks spans, in its records or in its rows.
_SPANS = ("toponyms", "start", "toponym")
_GOLD: Columns = {"id": COLUMNS["id"], "text": COLUMNS["text"], "lat": (), "lon": ()}
_GOLD = {**_GOLD, **dict.fromkeys(_SPANS, ())}


def _coverage(rows: list[tuple[float, float]]) -> dict[str, Any]:
    """Each row has its error and its uncertainty."""
    return {
        "n": len(rows),
        "coverage": 100 * sum(error <= km for error, km in rows) / len(rows) if rows else None,
        "median_uncertainty_km": median(km for _, km in rows) if rows else None,
    }


def score_spots(rows: Mapping[str, Mapping[str, Any]], gold: Mapping[str, Point]) -> dict[str, Any]:
    """Both are by id. A document with no point is a miss."""
    errors, stated, confident = [], [], []
    for id, truth in gold.items():
        row = rows.get(id)
        if row is None or row["lat"] is None:
            errors.append(MISS_KM)
            continue
        errors.append(geodesic_km((row["lat"], row["lon"]), truth))
        if row["uncertainty_km"] is not None:
            stated.append((errors[-1], row["uncertainty_km"]))
            confident += stated[-1:] * ((row["confidence"] or 0) > _CONFIDENT)
    return {
        "n": len(errors),
        "answered": sum(error < MISS_KM for error in errors),
        **{f"accuracy_{km}": 100 * sum(e <= km for e in errors) / len(errors) for km in _WITHIN_KM},
        "median_km": median(errors),
        **{name: value for name, value in _coverage(stated).items() if name != "n"},
        "confident": _coverage(confident),
    }


def gold_spots(path: Path) -> dict[str, Point] | None:
    """Each record's point, by its id. None if the file is a corpus of toponyms, or no table."""
    records = read_rows([path], fail, AnswerSettings(), _GOLD)
    try:
        first = next(records, None)
    except InputError:  # the readers of corpora say what is wrong
        return None
    if first is None or any(map(first.has, _SPANS)) or not (first.has("lat") and first.has("lon")):
        return None
    spots: dict[str, Point] = {}
    for position, record in enumerate([first, *records]):
        id = record.text("id") or str(position)
        if id in spots:
            raise record.error(f"the id {quote(id)} is given twice. Give each record its own.")
        if point := record.point():
            spots[id] = point
    return spots


def compare_spots(
    predictions: Predictions, gold: Mapping[str, Point], split: str | None, fold: int | None
) -> dict[str, Any]:
    """Of several rows for one document, the likeliest site counts, or else the first."""
    if split == "test" or fold is not None:
        raise SettingsError("Records with one point each have no split and no folds.")
    if not gold:
        raise InputError("No gold record has a point. Fill in lat and lon.")
    rows: dict[str, dict[str, Any]] = {}
    for record in prediction_records(predictions):
        if not (id := record.text("doc_id")):
            raise record.error("a prediction needs a doc_id.")
        lat, lon = record.point() or (None, None)
        metres, km = record.number("uncertainty_m"), record.number("uncertainty_km")
        row = {"lat": lat, "lon": lon, "confidence": record.number("confidence")}
        row["uncertainty_km"] = km if metres is None else metres / 1000
        row["rank"] = -1 if lat is None else record.number("site") or 0
        if id not in rows or row["rank"] > rows[id]["rank"]:
            rows[id] = row
    if rows and not rows.keys() & gold.keys():
        raise InputError(
            f"None of the predictions' doc_id values (such as {quote(next(iter(rows)))}) is in the "
            f"gold file, whose first is {quote(next(iter(gold)))}. Use the gold file's own ids."
        )
    missing = len(gold.keys() - rows.keys())
    notes = [f"{missing} of {len(gold)} documents have no row, and count as misses."] * bool(
        missing
    )
    return {
        "format": FORMAT,
        **score_spots(rows, gold),
        "scope": "one spot a document",
        "notes": notes,
    }
