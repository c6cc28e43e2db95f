"""A grid of pixels laid on the Earth, read a window at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from pyproj import CRS, Transformer

from topolocate.models.geo.geodesy import Floats, to_vectors

#: The side of the largest window that is read, in pixels. It bounds memory.
TILE = 1024

Ints = NDArray[np.int64]
#: Wraps a list of work, to show progress.
Track = Callable[[list], Iterable]

_WGS84 = CRS.from_epsg(4326)
# In pixels. Keeps a point on a pixel's edge from falling to either side by rounding.
_NUDGE = 1e-9


@dataclass(frozen=True)
class Surface:
    height: int
    width: int
    transform: Affine  # from (column, row) to the projection's (x, y)
    crs: CRS
    read: Callable[[slice, slice], NDArray[np.floating]]  # by rows and columns; NaN is nodata
    unit: str | None = None

    @cached_property
    def _projection(self) -> Transformer:
        return Transformer.from_crs(_WGS84, self.crs, always_xy=True)

    @cached_property
    def _inverse(self) -> Transformer:
        return Transformer.from_crs(self.crs, _WGS84, always_xy=True)

    def pixels(self, lat: Floats, lon: Floats) -> tuple[Ints, Ints]:
        """The row and column of the pixel that holds each point; -1 outside the grid."""
        x, y = self._projection.transform(lon, lat)
        # A point that the projection cannot show comes back infinite, and fails the test below.
        with np.errstate(invalid="ignore"):
            if self.crs.is_geographic:
                x = self._wrap(x)
            columns, rows = _apply(~self.transform, x, y)
        inside = (rows >= -_NUDGE) & (rows <= self.height + _NUDGE)
        inside &= (columns >= -_NUDGE) & (columns <= self.width + _NUDGE)
        # The far edges belong to the last pixels, or the South Pole would be off every map.
        return (
            np.where(inside, np.minimum(rows + _NUDGE, self.height - 1), -1).astype(np.int64),
            np.where(inside, np.minimum(columns + _NUDGE, self.width - 1), -1).astype(np.int64),
        )

    def _wrap(self, x: Floats) -> Floats:
        """Bring longitudes into the turn that starts at the grid's western edge."""
        turn = round(2 * np.pi / self.crs.axis_info[0].unit_conversion_factor, 6)
        corners = np.array([0, 0, self.width, self.width]), np.array([0, self.height] * 2)
        edges = _apply(self.transform, *corners)[0]
        step = abs(self.transform.a) + abs(self.transform.b)
        west, east = edges.min(), edges.max()
        x = x - turn * np.floor((x - west + _NUDGE * step) / turn)
        # A rounded pixel size, such as 0.0083333, leaves a global grid just short of a turn.
        return np.minimum(x, east - step / 2) if turn - (east - west) < step / 2 else x

    def vectors(self, rows: NDArray, columns: NDArray) -> Floats:
        """Unit vectors of pixel centres; NaN for those that are off the Earth."""
        lon, lat = self._inverse.transform(*_apply(self.transform, columns + 0.5, rows + 0.5))
        with np.errstate(invalid="ignore"):
            return to_vectors(lat, lon)

    @property
    def pixel_radians(self) -> float:
        """About the angle at the Earth's centre across a pixel's shorter side."""
        t = self.transform
        side = min(np.hypot(t.a, t.d), np.hypot(t.b, t.e))
        size = float(side * self.crs.axis_info[0].unit_conversion_factor)  # radians, or metres
        return size if self.crs.is_geographic else size / 6_371_000


def _apply(t: Affine, x: NDArray, y: NDArray) -> tuple[Floats, Floats]:
    return t.a * x + t.b * y + t.c, t.d * x + t.e * y + t.f
