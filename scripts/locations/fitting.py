"""Fit linear models of named features."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from topolocate.models.geo.geodesy import Floats
from topolocate.models.locations.linear import Features
from topolocate.models.locations.location import Location
from topolocate.models.locations.spots import point_radius

COVERAGE = 0.9


def read_rightly(error_km: float, location: Location) -> bool:
    """Further off than this, it is another place of the name, or the record's point is wrong."""
    return error_km <= 2 * point_radius(location)[1] + 100


def matrix(rows: Sequence[Features], least: int = 1) -> tuple[list[str], sparse.csr_array]:
    """Of the features that at least so many rows have."""
    counts = Counter(name for row in rows for name in row)
    names = sorted(name for name, count in counts.items() if count >= least)
    index = {name: at for at, name in enumerate(names)}
    cells = [(i, index[k], v) for i, row in enumerate(rows) for k, v in row.items() if k in index]
    at, column, values = zip(*cells, strict=True)
    return names, sparse.csr_array((values, (at, column)), (len(rows), len(names)))


def _minimised(loss: Callable[[Floats], tuple[float, Floats]], size: int, penalty: float) -> Floats:
    def objective(w: Floats) -> tuple[float, Floats]:
        value, gradient = loss(w)
        return value + penalty * float(w @ w) / 2, gradient + penalty * w

    return minimize(objective, np.zeros(size), jac=True, method="L-BFGS-B", tol=1e-7).x


def named(names: Sequence[str], weights: Floats, least: float = 0.001) -> Features:
    pairs = zip(names, weights.round(3).tolist(), strict=True)
    return {name: weight for name, weight in pairs if abs(weight) >= least}


def logistic(x: sparse.csr_array, y: Floats, weights: Floats, penalty: float) -> Floats:
    def loss(w: Floats) -> tuple[float, Floats]:
        z = x @ w
        return float(weights @ (np.logaddexp(0, z) - y * z)), x.T @ (weights * (expit(z) - y))

    return _minimised(loss, x.shape[1], penalty)


def fit_logistic(rows: Sequence[tuple[Features, float, float]], penalty: float = 1) -> Features:
    """Each row has its features, its label and its weight."""
    features, y, weights = zip(*rows, strict=True)
    names, x = matrix(features)
    return named(names, logistic(x, np.array(y, float), np.array(weights), penalty))


def fit_choice(groups: Sequence[tuple[list[Features], list[bool], float]]) -> Features:
    """So that a softmax over each group falls on any of its right rows."""
    names, x = matrix([row for rows, _, _ in groups for row in rows])
    right = np.concatenate([labels for _, labels, _ in groups])
    group = np.repeat(np.arange(len(groups)), [len(rows) for rows, _, _ in groups])
    weights = np.array([weight for _, _, weight in groups])

    def loss(w: Floats) -> tuple[float, Floats]:
        odds = np.exp(np.clip(x @ w, -60, 60))
        every, good = np.bincount(group, odds), np.bincount(group, odds * right)
        slopes = weights[group] * odds * (1 / every[group] - right / good[group])
        return float(weights @ np.log(every / good)), x.T @ slopes

    return named(names, _minimised(loss, len(names), 2))


def fit_radius(rows: Sequence[tuple[Features, float, float, float]]) -> tuple[Features, Features]:
    """The factor and the addend, by quantile regression on a log scale.

    Each row has its features, its point-radius, its error and its weight.
    """
    features, *columns = zip(*rows, strict=True)
    radius, error, weights = map(np.array, columns)
    names, x = matrix(features)
    size = len(names)

    def loss(w: Floats) -> tuple[float, Floats]:
        scaled, added = radius * np.exp(x @ w[:size]), np.exp(x @ w[size:])
        gap = np.log(error + 1e-3) - np.log(scaled + added)
        value = weights @ (0.02 * np.logaddexp(0, gap / 0.02) - (1 - COVERAGE) * gap)
        slopes = weights * (1 - COVERAGE - expit(gap / 0.02)) / (scaled + added)
        return float(value), np.r_[x.T @ (slopes * scaled), x.T @ (slopes * added)]

    fitted = _minimised(loss, 2 * size, 0.7)
    return named(names, fitted[:size]), named(names, fitted[size:])
