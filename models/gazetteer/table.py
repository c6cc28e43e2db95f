"""The embedded index and a user's extension as one table, in which a place is a row number."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.arrays import firsts, ranges, stacked, taken
from topolocate.models.gazetteer import index as stored
from topolocate.models.gazetteer.hashing import Hashes
from topolocate.models.gazetteer.index import SEPARATOR, Index
from topolocate.models.geo.geodesy import Floats
from topolocate.models.text.tokens import Bytes, Ints
from topolocate.schemas.records import Place

Bools = NDArray[np.bool_]
_NUMBERS = ("country", "admin1", "admin2", "city")
#: What an extension's row gives to the embedded place with its id, if that lacks it.
_FILLED = ("admin2", "city", "area_km2", "wikidata")


class Columns(NamedTuple):
    lat: Floats
    lon: Floats
    population: Ints
    prominence: Bytes
    area_km2: Floats  # 0 if unknown
    radius_km: Floats
    type: Ints  # in `PlaceTable.types`
    # As `index.division_numbers` gives them. `city` is of a part of a town with another name.
    country: Ints
    admin1: Ints
    admin2: Ints
    city: Ints
    own: Bools  # it is from a user's own table
    added: Bools  # it is only in the extension


class Entries(NamedTuple):
    """The places that have some names."""

    which: Ints
    row: Ints
    how: Bytes
    languages: NDArray[np.uint32]


class NameSummaries(NamedTuple):
    """For each name that is known: its best known place, and what all of its places are."""

    which: Ints
    row: Ints
    how: Bytes
    languages: NDArray[np.uint32]
    count: Ints  # type: ignore[assignment]
    summary: NDArray[np.uint16]
    weight: Floats


def _mapped(rows: Ints, pairs: NDArray[np.uint32], default: Ints) -> Ints:
    sources, targets = pairs
    if not len(sources):
        return default
    at = sources.searchsorted(rows.astype(sources.dtype)).clip(max=len(sources) - 1)
    return np.where(sources[at] == rows, targets[at], default)


class PlaceTable:
    """The extension's rows follow the base's. One with an id of the base is that row, moved."""

    def __init__(self, base: Index, extension: Index | None = None) -> None:
        self.indexes = [base] if extension is None else [base, extension]
        self.extended = extension is not None
        self.types = [pair for index in self.indexes for pair in index.types]
        #: Each type's position in `index.SORTS`.
        self.sorts = np.array([stored.sort_of(*pair) for pair in self.types], np.uint8)
        self._base, self._extension, self._split = base, self.indexes[-1], len(base)
        none = np.zeros((2, 0), np.uint32)
        self._by_base = none if extension is None else stored.shared_rows(base, extension)
        self._by_extension = self._by_base[::-1, np.argsort(self._by_base[1], kind="stable")].copy()

    def __len__(self) -> int:
        """Row numbers are below this. Not all of them are used."""
        return sum(map(len, self.indexes))

    def merged_rows(self, index: Index, rows: NDArray[Any]) -> Ints:
        """The row numbers of one index's rows."""
        rows = rows.astype(np.intp)
        if index is self._base:
            return rows
        return _mapped(rows, self._by_extension, rows + self._split)

    def _updates(self, rows: Ints) -> Ints:
        """Their rows in the extension. A negative number is none."""
        return _mapped(rows, self._by_base, rows - self._split)

    def rows(self, ids: Sequence[str]) -> Ints:
        """-1 for an unknown id."""
        rows = self._base.rows(ids)
        if self.extended and len(unknown := np.flatnonzero(rows < 0)):
            own = self._extension.rows([ids[at] for at in unknown.tolist()])
            rows[unknown] = np.where(own < 0, -1, self.merged_rows(self._extension, own))
        return rows

    def ids(self, rows: Ints) -> list[str]:
        rows = np.asarray(rows, np.intp)
        updates, first, second = self._updates(rows), self._base.ids, self._extension.ids
        pairs = zip(rows.tolist(), updates.tolist(), strict=True)
        return [first[row] if update < 0 else second[update] for row, update in pairs]

    def main_names(self, rows: Ints) -> list[str]:
        first, second, split = self._base.name, self._extension.name, self._split
        return [first(n) if n < split else second(n - split) for n in rows.tolist()]

    def _read(self, index: Index, rows: Ints) -> dict[str, NDArray[Any]]:
        c = {name: index.columns[name][rows] for name in stored.PLACE_COLUMNS}
        numbers = index.columns["division_numbers"].reshape(-1, 4)[c.pop("division")]
        c["type"] = c["type"].astype(np.intp) + (index is not self._base) * len(self._base.types)
        c["area_km2"] = c.pop("area").astype(float)
        return c | dict(zip(_NUMBERS, numbers.T.astype(np.intp), strict=True))

    def columns(self, rows: Ints) -> Columns:
        rows = np.asarray(rows, np.intp)
        added = rows >= self._split
        c = self._read(self._base, np.where(added, 0, rows))
        if self.extended:
            at = np.flatnonzero((updates := self._updates(rows)) >= 0)
            new = self._read(self._extension, updates[at])
            moved = new["flags"] & stored.AMENDS == 0
            new_wins = {name: c[name][at] == 0 for name in _FILLED} | {"lat": moved, "lon": moved}
            new_wins["population"] = (moved & (new["population"] > 0)) | (c["population"][at] == 0)
            new_wins["city"] &= c["flags"][at] & stored.IS_CITY == 0
            new_wins["type"] = new["flags"] & stored.REPLACES > 0
            new_wins["prominence"] = new["prominence"] > c["prominence"][at]
            for name, column in c.items():
                column[at] = np.where(added[at] | new_wins.get(name, False), new[name], column[at])
        own = c.pop("flags") & stored.OWN > 0
        del c["wikidata"]
        c |= {axis: c[axis] / stored.PER_DEGREE for axis in ("lat", "lon")}
        typical, town = (column[c["type"]] for column in self._radii)
        by_people = np.maximum(np.sqrt(c["population"] / 1500 / np.pi), 1)
        radius = np.where(town, by_people, typical)
        radius = np.where(c["area_km2"] > 0, np.sqrt(c["area_km2"] / np.pi), radius).round(1)
        return Columns(**c, radius_km=radius, own=own, added=added)

    @cached_property
    def _radii(self) -> tuple[Floats, Bools]:
        """What `Place.radius_km` gives each type, and whether it goes by population."""
        radii = [Place("", "", 0, 0, *pair).radius_km for pair in self.types]
        return np.array(radii), np.array([kind in ("capital", "ppl") for kind, _ in self.types])

    def columns_of(self, places: Sequence[Place]) -> Columns:
        """For places that may have no row. A type that no row has is -1."""
        types = {pair: at for at, pair in enumerate(self.types)}
        rows = [
            (
                *(p.lat, p.lon, p.population, 0, p.area_km2 or 0, p.radius_km),
                types.get((p.kind, p.feature), -1),
                *stored.division_numbers(
                    p.country or "",
                    p.admin1 or "",
                    p.admin2 or "",
                    (p.city != p.name and p.city) or "",
                ),
                *(p.id.startswith(stored.USER), False),
            )
            for p in places
        ]
        columns = np.array(rows, float).reshape(-1, len(Columns._fields)).T
        like: Any = self.columns(np.zeros(0, np.intp))
        return Columns._make(c.astype(other.dtype) for c, other in zip(columns, like, strict=True))

    def places(self, rows: Ints) -> list[Place]:
        rows = np.asarray(rows, np.intp)
        embedded = self._base.records(rows[rows < self._split])
        if not self.extended:
            return embedded
        updates = self._updates(rows)
        flags = self._extension.columns["flags"][updates[updates >= 0]]
        old = iter(embedded)
        new = zip(self._extension.records(updates[updates >= 0]), flags.tolist(), strict=True)
        places = []
        for row, update in zip(rows.tolist(), updates.tolist(), strict=True):
            if row >= self._split:
                places.append(self._with_codes(next(new)[0]))
            else:
                places.append(next(old) if update < 0 else _overridden(next(old), *next(new)))
        return places

    @cached_property
    def _codes(self) -> dict[tuple[str, ...], list[str]]:
        """The base's codes for each country, first and second division."""
        lines = (line.split(SEPARATOR) for line in self._base.divisions.array.to_pylist())
        return {tuple(parts[:3]): parts[4:] for parts in lines if parts[4] or parts[5]}

    def _with_codes(self, place: Place) -> Place:
        if not (place.country and place.admin1):
            return place
        state = self._codes.get((place.country, place.admin1, ""), ["", ""])
        first, second = self._codes.get((place.country, place.admin1, place.admin2 or ""), state)
        codes = first or place.admin1_code, place.admin2_code or second or None
        return replace(place, admin1_code=codes[0], admin2_code=codes[1])

    def may_begin(self, prefixes: Hashes) -> Bools:
        return np.logical_or.reduce([index.may_begin(prefixes) for index in self.indexes])

    def entries(self, names: Hashes, any_spacing: bool = False, most: int = 2**31) -> Entries:
        """In order of name. `most` keeps the best known few of each name in each index."""
        parts = []
        for index in self.indexes:
            which, starts, counts = index.find(names, any_spacing)
            found, at = ranges(starts, counts.clip(max=most))
            c = index.columns
            rows = self.merged_rows(index, c["row"][at])
            parts.append((which[found], rows, c["how"][at], c["languages"][at]))
        which, row, how, languages = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(which << 32 | row)
        starts = np.flatnonzero(firsts(which[order], row[order]))
        # A dump lists abbreviations and demonyms among its plain alternate names.
        how = np.minimum.reduceat(how[order], starts)
        languages = np.bitwise_or.reduceat(languages[order], starts)
        return Entries(which[order[starts]], row[order[starts]], how, languages)

    def namesakes(self, names: Hashes) -> NameSummaries:
        """As quick for a name with thousands of places as for one. `count` is of one index."""
        parts = []
        for index in self.indexes:
            which, at, counts = index.find(names)
            c = index.columns
            row, how, summary = c["row"][at], c["how"][at], c["summary"][at]
            weight = stored.weight(c["population"][row], c["prominence"][row], how, summary >> 12)
            rows = self.merged_rows(index, row)
            parts.append(
                NameSummaries(which, rows, how, c["languages"][at], counts, summary, weight)
            )
        if not self.extended:
            return parts[0]
        both = stacked(*parts)
        order = np.lexsort((-both.weight, both.which))
        starts = np.flatnonzero(firsts(both.which[order]))
        return taken(both, order[starts])._replace(
            count=np.maximum.reduceat(both.count[order], starts),
            summary=np.bitwise_or.reduceat(both.summary[order], starts),
        )


def _overridden(place: Place, update: Place, flags: int) -> Place:
    """The place at the update's point. Its name and divisions stay, so that they still agree."""
    fields = {name: getattr(place, name) or getattr(update, name) for name in _FILLED}
    fields["id"] = update.id
    if flags & stored.REPLACES:
        fields |= {"kind": update.kind, "feature": update.feature}
    if flags & stored.AMENDS:
        return replace(place, **fields, population=place.population or update.population)
    people = update.population or place.population
    return replace(place, **fields, lat=update.lat, lon=update.lon, population=people)
