"""The report of one result."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from topolocate.models.geo.geodesy import MISS_KM, NEAR_KM, Floats
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_json, read_table
from topolocate.tasks.reports.curves import (
    calibration_bins,
    class_interval,
    error_curves,
    telling_names,
)
from topolocate.tasks.reports.page import write_page
from topolocate.tasks.reports.published import published_learners, published_resolvers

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
_DIGITS = {"lat": 4, "lon": 4, "gold_lat": 4, "gold_lon": 4, "error_km": 2, "confidence": 3}


@step("report")
def report_result(out: Path, *, predictions: Path, metrics: Path, others: list[Path]) -> None:
    """Write report.html. `others` are the metrics.json of the corpus's other experiments."""
    result = read_json(metrics)
    table = read_table(predictions)
    rows: dict[str, list[Any]] = {name: table[name].to_pylist() for name in [*_TEXTS, "seen"]}
    numbers = {name: _floats(table[name]) for name in _DIGITS}
    errors = numbers["error_km"] = np.nan_to_num(numbers["error_km"], nan=MISS_KM)
    rows |= {name: _rounded(numbers[name], digits) for name, digits in _DIGITS.items()}
    # Decided here, since an error of 161.004 km is rounded to 161 on its way to the page.
    rows["near"] = (errors <= NEAR_KM).tolist()
    data = {
        "rows": rows,
        "classes": bool(result.get("classes")),
        "curves": error_curves(errors, np.array(rows["seen"], bool)),
        "calibration": calibration_bins(errors, numbers["confidence"]),
        "history": _history(result.get("model") or {}),
    }
    with (out / "report.html").open("wb") as target:
        write_page(
            "result.html",
            target,
            result=result,
            results=[result, *map(read_json, others)],
            published=(published_learners if data["classes"] else published_resolvers)([result]),
            names=telling_names(rows["text"], errors),
            class_interval=class_interval(rows) if data["classes"] else None,
            answered=int(np.isfinite(numbers["lat"]).sum()),
            data=data,
        )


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
