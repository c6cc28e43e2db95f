"""Geocode strings that each are one location: addresses, affiliations, labels and profiles.

It needs no recogniser. Every name of the gazetteer in a string is a reading, and one is chosen.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from topolocate.models.arrays import ranges
from topolocate.models.gazetteer.index import WRITTEN
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import Floats
from topolocate.models.locations import choice
from topolocate.models.locations.linear import Features, logit, score, sigmoid
from topolocate.models.locations.location import Location, Relation, level
from topolocate.models.locations.parser import WELL_KNOWN
from topolocate.models.locations.readings import ADMIN1, COUNTRY, TOWN, Query, Readings, read
from topolocate.models.locations.spans import COMMON
from topolocate.models.locations.spots import CONTRADICTED, put_coordinates, put_spot
from topolocate.models.text.tokens import Ints
from topolocate.schemas.records import Alternative, Prediction, Toponym

#: A span is taken for a place if its readings have this probability between them.
_IS_PLACE, _IS_PLACE_IF_COMMON = 0.1, 0.35
#: A reading that fits the chosen one is a part of the location if it is this likely.
_IS_PART = 0.3
_BETWEEN_KM = 200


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
    least = np.where(c["small"] >= COMMON, _IS_PLACE_IF_COMMON, _IS_PLACE)
    # There is an Earth in Texas, but the word alone does not mean it.
    obscure = (c["population"] < WELL_KNOWN / 2) | (c["variant"] != WRITTEN)
    vouched = (c["above"] + c["close"] >= _IS_PART) | (c["gain"] >= 1) | (c["offset"] >= 0)
    word = (c["small"] >= COMMON + 2) & (c["words"] == 1) & (c["level"] > COUNTRY)
    code = c["upper"] & (c["letters"] < 4)
    order = np.lexsort((-scored.best, c["text"]))
    order = order[((c["is place"] >= least) & ~(word & obscure & ~vouched & ~code))[order]]
    return order[np.diff(c["text"][order], prepend=-1) != 0]


def _contradicted(scored: Scored, i: Ints, j: Ints, agree: np.ndarray) -> np.ndarray:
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


def described(
    queries: Sequence[Query], scored: Scored, gazetteer: Gazetteer, top: int = 1
) -> Iterator[tuple[int, Location, Features]]:
    """The location of each string that has one, with the features of its confidence."""
    readings, pairs, c = scored.readings, scored.pairs, scored.readings.columns
    strings, tokens = readings.strings, readings.strings.tokens
    winners = _winners(scored)
    ends = np.append(pairs.starts[1:], len(pairs.i))
    _, at = ranges(pairs.starts[winners], (ends - pairs.starts)[winners])
    i, j, agree, km = pairs.i[at], pairs.j[at], pairs.agree[at], pairs.km[at]
    contradicted = _contradicted(scored, i, j, agree | ~pairs.apart[at])
    likely = (scored.right[j] >= _IS_PART) | (pairs.above[at] & (c["edits"][j] == 0))
    parts = j[(i == j) | (agree & pairs.apart[at] & likely)]
    explained = np.zeros(len(tokens), bool)
    explained[ranges(c["first"][parts], (c["last"] - c["first"] + 1)[parts])[1]] = True
    unread = strings.content & ~explained & ~strings.has_role("near")
    names = np.concatenate([[0], np.cumsum(unread & (strings.written | strings.proper))])
    text = c["text"][winners]
    # A finer name stands before its town, and anywhere beside a division.
    until = np.where(c["level"][winners] < TOWN, tokens.bounds[text + 1], c["first"][winners])

    street, number = (np.bincount(tokens.text, strings.has_role(r)) for r in ("street", "number"))
    numbered, large = street * number > 0, c["population"][winners] >= WELL_KNOWN

    def each(values: np.ndarray) -> list[float]:
        return list(np.bincount(c["text"][j], values, len(queries))[text].tolist())

    # The other end of "between A and B".
    early, late = np.where(c["first"][i] < c["first"][j], [i, j], [j, i])
    ends_road = c["under between"][early] & c["after and"][late] & (km <= _BETWEEN_KM)
    ends_road &= (scored.right[j] >= _IS_PART) & (c["level"][j] > ADMIN1) & pairs.apart[at]
    order = np.argsort(scored.right[j[ends_road]])
    others = dict(zip(i[ends_road][order].tolist(), j[ends_road][order].tolist(), strict=True))
    shown = np.arange(len(c["row"])) if top > 1 else np.array([*winners, *others.values()], int)
    rows = c["row"][shown]
    stored = iter(gazetteer.places(rows[rows >= 0]))
    places = {
        at: next(stored) if row >= 0 else readings.pinned[row]
        for at, row in zip(shown.tolist(), rows.tolist(), strict=True)
    }
    starts, stops = tokens.start[c["first"]].tolist(), tokens.end[c["last"]].tolist()

    def answer(at: int, whole: str) -> Prediction:
        span = Toponym(starts[at], stops[at], whole[starts[at] : stops[at]])
        return Prediction.of("", span, places[at])

    near = km <= c["radius_km"][i] + 15
    columns = {
        name: c[name][winners].tolist() for name in ("offset", "under near", "prominence", "text")
    }
    columns |= {
        "unread": np.bincount(tokens.text, unread, len(queries))[text].tolist(),
        "finer": (names[until] > names[tokens.bounds[text]]).tolist(),
        "parts": each(np.isin(j, parts) & np.r_[True, np.diff(c["span"][j]) != 0][: len(j)]),
        "mass": each(scored.best[j] * (near | pairs.below[at])),
        "total": each(scored.best[j]),
        "right": scored.right[winners].tolist(),
        "address": (c["has institution"][winners] | (numbered[text] & large)).tolist(),
        **{name: c[name][winners].tolist() for name in _OF_CONFIDENCE},
    }
    for winner, values in zip(winners.tolist(), zip(*columns.values(), strict=True), strict=True):
        v = dict(zip(columns, values, strict=True))
        query = queries[v["text"]]
        place = answer(winner, whole := query.whole)
        offset = readings.offsets[v["offset"]] if v["offset"] >= 0 else None
        other = answer(others[winner], whole) if winner in others and not offset else None
        relation: Relation = "near" if v["under near"] else "at"
        if offset or other:
            relation = (
                "between" if other else "near" if offset and offset.bearing is None else "offset"
            )
        elif v["address"] and level(place) == "town":
            v["unread"] = 0  # the rest is the name of what has this town as its address
        if relation == "at" and (v["finer"] or place.start > len(query.text)):
            relation = "in"
        if top > 1:
            place = replace(place, alternatives=_alternatives(scored, winner, places))
        location = Location(0, len(query.text), relation, place, (place,), offset, other)
        location.unread, location.contradicted = int(v["unread"]), bool(contradicted[v["text"]])
        location.qualified = v["parts"] == 2 and not any(query.context)
        put_spot(location, "string")
        features = {name: float(v[name]) for name in _OF_CONFIDENCE}
        features |= {"": 1.0, level(place): 1.0, relation: 1.0, "right": logit(v["right"])}
        features |= {"mass": logit(v["mass"]), "share": logit(v["mass"] / v["total"])}
        features |= {"unread": math.log1p(v["unread"]), "all read": float(not v["unread"])}
        features["prominence"] = math.log1p(v["prominence"])
        yield v["text"], location, features


_OF_CONFIDENCE = ("close", "far", "above", "against", "has institution", "overlapping")


def _alternatives(scored: Scored, winner: int, places: dict) -> tuple[Alternative, ...]:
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
