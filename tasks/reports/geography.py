"""What a page's map shows around its points: neighbouring places, finer borders, and outlines."""

import json
import lzma
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Place

DATA = Path(__file__).parent / "data"
#: The side, in degrees, of a square of the finer map.
SQUARE = 2
#: Its coordinates, and those of outlines, are whole numbers of this many degrees: about 220 m.
UNIT = 0.002

Point = tuple[float, float]


class _Detail(NamedTuple):
    nearest: int  # how many of a point's nearest places are shown
    best_known: dict[int, int]  # and how many of the best known, within each distance in km
    margin: float = 0  # degrees of finer map beyond the point


_FULL = _Detail(5, {3: 4, 15: 8, 45: 12}, 0.5)
#: On a page with more than `_MANY` points each gets less, which keeps the page light.
_MANY, _SPARE = 200, _Detail(3, {3: 2, 15: 3, 30: 4}, 0.2)
#: A runner-up needs only enough to tell where it is.
_RUNNER_UP = _Detail(0, {30: 2})
#: Points that share a cell of this many degrees share their neighbours. Cells grow until a page
#: has no more than so many.
_CELL, _MOST_CELLS = 0.005, 8000
_CHUNK = 200  # points to look around at a time


def polyline(points: ArrayLike, unit: float) -> str:
    """Google's encoded polyline, of x, y, x, y..., each point but the first as a step."""
    steps = np.diff(np.round(np.asarray(points)[:, :2] / unit).astype(int), axis=0, prepend=0)
    codes = []
    for number in [*steps[0].tolist(), *steps[1:][steps[1:].any(axis=1)].ravel().tolist()]:
        rest = ~(number << 1) if number < 0 else number << 1  # the sign goes in the lowest bit
        while rest >= 32:
            codes.append(32 | rest & 31)
            rest >>= 5
        codes.append(rest)
    return "".join(chr(63 + code) for code in codes)


@cache
def _stored(name: str) -> dict[str, Any]:
    return json.loads(lzma.decompress((DATA / f"{name}.json.xz").read_bytes()))


def outlines(ids: Iterable[str | None]) -> dict[str, list[str]]:
    """The rings of the countries and first divisions among these places."""
    return {id: _stored("outlines")[id] for id in ids if id and id in _stored("outlines")}


def _squares(points: NDArray[np.float64], margin: float) -> dict[str, Any]:
    corners = points[:, None] + margin * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    cells = np.unique((corners.reshape(-1, 2) // SQUARE * SQUARE).astype(int), axis=0).tolist()
    keys = (f"{(west + 180) % 360 - 180} {south}" for south, west in cells)
    return {key: _stored("squares")[key] for key in keys if key in _stored("squares")}


def _thinned(points: NDArray[np.float64]) -> NDArray[np.float64]:
    cell = _CELL
    while len(firsts := np.unique(points // cell, axis=0, return_index=True)[1]) > _MOST_CELLS:
        cell *= 1.5
    return points[firsts]


def _firsts(groups: NDArray[np.intp], most: int) -> NDArray[np.bool_]:
    """Whether each item is among the first few of its group. The groups are in order."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups) < most


def _around(points: NDArray[np.float64], gazetteer: Gazetteer, detail: _Detail) -> set[int]:
    """Rows of the gazetteer. A country or a division is no landmark, so it is left out."""
    is_spot = np.array([kind not in ("civil", "region") for kind, _ in gazetteer.types])
    chosen: set[int] = set()
    for start in range(0, len(points), _CHUNK):
        lat, lon = points[start : start + _CHUNK].T
        which, rows, km = gazetteer.near(lat, lon, max(detail.best_known))
        columns = gazetteer.columns(rows)
        spots = np.flatnonzero(is_spot[columns.type])
        spots = spots[np.lexsort((km[spots], which[spots]))]
        chosen.update(rows[spots[_firsts(which[spots], detail.nearest)]].tolist())
        known = -columns.prominence[spots].astype(int), -columns.population[spots]
        spots = spots[np.lexsort((*known, which[spots]))]
        for reach, most in detail.best_known.items():
            within = spots[km[spots] <= reach]
            chosen.update(rows[within[_firsts(which[within], most)]].tolist())
    return chosen


def _listed(places: list[Place]) -> dict[str, Any]:
    """The most populous first, which is the order in which their names claim room on the map."""
    sorts: dict[tuple[str | None, ...], int] = {}
    listed = [
        [p.id, p.name, round(p.lat, 4), round(p.lon, 4), p.radius_km]
        + [sorts.setdefault((p.kind, p.admin2, p.admin1, p.country), len(sorts))]
        for p in sorted(places, key=lambda place: (-place.population, place.id))
    ]
    return {"neighbours": listed, "sorts": list(sorts)}


def surroundings(
    points: Collection[Point], gazetteer: Gazetteer, runners_up: Collection[Point] = ()
) -> dict[str, Any]:
    """Squares of the finer map, and neighbouring places, for basemap.js."""
    chief, others = (np.array(sorted(p), float).reshape(-1, 2) for p in (points, runners_up))
    detail = _FULL if len(chief) <= _MANY else _SPARE
    rows = _around(_thinned(chief), gazetteer, detail)
    rows |= _around(_thinned(others), gazetteer, _RUNNER_UP)
    places = gazetteer.places(np.array(sorted(rows), np.intp))
    squares = _squares(chief, detail.margin)
    return {"side": SQUARE, "unit": UNIT, "squares": squares, **_listed(places)}
