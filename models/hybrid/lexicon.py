"""What the words beside and in a name say of its sort, learned in any language."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from topolocate.models.geo.geodesy import Floats

#: What a lexicon tells apart. An unlisted place has no gazetteer entry, as most streets have none.
CLASSES = ("natural", "country", "state", "county", "town", "unlisted")
#: The class of each sort of place.
CLASS_OF_SORT = np.array([0, 1, 2, 3, 4, 4, 4, 0, 0, 5])
_LEAST_NAMES = 4  # that a word was met with
_SMOOTHING = 2.0


class Usage(NamedTuple):
    """A name in training, with the words beside and in it."""

    key: str
    words: Sequence[str]
    label: int  # its place among CLASSES
    corpus: int


class Lexicon:
    """For each word that `context_of` gives, its log-odds for each of CLASSES."""

    def __init__(self, weights: Mapping[str, Sequence[float]]) -> None:
        self.weights = weights
        self._numbers = {word: number for number, word in enumerate(weights, 1)}
        self._matrix = np.array([[0.0] * len(CLASSES), *weights.values()])

    @classmethod
    def fit(cls, usages: Iterable[Usage]) -> "Lexicon":
        """Compare a word's classes with its corpus's, or a language would stand for its corpus."""
        met = dict.fromkeys((w, key, label, c) for key, words, label, c in usages for w in words)
        totals: dict[int, Floats] = defaultdict(lambda: np.zeros(len(CLASSES)))
        counts: dict[str, Counter[tuple[int, int]]] = defaultdict(Counter)
        for word, _, label, corpus in met:
            counts[word][corpus, label] += 1
        for (corpus, label), count in Counter((c, label) for *_, label, c in met).items():
            totals[corpus][label] = count
        shares, weights = {corpus: own / own.sum() for corpus, own in totals.items()}, {}
        for word, own in counts.items():
            if own.total() >= _LEAST_NAMES:
                observed, expected = np.full((2, len(CLASSES)), _SMOOTHING)
                for (corpus, label), count in own.items():
                    observed[label] += count
                    expected += count * shares[corpus]
                weights[word] = np.log(observed / expected).round(2).tolist()
        return cls(weights)

    def scores(self, words: Sequence[Sequence[str]]) -> Floats:
        """A row for each list of words, none of which may be empty."""
        sizes, number = np.array([len(own) for own in words]), self._numbers.get
        rows = self._matrix[[number(word, 0) for own in words for word in own]]
        total = np.add.reduceat(rows, np.cumsum(sizes) - sizes)
        return total / np.sqrt(np.maximum(sizes / 4, 1))[:, None]
