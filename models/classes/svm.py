"""A linear support-vector machine over named yes-or-no features."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topolocate.models.classes.examples import FeatureTable
from topolocate.schemas.classifier import ClassifierSettings
from topolocate.schemas.records import CLASSES


@dataclass(frozen=True)
class Svm:
    """Weights and biases are in the order of CLASSES. A class never seen in training has none."""

    kinds: list[str]
    weights: dict[str, list[float]]  # by feature
    bias: list[float]
    sharpness: float  # scales margins into log-probabilities

    def probabilities(self, rows: Sequence[Sequence[str]]) -> np.ndarray:
        """(rows, CLASSES)"""
        margins = np.array(
            [
                np.sum([self.bias, *(self.weights[f] for f in row if f in self.weights)], axis=0)
                for row in rows
            ]
        ).reshape(len(rows), len(self.kinds))
        shares = np.zeros((len(rows), len(CLASSES)))
        shares[:, [CLASSES.index(kind) for kind in self.kinds]] = _softmax(self.sharpness * margins)
        return shares


def fit_svm(table: FeatureTable, settings: ClassifierSettings) -> Svm:
    present = [kind for kind in CLASSES if kind in table.kinds]
    targets = np.array([present.index(kind) for kind in table.kinds])
    if len(present) == 1 or not table.names:
        shares = np.bincount(targets) / len(targets)
        return Svm(present, {}, np.log(shares).tolist(), 1.0)
    weights, bias = _fit(table, targets, settings)
    rounded = dict(zip(table.names, weights.T.round(5).tolist(), strict=True))
    return Svm(present, rounded, bias.round(5).tolist(), _sharpness(table, targets, settings))


def _fit(
    table: FeatureTable, targets: np.ndarray, settings: ClassifierSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Train on as many of the first rows as there are `targets`."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    machine = LinearSVC(C=settings.svm_c, dual=False, tol=1e-3)
    with warnings.catch_warnings():
        # A large `svm_c` stops at the iteration limit, with weights that are still usable.
        warnings.simplefilter("ignore", ConvergenceWarning)
        machine.fit(table.matrix[: len(targets)], targets, table.weights[: len(targets)])
    weights, bias = machine.coef_, machine.intercept_
    if len(weights) == 1:  # of two classes, scikit-learn keeps the second one's margin alone
        return np.vstack([-weights, weights]), np.hstack([-bias, bias])
    return weights, bias


def _sharpness(table: FeatureTable, targets: np.ndarray, settings: ClassifierSettings) -> float:
    """The scale that makes the last fifth likeliest under a machine trained on the rest."""
    from scipy.optimize import minimize_scalar

    cut = len(targets) * 4 // 5
    if set(targets[:cut]) != set(targets):
        return 1.0
    weights, bias = _fit(table, targets[:cut], settings)
    margins = table.matrix[cut:] @ weights.T + bias

    def loss(scale: float) -> float:
        right = _softmax(scale * margins)[np.arange(len(margins)), targets[cut:]]
        return -np.log(right + 1e-12) @ table.weights[cut:]

    return round(float(minimize_scalar(loss, bounds=(0.1, 5), method="bounded").x), 3)


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
