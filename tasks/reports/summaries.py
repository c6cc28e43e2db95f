"""What a report says of the errors as a whole: the classes' interval, and telling names."""

from collections import Counter
from typing import Any

import numpy as np

from topolocate.models.evaluation.metrics import score
from topolocate.models.geo.geodesy import MISS_KM, Floats
from topolocate.schemas.records import CLASSES

_NAMES = 6


def class_interval(rows: dict[str, list[Any]]) -> list[float] | None:
    """The interval of the percentage given the right class, by scoring a wrong one as a miss."""
    known = [row for row, kind in enumerate(rows["gold_kind"]) if kind in CLASSES]
    errors = [MISS_KM * (rows["kind"][row] != rows["gold_kind"][row]) for row in known]
    return score(errors, [rows["doc_id"][row] for row in known])["intervals"].get("accuracy_161")


def telling_names(
    names: list[str], errors: Floats, right: list[bool]
) -> dict[str, list[tuple[str, float]]]:
    """Distinct names with the lowest and highest errors, in km, and those most often missed."""
    answered = [row for row in np.argsort(errors, kind="stable").tolist() if errors[row] < MISS_KM]

    def first(rows: list[int]) -> list[tuple[str, float]]:
        found: dict[str, float] = {}
        for row in rows:
            found.setdefault(names[row], float(errors[row]))
            if len(found) == _NAMES:
                break
        return list(found.items())

    missed = Counter(name for name, hit in zip(names, right, strict=True) if not hit)
    return {
        "lowest": first(answered),
        "highest": first([row for row in answered[::-1] if not right[row]]),
        "missed": list(missed.most_common(_NAMES)),
    }
