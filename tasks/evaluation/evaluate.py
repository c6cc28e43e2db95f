"""Join answers to the gold labels, and score them."""

import platform
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from topolocate.models.classes.scores import score_classes
from topolocate.models.evaluation.metrics import calibration_error, score
from topolocate.models.geo.geodesy import MISS_KM, geodesic_km
from topolocate.schemas.records import CLASSES, Document, Toponym
from topolocate.schemas.tables import PREDICTIONS
from topolocate.tasks.engine.step import step
from topolocate.tasks.evaluation.split import has_own_split
from topolocate.tasks.io.store import (
    Row,
    read_documents,
    read_json,
    read_rows,
    read_table,
    write_json,
    write_rows,
)

CONTEXT_CHARACTERS = 80
LIBRARIES = ("topolocate", "keras", "tensorflow", "torch", "transformers", "lightgbm", "geopy")
LABEL_NOTES = {
    "machine": "Scored against machine labels: this is agreement with them, not accuracy.",
    "model": "Scored against model-labelled data: these scores are no benchmark.",
}


class Fold(TypedDict):
    train: list[Path]
    test: Path
    answers: Path


def scored_row(document: Document, gold: Toponym, answer: Row | None) -> dict[str, Any]:
    """A row of predictions.parquet, less `seen` and `fold`. No answer is a miss."""
    assert gold.lat is not None and gold.lon is not None
    answer = answer or {}
    lat, lon = answer.get("lat"), answer.get("lon")
    error = MISS_KM if lat is None or lon is None else geodesic_km((lat, lon), (gold.lat, gold.lon))
    return {
        **answer,
        "doc_id": document.id,
        "start": gold.start,
        "end": gold.end,
        "text": gold.text,
        "gold_lat": gold.lat,
        "gold_lon": gold.lon,
        "gold_kind": gold.kind,
        "error_km": error,
        "before": document.text[max(0, gold.start - CONTEXT_CHARACTERS) : gold.start],
        "after": document.text[gold.end : gold.end + CONTEXT_CHARACTERS],
    }


def overall(table: pa.Table) -> dict[str, Any]:
    errors = table["error_km"].to_numpy()
    return score(errors, table["doc_id"].to_pylist()) | {
        "unanswered": table["lat"].null_count,
        "calibration_error": calibration_error(table["confidence"].to_numpy(), errors),
    }


def class_scores(table: pa.Table) -> dict[str, Any]:
    """`classes`, over the toponyms whose gold kind is one of Garbin and Mani's, if any is."""
    pairs = zip(table["gold_kind"].to_pylist(), table["kind"].to_pylist(), strict=True)
    known = [pair for pair in pairs if pair[0] in CLASSES]
    return {"classes": score_classes(*zip(*known, strict=True))} if known else {}


def _names(corpora: Iterable[Path]) -> set[str]:
    rows = (r for c in corpora for r in read_rows(c / "toponyms.parquet", ["text", "lat"]))
    return {row["text"].lower() for row in rows if row["lat"] is not None}


def _rows(corpus: Path, folds: list[Fold]) -> Iterator[Row]:
    for number, fold in enumerate(folds):
        names = _names(fold["train"])
        ids = {row["doc_id"] for row in read_rows(fold["test"] / "documents.parquet", ["doc_id"])}
        answers = {(r["doc_id"], r["start"], r["end"]): r for r in read_rows(fold["answers"])}
        for document in read_documents(corpus):
            for gold in document.toponyms or () if document.id in ids else ():
                if gold.located:
                    row = scored_row(
                        document, gold, answers.get((document.id, gold.start, gold.end))
                    )
                    yield row | {"seen": gold.text.lower() in names, "fold": number}


def _protocol(corpus: Path, name: str, folds: int, train_on: list[str]) -> dict[str, Any]:
    split = f"{folds} folds" if folds > 1 else "own split" if has_own_split(corpus) else "fold 0"
    if train_on:
        trained = f"trained on {', '.join(train_on)}"
        split = f"{split}, {trained}" if name in train_on else trained
    return {"name": split, "folds": folds, "train_on": train_on}


def _labels(corpus: Path) -> set[str]:
    return set(read_table(corpus / "documents.parquet", ["labels"])["labels"].to_pylist())


@step("evaluate")
def evaluate(
    out: Path,
    *,
    corpus: Path,
    folds: list[Fold],
    summary: Path,
    names: dict[str, str],
    train_on: list[str],
    settings: dict[str, Any],
    classes: bool,
) -> None:
    """Write predictions.parquet and metrics.json. `names` has the corpus's and the experiment's."""
    write_rows(out / "predictions.parquet", PREDICTIONS, _rows(corpus, folds))
    columns = ["doc_id", "lat", "confidence", "kind", "gold_kind", "error_km", "seen"]
    table = read_table(out / "predictions.parquet", columns)
    seen = np.array(table["seen"].to_pylist(), bool)
    counts = read_json(corpus / "counts.json")
    notes = [note for labels, note in LABEL_NOTES.items() if labels in _labels(corpus)]
    if any("machine" in _labels(part) for part in folds[0]["train"]):
        notes.append("Trained on machine labels.")
    metrics = {
        **names,
        **overall(table),
        "seen": overall(table.filter(seen)),
        "unseen": overall(table.filter(~seen)),
        "protocol": _protocol(corpus, names["corpus"], len(folds), train_on),
        "labels": counts["labels"],
        "notes": notes,
    }
    if classes:
        metrics |= class_scores(table)
        if "classes" not in metrics:
            notes.append("The corpus gives no toponym a class, so only the coordinates are scored.")
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    about = {"settings": settings, "counts": counts, "versions": versions}
    write_json(out / "metrics.json", metrics | about | {"model": read_json(summary)})
