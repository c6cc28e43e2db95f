"""Apply trees that LightGBM trained. Importing it would take most of a short call's time."""

import numpy as np
from numpy.typing import NDArray

from topolocate.models.geo.geodesy import Floats


class Forest:
    """From LightGBM's text format, for numeric features with no missing values."""

    def __init__(self, text: str) -> None:
        body, end, _ = text.partition("end of trees")
        if not end:
            raise ValueError("trees.txt is cut short")
        head, *trees = (
            dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
            for block in body.split("Tree=")
        )
        self.text, self.features = text, head["feature_names"].split()

        def column(key: str, dtype: type) -> tuple[np.ndarray, NDArray[np.intp], NDArray[np.intp]]:
            """All the trees' values, and where each tree's start and how many they are."""
            parts: list[np.ndarray] = [np.array(tree[key].split(), dtype) for tree in trees]
            sizes = np.array([len(part) for part in parts])
            return np.concatenate(parts), np.cumsum(sizes) - sizes, sizes

        self._feature, nodes, sizes = column("split_feature", int)
        self._threshold = column("threshold", float)[0]
        self._values, leaves, _ = column("leaf_value", float)
        # A child is a node's number, or the complement of a leaf's. Both now run through all trees.
        sides = np.stack([column(f"{side}_child", int)[0] for side in ("left", "right")])
        self._children = sides + np.where(sides < 0, -leaves.repeat(sizes), nodes.repeat(sizes))
        self._roots = np.where(sizes > 0, nodes, ~leaves)

    def __len__(self) -> int:
        return len(self._roots)

    def predict(self, x: NDArray[np.float32]) -> Floats:
        total = np.zeros(len(x))
        for root in self._roots:
            rows, at = np.arange(len(x)), np.full(len(x), root)
            while len(rows):
                leaf = at < 0
                total[rows[leaf]] += self._values[~at[leaf]]
                rows, at = rows[~leaf], at[~leaf]
                right = x[rows, self._feature[at]] > self._threshold[at]
                at = self._children[right.view(np.int8), at]
        return total
