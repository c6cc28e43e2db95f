"""Score any system's predictions against a gold corpus."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pyarrow as pa

from topolocate.models.evaluation.folds import assign_folds
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.records import Document, Prediction, Toponym
from topolocate.schemas.tables import FORMAT, PREDICTIONS
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.evaluation.evaluate import LABEL_NOTES, class_scores, overall, scored_row
from topolocate.tasks.evaluation.prediction_files import read_predictions
from topolocate.tasks.io.store import answer_row

#: EUPEG's rule: the same lower-cased string, with midpoints under this many characters apart.
NEAR_CHARACTERS = 10


def match(gold: list[Toponym], predictions: list[Prediction]) -> list[Prediction | None]:
    """For each gold toponym, an unused prediction with its span, or else EUPEG's match."""
    unused: dict[tuple[int, int], Prediction] = {}
    for prediction in predictions:
        unused.setdefault((prediction.start, prediction.end), prediction)
    found = [unused.pop((toponym.start, toponym.end), None) for toponym in gold]
    # Midpoints are doubled, to stay whole numbers.
    near = {(p.text.lower(), p.start + p.end): p for p in unused.values() if p.text}
    shifts = sorted(range(1 - 2 * NEAR_CHARACTERS, 2 * NEAR_CHARACTERS), key=abs)
    for i, toponym in enumerate(gold):
        keys = ((toponym.text.lower(), toponym.start + toponym.end + shift) for shift in shifts)
        found[i] = found[i] or next((near.pop(key) for key in keys if key in near), None)
    return found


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
    predictions: Path, gold: Path, *, split: str | None, fold: int | None
) -> dict[str, Any]:
    by_document: dict[str, list[Prediction]] = defaultdict(list)
    for prediction in read_predictions(predictions):
        by_document[prediction.doc_id].append(prediction)
    corpus = list(iter_corpus(gold))
    if by_document and not any(document.id in by_document for document in corpus):
        raise InputError(
            f"{predictions}: none of its doc_id values (such as {next(iter(by_document))!r}) is in "
            f"{gold}, whose first is {corpus[0].id!r}. Use the corpus's own ids."
        )
    scope, documents = _scope(corpus, set(by_document), split, fold)
    rows, untouched = [], 0
    for document in documents:
        located = [toponym for toponym in document.toponyms or () if toponym.located]
        untouched += bool(located) and document.id not in by_document
        for toponym, found in zip(located, match(located, by_document[document.id]), strict=True):
            rows.append(scored_row(document, toponym, answer_row(found) if found else None))
    if not rows:
        raise InputError(f"{gold}: no toponym with coordinates in {scope}. Choose another part.")
    table = pa.Table.from_pylist(rows, PREDICTIONS)
    labels = {document.labels for document in documents}
    notes = [note for kind, note in LABEL_NOTES.items() if kind in labels]
    if untouched:
        notes.append(
            f"{untouched} of {len(documents)} documents have no prediction, and count as misses. "
            "If only one fold was tested, say which with --fold."
        )
    classes = class_scores(table) if table["kind"].null_count < len(table) else {}
    return {"format": FORMAT, **overall(table), **classes, "scope": scope, "notes": notes}
