"""The report of one result."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import MISS_KM, NEAR_KM, Floats
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_json, read_table
from topolocate.tasks.reports.geography import outlines, surroundings
from topolocate.tasks.reports.page import write_page
from topolocate.tasks.reports.published import published_learners, published_resolvers
from topolocate.tasks.reports.summaries import class_interval

_TEXTS = [
    "doc_id",
    "text",
    "before",
    "after",
    "place_name",
    "admin1",
    "country",
    "kind",
    "gold_kind",
]
#: Decimal places of the numbers that the page holds. Four of a degree are 11 m.
_DIGITS = {"lat": 4, "lon": 4, "gold_lat": 4, "gold_lon": 4, "error_km": 2, "confidence": 4}


@step("report")
def report_result(out: Path, *, predictions: Path, metrics: Path, others: list[Path]) -> None:
    """Write report.html. `others` are the metrics.json of the corpus's other experiments."""
    result = read_json(metrics)
    table = read_table(predictions)
    rows: dict[str, list[Any]] = {name: table[name].to_pylist() for name in [*_TEXTS, "seen"]}
    numbers = {name: _floats(table[name]) for name in _DIGITS}
    errors = numbers["error_km"] = np.nan_to_num(numbers["error_km"], nan=MISS_KM)
    # Rounded up, so that 161.004 km is not within 161 on the page.
    numbers["error_km"] = np.ceil(errors * 100) / 100
    rows |= {name: _rounded(numbers[name], digits) for name, digits in _DIGITS.items()}
    right = errors <= NEAR_KM
    if result.get("accuracy_place") is not None:
        right = np.array(table["is_place"].to_pylist(), bool)
    elif "right" in table.column_names:  # a result of the first release has no such column
        right |= np.array(table["right"].to_pylist(), bool)
    rows["right"] = right.tolist()
    for name in ("place_id", "method", "radius_km"):
        rows[name] = table[name].to_pylist() if name in table.column_names else [None] * len(table)
    data = {
        "rows": rows,
        "classes": bool(result.get("classes")),
        "experiment": result["experiment"],
        "history": _history(result.get("model") or {}),
    }
    with (out / "report.html").open("wb") as target:
        write_page(
            "result.html",
            target,
            result=result,
            results=[result, *map(read_json, others)],
            published=(published_learners if data["classes"] else published_resolvers)([result]),
            around=_around(rows),
            class_interval=class_interval(rows) if data["classes"] else None,
            answered=int(np.isfinite(numbers["lat"]).sum()),
            confident=bool(np.isfinite(numbers["confidence"]).any()),
            data=data,
        )


def _around(rows: dict[str, list[Any]]) -> dict[str, Any]:
    golds, answers = (
        {
            point
            for point in zip(rows[f"{of}lat"], rows[f"{of}lon"], strict=True)
            if None not in point
        }
        for of in ("gold_", "")
    )
    around = surroundings(golds, Gazetteer.open(), answers - golds)
    return around | {"outlines": outlines(rows["place_id"])}


def _history(model: dict[str, Any]) -> list[dict[str, Any]]:
    """Each loss by epoch, with the epochs on Wikipedia that came first, if any did."""
    before = model.get("pretrain_history", {})
    return [
        {"name": name, "wikipedia": before.get(name, []), "corpus": losses}
        for name, losses in model.get("history", {}).items()
    ]


def _floats(column: pa.ChunkedArray) -> Floats:
    """Null becomes NaN."""
    return np.array(column.to_pylist(), float)


def _rounded(values: Floats, digits: int) -> list[float | None]:
    return np.where(np.isnan(values), np.array(None), values.round(digits)).tolist()
