"""Find the places of a source that an earlier one has too, so that each is one candidate.

Twins share a name, which is the main name of one of them, are of like sorts, and lie close.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from topolocate.models.arrays import firsts, ranges
from topolocate.models.gazetteer.hashing import Hashes, Keys
from topolocate.models.gazetteer.index import ALTERNATE, NAME, SORTS, sort_of
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import great_circle_km, to_vectors
from topolocate.models.text.keys import normalise
from topolocate.tasks.gazetteers.layers import KM_PER_DEGREE
from topolocate.tasks.gazetteers.rows import with_columns

Rows = NDArray[np.intp]

#: A place whose source does not say what it is may be anything.
_SORTS = (*SORTS, "unknown")
_COUNTRY, _CIVIL, _TOWN, _REGION, _SITE, _UNKNOWN = map(
    _SORTS.index, ("country", "civil", "ppl", "region", "site", "unknown")
)
#: What else a place of each sort may be in another source, likeliest first.
_ALSO = {
    "country": ("admin1", "region"),
    "admin1": ("civil", "country", "region"),
    "civil": ("admin1", "ppl", "region", "country"),
    "region": ("admin1", "civil", "terrain"),
    "terrain": ("region", "country", "admin1"),
    "unknown": ("country", "ppl", "admin1", "civil", "region", "water", "terrain", "site"),
}
_NEVER = 99
#: How far apart sources put one place, beyond its own size.
_TOWN_KM, _AREA_KM, _SITE_KM = 8, 15, 0.5
#: An airport's point may be its runway or its terminal. An embedded landmark's is its town's.
_FEATURE_KM = {"AIRP": 5, "LMK": 20}
#: A table's GeoNames id is a slip if that place is further off than this.
_LINKED_KM = 50
_SPOT = np.dtype([("lat", "f4"), ("lon", "f4"), ("reach", "f4"), ("sort", "u1")])


def _preferences() -> NDArray[np.int8]:
    table = np.full((len(_SORTS), len(_SORTS)), _NEVER, np.int8)
    for at, sort in enumerate(_SORTS):
        for rank, other in enumerate(dict.fromkeys((sort, *_ALSO.get(sort, ()), "unknown"))):
            table[at, _SORTS.index(other)] = rank
    table[_UNKNOWN, _UNKNOWN] = len(_SORTS)
    return table


_PREFERENCE = _preferences()


def _spots(
    lat: Any, lon: Any, radius: Any, types: list[tuple[str, str]], type: Any
) -> NDArray[Any]:
    sorts = [_UNKNOWN if pair == ("site", "") else sort_of(*pair) for pair in types]
    slack = {_TOWN: _TOWN_KM, _SITE: _SITE_KM, _UNKNOWN: _SITE_KM}
    slacks = [
        _FEATURE_KM.get(feature) or slack.get(sort, _AREA_KM)
        for sort, (_, feature) in zip(sorts, types, strict=True)
    ]
    spots = np.empty(len(lat), _SPOT)
    spots["lat"], spots["lon"], spots["sort"] = lat, lon, np.array(sorts)[type]
    spots["reach"] = np.array(slacks)[type] + np.where(spots["sort"] == _TOWN, 1, 1.5) * radius
    return spots


class _Batch:
    """The places of a source, as they are compared."""

    def __init__(self, places: pa.Table, *, alternates: bool = True) -> None:
        joined = pc.binary_join_element_wise(places["kind"], places["feature"], " ")
        coded = joined.combine_chunks().dictionary_encode()
        types = [text.partition(" ")[::2] for text in coded.dictionary.to_pylist()]
        radius = np.sqrt(places["area_km2"].fill_null(0).to_numpy() / np.pi)
        point = places["lat"].to_numpy(), places["lon"].to_numpy()
        self.spots = _spots(*point, radius, types, coded.indices.to_numpy())
        names, self.owner = places["name"].to_pylist(), np.arange(len(places))
        if alternates:
            lists = places["alternates"].combine_chunks()
            names += lists.flatten().to_pylist()
            self.owner = np.r_[self.owner, pc.list_parent_indices(lists).to_numpy()]
        self.hashes = Keys([normalise(name) for name in names]).hashes()
        self.main = np.arange(len(names)) < len(places)


@dataclass
class _Source:
    """Places that came earlier."""

    spots: NDArray[Any]
    #: For hashes of names: which of them, the row of a place of that name, and if it is its main.
    named: Callable[[Hashes], tuple[Rows, Rows, NDArray[np.bool_]]]
    ids: Callable[[Rows], list[str]]

    def pairs(self, new: _Batch) -> tuple[Rows, Rows, NDArray[np.float64]]:
        """Each new place and row that may be twins, with a cost that is least for the best."""
        name, row, main = self.named(new.hashes)
        place = new.owner[name]
        reach = np.maximum(new.spots["reach"][place], self.spots["reach"][row])
        near = abs(new.spots["lat"][place] - self.spots["lat"][row]) * KM_PER_DEGREE < reach
        name, row, main, place, reach = (c[near] for c in (name, row, main, place, reach))
        a, b = new.spots[place], self.spots[row]
        km = great_circle_km(to_vectors(a["lat"], a["lon"]), to_vectors(b["lat"], b["lon"]))
        rank = _PREFERENCE[a["sort"], b["sort"]]
        kept = (km < reach) & (rank < _NEVER) & (main | new.main[name])
        cost = 2.0 * rank + 1.0 * ~(main & new.main[name]) + km / reach
        return place[kept], row[kept], cost[kept]


def _best(groups: Rows, cost: NDArray[np.float64]) -> Rows:
    order = np.lexsort((cost, groups))
    return order[firsts(groups[order])]


class Twins:
    def __init__(self, embedded: Gazetteer) -> None:
        self._gazetteer = embedded
        self._sources: list[_Source] = []
        self._pending: list[tuple[Any, ...]] = []
        self._replaced: dict[str, str] = {}  # an embedded id, and the id that took its place

    @cached_property
    def _embedded(self) -> _Source:
        gazetteer = self._gazetteer

        def parts() -> Iterator[NDArray[Any]]:
            for rows in np.array_split(np.arange(len(gazetteer)), 10):
                c = gazetteer.columns(rows)
                yield _spots(c.lat, c.lon, c.radius_km, gazetteer.types, c.type)

        def named(hashes: Hashes) -> tuple[Rows, Rows, NDArray[np.bool_]]:
            found = gazetteer.entries(hashes)
            kept = (found.how == NAME) | (found.how == ALTERNATE)
            return found.which[kept], found.row[kept], found.how[kept] == NAME

        return _Source(np.concatenate(list(parts())), named, gazetteer.ids)

    def remember(self, places: pa.Table) -> None:
        """They may be twins of what comes after the next `end_source`."""
        if len(places):
            new, start = _Batch(places), sum(len(part[0]) for part in self._pending)
            owner = (new.owner + start).astype(np.uint32)
            self._pending.append((new.spots, new.hashes, owner, new.main, places["id"]))

    def end_source(self) -> None:
        if not self._pending:
            return
        *columns, id_parts = zip(*self._pending, strict=True)
        self._pending = []
        spots, hashes, owner, main = (np.concatenate(columns.pop(0)) for _ in range(4))
        ids = pa.concat_arrays([chunk for part in id_parts for chunk in part.chunks])
        order = np.argsort(hashes)
        hashes, owner, main = hashes[order], owner[order], main[order]

        def named(wanted: Hashes) -> tuple[Rows, Rows, NDArray[np.bool_]]:
            starts = hashes.searchsorted(wanted)
            which, at = ranges(starts, hashes.searchsorted(wanted, "right") - starts)
            return which, owner[at].astype(np.intp), main[at]

        self._sources.append(_Source(spots, named, lambda rows: ids.take(rows).to_pylist()))

    def link(self, places: pa.Table) -> tuple[pa.Table, pa.Table]:
        """Those that give a GeoNames id, under that id, and the rest."""
        linked = pc.is_valid(places["geonames_id"]).to_numpy().copy()
        rows = self._gazetteer.rows(places["geonames_id"].filter(linked).to_pylist())
        at, known = np.flatnonzero(linked)[rows >= 0], self._gazetteer.columns(rows[rows >= 0])
        points = to_vectors(places["lat"].to_numpy()[at], places["lon"].to_numpy()[at])
        km = great_circle_km(points, to_vectors(known.lat, known.lon))
        linked[at] = km <= _LINKED_KM + 2 * known.radius_km
        found = places.filter(linked)
        found = with_columns(found, id=found["geonames_id"], amends=np.ones(len(found), bool))
        return self.replace(found), places.filter(~linked)

    def merge(self, places: pa.Table) -> tuple[pa.Table, pa.Table]:
        """The new places, and the rest as amendments of their twins."""
        new, ids = _Batch(places), places["id"].to_pylist()
        lowest = np.full(len(places), np.inf)
        for source in (self._embedded, *self._sources):
            place, row, cost = source.pairs(new)
            best = _best(place, cost)
            best = best[cost[best] < np.floor(lowest[place[best]])]
            lowest[place[best]] = cost[best]
            for at, id in zip(place[best].tolist(), source.ids(row[best]), strict=True):
                ids[at] = self._replaced.get(id, id)
        twin, replaces = np.isfinite(lowest), [None] * len(places)
        # A real point is better than the rough one of an embedded landmark.
        for at in np.flatnonzero(twin & (new.spots["sort"] >= _SITE)).tolist():
            rough = ids[at].startswith(("wn:", "known:")) and ids[at] not in self._replaced
            if rough and (old := self._gazetteer.place(ids[at])) and old.feature == "LMK":
                self._replaced[ids[at]] = places["id"][at].as_py()
                twin[at], replaces[at] = False, ids[at]
        # Only a border measures a place better than its twin's source did.
        area = pc.if_else(pa.array(new.spots["sort"] <= _CIVIL), places["area_km2"], None)
        amending = with_columns(places, id=ids, amends=twin, area_km2=area)
        amending = with_columns(amending, city=pa.nulls(len(places)))
        # The embedded gazetteer has all of today's countries and states, so these are past ones.
        feature = pc.replace_substring(places["feature"], "PCLI", "PCLH")
        unnamed = pc.and_(pc.equal(feature, "ADM1"), pc.is_null(places["admin1"]))
        places = with_columns(places, feature=pc.if_else(unnamed, "ADMD", feature))
        return with_columns(places, replaces=replaces).filter(~twin), amending.filter(twin)

    def replace(self, places: pa.Table) -> pa.Table:
        """Places with GeoNames ids take over from embedded twins that have none, one from each."""
        new = _Batch(places, alternates=False)
        place, row, cost = self._embedded.pairs(new)
        sort = self._embedded.spots["sort"][row]
        kept = (sort == new.spots["sort"][place]) & (sort != _COUNTRY) & (sort != _REGION)
        place, row, cost = place[kept], row[kept], cost[kept]
        best = _best(place, cost)
        best = best[np.argsort(cost[best], kind="stable")]
        ids = places["id"].take(place[best]).to_pylist()
        embedded = (self._gazetteer.rows(ids) >= 0).tolist()
        replaces: list[str | None] = [None] * len(places)
        twins = zip(place[best].tolist(), ids, self._embedded.ids(row[best]), embedded, strict=True)
        for at, id, twin, known in twins:
            if not (known or twin.isdigit() or twin in self._replaced):
                self._replaced[twin], replaces[at] = id, twin
        return with_columns(places, replaces=replaces)
