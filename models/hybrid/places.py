"""Places as columns: their sorts, the distances between them, and which holds which."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.table import Columns
from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, to_vectors
from topolocate.models.hybrid.rows import Array, Arrays, Ints
from topolocate.schemas.records import COUNTRY_FEATURES, Place

#: Large to small. A district is a lesser division, and a quarter is a part of a town.
SORTS = (
    *("region", "country", "state", "county", "district", "town", "quarter"),
    *("water", "terrain", "site", "point", "nowhere"),
)
REGION, COUNTRY, STATE, COUNTY, DISTRICT, TOWN, QUARTER, WATER, TERRAIN, SITE, POINT, NONE = range(
    len(SORTS)
)
#: Where a row is. Divisions are numbers, and 0 where there is none.
GEOMETRY = ("row", "x", "y", "z", "country_id", "admin1", "admin2", "sort", "radius")
#: The `row` of no place. Below it are those of places that the gazetteer lacks.
NO_ROW = -1
_SEATS = {"PPLC": 3, "PPLA": 2, "PPLA2": 1}
_NATURAL = {"region": REGION, "water": WATER, "terrain": TERRAIN, "point": POINT}


@cache
def describe(kind: str, feature: str) -> tuple[int, int, bool]:
    """A type of entry's sort, its rank as a seat of government, and whether it is of the past."""
    sort = _NATURAL.get(kind, SITE)
    if kind == "civil" and feature.startswith(COUNTRY_FEATURES):
        sort = REGION if feature == "PCLH" else COUNTRY
    elif kind == "civil":
        sort = {"ADM1": STATE, "ADM2": COUNTY, "ZN": REGION}.get(feature, DISTRICT)
    elif kind in ("ppl", "capital"):
        sort = QUARTER if feature == "PPLX" else TOWN
    past = feature.startswith(("PCL", "PPL", "ADM")) and feature.endswith(("H", "Q", "W"))
    return sort, _SEATS.get(feature, 0), past


def _columns(found: Columns, rows: Ints, described: Array) -> Arrays:
    x, y, z = np.ascontiguousarray(to_vectors(found.lat, found.lon).T, np.float32)
    sort, seat, past = described.reshape(-1, 3).T
    return Arrays(
        row=rows,
        x=x,
        y=y,
        z=z,
        country_id=found.country,
        admin1=found.admin1,
        admin2=found.admin2,
        sort=sort,
        radius=found.radius_km.astype(np.float32),
        population=np.log10(found.population.clip(100), dtype=np.float32) - 2,
        prominence=np.log1p(found.prominence, dtype=np.float32),
        seat=seat,
        past=past,
        added=found.added,
        own=found.own,
    )


def entry_columns(gazetteer: Gazetteer, rows: Ints) -> Arrays:
    found = gazetteer.columns(rows)
    types, which = np.unique(found.type, return_inverse=True)
    described = np.array([describe(*gazetteer.types[t]) for t in types.tolist()], np.int8)
    return _columns(found, rows, described.reshape(-1, 3)[which])


def bare_columns(gazetteer: Gazetteer, places: Sequence[Place], known: list[Place]) -> Arrays:
    """For places that have no row number. They are added to `known`, and numbered by it."""
    rows = NO_ROW - 1 - len(known) - np.arange(len(places))
    known += places
    described = np.array([describe(place.kind, place.feature) for place in places], np.int8)
    return _columns(gazetteer.columns_of(list(places)), rows, described)


def places_at(gazetteer: Gazetteer, rows: Ints, known: Sequence[Place]) -> dict[int, Place]:
    rows = np.unique(rows)
    entries = rows[rows > NO_ROW]
    bare = {row: known[NO_ROW - 1 - row] for row in rows[rows < NO_ROW].tolist()}
    return dict(zip(entries.tolist(), gazetteer.places(entries), strict=True)) | bare


def bare_point(name: str, lat: float, lon: float) -> Place:
    return Place("", name, lat, lon, "point", "")


def km_between(a: Mapping[str, Array], i: Array, b: Mapping[str, Array], j: Array) -> Array:
    """Chords, which at the ranges that matter equal arcs."""
    x, y, z = (a[axis][i] - b[axis][j] for axis in "xyz")
    return np.sqrt(x * x + y * y + z * z) * np.float32(EARTH_RADIUS_KM)


def inside(inner: Mapping[str, Array], i: Array, outer: Mapping[str, Array], j: Array) -> Array:
    """Whether each row `i` lies in its row `j`: by their divisions, or else by distance."""
    sort, radius, own_sort = outer["sort"][j], outer["radius"][j], inner["sort"][i]
    levels = [sort == COUNTRY, sort == STATE, sort == COUNTY]
    names = ("country_id", "admin1", "admin2")
    own = np.select(levels, [inner[name][i] for name in names])
    theirs = np.select(levels, [outer[name][j] for name in names])
    km, country = km_between(inner, i, outer, j), inner["country_id"][i]
    abroad = (country != outer["country_id"][j]) & (country != 0) & (theirs != 0)
    near = (km < 1.3 * radius + np.where(sort <= COUNTY, 25, 10)) & ~abroad
    # Sources spell a county's name in different ways.
    named = (own == theirs) | ((sort == COUNTY) & (km < radius))
    divided = (sort >= COUNTRY) & (sort <= COUNTY) & (own_sort != REGION)
    smaller = np.where(divided, own_sort > sort, inner["radius"][i] <= radius)
    places = (sort < SITE) & (own_sort != NONE) & (inner["row"][i] != outer["row"][j])
    return np.where((own != 0) & (theirs != 0), named, near) & smaller & places
