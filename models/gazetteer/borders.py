"""Which countries and divisions lie at a point: a raster of the world, stored as runs of cells."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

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
            self._zones: list[list[str]] = json.loads(file["zones"].tobytes())
        #: The ids of the places that have borders.
        self.places = {id for zone in self._zones for id in zone}

    def at(self, lat: float, lon: float) -> list[str]:
        """The ids of the places at a point, or on the nearest coast, smallest first."""
        zones = self._around(lat, lon, 1)
        if not zones[0]:
            zones = self._around(lat, lon)
        return self._zones[zones[np.argmax(zones > 0)]]

    def near(self, lat: float, lon: float) -> set[str]:
        """Those of the neighbouring cells too, since a border may run through a town."""
        zones = set(self._around(lat, lon, 9).tolist()) - {0}
        return {id for zone in zones for id in self._zones[zone]} or set(self.at(lat, lon))

    def _around(self, lat: float, lon: float, cells: int | None = None) -> NDArray[np.uint16]:
        """The zones of the cells round a point, nearest first. The sea is 0."""
        rows = (int((90 - lat) * PER_DEGREE) + _AROUND[0, :cells]).clip(0, ROWS - 1)
        columns = (int((lon + 180) * PER_DEGREE) + _AROUND[1, :cells]) % COLUMNS
        wanted = (rows * COLUMNS + columns).astype(np.int32)
        return self._values[np.searchsorted(self._starts, wanted, "right") - 1]
