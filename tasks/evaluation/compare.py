"""Score any system's predictions against a gold corpus."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from topolocate.models.evaluation.folds import assign_folds
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.records import Document, Prediction
from topolocate.schemas.tables import FORMAT, PREDICTIONS
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.evaluation.prediction_files import Predictions, read_predictions
from topolocate.tasks.evaluation.scoring import (
    LABEL_NOTES,
    class_scores,
    overall,
    recognition,
    scored_rows,
)
from topolocate.tasks.evaluation.spots import compare_spots, gold_spots


def _scope(
    documents: list[Document], answered: set[str], split: str | None, fold: int | None
) -> tuple[str, list[Document]]:
    if split not in (None, "test", "all") or fold not in (None, *range(10)):
        raise SettingsError('split is "test" or "all", and fold is from 0 to 9.')
    if fold is not None:
        folds = assign_folds(documents, 10)
        return f"fold {fold}", [d for d, f in zip(documents, folds, strict=True) if f == fold]
    test = [document for document in documents if document.split == "test"]
    others = {document.id for document in documents if document.split != "test"}
    if split == "test" or (split is None and test and not answered & others):
        return "own split", test
    return "all documents", documents


def compare(
    predictions: Predictions, gold: Path, *, split: str | None, fold: int | None
) -> dict[str, Any]:
    """A corpus with no coordinates is scored on recognition alone."""
    if (spots := gold_spots(gold)) is not None:
        return compare_spots(predictions, spots, split, fold)
    by_document: dict[str, list[Prediction]] = defaultdict(list)
    for prediction in read_predictions(predictions):
        by_document[prediction.doc_id].append(prediction)
    corpus = list(iter_corpus(gold))
    if by_document and not any(document.id in by_document for document in corpus):
        raise InputError(
            f"{predictions if isinstance(predictions, Path) else 'predictions'}: none of its "
            f"doc_id values (such as {next(iter(by_document))!r}) is in {gold}, whose first is "
            f"{corpus[0].id!r}. Use the corpus's own ids."
        )
    scope, documents = _scope(corpus, set(by_document), split, fold)
    if not any(document.toponyms for document in documents):
        raise InputError(f"{gold}: no toponym is marked in {scope}. Choose another part.")
    answered = [(document, by_document.get(document.id, [])) for document in documents]
    gazetteer = Gazetteer.open()
    rows = [row for pair in answered for row in scored_rows(*pair, gazetteer)]
    table = pa.Table.from_pylist(rows, PREDICTIONS)
    labels = {document.labels for document in documents}
    notes = [note for kind, note in LABEL_NOTES.items() if kind in labels]
    if untouched := sum(any(t.located for t in d.toponyms or ()) for d, own in answered if not own):
        notes.append(
            f"{untouched} of {len(documents)} documents have no prediction, and count as misses. "
            "If only one fold was tested, say which with --fold."
        )
    metrics = {"format": FORMAT, **overall(table)}
    metrics["recognition"] = recognition(answered, metrics)
    classes = class_scores(table) if table["kind"].null_count < len(table) else {}
    return metrics | classes | {"scope": scope, "notes": notes}
