"""Match a document's answers to its gold toponyms, and score the rows that this gives."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from topolocate.models.classes.scores import score_classes
from topolocate.models.evaluation.metrics import calibration_error, score
from topolocate.models.evaluation.recognition import score_spans
from topolocate.models.evaluation.rightness import is_right, is_the_place
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import MISS_KM, geodesic_km
from topolocate.schemas.records import CLASSES, Document, Prediction, Toponym
from topolocate.tasks.io.store import answer_row

CONTEXT_CHARACTERS = 80
LISTED_SPANS = 12
LABEL_NOTES = {
    "machine": "Scored against machine labels: this is agreement with them, not accuracy.",
    "model": "Scored against model-labelled data: these scores are no benchmark.",
}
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


def scored_rows(
    document: Document, answers: list[Prediction], gazetteer: Gazetteer
) -> Iterator[dict[str, Any]]:
    """Rows of predictions.parquet, less `seen` and `fold`. No answer is a miss."""
    toponyms = list(document.toponyms or ())
    for gold, found in zip(toponyms, match(toponyms, answers), strict=True):
        if gold.lat is None or gold.lon is None:
            continue
        error, place = MISS_KM, None
        if found and found.lat is not None and found.lon is not None:
            error = geodesic_km((found.lat, found.lon), (gold.lat, gold.lon))
            place = gazetteer.place(found.place_id) if found.place_id else None
        estimate = bool(found and found.method == "context")
        yield (answer_row(found) if found else {}) | {
            "doc_id": document.id,
            "start": gold.start,
            "end": gold.end,
            "text": gold.text,
            "gold_lat": gold.lat,
            "gold_lon": gold.lon,
            "gold_kind": gold.kind,
            "error_km": error,
            "right": is_right(error, place, gold, gazetteer),
            "is_place": not estimate and is_the_place(error, place, gold, gazetteer),
            "before": document.text[max(0, gold.start - CONTEXT_CHARACTERS) : gold.start],
            "after": document.text[gold.end : gold.end + CONTEXT_CHARACTERS],
        }


def _percent(hits: NDArray[np.bool_]) -> float | None:
    return 100 * float(hits.mean()) if len(hits) else None


def overall(table: pa.Table) -> dict[str, Any]:
    """`precision_place` and the calibration are of the points that `resolve` gives by default."""
    right, is_place = (np.array(table[name].to_pylist(), bool) for name in ("right", "is_place"))
    errors, answered = table["error_km"].to_numpy(), ~np.isnan(table["lat"].to_numpy())
    estimated = answered & np.array([m == "context" for m in table["method"].to_pylist()], bool)
    given, radius = answered & ~estimated, table["uncertainty_km"].to_numpy()
    confidence = table["confidence"].to_numpy()
    return score(errors, table["doc_id"].to_pylist(), right, is_place) | {
        "unanswered": table["lat"].null_count,
        "precision_place": _percent(is_place[given]),
        "calibration_error": calibration_error(confidence[given], is_place[given]),
        "estimates": int(estimated.sum()),
        "estimates_within_uncertainty": _percent((errors <= radius)[estimated & (radius > 0)]),
    }


def class_scores(table: pa.Table) -> dict[str, Any]:
    """`classes`, over the toponyms whose gold kind is one of Garbin and Mani's, if any is."""
    pairs = zip(table["gold_kind"].to_pylist(), table["kind"].to_pylist(), strict=True)
    known = [pair for pair in pairs if pair[0] in CLASSES]
    return {"classes": score_classes(*zip(*known, strict=True))} if known else {}


def recognition(
    answered: Iterable[tuple[Document, list[Prediction]]], metrics: dict[str, Any]
) -> dict[str, Any]:
    """Every gold span counts, with coordinates or not, and so does every answer."""
    spans = (
        ([(t.start, t.end) for t in document.toponyms or ()], [(p.start, p.end) for p in answers])
        for document, answers in answered
    )
    return {**score_spans(spans), "found_and_right": metrics["accuracy_area"]}


def span_errors(
    answered: Iterable[tuple[Document, list[Prediction]]],
) -> dict[str, list[tuple[str, int]]]:
    """The commonest texts of the gold spans not found exactly, and of the found ones not gold."""
    missed, spurious = Counter[str](), Counter[str]()
    for document, answers in answered:
        gold = {(t.start, t.end) for t in document.toponyms or ()}
        found = {(p.start, p.end) for p in answers}
        missed.update(document.text[start:end] for start, end in sorted(gold - found))
        spurious.update(document.text[start:end] for start, end in sorted(found - gold))
    return {
        "missed": missed.most_common(LISTED_SPANS),
        "spurious": spurious.most_common(LISTED_SPANS),
    }
