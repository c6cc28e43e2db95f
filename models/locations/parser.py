"""Group the toponyms of a text into locations: chains of places, each with its relation."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.locations.linear import Features, logit, score, sigmoid
from topolocate.models.locations.links import Link, link, words_before
from topolocate.models.locations.location import (
    LARGE,
    Location,
    Relation,
    holds,
    is_known,
    km_between,
    level,
    point,
)
from topolocate.models.locations.spots import CONTRADICTED, put_coordinates, put_spot
from topolocate.models.locations.words import ROLE
from topolocate.models.text.coordinates import Coordinates, coordinates_after, coordinates_in
from topolocate.models.text.keys import normalise
from topolocate.models.text.offsets import Offset, heading_before, offsets_in
from topolocate.schemas.records import Prediction

_MOST_PARTS = 8
_NEAR_KM, _BETWEEN_KM = 60, 400
#: A town of so many people is not taken for a namesake that the gazetteer lacks.
WELL_KNOWN = 100_000
_LEADS = ("article", "town", "of", "side", "division", "terrain", "inside")
_NEXT_WORD = re.compile(r" ?([^\W\d]+)")
_COORDINATES_GAP = re.compile(r"[^\w\n]{0,4}(?:[^\W\d]{1,12}[^\w\n]{1,3}){0,2}")


@dataclass(slots=True)
class _Chain:
    parts: list[Prediction]
    before: Link | None  # what links it to the chain before
    #: A part that the location is only measured from, or near, with the offset if there is one.
    anchor: Prediction | None = None
    offset: Offset | None = None
    contradicted: bool = False
    known: list[Prediction] = field(default_factory=list)

    def add(self, answer: Prediction) -> None:
        self.parts.append(answer)
        if is_known(answer):
            self.known.append(answer)


def _leading(text: str, offsets: Sequence[Offset], start: int, least: int) -> Offset | None:
    """The offset that leads to the name at `start`: "3 mi NW of the town of"."""
    at = bisect_right(offsets, start, key=lambda offset: offset.end)
    if not at or (offset := offsets[at - 1]).start < least or start - offset.end > 40:
        return None
    gap = text[offset.end : start]
    words = normalise(gap).split()
    plain = not any(sign in gap for sign in ",;:\n") and all(ROLE.get(w) in _LEADS for w in words)
    # "north of the provincial capital, Goma"
    plain = plain or (0 < len(words) < 5 and ROLE.get(words[-1]) == "town" and "\n" not in gap)
    return offset if plain and (offset.leads or not words) else None


def _trailing(text: str, offsets: Sequence[Offset], end: int) -> Offset | None:
    """The offset of "Villa Neily, 3.2 mi N"."""
    at = bisect_right(offsets, end, key=lambda offset: offset.start)
    if at == len(offsets) or (offset := offsets[at]).leads or offset.start - end > 3:
        return None
    named = _NEXT_WORD.match(text, offset.end)
    return None if named and named[1][0].isupper() else offset


def _nested(chain: _Chain, answer: Prediction) -> bool:
    if chain.anchor and is_known(chain.anchor) and chain.known[0] is not chain.anchor:
        return holds(answer, chain.anchor)
    return all(
        holds(answer, part) or holds(part, answer) or part.place_id == answer.place_id
        for part in chain.known
    )


def _agrees(chain: _Chain, anchor: Prediction, offset: Offset | None) -> bool:
    """Whether the places so far can be where "near X" or "20 km from X" says."""
    if not is_known(anchor):
        return True
    reach = 1.5 * offset.km + 20 if offset else _NEAR_KM
    return all(
        holds(part, anchor)
        or km_between(point(part), point(anchor))
        <= reach + (anchor.radius_km or 0) + (part.radius_km or 0)
        for part in chain.known
    )


def _chains(text: str, names: Sequence[Prediction], offsets: Sequence[Offset]) -> list[_Chain]:
    chains: list[_Chain] = []
    ends = [0, *(name.end for name in names)]
    leads = [
        _leading(text, offsets, name.start, end) if offsets else None
        for name, end in zip(names, ends, strict=False)
    ]
    links: list[Link | None] = [None]
    for name, end, offset in zip(names[1:], ends[1:], leads[1:], strict=False):
        gap = text[end : offset.start if offset else name.start]
        links.append(link(re.sub(r"about|some|approx\w*|roughly", "", gap) if offset else gap))
    links.append(None)
    for at, (name, offset) in enumerate(zip(names, leads, strict=True)):
        how, chain = links[at], chains[-1] if chains else None
        joins = False
        if chain is None or len(chain.parts) >= _MOST_PARTS:
            pass
        elif how == "near" or (offset and how in ("beside", "inside")):
            if joins := not chain.anchor and _agrees(chain, name, offset):
                chain.anchor, chain.offset = name, offset
        elif how in ("beside", "inside", "dash"):
            listed = how != "inside" and (
                links[at + 1] == "and" or chain.before in ("beside", "and")
            )
            if not is_known(name):
                # It may be a part of what came before, but is as likely the start of another.
                large = bool(chain.known) and all(level(part) in LARGE for part in chain.known)
                joins = how == "inside" or (how == "beside" and not listed and not large)
                joins = joins or (text[ends[at] : name.start] == ": " and large)
            elif not chain.known:
                joins = how == "inside" or (
                    how == "beside" and (level(name) in LARGE or not listed)
                )
            else:
                joins = _nested(chain, name) and (how != "dash" or level(name) in LARGE)
                alone = len(chain.known) == 1 and level(chain.known[0]) == "town"
                qualifies = text[ends[at] : name.start] in (", ", " (") and level(name) in LARGE[1:]
                if not joins and alone and qualifies and not listed and links[at + 1] != "beside":
                    joins = chain.contradicted = True
        if not (joins and chain):
            chains.append(chain := _Chain([], how, name if offset else None, offset))
        chain.add(name)
    return chains


def _finest(known: Sequence[Prediction]) -> Prediction:
    inner = [a for a in known if not any(b is not a and holds(a, b) for b in known)]
    return min(inner or known, key=lambda a: (level(a) in LARGE, a.radius_km or 0))


def _lies_elsewhere(name: str, holder: Prediction, gazetteer: Gazetteer) -> bool:
    """Whether the name is that of a well-known town, and no place of that name is inside."""
    places = [match.place for match in gazetteer.exact(name)]
    known = any(place.population >= WELL_KNOWN and level(place) == "town" for place in places)
    return known and not any(holds(holder, place) for place in places)


def _near_from(text: str, start: int) -> int | None:
    """Where the "near the town of" or "north of" before a name begins."""
    for at, word in words_before(text, start, 5):
        if (role := ROLE.get(word)) == "near":
            return at
        if role not in _LEADS and word not in ("to", "al", "ao"):
            break
    return None


def _location(
    text: str, chain: _Chain, offsets: Sequence[Offset], gazetteer: Gazetteer
) -> Location:
    parts, known, anchor, offset = chain.parts, chain.known, chain.anchor, chain.offset
    start, end = min(parts[0].start, offset.start if offset else len(text)), parts[-1].end
    end += text[end : end + 1] == ")" and "(" in text[start:end]
    location = Location(start, end, "at", None, tuple(parts), contradicted=chain.contradicted)
    if not known:
        return location
    location.qualified = len(parts) == 2
    location.unread = int(len(text) > end - start + 1 or len(known) < len(parts))
    # "Goma, 1,500 km east of Kinshasa" is Goma.
    own = [a for a in known if anchor and a.end <= anchor.start and level(a) in ("town", "site")]
    relation: Relation = "at"
    if own or not anchor or not is_known(anchor):
        place = _finest(own or known) if len(known) > 1 else known[0]
        unknown = [a for a in parts if not is_known(a)]
        if finer := [a for a in unknown if a.start < place.start or level(place) in LARGE]:
            relation = "in"
            if level(place) in LARGE and _lies_elsewhere(finer[0].text, place, gazetteer):
                location.contradicted = True
        elif not anchor and offsets and (offset := _trailing(text, offsets, end)):
            location.offset, location.end, relation = offset, offset.end, "offset"
        if relation in ("at", "in") and not anchor and level(place) not in LARGE:
            near = _near_from(text, start)
            near = heading_before(text, start) if near is None else near
            if near is not None:
                location.start, relation = near, "near" if relation == "at" else relation
    else:
        place, location.offset = anchor, offset
        relation = "offset" if offset and offset.bearing is not None else "near"
    location.place, location.relation = place, relation
    return location


def _between(text: str, first: Location, second: Location, how: Link | None) -> int | None:
    """Where "between A and B", "the A-B road" or "the road from A to B" starts, if it is one."""
    a, b = first.place, second.place
    if how not in ("and", "dash", "to") or not (a and b) or first.other:
        return None
    if first.offset or second.offset or level(a) in LARGE or level(b) in LARGE:
        return None
    if km_between(point(a), point(b)) > _BETWEEN_KM:
        return None
    before = words_before(text, first.start, 4)
    if how == "and":
        for at, word in before:
            if ROLE.get(word) not in _LEADS:
                return at if ROLE.get(word) == "between" else None
        return None
    after = normalise(text[second.end : second.end + 24]).split()[:2]
    around = [*after, *(word for _, word in before[:2])]
    return first.start if any(ROLE.get(word) == "street" for word in around) else None


def _with_coordinates(text: str, locations: list[Location]) -> list[Location]:
    written = {found.start: found for found in coordinates_in(text)}
    for location in locations:
        beside = any(map(str.isdigit, text[location.end : location.end + 8]))
        if beside and (found := coordinates_after(text, location.end)):
            written.setdefault(found.start, found)
    if not written:
        return locations
    spans = [(found.start, found.end) for found in written.values()]
    items: list[Location | Coordinates] = [*written.values()]
    spans.sort()
    for location in locations:
        at = bisect_right(spans, (location.start, len(text)))
        if not at or spans[at - 1][1] < location.end:  # else a hemisphere, taken for a name
            items.append(location)
    merged: list[Location] = []
    for item in sorted(items, key=lambda item: item.start):
        last = merged[-1] if merged else None
        if isinstance(item, Location):
            merged.append(item)
            continue
        follows = last and last.end <= item.start and last.relation != "coordinates"
        if not (last and follows and _COORDINATES_GAP.fullmatch(text, last.end, item.start)):
            merged.append(last := Location(item.start, item.end, "coordinates", None))
        last.end = item.end
        last.end += text[item.end : item.end + 1] == ")" and "(" in text[last.start : item.start]
        put_coordinates(last, item)
    return merged


def confidence_features(location: Location) -> Features:
    assert location.place
    answers = [location.place, *filter(None, [location.other])]
    least = min(1.0 if answer.confidence is None else answer.confidence for answer in answers)
    supported = sum(map(is_known, location.parts)) > 1
    return {"": 1.0, "place": logit(least), "supported": float(supported), location.relation: 1.0}


def parse(text: str, answers: Sequence[Prediction], gazetteer: Gazetteer) -> list[Location]:
    """The text's locations, in order, with their spots. One with no known place has no spot."""
    names = [answer for answer in answers if answer.mention != "demonym"]
    offsets = offsets_in(text) if names else []
    locations: list[Location] = []
    for chain in _chains(text, names, offsets):
        location = _location(text, chain, offsets, gazetteer)
        last = locations[-1] if locations else None
        if last and (start := _between(text, last, location, chain.before)) is not None:
            last.start, last.end, last.relation = start, location.end, "between"
            last.parts, last.other = last.parts + location.parts, location.place
        else:
            location.start = max(location.start, min(last.end, chain.parts[0].start) if last else 0)
            locations.append(location)
    for location in locations:
        if location.place:
            put_spot(location, "prose")
            confidence = sigmoid(score("prose confidence", confidence_features(location)))
            location.confidence = round(confidence * (CONTRADICTED**location.contradicted), 4)
    return _with_coordinates(text, locations)
