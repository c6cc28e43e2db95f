"""Find the known names that are spelt most like a new one."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

_LEAST = 0.4
_MOST_NAMES = 200  # a trigram in more names than this says little, and is slow to follow


def _trigrams(key: str) -> list[str]:
    padded = f" {key} "
    return sorted({padded[at : at + 3] for at in range(len(key))})


class TrigramIndex:
    """Compares names by their letter trigrams. Rare ones weigh more, so "Fort" counts little."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._holders: dict[str, list[str]] = defaultdict(list)
        keys = list(keys)
        for key in keys:
            for trigram in _trigrams(key):
                self._holders[trigram].append(key)
        self._count = len(keys)
        self._lengths = {key: self._length(key) for key in keys}

    def _weight(self, trigram: str) -> float:
        return math.log(1 + self._count / (1 + len(self._holders.get(trigram, ())))) ** 2

    def _length(self, key: str) -> float:
        return math.sqrt(sum(map(self._weight, _trigrams(key))))

    def nearest(self, key: str, count: int) -> list[tuple[str, float]]:
        """Up to `count` other names, each with its cosine to this one, best first."""
        shared: Counter[str] = Counter()
        for trigram in _trigrams(key):
            holders = self._holders.get(trigram, ())
            if len(holders) <= _MOST_NAMES:
                shared.update(dict.fromkeys(holders, self._weight(trigram)))
        length = self._length(key)
        found = [(name, dot / (length * self._lengths[name])) for name, dot in shared.items()]
        found = [(name, cosine) for name, cosine in found if cosine >= _LEAST and name != key]
        return sorted(found, key=lambda pair: (-pair[1], pair[0]))[:count]
