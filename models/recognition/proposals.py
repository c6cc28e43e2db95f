"""Every span that might be a toponym: the gazetteer's names, and what the NER model marks."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from topolocate.models.gazetteer.lookup import Gazetteer, Match
from topolocate.models.gazetteer.scan import FUNCTION_WORDS, WORD, is_shortened, names_at
from topolocate.models.recognition.casing import is_casual
from topolocate.models.recognition.entities import BEGINS, PLACE, TaggedText

_MAX_WORDS = 7
#: Words in lower case that a name may hold.
_PARTICLES = regex.compile("of|the|and|upon|on|del?|la|el|al|d[iaou]|am|an|en|sur")
#: Words that the dot after them belongs to.
_SHORTENED = {"co", "twp", "st", "ave", "rd", "dr", "blvd", "hwy", "pkwy", "mt", "mtn", "mts"}
_STATE_GAP = regex.compile(r",? {1,2}|,")


class Proposal(NamedTuple):
    start: int
    end: int
    first: int  # the index of its first word
    last: int
    matches: Sequence[Match]


def _listed(reading: TaggedText, gazetteer: Gazetteer) -> Iterator[tuple[int, int]]:
    """The gazetteer's names, also those inside longer ones."""
    text, original = reading.text, reading.original
    casual = is_casual(original)
    end = -9  # of the last name
    for start in reading.starts:
        capital = not (text[start].islower() and original[start].islower())
        if not (capital or casual) or not (word := WORD.match(text, start)):
            continue
        if len(word[0]) == 2 and start - end < 4 and _STATE_GAP.fullmatch(text, end, start):
            # After a town, "OR" and "IN" may be states.
            written = word[0].isupper() or original[start : start + 2].isupper()
            if written and any(m.how == "abbreviation" for m in gazetteer.exact(word[0])):
                yield word.span()
        for name in names_at(text, word, gazetteer, case_sensitive=False):
            tail = reading.starts[bisect_left(reading.starts, name.end) - 1]
            if casual or not (text[tail].islower() and original[tail].islower()):
                end = name.end
                yield start, end


def _runs(reading: TaggedText) -> Iterator[list[int]]:
    """Neighbouring words that the model takes for parts of names."""
    run: list[int] = []
    rows = reading.rows
    for index in np.flatnonzero((rows[:, :BEGINS].sum(1) > 0.5) | (rows[:, PLACE] > 0.1)).tolist():
        if run:
            between = range(run[-1] + 1, index)
            close = len(between) < 3 and all(_PARTICLES.fullmatch(reading.word(i)) for i in between)
            if close and all(map(reading.is_joined, (*between, index))):
                run.append(index)
                continue
            yield run
        run = [index]
    if run:
        yield run


def _tagged(reading: TaggedText) -> Iterator[tuple[int, int]]:
    """Each run, and the parts of it that may be places: models are unsure where a name ends."""
    place = reading.rows[:, PLACE].tolist()
    for run in _runs(reading):
        edges = [index for index in run if reading.word(index).lower() not in FUNCTION_WORDS]
        for at, first in enumerate(edges):
            for last in edges[at : at + _MAX_WORDS]:
                whole = first == edges[0] and last == edges[-1]
                if whole or max(place[first : last + 1]) > 0.1:
                    yield reading.starts[first], reading.ends[last]


def propose(reading: TaggedText, gazetteer: Gazetteer) -> list[Proposal]:
    """In order of start, then of end. They overlap."""
    text, proposals = reading.text, {}
    for start, end in {*_listed(reading, gazetteer), *_tagged(reading)}:
        first, last = bisect_left(reading.starts, start), bisect_left(reading.starts, end) - 1
        matches = gazetteer.exact(text[start:end])
        dotted = (
            first < last and reading.word(last).lower() in _SHORTENED and text.startswith(".", end)
        )
        end += dotted or is_shortened(text, start, end, matches)
        if matches or text[start].isalpha():
            proposals[start, end] = Proposal(start, end, first, last, matches)
    return [proposals[span] for span in sorted(proposals)]
