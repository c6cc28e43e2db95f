"""Every reading of a batch of strings: a span, and a place that it may name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.arrays import ranges
from topolocate.models.gazetteer import index as stored
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import match_names
from topolocate.models.gazetteer.variants import find_candidates
from topolocate.models.locations.location import level
from topolocate.models.locations.spans import COMMON, Arrays, Segments, concatenate, take
from topolocate.models.text import tokens as t
from topolocate.models.text.coordinates import Coordinates, coordinates_in
from topolocate.models.text.offsets import Offset, offsets_in
from topolocate.models.text.tokens import Ints, Tokens
from topolocate.schemas.records import Area, Place

LEVELS = ("stateless", "country", "admin1", "district", "town", "feature", "site")
STATELESS, COUNTRY, ADMIN1, DISTRICT, TOWN, FEATURE, SITE = range(len(LEVELS))
#: The longest string that is read as one location.
MAX_LENGTH = 2000

_OF_A_SPAN, _OF_A_STRING = 5, 20  # readings that are kept
_DEMONYM, _ABBREVIATION = stored.HOWS.index("demonym"), stored.HOWS.index("abbreviation")
_SIZEABLE = 10_000  # people
_OTHER_NAME = 3.0  # off the log of a place's prior


class Query(NamedTuple):
    text: str
    #: The names of what it lies in, ending with its admin1 and its country. Any may be empty.
    context: tuple[str, ...] = ()
    near: tuple[tuple[Place, float], ...] = ()  # with weights up to 1
    within: Area | None = None
    #: A user's corrections: spans with their places, or with None if they are no place.
    pinned: tuple[tuple[int, int, Place | None], ...] = ()

    @property
    def whole(self) -> str:
        return "; ".join([self.text, *filter(None, self.context)])

    def context_starts(self) -> tuple[int, int]:
        """Where the admin1 and the country start in the whole."""
        admin1, country = (len(name) and len(name) + 2 for name in ("", "", *self.context)[-2:])
        return (end := len(self.whole)) - country - admin1, end - country


@dataclass
class Readings:
    strings: Segments
    columns: Arrays  # sorted by text. A `row` below 0 counts back from the end of `pinned`
    pinned: list[Place]
    offsets: list[Offset]  # the column `offset` is an index into these, or -1
    coordinates: dict[int, Coordinates]


def _covered(strings: Segments, spans: Sequence[tuple[int, int, int]]) -> NDArray[np.bool_]:
    flags = np.zeros(len(strings.tokens), bool)
    if spans:
        first, last = strings.tokens.covering(*zip(*spans, strict=True))
        flags[ranges(first, (last - first + 1).clip(0))[1]] = True
    return flags


def _any(flags: NDArray[np.bool_], first: Ints, last: Ints) -> NDArray[np.bool_]:
    sums = np.concatenate([[0], np.cumsum(flags)])
    return np.asarray(sums[last + 1] > sums[first])


def _found(first: Ints, last: Ints, which: Ints, row: Ints, **others: Any) -> Arrays:
    known = {"how": 0, "variant": stored.WRITTEN, "edits": 0} | others
    broadcast = {
        name: np.broadcast_to(value, len(row)).astype(int) for name, value in known.items()
    }
    return {"first": first[which], "last": last[which], "row": row, **broadcast}


def _named(strings: Segments, barred: NDArray[np.bool_], gazetteer: Gazetteer) -> Arrays:
    """The gazetteer's names, and then other forms of what looks like a name and is not one."""
    tokens = strings.tokens
    latin = ["en" if max(text) < "\u0370" else "" for text in tokens.texts]
    m = match_names(gazetteer, tokens, latin)
    m = m.take((m.variant != stored.DERIVED) & ~_any(barred, m.first, m.last))
    best = gazetteer.columns(m.row)
    # Most short words name some village. They count only as a whole segment, or a large place.
    content = np.concatenate([[0], np.cumsum(strings.content)])
    own = content[m.last + 1] - content[m.first]
    whole = np.bincount(strings.segment, strings.content)[strings.segment[m.first]] <= own
    alone = strings.breaks[m.first - 1] & strings.breaks[np.minimum(m.last + 1, len(tokens) - 1)]
    written = strings.written[m.first] | ~strings.cased[tokens.text[m.first]]
    large = (best.population >= 50_000) | (m.last > m.first)
    proper = _any(strings.content & (strings.small < COMMON + 2), m.first, m.last)
    kept = alone | ((own > 0) & np.where(written, proper | whole | large, whole & (proper | large)))
    kept |= (own == 0) & whole & strings.written[m.first] & (best.population >= 50_000)  # Anchorage
    kept &= (m.variant == stored.WRITTEN) | (tokens.shape[m.first] >= t.CASELESS) | whole
    m = m.take(kept | m.own)
    entries = gazetteer.entries(m.name)
    at = entries.which
    found = _found(m.first, m.last, at, entries.row, how=entries.how, variant=m.variant[at])

    covered = barred.copy()
    covered[ranges(m.first, m.last - m.first + 1)[1]] = True
    shape = tokens.shape
    codes = (shape == t.UPPER) | ((shape != t.SIGN) & ~strings.cased[tokens.text])
    codes &= strings.letters & (strings.size > 1) & (strings.size < 4) & ~barred
    codes &= np.roll(strings.breaks | (shape == t.NUMBER), -1) | np.roll(strings.breaks, 1)
    first, last = strings.unknown_names(covered)
    free = ~_any(barred, first, last)
    first, last = first[free], last[free]
    # Respelling is slow, and the unknown words of an organisation's address are seldom places.
    organisation = np.bincount(tokens.text, strings.has_role("institution"))[tokens.text[first]]
    slow = (organisation == 0) & ~_any(strings.content & (strings.small >= COMMON), first, last)
    starts, ends = (np.concatenate([edge[~slow], np.flatnonzero(codes)]) for edge in (first, last))
    others = _forms(tokens, starts, ends, False, gazetteer)
    respelt = _forms(tokens, first[slow], last[slow], True, gazetteer)
    found = concatenate([found, others, respelt])
    return take(found, found["how"] != _DEMONYM)


def _forms(tokens: Tokens, first: Ints, last: Ints, respelt: bool, gazetteer: Gazetteer) -> Arrays:
    """The places that spans stand for as codes, with a generic word more or less, or misspelt."""
    spans = tokens.text[first].tolist(), tokens.start[first].tolist(), tokens.end[last].tolist()
    names = [tokens.texts[text][start:end] for text, start, end in zip(*spans, strict=True)]
    names = [name.upper() if len(name) < 4 else name for name in names]
    numbers = {name: at for at, name in enumerate(dict.fromkeys(names))}
    if not names:
        return _found(first, last, first, first)
    c = find_candidates(gazetteer, list(numbers), ["en"] * len(numbers), respelt=respelt)
    c = c.take(~c.other_kind)
    bounds = np.searchsorted(c.query, np.arange(len(numbers) + 1))
    query = np.array([numbers[name] for name in names], int)
    which, at = ranges(bounds[query], np.diff(bounds)[query])
    forms = {"how": c.how[at], "variant": c.variant[at], "edits": c.edits[at]}
    return _found(first, last, which, c.row[at], **forms)


def _with_places(found: Arrays, pinned: Sequence[Place], gazetteer: Gazetteer) -> Arrays:
    """The rows of pinned places come last."""
    rows = found["row"]
    parts = [gazetteer.columns(rows[rows >= 0]), gazetteer.columns_of(list(pinned))]
    names = ("lat", "lon", "population", "prominence", "radius_km", "type", "own")
    c = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in (*names, "country", "admin1", "admin2")
    }
    # The last is for a pinned point, whose type no row has.
    types = [Place("", "", 0, 0, *pair, "XX") for pair in (*gazetteer.types, ("site", ""))]
    sort = c.pop("type")
    c["level"] = np.array([LEVELS.index(level(place)) for place in types])[sort]
    c["level"][(c["country"] == 0) & (c["radius_km"] >= 100)] = STATELESS
    c["seat"] = np.array([p.feature.startswith(("PPLA", "PPLC")) for p in types])[sort]
    c["past"] = np.array([p.feature in ("PCLH", "PPLH", "PPLQ") for p in types])[sort]
    c["adm2"] = np.array([p.feature == "ADM2" for p in types])[sort]
    c["own"] = c["own"] | (rows < 0)
    return found | c


def _inside(c: Arrays, area: Area, gazetteer: Gazetteer) -> NDArray[np.bool_]:
    lat, lon = c["lat"], c["lon"]
    if area.box:
        west, south, east, north = area.box
        across = (west <= lon) & (lon <= east) if west <= east else (lon <= east) | (west <= lon)
        return np.asarray(across & (south <= lat) & (lat <= north))
    assert area.place
    rows = np.repeat(gazetteer.rows([area.place.id]), len(lat))
    inside = gazetteer.holds(rows, lat, lon)
    if area.place.division and area.place.feature != "PCLH":
        name = ("country", "admin1", "admin2")[len(area.place.division) - 1]
        own = getattr(gazetteer.columns(rows), name)
        return np.where(c[name] != 0, c[name] == own, inside & (c["level"] > ADMIN1))
    return np.asarray(inside)


def _fits_column(c: Arrays, queries: Sequence[Query], starts: Ints) -> NDArray[np.bool_]:
    """In the column of countries, "Georgia" is no state. In that of admin1, "Lima" is no town."""
    admin1, country = np.array([query.context_starts() for query in queries])[c["text"]].T
    column = np.select([starts >= country, starts >= admin1], [COUNTRY, ADMIN1])
    fits = (column > 0) & (c["level"] == column)
    groups = c["text"] * len(LEVELS) + column
    return np.asarray(fits | (np.bincount(groups, fits)[groups] == 0))


def _named_apart(c: Arrays, keys: Ints, holders: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether another span of the same string has a holder with the same key."""
    if not holders.any():
        return np.zeros(len(keys), bool)
    wanted = c["text"] << 32 | keys
    known, which = np.unique(wanted[holders], return_inverse=True)
    ends, starts = np.full(len(known), np.iinfo(int).max), np.full(len(known), -1)
    np.minimum.at(ends, which, c["last"][holders])
    np.maximum.at(starts, which, c["first"][holders])
    at = known.searchsorted(wanted).clip(max=len(known) - 1)
    apart = (ends[at] < c["first"]) | (starts[at] > c["last"])
    return np.asarray((known[at] == wanted) & (keys != 0) & apart)


def _ranks(groups: Ints, values: NDArray[Any]) -> Ints:
    """Each value's place in its group, from 0 for the greatest."""
    order = np.argsort(groups * 1024.0 - values, kind="stable")
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return ranks


def _shortlist(c: Arrays, spans: Arrays) -> Arrays:
    """The readings worth scoring: by their size, and by what else the string names around them."""
    span, sort = c["span"], c["level"]
    # A river or a landmark has no people, and is measured by its prominence instead.
    prior = np.log(c["population"] + 100.0 + 30.0 * c["prominence"].astype(float) ** 2)
    prior -= _OTHER_NAME * ((c["how"] > _ABBREVIATION) + c["edits"] + c["past"]) - 20 * c["own"]
    whole = (spans["beside"] == 0)[span]
    written = spans["capital"] | ~spans["cased"]
    closes = spans["before break"] | spans["before number"]  # as a state's code does
    credible = (whole | (written & ((spans["letters"] > 3) | closes))[span]) & (c["edits"] == 0)
    support = np.zeros(len(span))
    for name, holds in (
        ("country", sort == COUNTRY),
        ("admin1", sort == ADMIN1),
        ("admin2", c["adm2"]),
    ):
        c[f"in {name}"] = _named_apart(c, c[name], holds & credible)
        c[f"has {name}"] = _named_apart(c, np.ones_like(span), holds & credible & whole)
        support += 6 * c[f"in {name}"]
    leading = (_ranks(span, prior + support) < 2) & credible & (sort > ADMIN1)
    for name in ("admin1", "admin2"):
        c[f"shares {name}"] = _named_apart(c, c[name], leading)
        support += 3 * c[f"shares {name}"]
    for name, values in (("share", prior), ("held share", prior + support)):
        odds = np.exp(values)
        c[name] = odds / np.bincount(span, odds)[span]
    c["namesakes"], c["prior"] = np.bincount(span)[span], prior + support
    c = take(c, _ranks(span, c["prior"]) < _OF_A_SPAN)
    merit = c["prior"] + 2 * np.log(c["held share"]) + 4 * (spans["beside"] == 0)[c["span"]]
    return take(c, _ranks(c["text"], merit) < _OF_A_STRING)


def _is_nickname(c: Arrays) -> NDArray[np.bool_]:
    """Atlanta is called Athens too, but not where its own state has a town of that name."""
    town, keys = (c["level"] == TOWN) & (c["admin1"] != 0), c["span"] << 32 | c["admin1"]
    own = town & (c["how"] == 0) & (c["edits"] == 0) & (c["population"] >= _SIZEABLE)
    return np.asarray(town & (c["how"] > _ABBREVIATION) & ~c["own"] & np.isin(keys, keys[own]))


def _attach(
    strings: Segments, first: Ints, last: Ints, found: Sequence[tuple[int, Offset]]
) -> Ints:
    """For each span, the offset that is measured from it, or -1."""
    tokens = strings.tokens
    if not found:
        return np.full(len(first), -1)
    edges = zip(*((text, offset.start, offset.end) for text, offset in found), strict=True)
    start, end = tokens.covering(*edges)
    leading, trailing = np.full(len(tokens) + 1, -1), np.full(len(tokens) + 3, -1)
    leading[end] = np.arange(len(found))
    before = np.maximum.accumulate(np.where(leading >= 0, np.arange(len(leading)), -1))[first - 1]
    # What stands between may be generic words, but no break and no other name.
    stops = strings.breaks | (strings.content & ~strings.has_role("terrain"))
    led = (before >= 0) & (before < first) & ~_any(stops, before + 1, first - 1)
    named = strings.written[end + 1] | ~strings.cased[tokens.text[end]] & strings.letters[end + 1]
    open_ended = np.flatnonzero(~named & [not offset.leads for _, offset in found])
    for gap in (1, 2):
        reached = open_ended[tokens.text[start[open_ended] - gap] == tokens.text[start[open_ended]]]
        trailing[start[reached] - gap] = reached
    return np.where(led, leading[before], trailing[last])


def read(queries: Sequence[Query], gazetteer: Gazetteer) -> Readings:
    strings = Segments([query.whole for query in queries], [len(q.text) for q in queries])
    tokens = strings.tokens
    coordinates, offsets = {}, []
    for text, query in enumerate(queries):
        if written := coordinates_in(query.text, 2) or _only_numbers(query.text):
            coordinates[text] = written[0]
        offsets += [(text, offset) for offset in offsets_in(query.text)]
    numbers = [(text, one.start, one.end) for text, one in coordinates.items()]
    numbers += [(text, one.start, one.end) for text, one in offsets]
    pins = [(text, *pin) for text, query in enumerate(queries) for pin in query.pinned]
    numeric = _covered(strings, numbers)
    strings.content &= ~numeric
    strings.proper &= ~numeric
    found = _named(strings, numeric | _covered(strings, [pin[:3] for pin in pins]), gazetteer)
    pins = [pin for pin in pins if pin[3]]
    pinned = [place for *_, place in pins if place]
    if pins:
        covering = tokens.covering(*zip(*(pin[:3] for pin in pins), strict=True))
        each = np.arange(len(pins))
        found = concatenate([found, _found(*covering, each, each - len(pins))])
    c = _with_places(found, pinned, gazetteer)
    c["text"] = tokens.text[c["first"]]
    allowed = np.ones(len(c["text"]), bool)
    limits = {area: at for at, area in enumerate({query.within for query in queries})}
    limit = np.array([limits[query.within] for query in queries], int)[c["text"]]
    for area, number in limits.items():
        if area:
            allowed[limit == number] = _inside(take(c, limit == number), area, gazetteer)
    edges, c["span"] = np.unique(c["first"] << 32 | c["last"], return_inverse=True)
    if any(query.context for query in queries):
        allowed &= _fits_column(c, queries, tokens.start[c["first"]])
    # A place that a span reaches in two ways counts once, in the closer.
    order = np.lexsort((c["variant"], c["row"], c["span"]))
    order = order[np.diff(c["span"][order] << 32 | c["row"][order] % 2**32, prepend=-1) != 0]
    c = take(c, order[(allowed | (c["row"] < 0))[order]])
    first, last = edges >> 32, edges & 0xFFFFFFFF
    spans = strings.describe(first, last)
    spans["offset"] = _attach(strings, first, last, offsets)
    # Distances are measured from the town of a name, and not from its state.
    has_town = np.bincount(c["span"], (c["level"] == TOWN) & (c["how"] == 0), len(first)) > 0
    from_town = (has_town & (spans["offset"] >= 0))[c["span"]]
    c = _shortlist(take(c, ~(from_town & (c["level"] == ADMIN1)) & ~_is_nickname(c)), spans)
    spans["has offset"] = np.isin(spans["text"], [text for text, _ in offsets])
    c |= take(spans, c["span"])
    return Readings(strings, c, pinned, [offset for _, offset in offsets], coordinates)


def _only_numbers(text: str) -> list[Coordinates]:
    """A string that is just two numbers needs no more than a decimal in each."""
    bare = text.strip("()[] ")
    found = coordinates_in(text, 1) if bare[-1:].isdigit() and len(bare) < 20 else []
    return [one for one in found if one.end - one.start == len(bare)]
