"""What a user knows of a text: where it is near, what it is within, and what its group names."""

import numpy as np

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import great_circle_km, to_degrees, to_vectors
from topolocate.models.hybrid.places import COUNTRY, COUNTY, STATE, bare_columns, inside, km_between
from topolocate.models.hybrid.rows import Array, Arrays
from topolocate.schemas.records import Area, Document, Place

HINTS = ("near", "near_close", "related", "related_state", "related_country")
_MAX_RELATED = 40


def is_within(area: Area, place: Place, gazetteer: Gazetteer) -> bool:
    if area.box:
        west, south, east, north = area.box
        across = west <= place.lon <= east if west <= east else not east < place.lon < west
        return across and south <= place.lat <= north
    assert area.place
    division = area.place.division if area.place.feature != "PCLH" else ()
    if division and len(place.divisions) >= len(division):
        return division in place.divisions
    return place.id == area.place.id or gazetteer.contains(area.place, place.lat, place.lon)


def are_within(area: Area, rows: Arrays, gazetteer: Gazetteer) -> Array:
    """As `is_within`, for rows of places."""
    lat, lon = to_degrees(np.stack([rows[axis] for axis in "xyz"], axis=1))
    if area.box:
        west, south, east, north = area.box
        lat, lon = lat.round(5), lon.round(5)
        across = (lon - west) % 360 <= (east - west) % 360.00001
        return across & (south <= lat) & (lat <= north)
    assert area.place
    (row,), own = gazetteer.rows([area.place.id]), bare_columns(gazetteer, [area.place], [])
    held = km_between(rows, np.arange(len(lat)), own, np.array([0])) <= area.place.radius_km
    if row >= 0:
        held = gazetteer.holds(np.full(len(lat), row), lat, lon) | (rows["row"] == row)
    level = len(area.place.division) * (area.place.feature != "PCLH")
    column = ("country_id", "admin1", "admin2")[level - 1]
    if not level or not own[column][0]:
        return held
    return np.where(rows[column] != 0, rows[column] == own[column][0], held)


def _centre(area: Area) -> Place:
    if area.place:
        return area.place
    assert area.box
    west, south, east, north = area.box
    lat, lon = (south + north) / 2, (west + (east - west) % 360.001 / 2 + 180) % 360 - 180
    radius = 0.8 * float(great_circle_km(to_vectors(lat, lon), to_vectors(south, west)))
    kind = "region" if radius > 50 else "site"
    return Place("", f"{lat:.2f}, {lon:.2f}", lat, lon, kind, "", area_km2=np.pi * radius**2)


def _related(document: Document, gazetteer: Gazetteer) -> tuple[list[Place], Arrays, Array]:
    heaviest = sorted(document.related, key=lambda pair: -pair[1])[:_MAX_RELATED]
    places, weights = [place for place, _ in heaviest], np.array([pair[1] for pair in heaviest])
    return places, bare_columns(gazetteer, places, []), weights / max(weights.sum(), 1e-9)


def _closeness(rows: Arrays, related: Arrays, shares: Array) -> Array:
    km = km_between(rows, np.arange(len(rows["x"]))[:, None], related, np.arange(len(shares)))
    return (shares * (related["sort"] >= COUNTY) / (1 + (km / 100) ** 2)).sum(axis=1)


def hinted_places(document: Document, gazetteer: Gazetteer) -> list[tuple[Place, float]]:
    """Places to count among the text's own, each with a weight."""
    found = [(_centre(document.near), 1.0)] if document.near and document.toponyms else []
    if document.related and document.toponyms:
        places, rows, shares = _related(document, gazetteer)
        support = _closeness(rows, rows, shares)
        if (weight := min(2 * float(support.max()), 0.9)) > 0.2:
            found.append((places[support.argmax()], weight))
    return found


def agreement(document: Document, rows: Arrays, gazetteer: Gazetteer) -> Array:
    """Each of HINTS for each row: how well it agrees with `near` and with the related places."""
    found = np.zeros((len(HINTS), len(rows["x"])), np.float32)
    if document.near:
        centre, i = bare_columns(gazetteer, [_centre(document.near)], []), np.arange(len(rows["x"]))
        j = np.zeros_like(i)
        gap = np.maximum(km_between(rows, i, centre, j) - centre["radius"], 0)
        around = inside(centre, j, rows, i) & (rows["sort"] >= COUNTRY)
        gap[inside(rows, i, centre, j) | around | (gap == 0) & (rows["sort"] <= STATE)] = -1
        found[0] = 1 / (1 + gap.clip(0) / 300)
        found[1] = np.where(gap < 0, 1, 0.7 / (1 + (gap / 60) ** 2))
    if document.related:
        _, related, shares = _related(document, gazetteer)
        found[2] = np.sqrt(_closeness(rows, related, shares))
        for at, level in ((3, "admin1"), (4, "country_id")):
            same = (rows[level][:, None] == related[level]) & (related[level] != 0)
            found[at] = np.sqrt((same * shares * (related["sort"] >= STATE)).sum(axis=1))
    return found
