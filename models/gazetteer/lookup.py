"""The gazetteer: its table, searched by point, by the start of a name, or for single records."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from topolocate.models.arrays import firsts, ranges
from topolocate.models.gazetteer import index as stored
from topolocate.models.gazetteer.borders import Borders
from topolocate.models.gazetteer.entries import How
from topolocate.models.gazetteer.hashing import Keys
from topolocate.models.gazetteer.index import EMBEDDED, USER, Index
from topolocate.models.gazetteer.table import Bools, Entries, PlaceTable
from topolocate.models.gazetteer.variants import CAMEL_CASE, Candidates, find_candidates
from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats, great_circle_km, to_vectors
from topolocate.models.text.keys import normalise
from topolocate.models.text.tokens import Ints
from topolocate.schemas.records import Place

__all__ = ["EMBEDDED", "USER", "Gazetteer", "Match", "normalise"]

_BORDER_KM = 5  # a country smaller than this is hardly in the raster of borders
_CELLS_A_DEGREE = 20
_CELLS_A_ROW = 360 * _CELLS_A_DEGREE


@dataclass(slots=True, unsafe_hash=True)
class Match:
    """A place that a name may mean."""

    place: Place
    how: How
    languages: frozenset[str] = frozenset()  # those in which it is known to have this name
    prominence: int = 0  # how many names the place has in all languages, up to 255
    variant: str = ""  # one of `index.VARIANTS`, unless it is as written
    similarity: float = 1.0  # the share of the letters that matched


@cache
def _embedded() -> Index:
    return Index(EMBEDDED)


@cache
def _borders() -> Borders:
    return Borders(EMBEDDED / "borders.npz")


def open_index(folder: Path) -> Index:
    if (old := folder / "index.sqlite").exists() and not (folder / stored.MANIFEST).exists():
        from topolocate.models.gazetteer.migration import migrated

        return migrated(old)
    return Index(folder)


class Gazetteer(PlaceTable):
    """A call for one record costs as much as one for hundreds of rows: batch what is frequent."""

    def __init__(self, base: Index, extension: Index | None = None) -> None:
        super().__init__(base, extension)
        #: `exact(name)`: the places of that name, most populous first, whatever its case and dots.
        self.exact = lru_cache(maxsize=2**12)(self._exact)
        self._variants = lru_cache(maxsize=2**12)(self._find_variants)

    @classmethod
    def open(cls, extension: Path | None = None) -> "Gazetteer":
        """The embedded gazetteer, with the index in the folder `extension` if one is given."""
        return cls(_embedded(), None if extension is None else open_index(extension))

    def _matches(self, found: Entries | Candidates) -> list[Match]:
        if not len(found.row):
            return []
        columns = found.how, found.languages, self.columns(found.row).prominence
        rows = zip(self.places(found.row), *(column.tolist() for column in columns), strict=True)
        return [
            Match(p, stored.HOWS[how], stored.languages_of(bits), n) for p, how, bits, n in rows
        ]

    def _exact(self, name: str) -> Sequence[Match]:
        matches = self._matches(self.entries(Keys([normalise(name)]).hashes()))
        return tuple(sorted(matches, key=lambda m: (-m.place.population, m.how != "name")))

    def lookup(self, name: str) -> Sequence[Match]:
        """As `exact`, with second tries: without "the" or "'s", and with other spaces."""
        if matches := self.exact(name):
            return matches
        bare = name.strip().removesuffix("'s").removesuffix("’s")
        if matches := self.exact(
            CAMEL_CASE.sub(" ", bare[4:] if bare[:4].lower() == "the " else bare)
        ):
            return matches
        # Any short word is two obscure ones run together, so only big places count.
        found = self.entries(Keys([normalise(name)]).hashes(), any_spacing=True)
        large = [m for m in self._matches(found) if m.place.population >= 30_000]
        return sorted(large, key=lambda match: -match.place.population)

    def variants(self, name: str, lang: str | None = None, respelt: bool = True) -> Sequence[Match]:
        """Places with a name that this is another form of, closest first, less those of `exact`."""
        return self._variants(name, lang or "", respelt)

    def _find_variants(self, name: str, lang: str, respelt: bool) -> Sequence[Match]:
        found = find_candidates(self, [name], [lang], respelt=respelt)
        found = found.take((found.variant != stored.WRITTEN) & (found.variant != stored.CODE))
        matches = self._matches(found)
        for match, variant, share in zip(matches, found.variant, found.share, strict=True):
            match.variant, match.similarity = stored.VARIANTS[variant], float(share)
        return matches

    def place(self, id: str) -> Place | None:
        rows = self.rows([id])
        return self.places(rows)[0] if rows[0] >= 0 else None

    def prominence(self, id: str) -> int:
        return max(index.prominence(id) for index in self.indexes)

    def coded(self, code: str) -> list[Place]:
        """Countries and divisions with this ISO 3166 code: "BR", "BRA", "BR-PR" or just "PR"."""
        if not (code := code.strip().upper()).replace("-", "").isalnum():
            return []
        places = self.places(self.entries(Keys([stored.CODE_MARK + code]).hashes()).row)
        return sorted(places, key=lambda place: (not place.is_country, -place.population))

    def moves(self, id: str) -> bool:
        """Whether the extension gives this embedded place another point."""
        if not self.extended or (rows := self._base.rows([id]))[0] < 0:
            return False
        [old], [new] = self._base.records(rows), self.places(rows)
        return max(abs(new.lat - old.lat), abs(new.lon - old.lon)) > 0.01

    def starting(self, prefix: str, most: int = 20) -> list[Place]:
        """The best known places with a name that starts so. It reads every name."""
        if not (key := normalise(prefix)):
            return []
        pattern = f"(?i)(^|{stored.SEPARATOR}){key}"
        found = (np.asarray(pc.match_substring_regex(i.lines.array, pattern)) for i in self.indexes)
        own = map(self.merged_rows, self.indexes, map(np.flatnonzero, found))
        c = self.columns(rows := np.unique(np.concatenate(list(own))))
        weight = stored.weight(c.population, c.prominence, np.zeros_like(c.prominence), c.own)
        return self.places(rows[np.argsort(-weight, kind="stable")[:most]])

    @cached_property
    def _grids(self) -> list[tuple[NDArray[np.int32], NDArray[np.int32]]]:
        """For each index, the cells of its places in order, and their rows."""
        grids, size = [], stored.PER_DEGREE // _CELLS_A_DEGREE
        for index in self.indexes:
            y, x = (index.columns[axis] // size for axis in ("lat", "lon"))
            cells = y * _CELLS_A_ROW + x % _CELLS_A_ROW
            order = np.argsort(cells).astype(np.int32)
            grids.append((cells[order], order))
        return grids

    def near(self, lat: ArrayLike, lon: ArrayLike, km: ArrayLike) -> tuple[Ints, Ints, Floats]:
        """The places within `km` of each point, nearest first: which point, the row, how far."""
        lat, lon, km = np.broadcast_arrays(*np.atleast_1d(lat, lon, km))
        tall = np.degrees(km / EARTH_RADIUS_KM)
        wide = (tall / np.cos(np.radians((abs(lat) + tall).clip(max=90)))).clip(max=180)
        south, north, west, east = (
            np.floor(edge * _CELLS_A_DEGREE).astype(np.intp)
            for edge in (lat - tall, lat + tall, lon - wide, lon + wide)
        )
        # Each row of cells is one run, or two if it crosses the prime meridian.
        which, y = ranges(south, north - south + 1)
        left = west[which] % _CELLS_A_ROW
        right = left + (east - west + 1)[which]
        edges = np.array([[left, left * 0], [right, right - _CELLS_A_ROW]]).clip(0, _CELLS_A_ROW)
        low, high = (edges + y * _CELLS_A_ROW).reshape(2, -1).astype(np.int32)
        pairs = []
        for index, (cells, own) in zip(self.indexes, self._grids, strict=True):
            starts = cells.searchsorted(low)
            run, at = ranges(starts, cells.searchsorted(high) - starts)
            pairs.append(np.tile(which, 2)[run] << 32 | self.merged_rows(index, own[at]))
        found = np.sort(np.concatenate(pairs))
        which, rows = np.divmod(found[firsts(found)], 2**32)
        c = self.columns(rows)
        apart = great_circle_km(to_vectors(c.lat, c.lon), to_vectors(lat, lon)[which])
        order = np.lexsort((apart, which))
        order = order[(apart <= km[which])[order]]
        return which[order], rows[order], apart[order]

    @cached_property
    def _zoned(self) -> Ints:
        """The row of each place that has borders, paired with each of its zones, in order."""
        pairs = [(id, zone) for zone, ids in enumerate(_borders().zones) for id in ids]
        ids = list(dict.fromkeys(id for id, _ in pairs))
        rows = dict(zip(ids, self.rows(ids).tolist(), strict=True))
        return np.sort([2**62, *(rows[id] << 16 | zone for id, zone in pairs if rows[id] >= 0)])

    def _holds(self, rows: Ints, centres: Floats, radii: Floats, points: Floats) -> Bools:
        zoned, (lat, lon) = self._zoned, points
        at = np.flatnonzero(zoned[zoned.searchsorted(rows << 16)] >> 16 == rows)
        radii[at] = radii[at].clip(max=_BORDER_KM)
        inside = great_circle_km(centres, to_vectors(lat, lon)) <= radii
        # The neighbouring cells count too, since a border may run through a town.
        zones = _borders().around(lat[at], lon[at], 9)
        at_sea = ~zones.any(axis=1)
        zones[at_sea, 0] = _borders().zones_at(lat[at[at_sea]], lon[at[at_sea]])
        pairs = rows[at, None] << 16 | zones
        inside[at] |= (zoned[zoned.searchsorted(pairs)] == pairs).any(axis=1)
        return inside

    def holds(self, rows: Ints, lat: ArrayLike, lon: ArrayLike) -> Bools:
        """Whether each holds its point: by its borders, or else by a circle of its radius."""
        c = self.columns(rows := np.asarray(rows, np.intp))
        points = np.array(np.broadcast_arrays(lat, lon, rows)[:2], float)
        return self._holds(rows, to_vectors(c.lat, c.lon), c.radius_km, points)

    def contains(self, place: Place, lat: float, lon: float) -> bool:
        centre, radius = to_vectors([place.lat], [place.lon]), np.array([place.radius_km])
        return bool(self._holds(self.rows([place.id]), centre, radius, np.array([[lat], [lon]]))[0])

    def containing(self, lat: float, lon: float) -> list[Place]:
        """The divisions, country and continent at a point, smallest first."""
        rows = self.rows(_borders().at(lat, lon))
        places = self.places(rows[rows >= 0])
        return [p for p in places if p.feature == "CONT" or (p.division and p.feature != "PCLH")]
