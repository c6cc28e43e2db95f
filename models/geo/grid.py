"""The HEALPix grid, in nested order, so that a cell's parent is `cell // 4`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topolocate.models.geo.geodesy import Floats


def cells_of(lat: ArrayLike, lon: ArrayLike, nside: int) -> NDArray[np.int64]:
    import healpy

    lon, lat = np.asarray(lon, float), np.asarray(lat, float)
    return np.asarray(healpy.ang2pix(nside, lon, lat, nest=True, lonlat=True), np.int64)


def centroids(cells: ArrayLike, nside: int) -> tuple[Floats, Floats]:
    """Latitude and longitude (-180 to 180) of each cell's centre."""
    import healpy

    lon, lat = healpy.pix2ang(nside, np.asarray(cells, np.int64), nest=True, lonlat=True)
    return lat, (lon + 180) % 360 - 180
