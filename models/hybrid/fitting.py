"""Fit weights and trees: to choices among rows, to outcomes, and to distances."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

import numpy as np

from topolocate.models.hybrid.forest import Forest
from topolocate.models.hybrid.ranker import Weights
from topolocate.models.hybrid.rows import Array, Arrays, Ints, runs

#: From scores, a loss and its derivative by each.
Loss = Callable[[Array], tuple[float, Array]]


@dataclass(frozen=True)
class Choices:
    """Training examples: runs of rows, of which some are right."""

    x: Array  # (rows, features)
    base: Array  # the score that each row has already
    starts: Ints  # of each run
    run: Ints  # of each row
    fit: Array  # how well each row answers the gold; sums to 1 in each run
    weight: Array  # the same for every row of a run

    def loss(self, scores: Array) -> tuple[float, Array, Array]:
        """Minus the log of the probability of the right rows, and two derivatives by each score.

        Any right row will do: a town's county is no worse for being given none of the probability.
        """
        scores = scores + self.base
        odds = np.exp(scores - np.maximum.reduceat(scores, self.starts)[self.run])
        p = odds / np.add.reduceat(odds, self.starts)[self.run]
        right = np.add.reduceat(p * self.fit, self.starts) + 1e-300
        slope = self.weight * p * (1 - self.fit / right[self.run])
        value = -float(self.weight[self.starts] @ np.log(right))
        return value, slope, self.weight * (p * (1 - p) + 1e-4)


def choices(parts: Sequence[tuple[Arrays, Arrays]], names: Sequence[str]) -> Choices:
    """Of features, each with its rows' `owner`, `fit`, `weight`, `base` and whether `usable`."""
    chosen, kept, first = [], [], 0
    for _, about in parts:
        owner, usable = about["owner"], about["usable"] & (about["weight"] > 0)
        count, right = np.bincount(owner, usable), np.bincount(owner, about["fit"] * usable)
        rows = np.flatnonzero(usable & ((count > 1) & (right > 0))[owner])
        own = owner[rows]
        fit = about["fit"][rows] / right[own]
        kept.append((own + first, fit, about["weight"][rows], about["base"][rows]))
        chosen.append(rows)
        first += len(count)
    owner, fit, weight, base = map(np.concatenate, zip(*kept, strict=True))
    x = np.empty((len(names), len(owner)), np.float32)
    for at, name in enumerate(names):
        x[at] = np.concatenate([f[name][rows] for (f, _), rows in zip(parts, chosen, strict=True)])
    run = np.unique(owner, return_inverse=True)[1]
    return Choices(x.T, base.astype(float), runs(owner), run, fit, weight)


def _minimise(
    x: Array, weight: Array, loss: Loss, start: Weights, names: Sequence[str], shrinkage: float
) -> Weights:
    """The weights of the columns of `x` that lower a loss, pulled towards `start`."""
    from scipy.optimize import minimize

    if not len(x):
        return start
    prior = np.array([start.get(name, 0.0) for name in names])
    # The search is along axes in which the loss is about round, and so ends in few steps.
    step = 1 + len(x) // 100_000
    sample = x[::step].astype(float)
    curve = (sample.T * weight[::step]) @ sample * step / 30 + shrinkage * np.eye(len(names))
    axes = np.linalg.inv(np.linalg.cholesky(curve)).T

    def value(moved: Array) -> tuple[float, Array]:
        away = axes @ moved
        found, by_row = loss(x @ (prior + away).astype(np.float32))
        slope = by_row.astype(np.float32) @ x + shrinkage * away
        return found + shrinkage / 2 * float(away @ away), slope @ axes

    options = {"maxiter": 60, "ftol": 1e-5}
    found = minimize(value, np.zeros(len(names)), jac=True, method="L-BFGS-B", options=options)
    weights = zip(names, (prior + axes @ found.x).round(4).tolist(), strict=True)
    return {name: weight for name, weight in weights if weight}


def fit_linear(among: Choices, names: Sequence[str], start: Weights, shrinkage: float) -> Weights:
    """A conditional logit. It changes `among.x`, in which only differences within a run matter."""
    for column in among.x.T:
        column -= column[among.starts][among.run]
    return _minimise(among.x, among.weight, lambda s: among.loss(s)[:2], start, names, shrinkage)


def fit_probability(found: Arrays, right: Array, weight: Array, start: Weights) -> Weights:
    """Logistic regression."""

    def loss(odds: Array) -> tuple[float, Array]:
        value = weight @ (np.logaddexp(0, odds) - right * odds)
        return float(value), weight * (1 / (1 + np.exp(-odds.astype(float))) - right)

    x = np.array(list(found.values()), np.float32).T
    return _minimise(x, weight, loss, start, list(found), 10)


def fit_quantile(found: Arrays, y: Array, weight: Array, start: Weights, share: float) -> Weights:
    """Linear quantile regression, with the corner of its loss rounded."""

    def loss(guess: Array) -> tuple[float, Array]:
        over = (guess - y) / 0.1
        value = 0.1 * weight @ (np.logaddexp(0, over) - share * over)
        return float(value), weight * ((1 + np.tanh(over / 2)) / 2 - share)

    x = np.array(list(found.values()), np.float32).T
    return _minimise(x, weight, loss, start, list(found), 3)


def fit_trees(
    among: Choices, names: Sequence[str], rising: Container[str], count: int, leaves: int, seed: int
) -> tuple[Forest, ...]:
    """A forest that lowers the loss, or none if there is too little data."""
    import lightgbm

    if len(among.x) < 400 or not count:
        return ()
    parameters = {
        "objective": lambda scores, _: among.loss(scores)[1:],
        "learning_rate": 0.08,
        "num_leaves": leaves,
        "min_data_in_leaf": 20,
        "min_sum_hessian_in_leaf": 2.0,
        "lambda_l2": 10.0,
        "feature_fraction": 0.3,
        "max_bin": 31,
        "bin_construct_sample_cnt": 40_000,
        "monotone_constraints": [int(name in rising) for name in names],
        "feature_pre_filter": False,
        "seed": seed,
        # Sums made by several threads differ in their last bits, and then so do the trees.
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(among.x, np.zeros(len(among.x)), feature_name=list(names))
    return (Forest(lightgbm.train(parameters, data, count).model_to_string()),)
