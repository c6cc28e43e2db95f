"""The spans of a batch of strings that may name places, described by the words around them."""

import lzma
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topolocate.models.arrays import ranges
from topolocate.models.locations.linear import DATA
from topolocate.models.locations.words import ROLE, ROLES
from topolocate.models.text import tokens as t
from topolocate.models.text.tokens import Ints, Tokens, tokenise

#: Arrays of one length, by name.
Arrays = dict[str, NDArray[Any]]

#: What a word is, if it has no role: these follow `ROLES`.
_BREAK, _NUMBER, _CAPITAL = range(len(ROLES), len(ROLES) + 3)
_CODES = {role: at for at, role in enumerate((*ROLES, "break", "number", "capital"))}
_BREAKS = frozenset(',;:()[]|/·•"“”，、；：（）→')
_DASHES = frozenset("-–—")
#: These may stand beside a name, and leave it the whole of its part of the string.
_PLAIN = [_CODES[role] for role in ("article", "of", "side", "town", "division", "inside")]
_BESIDE = (
    "break",
    "number",
    "capital",
    "division",
    "town",
    "street",
    "terrain",
    "institution",
    "of",
    "inside",
    "and",
)
_GOVERNING = ("street", "terrain", "institution", "near", "between", "way", "capital")
#: A word that is written in small letters this often, on the scale of `frequencies`, is no name.
COMMON = 4
_LONGEST_SHORT_WORD = 4


@cache
def frequencies() -> dict[str, tuple[int, int]]:
    """For each word of a large text: log2 of its count in small letters, and in any case."""
    found: dict[str, tuple[int, int]] = {}
    with lzma.open(DATA / "words.txt.xz", "rt", encoding="utf-8") as lines:
        for line in lines:
            small, every, *words = line.split()
            found |= dict.fromkeys(words, (int(small), int(every)))
    return found


def take(arrays: Arrays, at: Any) -> Arrays:
    return {name: column[at] for name, column in arrays.items()}


def concatenate(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _sums(flags: NDArray[Any]) -> Ints:
    return np.concatenate([[0], np.cumsum(flags)])


class Segments:
    """A batch as words and breaks. A segment is the words between two breaks."""

    def __init__(self, texts: Sequence[str], lengths: Sequence[int]) -> None:
        """After its length, a text goes on with its context."""
        # With a break at each end, every word has a neighbour on both sides.
        self.tokens: Tokens = tokenise([f"{text} ;" for text in texts])
        tokens, known = self.tokens, frequencies()
        word, shape = tokens.word, tokens.shape
        counts = np.array([known.get(key, (0, 0)) for key in tokens.keys]).reshape(-1, 2)
        size = np.array([len(key) for key in tokens.keys], int)[word]
        role = np.array([_CODES[ROLE.get(key, "")] for key in tokens.keys], int)[word]
        signs = [(f in _BREAKS) + 2 * (f in _DASHES) + 3 * (f == ".") for f in tokens.forms]
        sign, spaced = np.array(signs, int)[word], np.roll(tokens.gap != t.NOTHING, -1)
        ends_sentence = (np.roll(size, 1) > _LONGEST_SHORT_WORD) & (np.roll(role, 1) == 0)
        breaks = (sign == 1) | (spaced & ((sign == 2) | ((sign == 3) & ends_sentence)))
        breaks[tokens.bounds[1:] - 1] = True

        own = tokens.start < np.array(lengths)[tokens.text]

        def of_text(flags: NDArray[Any]) -> NDArray[Any]:
            return np.bincount(tokens.text, flags & own, len(texts)) > 0

        capital = np.isin(shape, (t.TITLE, t.UPPER, t.MIXED))
        #: Whether capitals tell names from other words, in each text.
        self.cased = of_text(capital) & of_text((shape == t.LOWER) | (shape == t.TITLE))
        self.small, self.every = counts[word].T
        self.letters = (size > 0) & (shape != t.NUMBER)
        self.written = capital | np.isin(shape, (t.CASELESS, t.UNSPACED)) | (self.letters & ~own)
        self.role = np.where(role > 0, role, np.where(self.written, _CAPITAL, 0))
        self.role[shape == t.NUMBER], self.role[breaks] = _NUMBER, _BREAK
        # "NO" and "AL" are codes, and not words, where other words have small letters.
        code = (shape == t.UPPER) & (size == 2) & self.cased[tokens.text] & (role > 0)
        self.role[code & (role != _CODES["street"]) & (role != _CODES["terrain"])] = _CAPITAL
        self.size, self.breaks = size, breaks
        self.segment = np.cumsum(breaks) - breaks
        counted, at = (size > 0) | breaks, np.arange(len(word))
        self._previous = np.roll(np.maximum.accumulate(np.where(counted, at, -1)), 1)
        self._previous[:1] = -1
        self._next = np.roll(np.minimum.accumulate(np.where(counted, at, len(at))[::-1])[::-1], -1)
        governs = counted & ~np.isin(self.role, _PLAIN)
        self._governor = np.maximum.accumulate(np.where(governs, at, -1))
        #: Words that say something of their own.
        self.content = self.letters & governs & (size > 1) | (shape == t.UNSPACED)
        #: Those that look like a part of a name.
        self.proper = self.content & np.isin(self.role, (0, _CAPITAL)) & (self.small < COMMON)
        self.proper &= self.written | ~self.cased[tokens.text]

    def has_role(self, role: str) -> NDArray[np.bool_]:
        return np.asarray(self.role == _CODES[role])

    def governor(self, first: Ints) -> Ints:
        """The token that governs each span: the "near" of "near the town of"."""
        return np.asarray(self._governor[self._previous[first]])

    def unknown_names(self, covered: NDArray[np.bool_]) -> tuple[Ints, Ints]:
        """Runs of proper words that are not wholly matched, with the generic word after each."""
        joins = np.isin(self.role, (0, _CAPITAL)) & self.content & (self.written | self.proper)
        joins &= self.tokens.shape != t.UNSPACED
        at = np.flatnonzero(joins)
        first, last = at[~joins[self._previous[at]]], at[~joins[self._next[at]]]
        proper, missed = _sums(self.proper & (self.size > 3)), _sums(self.content & ~covered)
        after = self._next[last]
        county = self.has_role("division")[after]
        wanted = (proper[last + 1] > proper[first]) & (missed[last + 1] > missed[first])
        kept = (wanted | county) & (last - first < 5)
        return first[kept], np.where(county, after, last)[kept]

    def describe(self, first: Ints, last: Ints) -> Arrays:
        """The features of spans that do not depend on the place."""
        tokens, role = self.tokens, self.role
        text, segment = tokens.text[first], self.segment[first]

        def total(flags: NDArray[Any]) -> NDArray[Any]:
            sums = _sums(flags)
            return np.asarray(sums[last + 1] - sums[first])

        def around(flags: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(np.bincount(self.segment, flags)[segment] - total(flags))

        which, token = ranges(first, last - first + 1)
        starts = np.flatnonzero(np.diff(which, prepend=-1))
        rarest = {
            name: np.minimum.reduceat(np.where(self.letters, counts, 99)[token], starts)
            for name, counts in (("small", self.small), ("every", self.every))
        }
        before, after = role[self._previous[first]], role[self._next[last]]
        governor, bounds = role[self.governor(first)], tokens.bounds
        institution = self.has_role("institution")
        return {
            **rarest,
            "text": text,
            "letters": total(self.size),
            "words": total(self.letters),
            "generic": total(np.isin(role, (0, _CAPITAL)) & self.letters) == 0,
            "capital": self.written[first],
            "upper": tokens.shape[first] == t.UPPER,
            "unspaced": tokens.shape[first] == t.UNSPACED,
            "cased": self.cased[text],
            "beside": around(self.content).clip(0),
            "proper beside": around(self.proper).clip(0),
            "elsewhere": np.bincount(tokens.text, self.content)[text] - total(self.content),
            "segments before": segment - self.segment[bounds[text]],
            "segments after": self.segment[bounds[text + 1] - 1] - self.segment[last],
            "in institution": around(institution) > 0,
            "in street": around(self.has_role("street")) > 0,
            "has institution": np.bincount(tokens.text, institution)[text] > 0,
            **{f"after {name}": before == _CODES[name] for name in _BESIDE},
            **{f"before {name}": after == _CODES[name] for name in _BESIDE},
            **{f"under {name}": governor == _CODES[name] for name in _GOVERNING},
        }
