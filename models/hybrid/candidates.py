"""The gazetteer's candidates for a name, as a table with a row for each."""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from topolocate.models.gazetteer.lookup import USER, Gazetteer, Match, normalise
from topolocate.models.gazetteer.prominence import known_as, prominence
from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats
from topolocate.models.hybrid.variants import MISSPELT, PART, TRIMMED, variants
from topolocate.schemas.records import Place

#: The most entries of one name that are considered, best known first.
MAX_ENTRIES = 3000
_CACHED_ROWS = 300_000

# Sorts of place, large to small. The first four hold others.
REGION, COUNTRY, STATE, COUNTY, DISTRICT, TOWN, HAMLET, WATER, OTHER, POINT = range(10)
_TYPICAL_RADIUS_KM = (150, 300, 120, 25, 8, 5, 2, 10, 5, 5)
_SEATS = {"PPLC": 3, "PPLA": 2, "PPLA2": 1}
_ENGLISH = frozenset(["US", "GB", "CA", "AU", "NZ", "IE"])


class Col(IntEnum):
    """The columns of a table. Divisions are hashes, and NaN where there is none."""

    X, Y, Z, COUNTRY, ADMIN1, ADMIN2, SORT, RADIUS = range(8)
    POPULATION, SEAT, ENGLISH, USER = range(8, 12)
    ALTERNATE, SHORTENED, ABBREVIATION, DEMONYM = range(12, 16)
    NAMES, LISTED, KNOWN_AS, OVERSHADOWED, RESPELT, TRIMMED, PART, PRIOR = range(16, 24)
    # Filled from the memory, the network and the text.
    REMEMBERED, REMEMBERED_NEAR, NAME_SEEN, ALIKE, NETWORK, NETWORK_CLOSE = range(24, 30)
    INSIDE, MAYBE_INSIDE, HOLDS, MAYBE_HOLDS, FALLBACK = range(30, 35)


@dataclass(frozen=True, slots=True)
class NameCandidates:
    places: Sequence[Place]
    rows: Floats  # (places, Col), by falling prior

    def __len__(self) -> int:
        return len(self.places)

    def take(self, chosen: NDArray[np.intp]) -> "NameCandidates":
        return NameCandidates([self.places[i] for i in chosen.tolist()], self.rows[chosen])


EMPTY = NameCandidates((), np.zeros((0, len(Col))))


@lru_cache(maxsize=4096)
def _sort(kind: str, feature: str) -> int:
    if kind == "civil":
        if feature.startswith(("PCL", "TERR")):
            return REGION if feature == "PCLH" else COUNTRY
        return {"ADM1": STATE, "ADM2": COUNTY, "ZN": REGION}.get(feature, DISTRICT)
    if kind in ("ppl", "capital"):
        return HAMLET if feature in ("PPLL", "PPLQ", "PPLH", "PPLW") else TOWN
    return {"region": REGION, "water": WATER, "point": POINT}.get(kind, OTHER)


@lru_cache(maxsize=2**16)
def _divisions(*names: str | None) -> tuple[float, ...]:
    keys = ("/".join(map(str, names[: i + 1])) if name else "" for i, name in enumerate(names))
    return tuple(zlib.crc32(key.encode()) if key else math.nan for key in keys)


UNITED_STATES = _divisions("US")[0]


def _row(match: Match, key: str) -> tuple[float, ...]:
    place, how = match.place, match.how
    lat, lon = math.radians(place.lat), math.radians(place.lon)
    sort = _sort(place.kind, place.feature)
    shortened = how == "alternate" and key in normalise(place.name)
    return (
        math.cos(lat) * math.cos(lon),
        math.cos(lat) * math.sin(lon),
        math.sin(lat),
        *_divisions(place.country, place.admin1, place.admin2),
        sort,
        (place.area_km2 / math.pi) ** 0.5 if place.area_km2 else _typical_radius(place, sort),
        math.log10(max(place.population, 100)) - 2,
        _SEATS.get(place.feature, 0),
        place.country in _ENGLISH,
        place.id.startswith(USER),
        how == "alternate" and not shortened,
        shortened,
        how == "abbreviation",
        how == "demonym",
    )


def _typical_radius(place: Place, sort: int) -> float:
    if sort == REGION or place.feature == "ADMD":  # at 25 people a square kilometre
        return max(_TYPICAL_RADIUS_KM[sort], min((place.population / 80) ** 0.5, 3000))
    return _TYPICAL_RADIUS_KM[sort]


def bare_division(rows: Floats) -> Floats:
    """1 for a county or the like that is named without its "County"."""
    sort = rows[:, Col.SORT]
    minor = (
        (sort == COUNTY) | (sort == DISTRICT) | ((sort == REGION) & (rows[:, Col.KNOWN_AS] == 0))
    )
    return rows[:, Col.SHORTENED] * minor


def _overshadowed(rows: Floats) -> NDArray[np.bool_]:
    """Which are states that share a name with a famous sea, or a great city of their country."""
    sort, known = rows[:, Col.SORT], rows[:, Col.KNOWN_AS] > 0
    own_name = rows[:, Col.SHORTENED] + rows[:, Col.ALTERNATE] == 0
    great = (rows[:, Col.POPULATION] >= 4) | (rows[:, Col.SEAT] == 3)  # a million, or a capital
    cities = rows[(sort == TOWN) & great & (known | own_name)]
    sea = ((sort == WATER) & known & own_name).any()
    return (sort == STATE) & (sea | np.isin(rows[:, Col.COUNTRY], cities[:, Col.COUNTRY]))


def tabulate(matches: Sequence[Match], key: str, variant: str | None = None) -> NameCandidates:
    if not matches:
        return EMPTY
    rows = np.zeros((len(matches), len(Col)))
    rows[:, : Col.NAMES] = [_row(match, key) for match in matches]
    ids = [match.place.id for match in matches]
    names, rows[:, Col.LISTED] = prominence(ids)
    listed = np.flatnonzero(rows[:, Col.LISTED])
    rows[listed, Col.KNOWN_AS] = known_as([ids[row] for row in listed], key)
    rows[:, Col.NAMES] = np.log1p(names.astype(float))
    if variant:
        rows[:, {TRIMMED: Col.TRIMMED, PART: Col.PART}.get(variant, Col.RESPELT)] = 1
    sort = rows[:, Col.SORT]
    # Nobody lives in a sea or on a peak, but a famous one is named as often as a city.
    uninhabited = (rows[:, Col.KNOWN_AS] > 0) & (rows[:, Col.POPULATION] == 0)
    rows[uninhabited, Col.POPULATION] = 4.0
    rows[:, Col.OVERSHADOWED] = _overshadowed(rows)
    # A rough log-odds before context. It starts the first pass, and weighs in a brief text.
    rows[:, Col.PRIOR] = (
        rows[:, Col.POPULATION]
        + 0.3 * rows[:, Col.NAMES]
        + 0.5 * rows[:, Col.LISTED]
        + 1.5 * rows[:, Col.KNOWN_AS]
        + 1.0 * rows[:, Col.ENGLISH]
        + 2.0 * (sort == COUNTRY)
        + 1.0 * ((sort == STATE) | (sort == REGION))
        - 2.0 * rows[:, Col.ALTERNATE]
        - 2.5 * bare_division(rows)
        - 2.5 * rows[:, Col.SHORTENED] * (sort == WATER)
        - 3.0 * rows[:, Col.OVERSHADOWED]
        + 10.0 * rows[:, Col.USER]
    )
    order = np.argsort(-rows[:, Col.PRIOR], kind="stable")[:MAX_ENTRIES]
    return NameCandidates([match.place for match in matches], rows).take(order)


def points(name: str, where: Sequence[tuple[float, float]]) -> NameCandidates:
    """A table of bare points, such as a network's cells, in the order given."""
    places = [Place("", name, lat, lon, "point", "") for lat, lon in where]
    rows = np.zeros((len(places), len(Col)))
    if places:
        rows[:, : Col.NAMES] = [_row(Match(place, "name"), "") for place in places]
    return NameCandidates(places, rows)


def distances_km(a: Floats, b: Floats) -> Floats:
    """Chords between the rows of two tables, which at the ranges that matter equal arcs."""
    cosine = np.einsum("ik,jk->ij", a[:, :3], b[:, :3])
    return EARTH_RADIUS_KM * np.sqrt(np.maximum(2 - 2 * cosine, 0))


def inside(inner: Floats, outer: Floats) -> NDArray[np.bool_]:
    """Which of the `inner` rows lie in which of the `outer` ones."""
    sort = outer[:, Col.SORT]
    divided = (sort >= COUNTRY) & (sort <= COUNTY)
    column = np.where(divided, sort + (Col.COUNTRY - COUNTRY), Col.COUNTRY).astype(int)
    own = inner[:, column]
    by_name = divided & ~np.isnan(own)
    near = distances_km(inner, outer) < 1.3 * outer[:, Col.RADIUS] + 25
    held = np.where(by_name, own == outer[np.arange(len(outer)), column], near)
    smaller = inner[:, Col.SORT, None] > sort
    return held & np.where(divided, smaller, inner[:, Col.RADIUS, None] <= outer[:, Col.RADIUS])


def _prominent(match: Match) -> bool:
    place = match.place
    return place.population >= 200_000 and (match.how != "alternate" or place.feature == "PCLI")


class Candidates:
    """Looks names up, and keeps the tables of those that it has met lately."""

    def __init__(self, gazetteer: Gazetteer) -> None:
        self.gazetteer = gazetteer
        self._tables: dict[str, NameCandidates] = {}
        self._rows = 0

    def of(self, name: str) -> NameCandidates:
        table = self._tables.get(name)
        if table is None:
            if self._rows > _CACHED_ROWS:
                self._tables, self._rows = {}, 0
            table = self._tables[name] = self._find(name)
            self._rows += len(table) + 1
        return table

    def _find(self, name: str) -> NameCandidates:
        if matches := self.gazetteer.lookup(name):
            return tabulate(matches, normalise(name))
        # "#NewYork"
        key = normalise(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name))
        if matches := self.gazetteer.lookup(key):
            return tabulate(matches, key)
        for variant, forms in variants(key):
            found = {m.place.id: m for form in forms for m in self.gazetteer.exact(form)}
            if variant == MISSPELT:
                # Most obscure names are a slip away from another one.
                found = {id: m for id, m in found.items() if _prominent(m)}
            if found:
                longest = max(forms, key=lambda form: len(self.gazetteer.exact(form)))
                return tabulate(list(found.values()), longest, variant)
        return EMPTY
