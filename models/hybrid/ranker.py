"""Two linear passes and boosted trees, each trained as a softmax over a referent's candidates."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid.candidates import Ints
from topolocate.models.hybrid.features import BOUNDS, FALLING, MONOTONE, FeatureColumns
from topolocate.models.hybrid.forest import Forest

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
    fit: Floats  # how well each row answers the gold; sums to 1 in each run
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

    def loss(self, scores: Floats) -> tuple[float, Floats, Floats]:
        """Minus the log of the probability of the right rows, and two derivatives by each score.

        Any right row will do: a town's county is no worse for being given none of the probability.
        """
        p = self.probabilities(scores)
        right = np.add.reduceat(p * self.fit, self.starts) + 1e-300
        slope = self.weight * p * (1 - self.fit / right[self.run])
        value = -float(self.weight[self.starts] @ np.log(right))
        return value, slope, self.weight * (p * (1 - p) + 1e-4)


def matrix(features: FeatureColumns, names: Sequence[str], rows: Ints) -> Matrix:
    x = np.empty((len(names), len(rows)), np.float32)
    for at, name in enumerate(names):
        x[at] = features[name][rows]
    return x.T


def linear(features: FeatureColumns, weights: Weights) -> Floats:
    total = np.zeros(len(next(iter(features.values()))))
    for name, weight in weights.items():
        values = features[name]
        if weight:
            total += values * weight
    return total


def correction(forests: Sequence[Forest], features: FeatureColumns, rows: Ints) -> Floats:
    each = (forest.predict(matrix(features, forest.features, rows)) for forest in forests)
    return sum(each, np.zeros(len(rows)))


def fit_linear(
    features: FeatureColumns, choices: Choices, start: Weights, shrinkage: float, base: Floats
) -> Weights:
    """A conditional logit on the features in `start`, pulled towards it and added to `base`."""
    from scipy.optimize import minimize

    if not len(choices.rows):
        return start
    names, prior, base = list(start), np.array(list(start.values())), base[choices.rows]
    x = matrix(features, names, choices.rows)
    # Only differences within a run matter, and scaling them makes the search converge sooner.
    for column in x.T:
        column -= column[choices.starts][choices.run]
    spread = np.array([np.square(column) @ choices.weight for column in x.T])
    scale = np.sqrt(spread / 30 + shrinkage)

    def loss(w: Floats) -> tuple[float, Floats]:
        value, by_row, _ = choices.loss(base + x @ (w / scale).astype(np.float32))
        away, slope = w / scale - prior, by_row.astype(np.float32) @ x
        return value + shrinkage / 2 * away @ away, (slope + shrinkage * away) / scale

    ranges = [BOUNDS.get(name, (0 if name in MONOTONE else -np.inf, np.inf)) for name in names]
    bounds = np.array(ranges) * scale[:, None]
    options = {"maxiter": 100, "ftol": 2e-5}
    found = minimize(
        loss, prior * scale, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return {name: round(float(w), 5) for name, w in zip(names, found.x / scale, strict=True)}


def fit_trees(
    features: FeatureColumns,
    rows: Ints,
    gradient: Callable[[Floats], tuple[Floats, Floats]],
    count: int,
    leaves: int,
    seed: int,
    rising: Container[str] = MONOTONE,
) -> tuple[Forest, ...]:
    """A forest that lowers a loss on those rows, or none if there is too little data."""
    import lightgbm

    if len(rows) < 400 or not count:
        return ()
    names = [name for name in features if name != "preference"]

    def objective(scores: Floats, _: Any) -> tuple[Floats, Floats]:
        return gradient(scores)

    parameters = {
        "objective": objective,
        "learning_rate": 0.08,
        "num_leaves": leaves,
        "min_data_in_leaf": 20,
        "min_sum_hessian_in_leaf": 2.0,
        "lambda_l2": 10.0,
        "feature_fraction": 0.4,
        "max_bin": 31,
        "bin_construct_sample_cnt": 40_000,
        "monotone_constraints": [(name in rising) - (name in FALLING) for name in names],
        "feature_pre_filter": False,
        "seed": seed,
        # Sums made by several threads differ in their last bits, and then so do the trees.
        "num_threads": 1,
        "deterministic": True,
        "force_row_wise": True,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(matrix(features, names, rows), np.zeros(len(rows)), feature_name=names)
    return (Forest(lightgbm.train(parameters, data, count).model_to_string()),)


@dataclass(frozen=True)
class Ranker:
    first: Weights
    second: Weights
    trees: tuple[Forest, ...]  # those of the model that training started from, then its own
    confidence: Weights
    confidence_trees: tuple[Forest, ...] = ()
