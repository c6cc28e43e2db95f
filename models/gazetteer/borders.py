"""Which countries and divisions lie at a point: a raster of the world, stored as runs of cells."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topolocate.models.geo.geodesy import Floats

PER_DEGREE = 50  # cells of about 2 km
ROWS, COLUMNS = 180 * PER_DEGREE, 360 * PER_DEGREE
#: A point this many cells out to sea still belongs to the coast.
_OFFSHORE = 10
_AROUND = np.array(
    sorted(np.mgrid[-_OFFSHORE : _OFFSHORE + 1, -_OFFSHORE : _OFFSHORE + 1].reshape(2, -1).T,
           key=lambda step: step @ step)
).T  # fmt: skip


def write_borders(path: Path, raster: NDArray[np.uint16], zones: Sequence[Sequence[str]]) -> None:
    """Each cell, from the north-west, holds the number of a zone: the ids of the places there."""
    cells = raster.ravel()
    starts = np.r_[0, np.flatnonzero(cells[1:] != cells[:-1]) + 1]
    gaps = np.diff(starts, prepend=0).astype(np.uint32)
    ids = np.frombuffer(json.dumps(zones).encode(), np.uint8)
    np.savez_compressed(path, gaps=gaps, values=cells[starts], zones=ids)


class Borders:
    def __init__(self, path: Path) -> None:
        with np.load(path) as file:
            self._starts, self._values = np.cumsum(file["gaps"], dtype=np.int32), file["values"]
            #: The ids of the places in each zone, smallest first. The sea is zone 0.
            self.zones: list[list[str]] = json.loads(file["zones"].tobytes())

    def at(self, lat: float, lon: float) -> list[str]:
        return self.zones[self.zones_at([lat], [lon])[0]]

    def zones_at(self, lat: ArrayLike, lon: ArrayLike) -> NDArray[np.uint16]:
        """The zone at each point, or on the nearest coast."""
        lat, lon = np.asarray(lat, float), np.asarray(lon, float)
        zones = self.around(lat, lon, 1)[:, 0]
        at_sea = np.flatnonzero(zones == 0)
        for chunk in np.split(at_sea, range(2000, len(at_sea), 2000)):
            near = self.around(lat[chunk], lon[chunk], None)
            zones[chunk] = near[np.arange(len(chunk)), np.argmax(near > 0, axis=1)]
        return zones

    def around(self, lat: Floats, lon: Floats, cells: int | None) -> NDArray[np.uint16]:
        """For each point, the zones of the cells round it, nearest first."""
        rows = ((90 - lat[:, None]) * PER_DEGREE).astype(int) + _AROUND[0, :cells]
        columns = ((lon[:, None] + 180) * PER_DEGREE).astype(int) + _AROUND[1, :cells]
        wanted = (rows.clip(0, ROWS - 1) * COLUMNS + columns % COLUMNS).astype(np.int32)
        return self._values[np.searchsorted(self._starts, wanted, "right") - 1]
