"""Scores for predicted classes, in percent."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from topolocate.schemas.records import CLASSES

#: The column of the confusion matrix for toponyms that were given no class.
UNANSWERED = "none"


def score_classes(gold: Sequence[str], predicted: Sequence[str | None]) -> dict[str, Any]:
    """Accuracy, the majority class of `gold`, each class's scores and the confusion matrix.

    A toponym with no predicted class is wrong. With no gold classes, the accuracies are null.
    """
    pairs = Counter(zip(gold, (kind or UNANSWERED for kind in predicted), strict=True))
    truths, answers = Counter(gold), Counter(kind or UNANSWERED for kind in predicted)
    kinds = [*CLASSES, *sorted(set(truths) - set(CLASSES))]
    columns = [*kinds, *sorted(set(answers) - set(kinds))]
    majority = max(kinds, key=truths.__getitem__) if truths else None
    n = len(gold)
    return {
        "n": n,
        "accuracy": _percent(sum(pairs[kind, kind] for kind in kinds), n) if n else None,
        "majority_class": majority,
        "majority_accuracy": _percent(truths[majority], n) if majority else None,
        "per_class": {
            kind: {
                "precision": _percent(pairs[kind, kind], answers[kind]),
                "recall": _percent(pairs[kind, kind], truths[kind]),
                "f1": _percent(2 * pairs[kind, kind], answers[kind] + truths[kind]),
                "n": truths[kind],
            }
            for kind in kinds
        },
        "confusion": {kind: {other: pairs[kind, other] for other in columns} for kind in kinds},
    }


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
