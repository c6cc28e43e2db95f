"""What a user knows of a text: where it is near, what it is within, and what its group names."""

from functools import lru_cache

import numpy as np

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import Floats, great_circle_km, to_vectors
from topolocate.models.hybrid.candidates import (
    COUNTRY,
    COUNTY,
    STATE,
    Col,
    distances_km,
    inside,
    place_rows,
)
from topolocate.schemas.records import Area, Document, Place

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


@lru_cache(maxsize=1024)
def _centre(area: Area) -> tuple[Place, Floats]:
    place = area.place
    if place is None:
        assert area.box
        west, south, east, north = area.box
        lat, lon = (south + north) / 2, (west + (east - west) % 360.001 / 2 + 180) % 360 - 180
        radius = 0.8 * float(great_circle_km(to_vectors(lat, lon), to_vectors(south, west)))
        kind = "region" if radius > 50 else "site"
        place = Place("", f"{lat:.2f}, {lon:.2f}", lat, lon, kind, "", area_km2=np.pi * radius**2)
    return place, place_rows([place])


def _related(document: Document) -> tuple[list[Place], Floats, Floats]:
    heaviest = sorted(document.related, key=lambda pair: -pair[1])[:_MAX_RELATED]
    places, weights = [place for place, _ in heaviest], np.array([pair[1] for pair in heaviest])
    return places, place_rows(places), weights / max(weights.sum(), 1e-9)


def _closeness(rows: Floats, related: Floats, shares: Floats) -> Floats:
    local = shares * (related[:, Col.SORT] >= COUNTY)
    return (local / (1 + (distances_km(rows, related) / 100) ** 2)).sum(axis=1)


def hinted_places(document: Document) -> list[tuple[Place, float]]:
    """Places to count among the text's own, each with a weight."""
    found = [(_centre(document.near)[0], 1.0)] if document.near else []
    if document.related:
        places, rows, shares = _related(document)
        support = _closeness(rows, rows, shares)
        if (weight := min(2 * float(support.max()), 0.9)) > 0.2:
            found.append((places[support.argmax()], weight))
    return found


def apply_hints(document: Document, rows: Floats) -> None:
    """Fill in how well each row agrees with `near` and with the related places."""
    if document.near:
        centre = _centre(document.near)[1]
        gap = np.maximum(distances_km(rows, centre)[:, 0] - centre[0, Col.RADIUS], 0)
        around = inside(centre, rows)[0] & (rows[:, Col.SORT] >= COUNTRY)
        gap[inside(rows, centre)[:, 0] | around] = -1
        rows[:, Col.NEAR] = 1 / (1 + gap.clip(0) / 300)
        rows[:, Col.NEAR_CLOSE] = np.where(gap < 0, 1, 0.7 / (1 + (gap / 60) ** 2))
    if document.related:
        _, related, shares = _related(document)
        rows[:, Col.RELATED] = np.sqrt(_closeness(rows, related, shares))
        shares = shares * (related[:, Col.SORT] >= STATE)
        for column, level in ((Col.RELATED_STATE, Col.ADMIN1), (Col.RELATED_COUNTRY, Col.COUNTRY)):
            same = rows[:, level, None] == related[:, level]
            rows[:, column] = np.sqrt((same * shares).sum(axis=1))
