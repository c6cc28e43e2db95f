"""Apply trees that LightGBM trained. Importing it would take most of a short call's time.

As in QuickScorer (Lucchese et al., 2015), no tree is walked. Each leaf is a bit, each value of a
feature has a mask of the leaves that it allows, and the masks of a row leave one leaf in each tree.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from topolocate.models.geo.geodesy import Floats

_BITS, _ALL = 16, 0xFFFF
_ROWS = 512  # at a time, so that their masks stay in the processor's cache


def _leaves_under(children: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The bits of the leaves on each side of each node. A child is a later node, or ~leaf."""
    sides = [(0, 0)] * len(children)
    for node in reversed(range(len(children))):
        left, right = (1 << ~child if child < 0 else sum(sides[child]) for child in children[node])
        sides[node] = left, right
    return sides


class Forest:
    """From LightGBM's text format, for numeric features with no missing values."""

    def __init__(self, text: str) -> None:
        body, end, _ = text.partition("end of trees")
        if not end:
            raise ValueError("a file of trees is cut short")
        head, *trees = (
            dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
            for block in body.split("Tree=")
        )
        self.text, self._count = text, len(trees)
        values: list[Floats] = []  # for each word of 16 leaves; the 17th is for none of them
        splits: dict[int, list[tuple[float, int, int, int]]] = defaultdict(list)
        for tree in trees:
            feature, left, right = (
                list(map(int, tree[key].split()))
                for key in ("split_feature", "left_child", "right_child")
            )
            sides = _leaves_under(list(zip(left, right, strict=True)))
            nodes = list(zip(feature, map(float, tree["threshold"].split()), sides, strict=True))
            leaves = np.array(tree["leaf_value"].split(), float)
            for first in range(0, len(leaves), _BITS):
                for column, threshold, (low, high) in nodes:
                    masks = ~(high >> first) & _ALL, ~(low >> first) & _ALL
                    splits[column].append((threshold, len(values), *masks))
                word = leaves[first : first + _BITS]
                values.append(np.concatenate([word, np.full(_BITS - len(word), np.nan), [0]]))
        self._values = np.array(values)
        used = (~np.isnan(self._values[:, :_BITS])).sum(axis=1)
        self._start = ((1 << used) - 1).astype(np.uint16)
        names = head["feature_names"].split()
        #: The columns of `predict`: those that some tree splits on.
        self.features = [names[column] for column in sorted(splits)]
        self._masks = [self._tabulate(np.array(splits[column])) for column in sorted(splits)]

    def _tabulate(self, splits: Floats) -> tuple[Floats, NDArray[np.uint16]]:
        """A feature's thresholds, and the masks of the values below, between and above them."""
        thresholds, at = np.unique(splits[:, 0], return_inverse=True)
        above = np.arange(len(thresholds) + 1)[:, None] > at
        allowed = np.where(above, splits[:, 3], splits[:, 2]).astype(np.uint16)
        words, starts = np.unique(splits[:, 1].astype(int), return_index=True)
        masks = np.full((len(above), len(self._values)), _ALL, np.uint16)
        masks[:, words] = np.bitwise_and.reduceat(allowed, starts, axis=1)
        return thresholds, masks

    def __len__(self) -> int:
        return self._count

    def predict(self, x: NDArray[np.float32]) -> Floats:
        bins = [limits.searchsorted(x[:, at]) for at, (limits, _) in enumerate(self._masks)]
        offsets = np.arange(len(self._values)) * (_BITS + 1)
        total = np.zeros(len(x))
        for first in range(0, len(x), _ROWS):
            rows = slice(first, first + _ROWS)
            left = np.tile(self._start, (len(total[rows]), 1))
            for own, (_, masks) in zip(bins, self._masks, strict=True):
                left &= masks.take(own[rows], axis=0)
            total[rows] = self._values.take(np.bitwise_count(left - 1) + offsets).sum(axis=1)
        return total
