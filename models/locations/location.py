"""The record of a location, and how two places lie to each other."""

import math
from dataclasses import dataclass
from typing import Literal

from topolocate.models.geo.geodesy import EARTH_RADIUS_KM
from topolocate.models.text.offsets import Offset
from topolocate.schemas.records import COUNTRY_FEATURES, Place, Prediction

Relation = Literal["at", "in", "near", "offset", "between", "coordinates"]
Point = tuple[float, float]
Located = Place | Prediction
Level = Literal["stateless", "country", "admin1", "district", "town", "feature", "site"]

#: The levels above a district. Nothing is "near" these, or "between" two of them.
LARGE = ("stateless", "country", "admin1")
_LEAST_STATELESS_KM = 100
_SLACK_KM = 15


@dataclass(slots=True)
class Location:
    """A span that says where something is."""

    start: int
    end: int
    relation: Relation
    place: Prediction | None  # the finest that is known
    parts: tuple[Prediction, ...] = ()  # every toponym in it
    offset: Offset | None = None
    other: Prediction | None = None  # the far end of "between"
    contradicted: bool = False
    qualified: bool = False  # the text gives one name, and one division that holds it
    unread: int = 0  # words that may say more than was understood
    lat: float | None = None
    lon: float | None = None
    uncertainty_km: float | None = None
    confidence: float | None = None  # that the true spot is within the uncertainty
    site: float | None = None


def point(place: Located | Location) -> Point:
    assert place.lat is not None and place.lon is not None
    return place.lat, place.lon


def km_between(a: Point, b: Point) -> float:
    """On the sphere. For one pair, this is many times as quick as arrays."""
    across = math.cos(math.radians(a[0])) * math.cos(math.radians(b[0]))
    half = math.sin(math.radians(b[0] - a[0]) / 2) ** 2
    half += across * math.sin(math.radians(b[1] - a[1]) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * math.asin(math.sqrt(min(half, 1.0)))


def is_known(answer: Prediction) -> bool:
    """An estimate is no known place."""
    return answer.lat is not None and answer.method != "context"


def level(place: Located) -> Level:
    feature = place.feature or ""
    if place.kind in ("ppl", "capital"):
        return "town"
    if feature.startswith(COUNTRY_FEATURES):
        return "country"
    if (place.radius_km or 0) >= _LEAST_STATELESS_KM and not place.country:
        return "stateless"
    if feature == "ADM1":
        return "admin1"
    if place.kind == "civil":
        return "district"
    # A model with no gazetteer gives bare points.
    return "site" if place.kind == "site" else "feature" if place.kind else "town"


def holds(outer: Located, inner: Located) -> bool:
    """By their divisions where those tell, and else by distance."""
    big, small = level(outer), level(inner)
    if big == "country" and outer.country:
        return inner.country == outer.country and small != "country"
    if big != "stateless" and (small in ("country", "stateless") or small == big == "admin1"):
        return False
    if outer.country and inner.country and outer.country != inner.country:
        return False
    if big == "admin1" and outer.admin1 and inner.admin1 == outer.admin1:
        return True
    radius = outer.radius_km or 0
    if big == "admin1" and inner.admin1:
        # A capital is often a division of its own, inside the one that people name.
        return km_between(point(outer), point(inner)) <= min(radius, 2 * _SLACK_KM)
    if outer.feature == "ADM2" and outer.admin2 and inner.feature != "ADM2":
        if (inner.admin1, inner.admin2) == (outer.admin1, outer.admin2):
            return True
    elif radius <= (inner.radius_km or 0) * (2 if big == small == "town" else 1):
        return False
    if small == "admin1" and big in ("district", "town", "site"):
        return False
    return km_between(point(outer), point(inner)) <= 1.5 * radius + _SLACK_KM
