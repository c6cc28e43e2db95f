"""What a report says of the errors as a whole: their curve, calibration and the telling names."""

from collections import Counter
from typing import Any

import numpy as np

from topolocate.models.evaluation.metrics import score
from topolocate.models.geo.geodesy import MISS_KM, NEAR_KM, Floats
from topolocate.schemas.records import CLASSES

_BINS = 10
_NAMES = 6


def error_curves(errors: Floats, seen: np.ndarray) -> dict[str, Any]:
    """The percentage of toponyms within each distance. An unanswered one is within none."""
    distances = np.union1d(np.geomspace(1, MISS_KM - 1, 200).round(2), [NEAR_KM])
    groups = {"all": errors}
    if seen.any() and not seen.all():
        groups |= {"seen": errors[seen], "unseen": errors[~seen]}
    within = {
        name: 100 * np.searchsorted(np.sort(group), distances, side="right") / len(group)
        for name, group in groups.items()
        if len(group)
    }
    return {
        "km": distances.tolist(),
        "within": {name: shares.round(2).tolist() for name, shares in within.items()},
    }


def calibration_bins(errors: Floats, confidence: Floats) -> list[dict[str, float]]:
    """For each tenth of confidence that has answers: its mean, and the share that were right."""
    stated = ~np.isnan(confidence)
    confidence, right = confidence[stated], errors[stated] <= NEAR_KM
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return [
        {
            "confidence": round(100 * float(confidence[members].mean()), 2),
            "right": round(100 * float(right[members].mean()), 2),
            "n": int(members.sum()),
        }
        for members in (bins == number for number in np.unique(bins))
    ]


def class_interval(rows: dict[str, list[Any]]) -> list[float] | None:
    """The interval of the percentage given the right class, by scoring a wrong one as a miss."""
    known = [row for row, kind in enumerate(rows["gold_kind"]) if kind in CLASSES]
    errors = [MISS_KM * (rows["kind"][row] != rows["gold_kind"][row]) for row in known]
    return score(errors, [rows["doc_id"][row] for row in known])["intervals"].get("accuracy_161")


def telling_names(names: list[str], errors: Floats) -> dict[str, list[tuple[str, float]]]:
    """Distinct names with the lowest and highest errors, in km, and those most often missed."""
    answered = [row for row in np.argsort(errors, kind="stable").tolist() if errors[row] < MISS_KM]

    def first(rows: list[int]) -> list[tuple[str, float]]:
        found: dict[str, float] = {}
        for row in rows:
            found.setdefault(names[row], float(errors[row]))
            if len(found) == _NAMES:
                break
        return list(found.items())

    missed = Counter(names[row] for row in np.flatnonzero(errors > NEAR_KM).tolist())
    return {
        "lowest": first(answered),
        "highest": first(answered[::-1]),
        "missed": list(missed.most_common(_NAMES)),
    }
