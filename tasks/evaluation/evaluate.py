"""Join answers to the gold labels, and score them."""

import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Prediction
from topolocate.schemas.tables import PREDICTIONS
from topolocate.tasks.corpora.split import has_own_split
from topolocate.tasks.engine.step import step
from topolocate.tasks.evaluation.scoring import (
    LABEL_NOTES,
    class_scores,
    overall,
    recognition,
    scored_rows,
    span_errors,
)
from topolocate.tasks.io.store import (
    Row,
    read_documents,
    read_json,
    read_rows,
    read_table,
    write_json,
    write_rows,
)

LIBRARIES = ("topolocate", "keras", "tensorflow", "torch", "transformers", "lightgbm", "geopy")
SEEN_BY_SHIPPED = (
    "The shipped recogniser and resolver learnt from WOTR, LGL, TR-News, GeoVirus and the corpora "
    "in the manual's credits. On those, these scores read high."
)


class Fold(TypedDict):
    train: list[Path]
    test: Path
    answers: Path


def _names(corpora: Iterable[Path]) -> set[str]:
    rows = (r for c in corpora for r in read_rows(c / "toponyms.parquet", ["text", "lat"]))
    return {row["text"].lower() for row in rows if row["lat"] is not None}


def _answered(corpus: Path, fold: Fold) -> Iterator[tuple[Document, list[Prediction]]]:
    """Each tested document, with its gold and its answers."""
    ids = {row["doc_id"] for row in read_rows(fold["test"] / "documents.parquet", ["doc_id"])}
    answers = defaultdict(list)
    for row in read_rows(fold["answers"]):
        answers[row["doc_id"]].append(Prediction(**row))
    return ((d, answers[d.id]) for d in read_documents(corpus) if d.id in ids)


def _rows(corpus: Path, folds: list[Fold], gazetteer: Gazetteer) -> Iterator[Row]:
    for number, fold in enumerate(folds):
        names = _names(fold["train"])
        for document, answers in _answered(corpus, fold):
            for row in scored_rows(document, answers, gazetteer):
                yield row | {"seen": row["text"].lower() in names, "fold": number}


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
    recognises: bool = False,
    gazetteer: Path | None = None,
) -> None:
    """Write predictions.parquet and metrics.json. `names` has the corpus's and the experiment's."""
    write_rows(
        out / "predictions.parquet", PREDICTIONS, _rows(corpus, folds, Gazetteer.open(gazetteer))
    )
    columns = ["doc_id", "lat", "confidence", "kind", "gold_kind", "error_km", "right", "seen"]
    columns += ["is_place", "method", "uncertainty_km"]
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
    if recognises:
        answered = [pair for fold in folds for pair in _answered(corpus, fold)]
        metrics["recognition"] = recognition(answered, metrics)
        metrics["span_errors"] = span_errors(answered)
        notes.append(SEEN_BY_SHIPPED)
    if classes:
        metrics |= class_scores(table)
        if "classes" not in metrics:
            notes.append("The corpus gives no toponym a class, so only the coordinates are scored.")
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    about = {"settings": settings, "counts": counts, "versions": versions}
    write_json(out / "metrics.json", metrics | about | {"model": read_json(summary)})
