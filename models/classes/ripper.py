"""An ordered list of rules over named yes-or-no features, grown by Cohen's Ripper."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from topolocate.models.classes.examples import FeatureTable
from topolocate.schemas.classifier import ClassifierSettings
from topolocate.schemas.records import CLASSES

# wittgenstein tries every feature at every step, in Python: these keep it to seconds.
MAX_FEATURES = 60
MAX_RULES = 25


@dataclass(frozen=True)
class Rule:
    kind: str
    present: list[str]
    absent: list[str]
    shares: list[float]  # of CLASSES, in the weight of the training rows that it decides
    covered: int  # training toponyms that it decides
    correct: int

    def covers(self, features: set[str]) -> bool:
        return features.issuperset(self.present) and features.isdisjoint(self.absent)

    def __str__(self) -> str:
        conditions = [*self.present, *(f"not ({feature})" for feature in self.absent)]
        return "if " + " and ".join(conditions) if conditions else "otherwise"


@dataclass(frozen=True)
class RuleList:
    """The first rule that covers a toponym decides. The last one covers all."""

    rules: list[Rule]

    def decide(self, row: Sequence[str]) -> Rule:
        features = set(row)
        return next(rule for rule in self.rules if rule.covers(features))

    def probabilities(self, rows: Sequence[Sequence[str]]) -> np.ndarray:
        """(rows, CLASSES)"""
        return np.array([self.decide(row).shares for row in rows]).reshape(-1, len(CLASSES))


def fit_rules(table: FeatureTable, settings: ClassifierSettings) -> RuleList:
    """Grow rules on a sample, the rarest class first, and count their coverage on all of it."""
    kinds, weights = table.kinds, table.weights
    *rarer, _ = sorted(CLASSES, key=lambda kind: weights[kinds == kind].sum())
    # wittgenstein takes no weights, so they decide which rows it is shown.
    size = min(settings.ripper_sample, len(kinds))
    rng = np.random.default_rng(settings.seed)
    sample = np.sort(rng.choice(len(kinds), size, replace=False, p=weights / weights.sum()))
    columns = table.matrix.tocsc()
    undecided = np.ones(len(kinds), bool)
    rules = []
    for kind in rarer:
        for present, absent in _grow(table.matrix[sample], kinds[sample] == kind, settings.seed):
            covered = undecided & (columns[:, present].sum(axis=1) == len(present))
            covered &= columns[:, absent].sum(axis=1) == 0
            rule = _rule(table, present, absent, covered)
            # A rule goes if earlier ones have emptied it, if the whole set contradicts it, or if
            # it would leave the last rule no row to take its class from.
            if covered.any() and rule.kind == kind and (undecided & ~covered).any():
                rules.append(rule)
                undecided &= ~covered
        sample = sample[kinds[sample] != kind]
    return RuleList([*rules, _rule(table, [], [], undecided)])


def _rule(table: FeatureTable, present: list[int], absent: list[int], covered: np.ndarray) -> Rule:
    smoothed = np.array([1 + table.weights[covered & (table.kinds == c)].sum() for c in CLASSES])
    kind = CLASSES[smoothed.argmax()]
    toponyms = table.kinds[covered & table.original]
    return Rule(
        kind,
        [table.names[i] for i in present],
        [table.names[i] for i in absent],
        (smoothed / smoothed.sum()).tolist(),
        len(toponyms),
        int((toponyms == kind).sum()),
    )


def _grow(matrix: Any, positive: np.ndarray, seed: int) -> list[tuple[list[int], list[int]]]:
    """Rules for the positive rows, each as the columns that must be set and those that must not."""
    import pandas as pd
    from sklearn.feature_selection import chi2
    from wittgenstein import RIPPER

    if positive.all() or not positive.any() or not matrix.shape[1]:
        return []
    strength = np.nan_to_num(chi2(matrix, positive)[0])
    best = [i for i in np.argsort(-strength, kind="stable")[:MAX_FEATURES] if strength[i] > 0]
    if not best:
        return []
    table = pd.DataFrame(matrix[:, best].toarray() > 0, columns=[str(i) for i in best])
    ripper = RIPPER(max_rules=MAX_RULES, n_discretize_bins=None, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # it warns when it finds no rule
        ripper.fit(table.assign(positive=positive), class_feat="positive", pos_class=True)
    return [
        (
            [int(c.feature) for c in rule.conds if c.val],
            [int(c.feature) for c in rule.conds if not c.val],
        )
        for rule in ripper.ruleset_.rules
        if rule.conds
    ]
