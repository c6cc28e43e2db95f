"""Find the gazetteer entries that a user means by a name, an id or an ISO code."""

import re
from dataclasses import replace

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Place, Prediction

_ISO_CODE = re.compile(r"[A-Z]{2}(-[A-Z0-9]{1,3})?")
_MAX_PARTS = 5  # of "Salem, Roanoke County, Virginia, US"


def label(place: Place) -> str:
    parts = place.name, place.admin1, place.country
    return ", ".join(dict.fromkeys(part for part in parts if part))


def by_code(code: str, gazetteer: Gazetteer) -> Place | None:
    """The country or first division with this ISO 3166 code."""
    if not _ISO_CODE.fullmatch(code := code.upper()):
        return None
    coded = (p for p in gazetteer.coded(code) if code == (p.admin1_code or p.country))
    return max(coded, key=lambda place: place.population, default=None)


def _by_name(name: str, gazetteer: Gazetteer) -> list[Place]:
    matches = gazetteer.lookup(name) or gazetteer.variants(name, respelt=False)
    best_first = sorted(matches, key=lambda m: (-m.prominence, -m.place.population))
    return [match.place for match in best_first]


def entries(text: str, gazetteer: Gazetteer) -> list[Place]:
    """Best known first. What follows a comma narrows a name down: "Paris, Texas"."""
    text = text.strip()
    if place := gazetteer.place(text) or by_code(text, gazetteer):
        return [place]
    name, *qualifiers = (part.strip() for part in text.split(",", _MAX_PARTS))
    places = _by_name(name, gazetteer) if qualifiers else []
    for qualifier in qualifiers:
        areas = [*_by_name(qualifier, gazetteer), *gazetteer.coded(qualifier.upper())]
        places = [place for place in places if any(area.holds(place) for area in areas)]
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
    """A bare point, such as a network's, gains its country and division."""
    if answer.place_id or answer.country or answer.lat is None or answer.lon is None:
        return answer
    entry = point_entry("", answer.lat, answer.lon, gazetteer)
    return replace(
        answer, country=entry.country, admin1=entry.admin1, admin1_code=entry.admin1_code
    )
