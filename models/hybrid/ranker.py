"""The learned part of the resolver: weights, trees and words. It holds none of a user's names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from topolocate.models.hybrid.forest import Forest
from topolocate.models.hybrid.lexicon import Lexicon
from topolocate.models.hybrid.rows import Array, Arrays, Ints

Weights = Mapping[str, float]
#: The four passes, each a softmax over a name's rows, and the two calibrations.
STAGES = ("prior", "local", "first", "second", "confidence", "uncertainty")


@dataclass(frozen=True)
class Ranker:
    weights: Mapping[str, Weights] = field(default_factory=lambda: dict.fromkeys(STAGES, {}))
    trees: tuple[Forest, ...] = ()  # those of the model that training started from, then its own
    lexicon: Lexicon = field(default_factory=lambda: Lexicon({}, {}))
    scanner: Weights = field(default_factory=dict)


def matrix(features: Arrays, names: Sequence[str], rows: Ints) -> Array:
    x = np.empty((len(names), len(rows)), np.float32)
    for at, name in enumerate(names):
        x[at] = features[name][rows]
    return x.T


def linear(features: Arrays, weights: Weights) -> Array:
    """Column by column, so that a row's sum does not depend on how many rows there are."""
    total = np.zeros(len(next(iter(features.values()))), np.float32)
    for name, weight in weights.items():
        total += np.multiply(features[name], weight, dtype=np.float32, casting="unsafe")
    return total


def correction(forests: Sequence[Forest], features: Arrays, rows: Ints) -> Array:
    each = (forest.predict(matrix(features, forest.features, rows)) for forest in forests)
    return sum(each, np.zeros(len(rows)))
