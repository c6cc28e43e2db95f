"""A location's spot and its uncertainty, by the point-radius method (Wieczorek et al., 2004).

The method gives the farthest that the spot can be. Two fitted terms make that the radius which
holds the spot nine times in ten: a factor, and what is added for all that a text leaves unsaid.
"""

import json
import math
from functools import cache

from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, MISS_KM, to_degrees, to_vectors
from topolocate.models.locations.linear import DATA, Features, score
from topolocate.models.locations.location import Location, Point, km_between, level, point
from topolocate.models.text.coordinates import Coordinates

_FINEST_SPREAD = 11.25
#: What a receiver, or a datum that is not stated, may add to written coordinates.
_RECEIVER_KM = 0.03
#: Not fitted, as no data has both coordinates and a true spot. It is the radius's own nine in ten.
_COORDINATES_CONFIDENCE = 0.9
#: The confidence of a location whose parts contradict each other is at most this.
CONTRADICTED = 0.25


@cache
def _extents() -> dict[str | None, float]:
    """The radius that holds nine in ten of the towns of each country and state, by its id."""
    return json.loads((DATA / "extents.json").read_text())


def destination(origin: Point, bearing: float, km: float) -> Point:
    lat, heading, arc = math.radians(origin[0]), math.radians(bearing), km / EARTH_RADIUS_KM
    sine = math.sin(lat) * math.cos(arc) + math.cos(lat) * math.sin(arc) * math.cos(heading)
    east = math.atan2(
        math.sin(heading) * math.sin(arc) * math.cos(lat), math.cos(arc) - math.sin(lat) * sine
    )
    lon = (origin[1] + math.degrees(east) + 180) % 360 - 180
    return math.degrees(math.asin(max(-1.0, min(1.0, sine)))), lon


def point_radius(location: Location) -> tuple[Point, float]:
    """The spot, and the sum of the place's extent, the distance's precision and the bearing's."""
    assert location.place
    origin, extent, offset = point(location.place), location.place.radius_km or 1, location.offset
    if other := location.other:
        lat, lon = to_degrees(to_vectors(*origin) + to_vectors(*point(other)))
        half = km_between(origin, point(other)) / 2
        return (float(lat), float(lon)), half + min(extent, other.radius_km or 1)
    if offset is None:
        return origin, extent
    farthest = offset.km + extent + offset.precision_km
    if offset.bearing is None:
        return origin, farthest
    angle = math.radians(offset.spread)
    corner = math.hypot(farthest * math.cos(angle) - offset.km, farthest * math.sin(angle))
    return destination(origin, offset.bearing, offset.km), corner


def radius_features(location: Location) -> Features:
    assert location.place
    sort, relation, offset = level(location.place), location.relation, location.offset
    unread = math.log1p(min(location.unread, 8))
    kind = "at" if relation == "in" and not location.unread else relation
    features = {"": 1.0, sort: 1.0, kind: 1.0, f"{kind} {sort}": 1.0, "unread": unread}
    if sort == "site" and not offset:
        # A building is not to inherit the vagueness of towns, which most of the data names.
        return {"site": 1.0, "site unread": unread}
    features[f"size {sort}"] = math.log1p(min(location.place.radius_km or 1, 100)) / 2
    if offset and offset.bearing is not None:
        features[f"spread {offset.spread or _FINEST_SPREAD:g}"] = 1.0
        features["distance"] = math.log1p(min(offset.km, 300)) / 3
        # "12 km SW of Alex, Oklahoma" and no more, as a program writes it from the point.
        whole = offset.km % 1 == 0 and offset.leads and not location.unread
        features["computed"] = float(whole and location.qualified)
    return features


def put_spot(location: Location, genre: str) -> None:
    """`genre` is "prose" or "string": a report is vaguer than a label that names the same town."""
    (lat, lon), radius = point_radius(location)
    features = radius_features(location)
    km = radius * math.exp(score(f"{genre} factor", features))
    km += math.exp(score(f"{genre} addend", features))
    assert location.place
    if level(location.place) != "town":  # a town's extent is only a guess from its people
        km = max(km, location.place.radius_km or 0, _extents().get(location.place.place_id, 0))
    if location.offset and location.offset.precision_km > location.offset.km:
        km = max(km, location.offset.precision_km)  # its unit is in doubt
    moved = location.relation in ("offset", "between")
    location.lat, location.lon = (round(lat, 5), round(lon, 5)) if moved else (lat, lon)
    location.uncertainty_km = round(min(km, MISS_KM), 1 if km >= 1 else 2)


def put_coordinates(location: Location, written: Coordinates) -> None:
    """The place, if any, is what the text names beside them, unless they are far from it."""
    spot = location.lat, location.lon = written.lat, written.lon
    location.relation, location.offset, location.other = "coordinates", None, None
    location.uncertainty_km = round(written.precision_km + _RECEIVER_KM, 3)
    location.contradicted = False
    if place := location.place:
        reach = 3 * (place.radius_km or 0) + 2 * written.precision_km + 150
        location.contradicted = km_between(spot, point(place)) > reach
        location.place = None if location.contradicted else place
    location.confidence = CONTRADICTED if location.contradicted else _COORDINATES_CONFIDENCE
