"""Results as a table of strings, for the terminal and for Prefect's UI."""

from typing import Any


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def scoreboard(results: list[dict[str, Any]]) -> tuple[list[str], list[list[str]], list[str]]:
    """The header, the rows and the footnotes. The first three columns are names."""
    header = ["corpus", "experiment", "test", "n", "% the place", "% in 161 km", "seen", "unseen"]
    header += ["mean km", "median km", "AUC", "% right"]
    if spans := any("recognition" in metrics for metrics in results):
        header += ["precision", "recall", "F1"]
    if classes := any("classes" in metrics for metrics in results):
        header += ["% right class", "majority"]
    rows = []
    for metrics in results:
        parts = (metrics, metrics["seen"], metrics["unseen"])
        row = [metrics["corpus"], metrics["experiment"], metrics["protocol"]["name"]]
        row += [str(metrics["n"]), _number(metrics.get("accuracy_place"), 1)]
        row += [_number(part["accuracy_161"], 1) for part in parts]
        row += [_number(metrics[k], d) for k, d in (("mean_km", 0), ("median_km", 1), ("auc", 3))]
        row.append(_number(metrics.get("accuracy_area"), 1))
        if spans:
            exact = metrics.get("recognition", {}).get("exact", {})
            row += [_number(exact.get(key), 1) for key in ("precision", "recall", "f1")]
        if classes:
            scores = metrics.get("classes", {})
            row += [_number(scores.get(key), 1) for key in ("accuracy", "majority_accuracy")]
        rows.append(row)
    notes = (f"{metrics['corpus']}: {note}" for metrics in results for note in metrics["notes"])
    return header, rows, list(dict.fromkeys(notes))
