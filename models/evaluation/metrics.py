"""Scores of a set of errors in km."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from topolocate.models.geo.geodesy import MISS_KM, NEAR_KM, Floats

METRICS = ("mean_km", "median_km", "accuracy_161", "auc")
RESAMPLES = 1000


def _of_sorted(errors: Floats) -> list[float]:
    n = len(errors)
    y = np.log1p(errors) / np.log(MISS_KM)
    auc = (y.sum() - (y[0] + y[-1]) / 2) / (n - 1) if n > 1 else y[0]
    median = (errors[(n - 1) // 2] + errors[n // 2]) / 2
    return [float(v) for v in (errors.mean(), median, 100 * np.mean(errors <= NEAR_KM), auc)]


def score(errors: ArrayLike, documents: Sequence[str]) -> dict[str, Any]:
    """The metrics, with 95% intervals from resampling whole documents."""
    values = np.asarray(errors, float)
    if not len(values):
        return {"n": 0, **dict.fromkeys(METRICS), "intervals": {}}
    order = np.argsort(values, kind="stable")
    ids, owner = np.unique(np.asarray(documents, object), return_inverse=True)
    values, owner = values[order], owner[order]
    random = np.random.default_rng(0)
    samples = []
    for _ in range(RESAMPLES):
        draws = np.bincount(random.integers(len(ids), size=len(ids)), minlength=len(ids))
        samples.append(_of_sorted(np.repeat(values, draws[owner])))
    bounds = np.percentile(samples, [2.5, 97.5], axis=0).T.tolist()
    return {
        "n": len(values),
        **dict(zip(METRICS, _of_sorted(values), strict=True)),
        "intervals": dict(zip(METRICS, bounds, strict=True)),
    }


def calibration_error(confidence: ArrayLike, errors: ArrayLike, bins: int = 10) -> float | None:
    """The mean gap between confidence and accuracy, over equal bins. NaNs are left out."""
    stated = np.asarray(confidence, float)
    given = ~np.isnan(stated)
    if not given.any():
        return None
    stated, right = stated[given], np.asarray(errors, float)[given] <= NEAR_KM
    which = np.clip((stated * bins).astype(int), 0, bins - 1)
    return float(np.abs(np.bincount(which, stated - right)).sum() / len(stated))
