"""The gazetteer's candidates for a name, as a table with a row for each."""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from topolocate.models.gazetteer.lookup import USER, Gazetteer, Match, normalise
from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats, to_vectors
from topolocate.models.hybrid.language import homeland_closeness, spoken
from topolocate.models.hybrid.variants import CODE, PART, TRIMMED, NameMatches, matches_of
from topolocate.schemas.records import COUNTRY_FEATURES, Place

Ints = NDArray[np.intp]

#: The most entries of one name that are considered, best known first.
MAX_ENTRIES = 3000
_CACHED_ROWS = 200_000

# Sorts of place, large to small. The first four hold others.
REGION, COUNTRY, STATE, COUNTY, DISTRICT, TOWN, HAMLET, WATER, OTHER, POINT = range(10)
_TYPICAL_RADIUS_KM = np.array([150, 300, 120, 25, 8, 5, 2, 10, 5, 5])
_SEATS = {"PPLC": 3, "PPLA": 2, "PPLA2": 1}


class Col(IntEnum):
    """The columns of a table. Divisions are hashes, and NaN where there is none."""

    X, Y, Z, COUNTRY, ADMIN1, ADMIN2, SORT, RADIUS = range(8)
    POPULATION, SEAT, USER, SPOKEN, OFFICIAL, PROMINENCE = range(8, 14)
    # How the name matched.
    ALTERNATE, SHORTENED, ABBREVIATION, DEMONYM, IN_LANGUAGE, FOREIGN, ACCENTS = range(14, 21)
    DISSIMILARITY, INFLECTED, RESPELT, TRIMMED, PART, CODE = range(21, 27)
    HOMELAND, UNINHABITED, OVERSHADOWED, PRIOR = range(27, 31)
    # Only released models have these.
    ENGLISH, LISTED, KNOWN_AS = range(31, 34)
    # Filled from the memory, the network, the text and the user.
    REMEMBERED, REMEMBERED_NEAR, NAME_SEEN, ALIKE, NETWORK, NETWORK_CLOSE = range(34, 40)
    INSIDE, MAYBE_INSIDE, HOLDS, MAYBE_HOLDS, FALLBACK = range(40, 45)
    NEAR, NEAR_CLOSE, RELATED, RELATED_STATE, RELATED_COUNTRY = range(45, 50)


#: The columns that say how a variant differs from the name. A rejoined name does not differ.
_VARIANTS = {
    "": None,
    "rejoined": None,
    "inflected": Col.INFLECTED,
    "derived": Col.INFLECTED,
    "shortened": Col.TRIMMED,
    TRIMMED: Col.TRIMMED,
    PART: Col.PART,
    CODE: Col.CODE,
}
#: A rough log-odds before context. It makes the shortlist and starts the first pass.
_PRIOR_WEIGHTS = {
    Col.POPULATION: 1.0,
    Col.PROMINENCE: 0.6,
    Col.SEAT: 0.2,
    Col.SPOKEN: 1.0,
    Col.OFFICIAL: 0.5,
    Col.HOMELAND: 2.0,
    Col.ALTERNATE: -1.5,
    Col.IN_LANGUAGE: 1.0,
    Col.FOREIGN: -1.0,
    Col.DISSIMILARITY: -6.0,
    Col.INFLECTED: -0.5,
    Col.RESPELT: -2.0,
    Col.TRIMMED: -1.0,
    Col.PART: -2.5,
    Col.CODE: -4.0,
    Col.OVERSHADOWED: -2.0,
    Col.USER: 10.0,
}


@dataclass(frozen=True, slots=True)
class NameCandidates:
    places: Sequence[Place]
    rows: Floats  # (places, Col), by falling prior

    def __len__(self) -> int:
        return len(self.places)


@lru_cache(maxsize=4096)
def sort_of(kind: str, feature: str) -> int:
    if kind == "civil":
        if feature.startswith(COUNTRY_FEATURES):
            return REGION if feature == "PCLH" else COUNTRY
        return {"ADM1": STATE, "ADM2": COUNTY, "ZN": REGION}.get(feature, DISTRICT)
    if kind in ("ppl", "capital"):
        return HAMLET if feature in ("PPLL", "PPLQ", "PPLH", "PPLW") else TOWN
    return {"region": REGION, "water": WATER, "point": POINT}.get(kind, OTHER)


@lru_cache(maxsize=2**16)
def division_hash(*names: str | None) -> float:
    return zlib.crc32("/".join(map(str, names)).encode()) if names[-1] else math.nan


_normalised = lru_cache(maxsize=2**14)(normalise)


def place_rows(places: Sequence[Place]) -> Floats:
    """Rows with the columns that depend on the place alone."""
    rows = np.zeros((len(places), len(Col)))
    if not places:
        return rows
    values = np.array(
        [
            (
                p.lat,
                p.lon,
                p.feature == "ADMD",
                division_hash(p.country),
                division_hash(p.country, p.admin1),
                division_hash(p.country, p.admin1, p.admin2),
                sort_of(p.kind, p.feature),
                p.area_km2 or 0,
                p.population,
                _SEATS.get(p.feature, 0),
                p.id.startswith(USER),
            )
            for p in places
        ],
        float,
    )
    rows[:, : Col.SPOKEN] = values
    rows[:, :3] = to_vectors(values[:, 0], values[:, 1])
    sort, area, people = values[:, Col.SORT : Col.SEAT].T
    # A region of unknown extent is taken to have 25 people to a square kilometre.
    by_people = np.minimum(np.sqrt(people.clip(0) / 80), 3000) * ((sort == REGION) + values[:, 2])
    typical = np.maximum(_TYPICAL_RADIUS_KM[sort.astype(int)], by_people)
    rows[:, Col.RADIUS] = np.where(area > 0, np.sqrt(area.clip(0) / np.pi), typical)
    rows[:, Col.POPULATION] = np.log10(np.maximum(people, 100)) - 2
    return rows


def _variant_column(match: Match) -> int:
    if match.variant == "shortened" and match.similarity < 0.8:  # more went than a generic word
        return Col.PART
    return _VARIANTS.get(match.variant, Col.RESPELT) or 0


def _match_rows(found: Sequence[NameMatches], language: str) -> Floats:
    rows = place_rows([match.place for one in found for match in one.matches])
    shares, values = spoken(language), []
    for name, key, matches in found:
        accented = not name.isascii() and name.casefold()
        for match in matches:
            place, how, languages = match.place, match.how, match.languages
            shortened = how == "alternate" and key in _normalised(place.name)
            own = language in languages
            values.append(
                (
                    *shares.get(place.country, (0, 0)),
                    match.prominence,
                    how == "alternate" and not shortened,
                    shortened,
                    how == "abbreviation",
                    how == "demonym",
                    own,
                    bool(languages) and not own and how != "name",
                    bool(accented) and accented == place.name.casefold(),
                    1 - match.similarity,
                    _variant_column(match),
                )
            )
    if values:
        array = np.array(values, float)
        rows[:, Col.SPOKEN : Col.INFLECTED] = array[:, :-1]
        varied = np.flatnonzero(array[:, -1])
        rows[varied, array[varied, -1].astype(int)] = 1
    rows[:, Col.PROMINENCE] = np.log1p(rows[:, Col.PROMINENCE])
    rows[:, Col.HOMELAND] = homeland_closeness(language, rows[:, :3])
    return rows


def bare_division(rows: Floats) -> Floats:
    """1 for a county or the like that is named without its "County"."""
    sort = rows[:, Col.SORT]
    minor = (
        (sort == COUNTY) | (sort == DISTRICT) | ((sort == REGION) & (rows[:, Col.KNOWN_AS] == 0))
    )
    return rows[:, Col.SHORTENED] * minor


def overshadowed(rows: Floats, name: Ints, known: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which are states that share a name with a `known` sea, or a great city of their country."""
    sort = rows[:, Col.SORT]
    own_name = rows[:, Col.SHORTENED] + rows[:, Col.ALTERNATE] == 0
    great = (rows[:, Col.POPULATION] >= 4) | (rows[:, Col.SEAT] == 3)  # a million, or a capital
    country = name * 2.0**32 + rows[:, Col.COUNTRY]
    city = np.isin(country, country[(sort == TOWN) & great & (known | own_name)])
    return (sort == STATE) & (city | np.isin(name, name[(sort == WATER) & known & own_name]))


def points(name: str, where: Sequence[tuple[float, float]]) -> NameCandidates:
    """A table of bare points, such as a network's cells, in the order given."""
    places = [Place("", name, lat, lon, "point", "") for lat, lon in where]
    return NameCandidates(places, place_rows(places))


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


class Candidates:
    """Looks names up, and keeps the tables of those that it has met lately."""

    def __init__(self, gazetteer: Gazetteer) -> None:
        self.gazetteer = gazetteer
        self._tables: dict[tuple[str, str], NameCandidates] = {}
        self._rows = 0

    def of(self, name: str, language: str = "") -> NameCandidates:
        return self.of_all([name], language)[name]

    def of_all(self, names: Iterable[str], language: str) -> dict[str, NameCandidates]:
        """The table of each name. Many at once are much quicker than one by one."""
        if self._rows > _CACHED_ROWS:
            self._tables, self._rows = {}, 0
        tables, names = self._tables, dict.fromkeys(names)
        if found := [self._find(n, language) for n in names if (n, language) not in tables]:
            rows = _match_rows(found, language)
            sizes = np.array([len(one.matches) for one in found])
            name = np.repeat(np.arange(len(found)), sizes)
            self._weigh(rows, name, found)
            order = np.lexsort((-rows[:, Col.PRIOR], name))
            matches: list[Match] = [match for one in found for match in one.matches]
            places, rows = [matches[row].place for row in order.tolist()], rows[order]
            starts = (np.cumsum(sizes) - sizes).tolist()
            for one, start in zip(found, starts, strict=True):
                own = slice(start, start + min(len(one.matches), MAX_ENTRIES))
                tables[one.name, language] = NameCandidates(places[own], rows[own])
            self._rows += len(rows) + len(found)
        return {name: tables[name, language] for name in names}

    def _find(self, name: str, language: str) -> NameMatches:
        return matches_of(name, language, self.gazetteer)

    def _weigh(self, rows: Floats, name: Ints, found: Sequence[NameMatches]) -> None:
        """Fill in the prior. `name` says which of `found` each row is of."""
        sort = rows[:, Col.SORT]
        # Nobody lives in a sea or on a peak, but a famous one is named as often as a city.
        empty = (rows[:, Col.POPULATION] == 0) & ((sort == REGION) | (sort >= WATER))
        rows[:, Col.UNINHABITED] = empty
        rows[empty, Col.POPULATION] = rows[empty, Col.PROMINENCE]
        named = (rows[:, Col.FOREIGN] + rows[:, Col.RESPELT] == 0) & (rows[:, Col.PROMINENCE] > 3)
        rows[:, Col.OVERSHADOWED] = overshadowed(rows, name, named)
        rows[:, Col.PRIOR] = (
            sum(weight * rows[:, column] for column, weight in _PRIOR_WEIGHTS.items())
            + 2.0 * (sort == COUNTRY)
            + 0.5 * ((sort == STATE) | (sort == REGION))
            - 2.5 * bare_division(rows)
            - 1.0 * rows[:, Col.SHORTENED] * (sort == WATER)
        )
