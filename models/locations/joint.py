"""Resolve again, together, the toponyms that one phrase ties to each other."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.locations.links import link
from topolocate.models.locations.location import (
    LARGE,
    holds,
    is_known,
    km_between,
    level,
    point,
)
from topolocate.models.locations.words import ROLE
from topolocate.models.text.keys import normalise
from topolocate.models.text.offsets import offsets_in
from topolocate.schemas.records import Document, Place, Prediction, Toponym

_AND = r"(?: (?:and|&|or|y|e|et|und) |/)"
_SHARES_END = re.compile(rf"(?<!\w)([^\W\d]{{3,12}})-?{_AND}\Z")
_SHARES_START = re.compile(rf"{_AND}(?:(?:del|d[ou]|de l['’]) ?)?([^\W\d]{{3,12}})\b")
_COUNTY = re.compile(r" (?:Co|CO|Cty)\b\.?")
_COUNTY_BEFORE = re.compile(r"((?:[A-Z][\w.'’-]* ){0,2}[A-Z][\w'’-]+) ((?:Co|CO|Cty)\b\.?),? \Z")
#: The plural that follows a list, and what each name of the list is short for.
_PLURALS = {"counties": "County", "parishes": "Parish", "rivers": "River", "islands": "Island"}
_PLURALS |= {"districts": "District", "provinces": "Province", "townships": "Township"}
_PLURAL = re.compile(rf" ({'|'.join(_PLURALS)})\b", re.IGNORECASE)
_NAME = re.compile(r" ((?:[^\W\d][\w'’-]*\.? ?){1,4})")
_NEIGHBOUR_KM, _SAME_KM = 1500, 25
#: Answers that the text or a user's own model gave.
_FIXED = ("coordinates", "memory", "network")
#: No answer that a phrase settles is surer than this, or than the answer that settles it.
_SURE = 0.9


class _Phrases:
    """One document's toponyms, by their starts, as they are revised."""

    def __init__(
        self, document: Document, answers: Sequence[Prediction], found: bool, gazetteer: Gazetteer
    ) -> None:
        self.text, self.found, self.gazetteer = document.text, found, gazetteer
        self.pairs = list(zip(document.toponyms or (), answers, strict=True))

    def names(self) -> list[Prediction]:
        return [answer for _, answer in self.pairs if answer.mention != "demonym"]

    def places(self, name: str) -> list[Place]:
        return [match.place for match in self.gazetteer.exact(name) if match.how != "demonym"]

    def touched(self, start: int, end: int) -> slice:
        first = bisect_right(self.pairs, start, key=lambda pair: pair[0].end)
        return slice(first, bisect_left(self.pairs, end, first, key=lambda pair: pair[0].start))

    def settle(
        self, start: int, end: int, places: Sequence[Place], by: Prediction
    ) -> Prediction | None:
        """Answer the span with the first of the places. Spans that a user gave stay as they are."""
        at = self.touched(start, end)
        touched = self.pairs[at]
        if not places or any(t.pinned or a.method in _FIXED for t, a in touched):
            return None
        if touched and (not self.found or (touched[0][0].start, touched[0][0].end) == (start, end)):
            toponym, at = touched[0][0], slice(at.start, at.start + 1)
            if touched[0][1].place_id == places[0].id:
                return None
        elif self.found and all(start <= t.start and t.end <= end for t, _ in touched):
            toponym = Toponym(start, end, self.text[start:end], mention="name")
        else:
            return None
        rivals = [p for p in places if km_between(point(p), point(places[0])) > _SAME_KM]
        share = (places[0].population + 1) / sum(p.population + 1 for p in (places[0], *rivals))
        confidence = round(share * min(_SURE, by.confidence or _SURE), 4)
        answer = Prediction.of(by.doc_id, toponym, places[0], confidence)
        self.pairs[at] = [(toponym, answer)]
        return answer

    def bar(self, start: int, end: int) -> None:
        """What lies wholly in the span is no place."""
        at, kept = self.touched(start, end), []
        for t, answer in self.pairs[at]:
            if t.start < start or end < t.end or t.pinned:
                kept.append((t, answer))
            elif not self.found:
                kept.append((t, Prediction(answer.doc_id, t.start, t.end, t.text)))
        self.pairs[at] = kept


def _fellows(places: Sequence[Place], other: Prediction) -> list[Place]:
    """Those of the other's kind and near it, nearest first."""
    alike = [p for p in places if level(p) == level(other) and p.id != other.place_id]
    far = {p: km_between(point(p), point(other)) for p in alike}
    return sorted((p for p in alike if far[p] <= _NEIGHBOUR_KM), key=far.__getitem__)[:1]


def _shared_words(phrases: _Phrases) -> None:
    """As in "North and South Korea", "Carolina del Norte y del Sur"."""
    text = phrases.text
    for name in phrases.names():
        words = name.text.split()
        if len(words) < 2 or not is_known(name):
            continue
        first, last = (ROLE.get(normalise(word)) == "side" for word in (words[0], words[-1]))
        if first and (match := _SHARES_END.search(text, max(name.start - 20, 0), name.start)):
            whole = " ".join([match[1], *words[1:]])
            phrases.settle(*match.span(1), _fellows(phrases.places(whole), name), name)
        if last and (match := _SHARES_START.match(text, name.end)):
            stem = [word for word in words[:-1] if word[0].isupper()]
            wholes = [*words[:-1], match[1]], [*stem, match[0].split(" ", 2)[-1]]
            places = [place for whole in wholes for place in phrases.places(" ".join(whole))]
            phrases.settle(*match.span(1), _fellows(places, name), name)


def _best_held(places: Sequence[Place], others: Sequence[Prediction]) -> list[Place]:
    """Those in a division that the text names or has a place in, the smallest such first."""
    known = [other for other in others if is_known(other)]
    for agree in (
        lambda place, other: level(other) == "admin1" and holds(other, place),
        lambda place, other: other.admin1 and place.admin1_code == other.admin1_code,
        lambda place, other: place.country == other.country,
    ):
        if held := [place for place in places if any(agree(place, other) for other in known)]:
            return held
    return []


def _generic_words(phrases: _Phrases) -> None:
    """As in "Douglas Co.", "Kent and Sussex counties"."""
    text, names = phrases.text, phrases.names()
    for at, name in enumerate(names):
        county, plural = _COUNTY.match(text, name.end), _PLURAL.match(text, name.end)
        if not (county or plural):
            continue
        members, generic = [name], _PLURALS[plural[1].casefold()] if plural else "County"
        for earlier in reversed(names[max(at - 12, 0) : at] if plural else []):
            if text[earlier.end : members[-1].start] not in (", ", " and ", ", and ", " & "):
                break
            members.append(earlier)
        end = county.end() if county else name.end
        others = [a for a in names[max(at - 12, 0) : at + 5] if not name.start <= a.start < end]
        for member in members:
            places = phrases.places(f"{member.text} {generic}")
            if any(place.id == member.place_id for place in places) and not county:
                continue
            if held := _best_held(places, [a for a in others if a is not member]):
                phrases.bar(name.end, end)
                phrases.settle(member.start, end if county else member.end, held, member)


def _missed_counties(phrases: _Phrases) -> None:
    """A county that was not recognised, before its state."""
    for state in phrases.names():
        if not (is_known(state) and level(state) == "admin1"):
            continue
        match = _COUNTY_BEFORE.search(phrases.text, max(state.start - 48, 0), state.start)
        words = (
            match[1].split() if match and not phrases.pairs[phrases.touched(*match.span(1))] else []
        )
        while match and words:
            name = " ".join(words)
            if held := [p for p in phrases.places(f"{name} County") if holds(state, p)]:
                phrases.settle(match.end(1) - len(name), match.end(2), held, state)
                break
            del words[0]


def _bearings(phrases: _Phrases) -> None:
    """The "NE" of "3 mi NE Salem" is not Nebraska, and what follows it is a place."""
    for offset in offsets_in(phrases.text):
        if offset.bearing is None:
            continue
        phrases.bar(offset.start, offset.end)
        for _, anchor in phrases.pairs[phrases.touched(offset.end, offset.end + 2)]:
            # Distances are measured from the town of a name, and not from its division.
            if is_known(anchor) and level(anchor) in ("admin1", "district"):
                towns = [p for p in phrases.places(anchor.text) if level(p) == "town"]
                phrases.settle(
                    anchor.start, anchor.end, [p for p in towns if holds(anchor, p)], anchor
                )
        match = phrases.found and _NAME.match(phrases.text, offset.end)
        if not match or phrases.pairs[phrases.touched(*match.span(1))]:
            continue
        around = phrases.pairs[phrases.touched(offset.start - 200, offset.end + 200)]
        others = [answer for _, answer in around if is_known(answer)]
        words = match[1].split()
        while words and words[0][0].isupper() and others:
            name = " ".join(words).rstrip(".")
            if held := _best_held(phrases.places(name), others):
                phrases.settle(match.start(1), match.start(1) + len(name), held, others[0])
                break
            words.pop()


def _containment(phrases: _Phrases) -> None:
    """In "Salem, Marion Co., Ore.", each part is the namesake inside the next. A list is left."""
    text, names = phrases.text, phrases.names()
    for at in reversed(range(len(names) - 1)):
        inner, outer = names[at : at + 2]
        if text[inner.end : outer.start] not in (", ", " (", ",", " - ") or not is_known(outer):
            continue
        if level(outer) not in ("country", "admin1", "district"):
            continue
        if is_known(inner):
            apart = level(inner) in (*LARGE, level(outer))
            if apart or holds(outer, inner) or holds(inner, outer):
                continue
        if at + 2 < len(names) and link(text[outer.end : names[at + 2].start]) == "and":
            continue
        held = [place for place in phrases.places(inner.text) if holds(outer, place)]
        names[at] = phrases.settle(inner.start, inner.end, held, outer) or inner


def resolve_together(
    document: Document, answers: Sequence[Prediction], found: bool, gazetteer: Gazetteer
) -> tuple[Document, list[Prediction]]:
    """The document with its toponyms, and their answers. Only spans that were `found` change."""
    toponyms = document.toponyms or ()
    if not answers or any(a.end > b.start for a, b in pairwise(toponyms)):
        return document, list(answers)
    phrases = _Phrases(document, answers, found, gazetteer)
    for revise in (_shared_words, _generic_words, _missed_counties, _bearings, _containment):
        revise(phrases)
    toponyms = tuple(toponym for toponym, _ in phrases.pairs)
    return replace(document, toponyms=toponyms), [answer for _, answer in phrases.pairs]
