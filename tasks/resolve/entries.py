"""Find the gazetteer entries that a user means by a name, an id or an ISO code."""

import re
from dataclasses import replace

from topolocate.models.gazetteer.lookup import Gazetteer, Match, normalise
from topolocate.models.locations.focus import division_of
from topolocate.schemas.records import CLASSES, Place, Prediction, Toponym

_ISO_CODE = re.compile(r"[A-Z]{2}([A-Z]|-[A-Z0-9]{1,3})?")
_MAX_PARTS = 5  # of "Salem, Roanoke County, Virginia, US"
_OTHER_NAME = 0.05  # "Salem" is also a name of Jerusalem


def label(place: Place) -> str:
    parts = place.name, place.admin1, place.country
    return ", ".join(dict.fromkeys(part for part in parts if part))


def by_code(code: str, gazetteer: Gazetteer) -> Place | None:
    """The country or first division with this ISO 3166 code."""
    if not _ISO_CODE.fullmatch(code := code.upper()):
        return None
    # Without a hyphen it is a country's code, and never the second half of a division's.
    coded = (p for p in gazetteer.coded(code) if p.is_country or code == p.admin1_code)
    return max(coded, key=lambda place: place.population, default=None)


def _prior(name: str, match: Match) -> float:
    """How likely the name is to mean this place, up to a factor."""
    place = match.place
    # A sea or a region has no people, and is measured by its names or its area instead.
    natural = max(300 * match.prominence**2, 500 * (place.area_km2 or 0))
    size = place.population or (1 if place.kind in CLASSES else natural)
    own = match.how == "name" or f" {normalise(name)} " in f" {normalise(place.name)} "
    return size * (1 + match.prominence) ** 0.5 * (1 if own else _OTHER_NAME)


def _by_name(name: str, gazetteer: Gazetteer) -> dict[Place, float]:
    matches = gazetteer.lookup(name) or gazetteer.variants(name, respelt=False)
    priors = ((match.place, _prior(name, match)) for match in matches)
    return dict(sorted(priors, key=lambda pair: -pair[1]))


def entries(text: str, gazetteer: Gazetteer) -> dict[Place, float]:
    """Likeliest first, with priors. What follows a comma narrows a name down: "Paris, Texas"."""
    text = text.strip()
    is_name = text.istitle() and gazetteer.lookup(text)  # Bo is a city, and BO is Bolivia
    if place := gazetteer.place(text) or (not is_name and by_code(text, gazetteer)):
        return {place: 1}
    name, *qualifiers = (part.strip() for part in text.split(",", _MAX_PARTS))
    places = _by_name(name, gazetteer) if qualifiers else {}
    for qualifier in qualifiers:
        areas = [*_by_name(qualifier, gazetteer), *gazetteer.coded(qualifier)]
        places = {p: prior for p, prior in places.items() if any(a.holds(p) for a in areas)}
    return places or _by_name(text, gazetteer)


def respelt(name: str, gazetteer: Gazetteer) -> list[Place]:
    """The places that a name with no entry may be a misspelling of."""
    return [match.place for match in gazetteer.variants(name)]


def point_entry(name: str, lat: float, lon: float, gazetteer: Gazetteer) -> Place:
    """A place with no id, in the country and division whose borders are around it."""
    area = next((p for p in gazetteer.containing(lat, lon) if p.feature != "PCLH"), None)
    country, admin1, code = (area.country, area.admin1, area.admin1_code) if area else (None,) * 3
    return Place("", name, lat, lon, "site", "", country, admin1, admin1_code=code)


def located(answer: Prediction, gazetteer: Gazetteer) -> Prediction:
    """A bare point gains its country and division, and a past state a country that it fits in."""
    if answer.country or answer.lat is None or answer.lon is None:
        return answer
    if answer.feature == "PCLH":
        around = (p for p in gazetteer.containing(answer.lat, answer.lon) if p.is_country)
        larger = (p.country for p in around if p.radius_km >= (answer.radius_km or 0))
        return replace(answer, country=next(larger, None))
    if answer.place_id:
        return answer
    entry = point_entry("", answer.lat, answer.lon, gazetteer)
    return replace(
        answer, country=entry.country, admin1=entry.admin1, admin1_code=entry.admin1_code
    )


def division_around(answer: Prediction, depth: int, gazetteer: Gazetteer) -> Prediction:
    """The answer's country (1) or division (2, 3). One with no entry has the answer's point."""
    division = division_of(answer)[:depth]
    code = (answer.country, answer.admin1_code, None)[depth - 1]
    named = (match.place for match in gazetteer.lookup(division[-1]))
    entry = by_code(code or "", gazetteer) or next(
        (p for p in named if p.division == division), None
    )
    if entry is None:
        assert answer.lat is not None and answer.lon is not None
        feature = ("PCL", "ADM1", "ADM2")[depth - 1]
        entry = Place("", division[-1], answer.lat, answer.lon, "civil", feature, division[0])
    if depth > 1:
        entry = replace(
            entry, admin1=division[1], admin1_code=answer.admin1_code or entry.admin1_code
        )
    if depth > 2:
        entry = replace(
            entry, admin2=division[2], admin2_code=answer.admin2_code or entry.admin2_code
        )
    return Prediction.of("", Toponym(0, 0, ""), entry)
