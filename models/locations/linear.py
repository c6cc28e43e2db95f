"""Linear models of named features, with the weights in models/data/locations/weights.json."""

import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

DATA = Path(__file__).parents[1] / "data" / "locations"

Features = dict[str, float]
Weights = Mapping[str, float]


@cache
def shipped() -> dict[str, dict[str, float]]:
    """The weights of each model, by its name."""
    return json.loads((DATA / "weights.json").read_text(encoding="utf-8"))


def score(model: str, features: Features) -> float:
    weight = shipped()[model].get
    return sum([weight(name, 0.0) * value for name, value in features.items()])


def sigmoid(value: float) -> float:
    return 1 / (1 + math.exp(-max(value, -30)))


def logit(probability: float) -> float:
    probability = min(max(probability, 0.01), 0.99)
    return math.log(probability / (1 - probability))
