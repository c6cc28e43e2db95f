"""What the network sees of each word besides its pieces: its shape, and gazetteer matches."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.gazetteer.lookup import USER, Gazetteer, Match
from topolocate.models.recognition import words as w
from topolocate.models.recognition.words import Word

#: Each feature, and how many values it has. All but the first three come from the gazetteer.
FEATURES = {
    "shape": len(w.SHAPES) + 1,  # the last is for the later pieces of a word
    "gap": len(w.GAPS),
    "length": 8,
    "position": 9,  # in the longest match: none; alone, first, inside, last; the same, inflected
    "size": 16,
    "kind": 1 + 5 * 4,
    "own_size": 16,  # of the word by itself
    "nested": 4,  # whether the match holds the one before it, or lies in the one after it
}
FIRST_ROWS = np.cumsum([0, *FEATURES.values()])[:-1]

START, END = 0, 2  # pieces

_HOWS = ("name", "alternate", "abbreviation", "demonym")
_LONGEST = 12  # words
_INSIDE_NAMES = frozenset("-‐‑–.'’&・·")
_LETTER = re.compile(r"[^\W\d]")
_USER_SIZE, _LARGE = 11, 10


class Namesakes(NamedTuple):
    """All the places of one name, in brief."""

    size: int  # twice the logarithm of the greatest population, from 1 to 15
    kind: int
    inflected: bool
    user: str  # the names of a user's own places, as they are written
    short: bool  # an abbreviation
    divisions: frozenset[int]  # hashes of those that it names
    within: frozenset[int]  # and of those that it lies in


class Found(NamedTuple):
    first: int
    last: int
    entry: Namesakes


def _size(match: Match) -> int:
    place = match.place
    people = place.population or (300_000 if place.is_admin1 or place.kind == "region" else 0)
    size = int(2 * math.log10(people + 1)) - 1
    return min(max(size, _USER_SIZE if place.id.startswith(USER) else 1), 15)


def _entry(matches: Sequence[Match], inflected: bool = False) -> Namesakes | None:
    if not matches:
        return None
    best = max(matches[:8], key=lambda match: _size(match) - 2 * (match.how == "alternate"))
    place = best.place
    towns = place.kind in ("ppl", "capital")
    sort = 0 if place.is_country else 1 if place.is_admin1 else 2 if place.kind == "civil" else 4
    return Namesakes(
        _size(best),
        1 + (3 if towns else sort) * len(_HOWS) + _HOWS.index(best.how),
        inflected,
        " ".join(m.place.name for m in matches if m.place.id.startswith(USER)),
        any(match.how == "abbreviation" for match in matches),
        frozenset(hash(m.place.division) for m in matches if m.place.kind == "civil"),
        frozenset(hash(d) for m in matches for d in m.place.divisions if d != m.place.division),
    )


class NameFinder:
    """Finds the gazetteer's names among words, whatever their case, as written or inflected."""

    def __init__(self, gazetteer: Gazetteer) -> None:
        self._gazetteer = gazetteer
        self.entry = lru_cache(maxsize=2**16)(self._find)

    def _inflected(self, name: str) -> list[Match]:
        return [
            match if match.variant == "inflected" else replace(match, how="demonym")
            for match in self._gazetteer.variants(name, respelt=False)
            if match.variant in ("inflected", "derived") and _size(match) > 6
        ]

    def _find(self, name: str, inflect: bool) -> Namesakes | None:
        entry = _entry(self._gazetteer.exact(name))
        if inflect and len(name) > 3 and (entry is None or entry.size < 7):
            other = _entry(self._inflected(name), inflected=True)
            if other and (entry is None or (other.size > entry.size + 3 and not entry.user)):
                return other
        return entry

    def is_large(self, name: str) -> bool:
        entry = self.entry(name, False)
        return entry is not None and entry.size >= _LARGE

    def _from(self, words: Sequence[Word], first: int) -> Iterator[Found]:
        """The names that start at one word. Only a user's may start with a number or hold signs."""
        begins, names = self._gazetteer.begins, [words[first].form]
        odd = {words[first].form} if words[first].shape == w.NUMBER else set()
        for last in range(first, min(first + _LONGEST, len(words))):
            word = words[last]
            if word.shape == w.SIGN and word.form not in _INSIDE_NAMES:
                odd.add(word.form)
            if odd and not self._gazetteer.extended:
                return
            if last > first:
                if word.gap == w.BLOCK:
                    return
                gaps = ("", " ") if word.gap == w.HASHTAG else (" " if word.gap else "",)
                initials = len(words[last - 1].form) == 1 and word.shape != w.PIECE  # "U.S."
                names = [
                    name + gap + word.form
                    for name in names
                    for gap in gaps
                    if (initials and len(name) < 6) or begins(name + gap)
                ]
                if not names:
                    return
            if odd and (word.shape != w.SIGN or (word.form == ")" and "(" in odd)):
                for name in filter(_LETTER.search, names):
                    if (own := self.entry(name, False)) and all(part in own.user for part in odd):
                        yield Found(first, last, own)
            elif word.shape != w.SIGN:
                inflect = word.shape in (w.TITLE, w.UPPER, w.CASELESS) and word.gap != w.HASHTAG
                for name in names:
                    if entry := self.entry(name, inflect):
                        yield Found(first, last, entry)

    def matches(self, words: Sequence[Word]) -> list[Found]:
        """They overlap."""
        return [
            found
            for first, word in enumerate(words)
            if word.shape not in (w.SIGN, w.LINK)
            for found in self._from(words, first)
        ]


def longest(matches: Sequence[Found]) -> list[Found]:
    """Those left, in order, when longer matches and then larger places push others out."""
    taken: set[int] = set()
    kept = []
    for found in sorted(matches, key=lambda f: (f.first - f.last, -f.entry.size)):
        span = range(found.first, found.last + 1)
        if taken.isdisjoint(span):
            taken.update(span)
            kept.append(found)
    return sorted(kept)


def word_features(words: Sequence[Word], matches: Sequence[Found]) -> NDArray[np.int64]:
    """A row for each word, and a column for each of `FEATURES`."""
    rows = [[word.shape, word.gap, min(len(word.form), 7), 0, 0, 0, 0, 0] for word in words]
    for first, last, entry in matches:
        if first == last:
            rows[first][6] = entry.size
    kept = longest(matches)
    for first, last, entry in kept:
        for at in range(first, last + 1):
            position = 1 if first == last else 2 if at == first else 4 if at == last else 3
            rows[at][3:6] = position + 4 * entry.inflected, entry.size, entry.kind
    for before, after in pairwise(kept):
        if after.first - before.last <= 4 and after.entry.divisions & before.entry.within:
            for found, flag in ((after, 1), (before, 2)):
                for at in range(found.first, found.last + 1):
                    rows[at][7] |= flag
    return np.array(rows, np.int64).reshape(-1, len(FEATURES))


def piece_inputs(
    words: Sequence[Word], features: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The network's input, with its end marks: pieces, features, and each word's first piece."""
    counts = np.array([len(word.pieces) for word in words])
    firsts = counts.cumsum() - counts + 1
    pieces = np.array([START, *(piece for word in words for piece in word.pieces), END], np.int64)
    rows = np.zeros((len(pieces), len(FEATURES)), np.int64)
    rows[1:-1] = features.repeat(counts, axis=0)
    rows[:, 0] = len(w.SHAPES)
    rows[firsts, 0] = features[:, 0]
    return pieces, rows + FIRST_ROWS, firsts
