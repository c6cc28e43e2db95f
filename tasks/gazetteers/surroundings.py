"""The country, divisions and town of places whose source gives only a point."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from topolocate.models.arrays import firsts, ranges
from topolocate.models.gazetteer.borders import Borders
from topolocate.models.gazetteer.index import EMBEDDED
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import Floats, great_circle_km, to_vectors
from topolocate.tasks.gazetteers.layers import KM_PER_DEGREE
from topolocate.tasks.gazetteers.rows import filled

Texts = NDArray[np.object_]
Rows = NDArray[np.intp]

#: A town this near tells a point's divisions better than borders in cells of 2 km do.
_BESIDE_KM = 2
#: Else a point is in a county if all the towns within this distance are.
_AROUND_KM = 8
_PER_DEGREE = 10


def _cell(row: Any, column: Any) -> Rows:
    return row * 360 * _PER_DEGREE + column % (360 * _PER_DEGREE)


def _step(degrees: Floats) -> Rows:
    return np.floor(degrees * _PER_DEGREE).astype(np.intp)


def _texts(column: pa.ChunkedArray) -> Texts:
    return column.to_numpy().astype(object)


def _only(wanted: Any, texts: Texts) -> Texts:
    return np.where(wanted, texts, np.array(None))


class Surroundings:
    def __init__(self, embedded: Gazetteer) -> None:
        self._embedded = embedded
        towns = [kind in ("capital", "ppl") and code != "PPLX" for kind, code in embedded.types]
        self._is_town = np.array(towns)

    def _named(self, rows: Rows, *fields: str) -> list[Texts]:
        """Fields of the embedded places in these rows. Row -1 has none."""
        distinct, at = np.unique(np.append(rows, -1), return_inverse=True)
        places = [None, *self._embedded.places(distinct[1:])]
        return [np.array([p and getattr(p, f) for p in places], object)[at[:-1]] for f in fields]

    @cached_property
    def _borders(self) -> tuple[Borders, Rows]:
        """With the row of each zone's state, or else of its country."""
        borders = Borders(EMBEDDED / "borders.npz")
        ids = sorted({id for zone in borders.zones for id in zone})
        rows = self._embedded.rows(ids)
        rows = rows[rows >= 0]
        areas = {
            place.id: row
            for row, place in zip(rows, self._embedded.places(rows), strict=True)
            if place.is_admin1 or (place.is_country and place.feature != "PCLH")
        }
        smallest = [next((areas[id] for id in zone if id in areas), -1) for zone in borders.zones]
        return borders, np.array(smallest)

    def _divisions(self, lat: Floats, lon: Floats) -> list[Texts]:
        borders, of_zone = self._borders
        holder = of_zone[borders.zones_at(lat, lon)]
        which, row, km = self._embedded.near(lat, lon, _AROUND_KM)
        columns = self._embedded.columns(row)
        town = self._is_town[columns.type] & (columns.admin1 != 0)
        which, row, km, county = which[town], row[town], km[town], columns.admin2[town]
        nearest = firsts(which)
        state = np.where(holder >= 0, self._embedded.columns(holder.clip(0)).admin1, 0)
        starts = np.flatnonzero(nearest)
        dissent = np.bincount(which, county != county[starts][nearest.cumsum() - 1], len(lat))
        at, in_state = which[starts], columns.admin1[town][starts] == state[which[starts]]
        agreed = in_state & (dissent[at] == 0) & (np.bincount(which, minlength=len(lat))[at] > 1)
        told = (km[starts] < _BESIDE_KM) | agreed
        holder[at[told]] = row[starts][told]
        return self._named(holder, "country", "admin1", "admin2")

    @cached_property
    def _towns(self) -> tuple[Rows, Rows]:
        """The cells that each town's circle reaches, in order, and its row beside each."""
        parts = np.array_split(np.arange(len(self._embedded)), 10)
        of_parts = ((part, self._embedded.columns(part)) for part in parts)
        rows = np.concatenate([p[self._is_town[c.type] & (c.population > 0)] for p, c in of_parts])
        towns = self._embedded.columns(rows)
        north = towns.radius_km / KM_PER_DEGREE
        east = north / np.cos(np.radians(towns.lat))
        bottom, left = _step(towns.lat - north), _step(towns.lon - east)
        height, width = _step(towns.lat + north) - bottom + 1, _step(towns.lon + east) - left + 1
        town, at = ranges(np.zeros_like(rows), height * width)
        cells = _cell(bottom[town] + at // width[town], left[town] + at % width[town])
        order = np.argsort(cells, kind="stable")
        return cells[order], rows[town[order]]

    def _cities(self, lat: Floats, lon: Floats) -> Rows:
        """The town in whose circle each point lies most centrally."""
        cells, rows = self._towns
        wanted = _cell(_step(lat), _step(lon))
        starts = cells.searchsorted(wanted)
        which, at = ranges(starts, cells.searchsorted(wanted, "right") - starts)
        towns = self._embedded.columns(rows[at])
        km = great_circle_km(to_vectors(lat, lon)[which], to_vectors(towns.lat, towns.lon))
        share = km / towns.radius_km
        order = np.lexsort((share, which))
        best = order[firsts(which[order])]
        best = best[share[best] <= 1]
        found = np.full(len(lat), -1)
        found[which[best]] = rows[at[best]]
        return found

    def fill(self, places: pa.Table, *, divisions: bool = True) -> pa.Table:
        """What a source says itself stays, and nothing is added that contradicts it."""
        lat, lon = places["lat"].to_numpy(), places["lon"].to_numpy()
        kind, feature = _texts(places["kind"]), _texts(places["feature"])
        town = (kind == "ppl") | (kind == "capital")
        small = town | (kind == "site") | (places["area_km2"].fill_null(1e9).to_numpy() < 100)
        if divisions:
            country, admin1, admin2 = self._divisions(lat, lon)
            countries = pc.starts_with(places["feature"], "PCL").to_numpy()
            places = filled(places, country=_only(~countries, country))
            # A sea or a range lies in no one state.
            fits = (_texts(places["country"]) == country) & (small | (kind == "civil")) & ~countries
            places = filled(places, admin1=_only(fits & (feature != "ADM1"), admin1))
            fits &= (_texts(places["admin1"]) == admin1) & small
            places = filled(places, admin2=_only(fits, admin2))
        city = _only(town & (feature != "PPLX"), _texts(places["name"]))
        if len(at := np.flatnonzero(small & (~town | (feature == "PPLX")))):
            around = self._named(self._cities(lat[at], lon[at]), "city", "country", "admin1")
            country, admin1 = (_texts(places[name])[at] for name in ("country", "admin1"))
            fits = (country == around[1]) & ((admin1 == around[2]) | ~admin1.astype(bool))
            city[at] = _only(fits, around[0])
        return filled(places, city=city)
