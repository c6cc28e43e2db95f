"""From the probabilities of each word's labels to the spans of a text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.recognition import words as w
from topolocate.models.recognition.features import Found
from topolocate.models.recognition.labels import KINDS
from topolocate.models.recognition.words import Word
from topolocate.schemas.records import MentionKind

#: The least score of a toponym, and how much of it comes from the name's other mentions.
THRESHOLD, SHARED = 0.4, 0.4
#: How much a span that the gazetteer lacks counts, in its score and against its rivals.
UNKNOWN, RIVAL = 0.8, 0.5
_LEAST = 0.02
_LONGEST = 12  # words
_USERS = 100  # a user's own name beats any other reading, and a longer one a shorter


class Reading(NamedTuple):
    """A span that may be a toponym."""

    start: int
    end: int
    kind: MentionKind
    rank: float  # among those that overlap
    score: float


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
    known = {(found.first, found.last): found for found in matches}

    def kind(first: int, last: int) -> MentionKind:
        return KINDS[by_kind[first : last + 1].sum(0).argmax()]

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
            if (
                share < _LEAST
                or inside[last] < _LEAST
                or (last > first and words[last].gap == w.BLOCK)
            ):
                break
            found = known.get((first, last))
            stop = last + bool(found and _takes_stop(words, found))
            if words[last].shape != w.SIGN or (
                words[last].form == "." and (first, last - 1) not in known
            ):
                exact = share * max(1 - continues[stop + 1] / inside[last], _LEAST)
                mean = sum(inside[first : last + 1]) / (last + 1 - first)
                rank, score = (mean * exact * (1 if found else x) for x in (RIVAL, UNKNOWN))
                yield Reading(words[first].start, words[stop].end, kind(first, last), rank, score)
    for found in matches:
        if _is_users(words, found, inside):
            start, end = words[found.first].start, words[found.last].end
            yield Reading(start, end, "name", _USERS + end - start, _USERS)


def choose(text: str, readings: Iterable[Reading]) -> list[Reading]:
    """The likeliest spans that do not overlap. A name tends to mean one thing in a text."""
    taken = bytearray(len(text))
    by_name: dict[str, list[Reading]] = defaultdict(list)
    for reading in sorted(readings, key=lambda reading: -reading.rank):
        start, end = reading[:2]
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            by_name[text[start:end].lower()].append(reading)
    chosen = []
    for own in by_name.values():
        mean = sum(min(reading.score, 1) for reading in own) / len(own)
        chosen += [r for r in own if (1 - SHARED) * r.score + SHARED * mean > THRESHOLD]
    return sorted(chosen)
