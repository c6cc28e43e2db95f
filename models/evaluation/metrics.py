"""Scores of a set of errors in km."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from topolocate.models.evaluation.rightness import LEAST_EXTENT_KM
from topolocate.models.geo.geodesy import MISS_KM, NEAR_KM, Floats

METRICS = ("mean_km", "median_km", "accuracy_161", "auc", "accuracy_area", "accuracy_place")
RESAMPLES = 1000


def _of_sorted(errors: Floats, hits: Floats) -> list[float]:
    n = len(errors)
    y = np.log1p(errors) / np.log(MISS_KM)
    auc = (y.sum() - (y[0] + y[-1]) / 2) / (n - 1) if n > 1 else y[0]
    median = (errors[(n - 1) // 2] + errors[n // 2]) / 2
    near = 100 * np.mean(errors <= NEAR_KM)
    return [float(v) for v in (errors.mean(), median, near, auc, *100 * hits.mean(axis=1))]


def score(
    errors: ArrayLike,
    documents: Sequence[str],
    right: ArrayLike | None = None,
    is_place: ArrayLike | None = None,
) -> dict[str, Any]:
    """The metrics, with 95% intervals from resampling whole documents.

    `right` says which answers count for `accuracy_area`: by default, those within 161 km.
    `is_place` says which count for `accuracy_place`: by default, those within 10 km.
    """
    values = np.asarray(errors, float)
    if not len(values):
        return {"n": 0, **dict.fromkeys(METRICS), "intervals": {}}
    order = np.argsort(values, kind="stable")
    ids, owner = np.unique(np.asarray(documents, object), return_inverse=True)
    right = values <= NEAR_KM if right is None else right
    is_place = values <= LEAST_EXTENT_KM if is_place is None else is_place
    hits = np.array([right, is_place], float)[:, order]
    values, owner = values[order], owner[order]
    random = np.random.default_rng(0)
    samples = []
    for _ in range(RESAMPLES):
        draws = np.bincount(random.integers(len(ids), size=len(ids)), minlength=len(ids))
        samples.append(_of_sorted(values.repeat(draws[owner]), hits.repeat(draws[owner], axis=1)))
    bounds = np.percentile(samples, [2.5, 97.5], axis=0).T.tolist()
    return {
        "n": len(values),
        **dict(zip(METRICS, _of_sorted(values, hits), strict=True)),
        "intervals": dict(zip(METRICS, bounds, strict=True)),
    }


def calibration_error(confidence: ArrayLike, right: ArrayLike, bins: int = 10) -> float | None:
    """The mean gap between confidence and accuracy, over equal bins. NaNs are left out."""
    stated = np.asarray(confidence, float)
    given = ~np.isnan(stated)
    if not given.any():
        return None
    stated, hits = stated[given], np.asarray(right, bool)[given]
    which = np.clip((stated * bins).astype(int), 0, bins - 1)
    return float(np.abs(np.bincount(which, stated - hits)).sum() / len(stated))
