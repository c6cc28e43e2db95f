"""An ordered list of rules over named yes-or-no features, grown by Cohen's Ripper."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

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
    counts: list[int]  # the training toponyms that it decides, in the order of CLASSES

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
        """(rows, CLASSES): the smoothed shares among the toponyms that the same rule decided."""
        counts = np.array([self.decide(row).counts for row in rows]).reshape(-1, len(CLASSES)) + 1
        return counts / counts.sum(axis=1, keepdims=True)


def fit_rules(
    matrix: Any, names: list[str], kinds: np.ndarray, settings: ClassifierSettings
) -> RuleList:
    """Grow rules on a sample, the rarest class first, and count their coverage on all of it."""
    *rarer, default = [kind for kind, _ in reversed(Counter(kinds.tolist()).most_common())]
    sample = np.sort(
        np.random.default_rng(settings.seed).permutation(len(kinds))[: settings.ripper_sample]
    )
    columns = matrix.tocsc()
    undecided = np.ones(len(kinds), bool)
    rules = []
    for kind in rarer:
        for present, absent in _grow(matrix[sample], kinds[sample] == kind, settings.seed):
            covered = undecided & (columns[:, present].sum(axis=1) == len(present))
            covered &= columns[:, absent].sum(axis=1) == 0
            counts = _count(kinds[covered])
            # A rule that earlier ones have emptied, or that the whole set contradicts, goes.
            if counts[CLASSES.index(kind)] > counts[CLASSES.index(default)]:
                rules.append(
                    Rule(kind, [names[i] for i in present], [names[i] for i in absent], counts)
                )
                undecided &= ~covered
        sample = sample[kinds[sample] != kind]
    return RuleList([*rules, Rule(default, [], [], _count(kinds[undecided]))])


def _count(kinds: np.ndarray) -> list[int]:
    return [int((kinds == kind).sum()) for kind in CLASSES]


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
