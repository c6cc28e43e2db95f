"""Two linear passes and boosted trees, each trained as a softmax over a referent's candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid.features import MONOTONE, PRIOR_WEIGHTS, Features
from topolocate.models.hybrid.forest import Forest
from topolocate.models.hybrid.table import Ints
from topolocate.schemas.hybrid import HybridSettings

Matrix = NDArray[np.float32]
Weights = dict[str, float]

#: Candidates this far behind the linear leader, in log-odds, are not shown to the trees.
MARGIN = 9.0


@dataclass(frozen=True)
class Choices:
    """Training examples: runs of rows, of which some are right."""

    rows: Ints  # of the table
    starts: Ints  # of each run, among those rows
    run: Ints  # of each row
    target: Floats  # sums to 1 in each run
    weight: Floats  # the same for every row of a run

    @classmethod
    def among(
        cls, usable: NDArray[np.bool_], owner: Ints, fit: Floats, weight: Floats
    ) -> "Choices":
        """The referents that have a weight, a right candidate and a choice to make."""
        count, right = np.bincount(owner, usable), np.bincount(owner, fit * usable)
        rows = np.flatnonzero(usable & ((count > 1) & (right > 0) & (weight > 0))[owner])
        _, starts, run = np.unique(owner[rows], return_index=True, return_inverse=True)
        return cls(rows, starts, run, fit[rows] / right[owner[rows]], weight[owner[rows]])

    def probabilities(self, scores: Floats) -> Floats:
        odds = np.exp(scores - np.maximum.reduceat(scores, self.starts)[self.run])
        return odds / np.add.reduceat(odds, self.starts)[self.run]


def matrix(features: Features, names: Sequence[str], rows: Ints) -> Matrix:
    return np.array([features[name][rows] for name in names], np.float32).T


def linear(features: Features, weights: Weights) -> Floats:
    return np.sum([features[name] * np.float64(weight) for name, weight in weights.items()], axis=0)


def fit_linear(features: Features, choices: Choices, shrinkage: float) -> Weights:
    """A conditional logit, pulled towards PRIOR_WEIGHTS. No MONOTONE weight is negative."""
    from scipy.optimize import minimize

    names = [name for name in features if not name.startswith("text_")]
    prior = np.array([PRIOR_WEIGHTS.get(name, 0.0) for name in names])
    if not len(choices.rows):
        return dict(zip(names, prior.tolist(), strict=True))
    x = matrix(features, names, choices.rows).astype(float)
    # Only differences within a run matter, and scaling them makes the search converge sooner.
    x -= x[choices.starts][choices.run]
    scale = np.sqrt(np.einsum("ij,ij,i->j", x, x, choices.weight) / 30 + shrinkage)
    x /= scale

    def loss(w: Floats) -> tuple[float, Floats]:
        p = choices.probabilities(x @ w)
        away = w / scale - prior
        value = -(choices.weight * choices.target * np.log(p + 1e-300)).sum()
        slope = (choices.weight * (p - choices.target)) @ x
        return value + shrinkage / 2 * away @ away, slope + shrinkage * away / scale

    bounds = [(0 if name in MONOTONE else None, None) for name in names]
    options = {"maxiter": 100, "ftol": 1e-5}
    found = minimize(
        loss, prior * scale, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return {name: round(float(w), 5) for name, w in zip(names, found.x / scale, strict=True)}


def fit_trees(
    features: Features, base: Floats, choices: Choices, settings: HybridSettings
) -> Forest | None:
    """LightGBM trees that correct the `base` scores, or None if there is too little data."""
    import lightgbm

    if len(choices.starts) < 100 or not settings.trees:
        return None
    names, start = list(features), base[choices.rows]

    def objective(scores: Floats, _: Any) -> tuple[Floats, Floats]:
        p = choices.probabilities(start + scores)
        return choices.weight * (p - choices.target), choices.weight * (p * (1 - p) + 1e-4)

    parameters = {
        "objective": objective,
        "learning_rate": 0.08,
        "num_leaves": settings.leaves,
        "min_data_in_leaf": 20,
        "min_sum_hessian_in_leaf": 2.0,
        "lambda_l2": 10.0,
        "feature_fraction": 0.4,
        "max_bin": 31,
        "monotone_constraints": [int(name in MONOTONE) for name in names],
        "feature_pre_filter": False,
        "seed": settings.seed,
        # Sums made by several threads differ in their last bits, and then so do the trees.
        "num_threads": 1,
        "deterministic": True,
        "force_row_wise": True,
        "verbosity": -1,
    }
    x = matrix(features, names, choices.rows)
    data = lightgbm.Dataset(x, choices.target, feature_name=names)
    return Forest(lightgbm.train(parameters, data, settings.trees).model_to_string())


@dataclass(frozen=True)
class Ranker:
    first: Weights
    second: Weights
    trees: Forest | None

    def correction(self, features: Features, rows: Ints) -> Floats:
        if self.trees is None or not len(rows):
            return np.zeros(len(rows))
        return self.trees.predict(matrix(features, self.trees.features, rows))
