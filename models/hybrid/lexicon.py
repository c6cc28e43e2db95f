"""What words say of the names beside them, learned in any language."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid.rows import Array, Ints
from topolocate.models.text.tokens import BLOCK, LINE, NUMBER, SHAPES, Tokens

#: What a lexicon tells apart. "other" is a street, a building, or a place with no entry.
CLASSES = ("land", "country", "state", "county", "town", "water", "city", "other")
#: The class of each of places.SORTS.
CLASS_OF_SORT = np.array([0, 1, 2, 3, 4, 4, 4, 5, 0, 7, 7, 7])
TOWN, CITY = CLASSES.index("town"), CLASSES.index("city")
#: A mention has three words before it, three after it, and three of its own.
SIDES = {"before": slice(0, 3), "after": slice(3, 6), "within": slice(6, 9)}
Words = tuple[str, ...]

_LEAST_NAMES = 4  # that a word was met with
_SMOOTHING, _JOIN_SMOOTHING = 2.0, 12.0
_LONGEST_GAP, _LONGEST_EXACT = 14, 4  # tokens between two names


def classes_of(rows: Mapping[str, Array]) -> Ints:
    """A town of over 300,000 people, or a capital, is a city."""
    found = CLASS_OF_SORT[rows["sort"]]
    return np.where(
        (found == TOWN) & ((rows["population"] > 3.5) | (rows["seat"] == 3)), CITY, found
    )


def lower_forms(tokens: Tokens) -> list[str]:
    """By distinct word, and at -1 the start or end of a text."""
    shapes = tokens.shapes.tolist()
    forms = zip(tokens.forms, shapes, strict=True)
    return ["0" if shape == NUMBER else form.lower() for form, shape in forms] + ["\n"]


def words_of(tokens: Tokens, forms: list[str], text: Ints, first: Ints, last: Ints) -> list[Words]:
    """The words beside and in each span of tokens."""
    at = np.stack([first - 2, first - 1, last + 1, last + 2, first, last], axis=1)
    there = (at >= tokens.bounds[text, None]) & (at < tokens.bounds[text + 1, None])
    word = np.where(there, np.append(tokens.word, -1)[at.clip(-1, len(tokens))], -1)
    shape = np.append(tokens.shapes, len(SHAPES))[word[:, 1:3]].T.tolist()
    return [
        (f"<{b}", f"<{a} {b}", f"<#{before}", f">{c}", f">{c} {d}", f">#{after}")
        + ((f"^{head}", f"${tail}", "") if several else ("", "", f"~{tail[-4:]}"))
        for a, b, c, d, head, tail, before, after, several in zip(
            *([forms[w] for w in column] for column in word.T.tolist()),
            *shape,
            (last > first).tolist(),
            strict=True,
        )
    ]


def gaps_of(tokens: Tokens, forms: list[str], text: Ints, first: Ints, last: Ints) -> list[Words]:
    """What stands between each span and the next, from its vaguest description to its fullest."""
    gaps: list[Words] = [()] * len(text)
    size = first[1:] - last[:-1] - 1
    close = (text[1:] == text[:-1]) & (size >= 0) & (size <= _LONGEST_GAP)
    for at in np.flatnonzero(close & (first <= last)[1:]).tolist():
        words = [forms[w] for w in tokens.word[last[at] + 1 : first[at + 1]].tolist()]
        words = words[1:] if words[:1] == ["."] and len(words) > 1 else words  # of "Kan.,"
        words += ["\n"] * int(tokens.gap[first[at + 1]] in (LINE, BLOCK) and not words)
        vague = f"{min(len(words), _LONGEST_EXACT + 1)} words{'.' * ('.' in words)}"
        start = " ".join(words[:2]) + " …" + "." * ("." in words)
        gaps[at] = (vague, start) + (" ".join(words),) * (len(words) <= _LONGEST_EXACT)
    return gaps


class Usage(NamedTuple):
    """A name in training."""

    key: str
    words: Words
    label: int  # its place among CLASSES
    corpus: int


def fit_classes(usages: Iterable[Usage]) -> dict[str, list[float]]:
    """Compare a word's classes with its corpus's, or a language would stand for its corpus."""
    met = dict.fromkeys((w, key, label, c) for key, words, label, c in usages for w in words if w)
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
    return weights


def fit_joins(gaps: Iterable[tuple[Words, str, bool]]) -> dict[str, float]:
    """From gaps, each with the name before it and whether that place lay in the one after.

    A vaguer description stands for gaps not met, so there each distinct gap counts once.
    """
    outcomes: dict[Words, list[bool]] = defaultdict(list)
    for gap, _, holds in dict.fromkeys(gaps):
        outcomes[gap].append(holds)
    met, held = Counter[Words](), defaultdict[Words, float](float)
    for gap, own in outcomes.items():
        for size in range(1, len(gap) + 1):
            count = len(own) if size == len(gap) else 1
            met[gap[:size]] += count
            held[gap[:size]] += count * sum(own) / len(own)
    joins: dict[str, float] = {}
    for gap in sorted(met, key=len):
        if met[gap] >= _LEAST_NAMES:
            vaguer = joins.get("|".join(gap[:-1]), 0)
            share = (held[gap] + _JOIN_SMOOTHING * vaguer) / (met[gap] + _JOIN_SMOOTHING)
            joins["|".join(gap)] = round(share, 3)
    return joins


class Lexicon:
    def __init__(self, classes: Mapping[str, Sequence[float]], joins: Mapping[str, float]) -> None:
        #: For each word of `words_of`, its log-odds for each of CLASSES.
        self.classes = classes
        #: For each gap of `gaps_of`, the probability that the place before it is in the one after.
        self.joins = joins
        self._numbers = {word: number for number, word in enumerate(classes, 1)}
        self._matrix = np.array([[0.0] * len(CLASSES), *classes.values()], np.float32)

    def scores(self, words: Sequence[Words]) -> Array:
        """Of the shape (mentions, SIDES, CLASSES)."""
        number = self._numbers.get
        found = self._matrix[[number(word, 0) for own in words for word in own]]
        found = found.reshape(len(words), -1, len(CLASSES))
        return np.stack([found[:, side].sum(axis=1) for side in SIDES.values()], axis=1)

    def strengths(self, gaps: Sequence[Words]) -> Array:
        def strength(gap: Words) -> float:
            while gap and "|".join(gap) not in self.joins:
                gap = gap[:-1]
            return self.joins["|".join(gap)] if gap else 0

        known = {gap: strength(gap) for gap in set(gaps)}
        return np.array([known[gap] for gap in gaps], np.float32)
