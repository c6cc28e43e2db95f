"""Training documents as the weighted table of features that the class learners read."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from topolocate.models.classes.features import DocumentFeatures, features, without_tags
from topolocate.schemas.classifier import ClassifierSettings

#: Rarer features are noise, and would be most of the stored model.
MIN_COUNT = 3


@dataclass(frozen=True, slots=True)
class ClassExample:
    """A training document."""

    reading: DocumentFeatures
    kinds: dict[int, str]  # the labelled toponyms' classes, by index


@dataclass(frozen=True)
class FeatureTable:
    """The rows of a document are side by side."""

    matrix: Any  # sparse ones, (rows, names)
    names: list[str]
    kinds: np.ndarray
    weights: np.ndarray
    original: np.ndarray  # false for a toponym's second row, which lacks its machine tags


def tabulate(
    examples: Sequence[ClassExample], terms: frozenset[str], settings: ClassifierSettings
) -> FeatureTable:
    uses = Counter(e.reading.names[index] for e in examples for index in e.kinds)
    kinds, weights, original = [], [], []
    on = settings.features

    def rows() -> Iterator[list[str]]:
        for example in examples:
            reading = example.reading
            for index, kind in example.kinds.items():
                row = features(reading, index, terms, settings.window, on)
                # A machine label follows from the name, so a feature that holds the name's tag
                # explains it fully. Only a row without those teaches anything about context.
                blind = without_tags(row, reading, index)
                for version in [row] if blind == row else [row, blind]:
                    kinds.append(kind)
                    weights.append(uses[reading.names[index]] ** -settings.damping)
                    original.append(version is row)
                    yield version

    matrix, names = _matrix(rows())
    scaled = np.array(weights) / np.mean(weights)
    return FeatureTable(matrix, names, np.array(kinds), scaled, np.array(original))


def _matrix(rows: Iterable[list[str]]) -> tuple[Any, list[str]]:
    from scipy.sparse import csr_array

    columns: dict[str, int] = {}
    indices, starts = array("i"), array("i", [0])
    for row in rows:
        indices.extend([columns.setdefault(feature, len(columns)) for feature in row])
        starts.append(len(indices))
    shape = (len(starts) - 1, len(columns))
    matrix = csr_array((np.ones(len(indices)), indices, starts), shape=shape)
    common = np.flatnonzero(matrix.sum(axis=0) >= MIN_COUNT)
    names = list(columns)
    return matrix[:, common], [names[i] for i in common]
