"""From the probabilities of each word's labels to the spans of a text."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.recognition import words as w
from topolocate.models.recognition.features import Found
from topolocate.models.recognition.labels import KINDS
from topolocate.models.recognition.words import Word
from topolocate.schemas.records import MentionKind

#: A logistic regression on what the network cannot see, which scripts/fit_spans.py fits.
WEIGHTS = {
    "bias": -1.59,
    "odds": 0.24,  # the network's, as a logarithm
    "mean_odds": 0.33,  # of this name in the whole text
    "best_odds": 0.3,
    "known": 0.66,  # to the gazetteer, as written
    "size": 0.52,
    "words": 0.93,  # more than one
    "demonym": 0.96,
    "capital_beside": -0.32,
}
THRESHOLD = 0.4
#: How much a span that the gazetteer lacks counts against one that it overlaps.
_UNKNOWN = 0.5
_LEAST = 0.02
_LONGEST = 12  # words
_USERS = 100  # a user's own name beats any other reading, and a longer one a shorter


class Reading(NamedTuple):
    """A span that may be a toponym."""

    start: int
    end: int
    kind: MentionKind
    rank: float  # among those that overlap
    probability: float
    features: tuple[float, ...]  # those of `WEIGHTS` from "known" on


def _is_users(words: Sequence[Word], found: Found, inside: Sequence[float]) -> bool:
    """A user's own name counts, unless it is one word that reads as a noun or a person's name."""
    first, last, entry = found
    if not entry.user or entry.inflected:
        return False
    beside = [word for word in words[max(first - 1, 0) : last + 2] if word.shape == w.TITLE]
    alone = words[first].shape != w.LOWER and len(beside) < 2
    return first < last or alone or inside[first] > _LEAST


def _takes_stop(words: Sequence[Word], found: Found) -> bool:
    """As "U.K" and "Minn" do, and "UK" does not."""
    first, last, entry = found
    if last + 1 == len(words) or (words[last + 1].form, words[last + 1].gap) != (".", w.NOTHING):
        return False
    dotted = first < last and words[last - 1].form == "." and len(words[last].form) < 3
    return dotted or (entry.short and words[last].shape == w.TITLE)


def readings(
    words: Sequence[Word], matches: Sequence[Found], probabilities: NDArray[np.float32]
) -> Iterator[Reading]:
    """Every span of a passage that may be a toponym. They overlap."""
    by_kind = probabilities[:, 1::2] + probabilities[:, 2::2]
    inside = by_kind.sum(1).tolist()
    begins = probabilities[:, 1::2].sum(1).tolist()
    continues = [*probabilities[:, 2::2].sum(1).tolist(), 0.0, 0.0]
    for at, word in enumerate(words):
        if word.gap == w.BLOCK:  # no name goes on into another cell or paragraph
            begins[at], continues[at] = inside[at], 0.0
    known = {(found.first, found.last): found for found in matches}

    def reading(first: int, last: int, stop: int, probability: float) -> Reading:
        kind = KINDS[by_kind[first : last + 1].sum(0).argmax()]
        found = known.get((first, last))
        size = found.entry.size / 10 if found and not found.entry.inflected else 0
        beside = sum(
            words[at].shape == w.TITLE and words[gap].gap == w.SPACE
            for at, gap in ((first - 1, first), (stop + 1, stop + 1))
            if 0 <= at < len(words)
        )
        several = any(word.gap for word in words[first + 1 : last + 1])
        features = size > 0, size, several, kind == "demonym", beside
        rank = probability * (1 if found else _UNKNOWN)
        return Reading(words[first].start, words[stop].end, kind, rank, probability, features)

    for first in (at for at, p in enumerate(inside) if p > _LEAST):
        if words[first].shape in (w.SIGN, w.LINK):
            continue
        # The probability of just this span, as a share of that of its being any. A word that goes
        # on from nothing begins one.
        opens = begins[first] + continues[first] * (1 - inside[first - 1] if first else 1)
        share = opens / inside[first]
        for last in range(first, min(first + _LONGEST, len(words))):
            if last > first:
                share *= min(continues[last] / inside[last - 1], 1)
            if share < _LEAST or inside[last] < _LEAST:
                break
            found = known.get((first, last))
            stop = last + bool(found and _takes_stop(words, found))
            if words[last].shape != w.SIGN or (
                words[last].form == "." and (first, last - 1) not in known
            ):
                exact = share * max(1 - continues[stop + 1] / inside[last], _LEAST)
                mean = sum(inside[first : last + 1]) / (last + 1 - first)
                yield reading(first, last, stop, mean * exact)
    for found in matches:
        if _is_users(words, found, inside):
            start, end = words[found.first].start, words[found.last].end
            yield Reading(start, end, "name", _USERS + end - start, 1, (0,) * 5)


def _log_odds(probability: float) -> float:
    held = min(max(probability, 0.005), 0.995)
    return math.log(held / (1 - held))


def weighed(text: str, readings: Iterable[Reading]) -> Iterator[tuple[Reading, tuple[float, ...]]]:
    """The likeliest spans that do not overlap, each with a value for each of `WEIGHTS`."""
    taken = bytearray(len(text))
    by_name: dict[str, list[Reading]] = defaultdict(list)
    for reading in sorted(readings, key=lambda reading: -reading.rank):
        start, end = reading[:2]
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            by_name[text[start:end].lower()].append(reading)
    for own in by_name.values():
        probabilities = [reading.probability for reading in own]
        shared = _log_odds(sum(probabilities) / len(own)), _log_odds(max(probabilities))
        yield from ((r, (1, _log_odds(r.probability), *shared, *r.features)) for r in own)


def choose(text: str, readings: Iterable[Reading]) -> list[Reading]:
    least = _log_odds(THRESHOLD)
    return sorted(
        reading
        for reading, values in weighed(text, readings)
        if reading.rank > _USERS or sum(map(mul, WEIGHTS.values(), values)) > least
    )
