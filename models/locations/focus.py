"""A document's focus: the location that it is about.

One log-linear model chooses the country, by all its mentions. Another chooses inside it, among the
text's locations and the areas around them, since a story on many towns may be about a country
that it never names.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from topolocate.models.locations.linear import Features, logit, score, sigmoid
from topolocate.models.locations.location import (
    LARGE,
    Location,
    holds,
    is_known,
    km_between,
    level,
    point,
)
from topolocate.models.locations.site import dateline
from topolocate.models.locations.spots import CONTRADICTED, put_spot
from topolocate.schemas.records import Division, Prediction

#: The country (1) or the division (2, 3) that an answer lies in.
Around = Callable[[Prediction, int], Prediction]

_MOST_CANDIDATES = 24
_CLEAR_LEAD = 0.2  # of one `site` over another
_SURE_SITE, _NO_SITE = 0.8, 0.1
_CLOSE_KM, _FAR_KM = 30, 120


@dataclass(slots=True)
class Candidate:
    location: Location  # the mention that is likeliest to be a site
    site: float = 0.0  # summed over its mentions, each times its confidence
    early: float = 0.0  # the same, with weights that fall along the text
    mentions: int = 0
    rank: int = 0  # of its first mention
    features: Features = field(default_factory=dict)
    of_country: Features = field(default_factory=dict)

    @property
    def country(self) -> Hashable:
        """A sea or a past state is a country of its own."""
        place = self.location.place
        return place and (place.country or place.place_id)


def division_of(answer: Prediction) -> Division:
    """The country, state and county that it lies in or is, as far as they are known."""
    admin2 = answer.admin2 or (answer.place_name if answer.feature == "ADM2" else None)
    return tuple(takewhile(bool, (answer.country or "", answer.admin1 or "", admin2 or "")))


def is_stateless(answer: Prediction) -> bool:
    """A continent, a sea or a region of several countries."""
    return not answer.country and answer.feature != "PCLH"


def _sure(answer: Prediction) -> float:
    return 1.0 if answer.confidence is None else answer.confidence


def _early(start: int) -> float:
    return 1 / (1 + start / 200)


def _bare(answer: Prediction) -> Location:
    """A country or a division that no location names as its own."""
    location = Location(answer.start, answer.end, "at", answer, site=0.0)
    put_spot(location, "prose")
    return location


def _named(placed: Sequence[Location]) -> list[Candidate]:
    found: dict[Hashable, Candidate] = {}
    for rank, location in enumerate(placed):
        kind = location.place and level(location.place)
        candidate = found.setdefault((point(location), kind), Candidate(location, rank=rank))
        if (location.site or 0) > (candidate.location.site or 0):
            candidate.location = location
        candidate.site += (location.site or 0) * (location.confidence or 0)
        candidate.early += _early(location.start) * (location.confidence or 0)
        candidate.mentions += 1
    return sorted(found.values(), key=lambda c: -c.site - c.early)[:_MOST_CANDIDATES]


def _unnamed(
    named: Sequence[Candidate], demonyms: Sequence[Prediction], around: Around
) -> list[Candidate]:
    """The areas that hold several of the places, and those that only a demonym names."""
    inside: dict[Division, list[Prediction]] = defaultdict(list)
    taken = set()
    for place in filter(None, (candidate.location.place for candidate in named)):
        division = division_of(place)[:2]
        if depth := {"country": 1, "admin1": 2}.get(level(place)):
            taken.add(division[:depth])
        for depth in range(len(division)):
            inside[division[: depth + 1]].append(place)
    areas = [
        replace(around(places[0], len(division)), confidence=max(map(_sure, places)))
        for division, places in inside.items()
        if len(places) > 1 and division not in taken
    ]
    seen = {place.place_id for place in (*areas, *(c.location.place for c in named)) if place}
    areas += {a.place_id: a for a in demonyms if a.place_id not in seen}.values()
    return [Candidate(_bare(area), rank=len(named)) for area in areas[:_MOST_CANDIDATES]]


def _describe(candidate: Candidate, named: Sequence[Candidate]) -> Features:
    """`named` are those of its country."""
    location, place = candidate.location, candidate.location.place
    sort = level(place) if place else "site"
    size = sort if sort in LARGE else "local"
    close, above, below = 0.0, 0.0, []
    for other in named:
        if other is candidate or not (theirs := other.location.place):
            continue
        if place and holds(place, theirs):
            below.append(other)
        elif place and holds(theirs, place):
            above += other.site + other.early
        elif km_between(point(location), point(other.location)) <= _CLOSE_KM:
            close += other.site + other.early
    best = max(below, key=lambda other: other.site, default=None)
    # Places far from the likeliest one inside it make a story of the whole area.
    spread = sum(
        other.site + other.early
        for other in below
        if best and km_between(point(best.location), point(other.location)) > _FAR_KM
        and other.location.place and level(other.location.place) not in LARGE
    )  # fmt: skip
    return {
        sort: 1.0,
        f"as {location.relation} {size}": 1.0,
        f"site {size}": logit(location.site or 0) if candidate.mentions else 0.0,
        f"unnamed {size}": float(not candidate.mentions),
        f"mentions {size}": math.log1p(candidate.mentions),
        f"early {size}": math.log(candidate.early + 0.1),
        f"first {size}": float(candidate.rank == 0),
        f"many {size}": math.log1p(len(named)),
        f"below {size}": best.location.site or 0.0 if best else 0.0,
        f"spread {size} {bool(candidate.mentions)}": math.log1p(spread),
        f"confidence {size}": logit(_sure(place) if place else 1),
        f"radius {size}": math.log1p(location.uncertainty_km or 0) / 2,
        "embedded": float(bool(place and place.mention == "embedded")),
        "capital": float(bool(place and place.kind == "capital")),
        "parts": math.log1p(len(location.parts)),
        "contradicted": float(location.contradicted),
        "close": math.log1p(close),
        "above": math.log1p(above),
    }


def _countries(
    mentions: Sequence[Prediction], named: Sequence[Candidate]
) -> dict[Hashable, Features]:
    by_country: dict[Hashable, list[tuple[int, Prediction]]] = defaultdict(list)
    for rank, answer in enumerate(mentions):
        by_country[answer.country or answer.place_id].append((rank, answer))
    found, surest = {}, max((candidate.location.site or 0 for candidate in named), default=0)
    first_site = min((c.location.start for c in named if c.location.site == surest), default=0)
    for country, own in by_country.items():
        theirs = [candidate for candidate in named if candidate.country == country]
        early = sum(_early(a.start) * _sure(a) / math.sqrt(1 + rank) for rank, a in own)
        site = max((candidate.location.site or 0 for candidate in theirs), default=0)
        # The text says where something happened, and it is elsewhere.
        outdone = max(surest - site - _CLEAR_LEAD, 0)
        found[country] = {
            "first": float(own[0][0] == 0),
            "rank": math.log1p(own[0][0]),
            "early": math.log(early + 0.01),
            "mentions": math.log(len(own)),
            "confidence": logit(max(_sure(answer) for _, answer in own)),
            "stateless": float(is_stateless(own[0][1])),
            "demonyms only": float(not theirs),
            "stateless demonyms": float(is_stateless(own[0][1]) and not theirs),
            "continent": float(own[0][1].feature == "CONT"),
            # In a long text, many things take place.
            "site": logit(site) / math.sqrt(len(mentions)) if theirs else 0.0,
            "outdone": outdone,
            "outdone early": outdone * _early(first_site),
            "sites": math.log1p(sum(candidate.site for candidate in theirs)),
        }
    return found


def _is_address(location: Location) -> bool:
    """A town where nothing happened. A country that is no site may still be the subject."""
    local = location.place is not None and level(location.place) not in LARGE
    return local and (location.site or 0) < _NO_SITE


def candidates(
    text: str, answers: Sequence[Prediction], locations: Sequence[Location], around: Around
) -> list[Candidate]:
    demonyms = [a for a in answers if a.mention == "demonym" and is_known(a)]
    placed = [location for location in locations if location.lat is not None]
    filed = dateline(text, placed)
    placed = [one for one in placed if one is not filed] or ([] if demonyms else placed)
    if any((one.site or 0) > _SURE_SITE for one in placed):
        placed = [one for one in placed if not _is_address(one)]
    named = _named(placed)
    parts = [part for one in placed for part in one.parts or [one.place] if part and is_known(part)]
    countries = _countries(sorted([*parts, *demonyms], key=lambda answer: answer.start), named)
    found = named + _unnamed(named, demonyms, around)
    for candidate in found:
        country = candidate.country
        candidate.features = _describe(candidate, [c for c in named if c.country == country])
        candidate.of_country = countries.get(country, {})
    return found


def _softmax(model: str, options: Mapping[Any, Features]) -> dict[Hashable, float]:
    scores = {key: score(model, features) for key, features in options.items()}
    highest = max(scores.values(), default=0)
    odds = {key: math.exp(value - highest) for key, value in scores.items()}
    total = sum(odds.values())
    return {key: value / total for key, value in odds.items()}


def ranked(found: Sequence[Candidate], top: int) -> list[tuple[Location, Features]]:
    """The best, and then its alternatives, each with the features of its confidence."""
    countries = _softmax("focus country", {c.country: c.of_country for c in found})
    shares: dict[Hashable, float] = {}
    for country, share in countries.items():
        own = {at: c.features for at, c in enumerate(found) if c.country == country}
        shares |= {at: share * inside for at, inside in _softmax("focus", own).items()}
    order = sorted(range(len(found)), key=lambda at: -shares[at])
    if order:
        best = max(order, key=lambda at: countries[found[at].country])
        order = [best, *(at for at in order if at != best)]
    pairs = [(found[at].location, shares[at]) for at in order]
    return [(location, _confidence_features(location, pairs)) for location, _ in pairs[:top]]


def _confidence_features(location: Location, shares: Sequence[tuple[Location, float]]) -> Features:
    reach, place = location.uncertainty_km or 0, location.place
    inside = sum(
        share
        for other, share in shares
        if km_between(point(location), point(other)) <= reach
        and (other.uncertainty_km or 0) <= 3 * reach + _CLOSE_KM
    )
    sort = level(place) if place else "site"
    return {
        "": 1.0,
        sort: 1.0,
        "inside": logit(inside),
        "place": logit(_sure(place) if place else 1),
        "is site": logit(location.site) if location.site else 0.0,
        "parts": math.log1p(len(location.parts)),
    }


def _written(best: Location, locations: Sequence[Location]) -> Location | None:
    """The coordinates that the text gives for its focus, if it gives one spot there."""
    reach = max(best.uncertainty_km or 0, _CLOSE_KM)
    spots = [one for one in locations if one.relation == "coordinates" and not one.contradicted]
    spots = [one for one in spots if km_between(point(best), point(one)) <= reach]
    if spots and all(km_between(point(spots[0]), point(one)) <= _CLOSE_KM for one in spots):
        return spots[0]
    return None


def focus(
    text: str,
    answers: Sequence[Prediction],
    locations: Sequence[Location],
    around: Around,
    top: int = 1,
) -> list[Location]:
    """The focus, and then its alternatives. Empty if nothing is located."""
    found: list[Location] = []
    for location, features in ranked(candidates(text, answers, locations, around), top):
        confidence = sigmoid(score("focus confidence", features))
        confidence *= CONTRADICTED**location.contradicted
        if not found and (exact := _written(location, locations)):
            location = exact
        ceiling = found[-1].confidence or 0 if found else 1
        found.append(replace(location, confidence=round(min(confidence, ceiling), 4)))
    return found
