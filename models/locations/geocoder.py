"""Geocode strings that each are one location: addresses, affiliations, labels and profiles.

It needs no recogniser. Every name of the gazetteer in a string is a reading, and one is chosen.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topolocate.models.arrays import ranges
from topolocate.models.gazetteer.index import WRITTEN
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import Floats
from topolocate.models.locations import choice
from topolocate.models.locations.linear import Features, logit, score, sigmoid
from topolocate.models.locations.location import Location, Relation, level
from topolocate.models.locations.parser import WELL_KNOWN
from topolocate.models.locations.readings import ADMIN1, COUNTRY, TOWN, Query, Readings, read
from topolocate.models.locations.spans import COMMON, Arrays
from topolocate.models.locations.spots import CONTRADICTED, put_coordinates, put_spot
from topolocate.models.text.offsets import Offset
from topolocate.models.text.tokens import Ints
from topolocate.schemas.records import Alternative, Place, Prediction, Toponym

#: A span is taken for a place if its readings have this probability between them.
_IS_PLACE, _IS_PLACE_IF_COMMON = 0.1, 0.35
#: A reading that fits the chosen one is a part of the location if it is this likely.
_IS_PART = 0.3
_BETWEEN_KM, _SLACK_KM = 200, 15
_OF_CONFIDENCE = ("close", "far", "above", "against", "has institution", "overlapping")


@dataclass
class Scored:
    readings: Readings
    pairs: choice.Pairs
    right: Floats  # that each reading is right
    best: Floats  # that it gives the finest right spot


def prepare(
    queries: Sequence[Query], gazetteer: Gazetteer
) -> tuple[Readings, choice.Pairs, Floats]:
    readings = read(queries, gazetteer)
    vectors = choice.spots(readings)
    pairs = choice.pair(readings.columns, vectors)
    choice.add_nesting(readings.columns, pairs)
    return readings, pairs, vectors


def scored_readings(queries: Sequence[Query], gazetteer: Gazetteer) -> Scored:
    readings, pairs, _ = prepare(queries, gazetteer)
    c = readings.columns
    gain = c["gain"] = choice.preference(c, queries)
    odds = choice.log_odds(choice.forest("right"), c) + gain
    choice.add_rivals(c, pairs, odds)
    best = choice.log_odds(choice.forest("best"), c) + gain / 2
    return Scored(readings, pairs, choice.probability(odds), choice.probability(best))


def _winners(scored: Scored) -> Ints:
    c = scored.readings.columns
    code = c["upper"] & (c["letters"] < 4)
    sizeable = (c["population"] >= WELL_KNOWN / 2) & ((c["how"] == 0) | code)
    plain = sizeable & c["capital"] & (c["elsewhere"] == 0)  # Bath, LA
    least = np.where((c["small"] >= COMMON) & ~plain, _IS_PLACE_IF_COMMON, _IS_PLACE)
    # There is an Earth in Texas, but the word alone does not mean it.
    obscure = (c["population"] < WELL_KNOWN / 2) | (c["variant"] != WRITTEN) | (c["how"] != 0)
    vouched = (c["above"] + c["close"] >= _IS_PART) | (c["gain"] >= 1) | (c["offset"] >= 0)
    word = (c["small"] >= COMMON + 2) & (c["words"] == 1) & (c["level"] > COUNTRY)
    order = np.lexsort((-scored.best, c["text"]))
    order = order[((c["is place"] >= least) & ~(word & obscure & ~vouched & ~code))[order]]
    return order[np.diff(c["text"][order], prepend=-1) != 0]


def _contradicted(scored: Scored, i: Ints, j: Ints, agree: NDArray[Any]) -> NDArray[Any]:
    """Which strings have a whole segment that names one well-known place, somewhere else."""
    c = scored.readings.columns
    fits = np.bincount(c["span"][j], agree, c["span"].max(initial=0) + 1)[c["span"][j]] > 0
    large = (c["level"] == COUNTRY) | (c["population"] >= WELL_KNOWN)
    known = large & (c["level"] <= TOWN) & (c["share"] >= 0.25) & (c["beside"] == 0)
    known &= (c["edits"] == 0) & (c["letters"] > 3) & (c["longer"] <= -30) & ~c["past"]
    known &= (c["small"] < COMMON) & ~c["under way"] & ~c["under near"] & (c["offset"] < 0)
    texts, size = c["text"][j], len(scored.readings.strings.cased)
    # "Hong Kong, China" names two countries, and is in both.
    settled = np.bincount(texts, agree & (c["level"][j] == COUNTRY), size)[texts] > 0
    # Divisions change, so a town that its country or state confirms stands against another.
    confirmed = (c["level"][i] > ADMIN1) & (c["above"][i] > 0.5)
    excused = confirmed | (settled & (c["level"][j] == COUNTRY) & (c["level"][i] >= COUNTRY))
    return np.bincount(texts, known[j] & ~fits & ~excused, size) > 0


def _summaries(scored: Scored, winners: Ints) -> Arrays:
    """What the other readings and words of its string say of each chosen reading."""
    pairs, c, strings = scored.pairs, scored.readings.columns, scored.readings.strings
    tokens, text, size = strings.tokens, c["text"][winners], len(strings.cased)
    _, at = ranges(pairs.starts[winners], np.diff(pairs.starts, append=len(pairs.i))[winners])
    i, j, km = pairs.i[at], pairs.j[at], pairs.km[at]
    agree, apart = pairs.agree[at], pairs.apart[at]

    def of_readings(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.bincount(c["text"][j], values, size)[text])

    def of_words(flags: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.bincount(tokens.text, flags, size)[text])

    likely = scored.right[j] >= _IS_PART
    parts = j[(i == j) | (agree & apart & (likely | (pairs.above[at] & (c["edits"][j] == 0))))]
    parts = parts[np.unique(c["span"][parts], return_index=True)[1]]
    unread = strings.content & ~strings.has_role("near")
    unread[ranges(c["first"][parts], (c["last"] - c["first"] + 1)[parts])[1]] = False
    names = np.concatenate([[0], np.cumsum(unread & (strings.written | strings.proper))])
    # A finer name stands before its town, and anywhere beside a division.
    until = np.where(c["level"][winners] < TOWN, tokens.bounds[text + 1], c["first"][winners])
    numbered = of_words(strings.has_role("street")) * of_words(strings.has_role("number")) > 0
    in_city = numbered & (c["population"][winners] >= WELL_KNOWN)
    address = (c["has institution"][winners] | in_city) & (c["level"][winners] == TOWN)

    early, late = np.where(c["first"][i] < c["first"][j], [i, j], [j, i])
    ends = c["under between"][early] & c["after and"][late] & (km <= _BETWEEN_KM)
    ends = np.flatnonzero(ends & likely & apart & (c["level"][j] > ADMIN1))
    ends = ends[np.argsort(scored.right[j[ends]])]
    other = np.full(size, -1)
    other[c["text"][j[ends]]] = j[ends]
    inside = (km <= c["radius_km"][i] + _SLACK_KM) | pairs.below[at]
    own = ("text", "offset", "under near", "prominence", *_OF_CONFIDENCE)
    return {name: c[name][winners] for name in own} | {
        "reading": winners,
        "other end": other[text],
        # The rest of an address names something in its town.
        "unread": np.where(address & (c["offset"][winners] < 0), 0, of_words(unread)),
        "finer": names[until] > names[tokens.bounds[text]],
        "parts": np.bincount(c["text"][parts], minlength=size)[text],
        "contradicted": _contradicted(scored, i, j, agree | ~apart)[text],
        "right": scored.right[winners],
        "mass": of_readings(scored.best[j] * inside),
        "total": of_readings(scored.best[j]),
    }


def _relation(v: dict[str, Any], offset: Offset | None, in_context: bool) -> Relation:
    if offset:
        return "near" if offset.bearing is None else "offset"
    if v["other end"] >= 0:
        return "between"
    return "near" if v["under near"] else "in" if v["finer"] or in_context else "at"


def described(
    queries: Sequence[Query], scored: Scored, gazetteer: Gazetteer, top: int = 1
) -> Iterator[tuple[int, Location, Features]]:
    """The location of each string that has one, with the features of its confidence."""
    readings, c = scored.readings, scored.readings.columns
    summaries = _summaries(scored, _winners(scored))
    shown = np.concatenate([summaries["reading"], summaries["other end"]])
    shown = np.arange(len(c["row"])) if top > 1 else shown[shown >= 0]
    rows, tokens = c["row"][shown], readings.strings.tokens
    stored = iter(gazetteer.places(rows[rows >= 0]))
    places = {
        at: next(stored) if row >= 0 else readings.pinned[row]
        for at, row in zip(shown.tolist(), rows.tolist(), strict=True)
    }
    starts, ends = tokens.start[c["first"]].tolist(), tokens.end[c["last"]].tolist()

    def answer(at: int, whole: str) -> Prediction:
        span = Toponym(starts[at], ends[at], whole[starts[at] : ends[at]])
        return Prediction.of("", span, places[at])

    for values in zip(*(column.tolist() for column in summaries.values()), strict=True):
        v = dict(zip(summaries, values, strict=True))
        query, whole = queries[v["text"]], tokens.texts[v["text"]]
        place = answer(v["reading"], whole)
        if top > 1:
            place = replace(place, alternatives=_alternatives(scored, v["reading"], places))
        offset = readings.offsets[v["offset"]] if v["offset"] >= 0 else None
        relation = _relation(v, offset, place.start > len(query.text))
        other = answer(v["other end"], whole) if relation == "between" else None
        location = Location(0, len(query.text), relation, place, (place,), offset, other)
        location.unread, location.contradicted = int(v["unread"]), v["contradicted"]
        location.qualified = v["parts"] == 2 and not any(query.context)
        put_spot(location, "string")
        features = {name: float(v[name]) for name in _OF_CONFIDENCE}
        features |= {"": 1.0, level(place): 1.0, relation: 1.0, "right": logit(v["right"])}
        features |= {"mass": logit(v["mass"]), "share": logit(v["mass"] / v["total"])}
        features |= {"unread": math.log1p(v["unread"]), "all read": float(not v["unread"])}
        features["prominence"] = math.log1p(v["prominence"])
        yield v["text"], location, features


def _alternatives(scored: Scored, winner: int, places: dict[int, Place]) -> tuple[Alternative, ...]:
    text = scored.readings.columns["text"]
    own = range(*text.searchsorted([text[winner], text[winner] + 1]))
    total = max(float(scored.best[own].sum()), 1.0)
    found: dict[object, Alternative] = {}
    for at in sorted(own, key=lambda at: -scored.best[at]):
        if (p := places[at]) != places[winner]:
            share = round(float(scored.best[at]) / total, 4)
            found.setdefault(p, Alternative(p.name, p.lat, p.lon, share, p))
    return tuple(found.values())


def geocode(queries: Sequence[Query], gazetteer: Gazetteer, top: int = 1) -> list[Location]:
    """A location for each string. One that names no place has no spot."""
    found = [Location(0, len(query.text), "at", None) for query in queries]
    if not queries:
        return found
    scored = scored_readings(queries, gazetteer)
    for at, location, features in described(queries, scored, gazetteer, top):
        confidence = sigmoid(score("string confidence", features))
        location.confidence = round(confidence * CONTRADICTED**location.contradicted, 4)
        found[at] = location
    for at, written in scored.readings.coordinates.items():
        put_coordinates(found[at], written)
    return found
