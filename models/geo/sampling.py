"""A surface's value at points, and its mean over HEALPix cells."""

import numpy as np

from topolocate.models.geo.geodesy import Floats
from topolocate.models.geo.grid import centroids
from topolocate.models.geo.surface import TILE, Ints, Surface, Track

# A cell's mean is taken at 2**depth by 2**depth points.
_SHALLOWEST, _DEEPEST = 6, 9
_POINTS_AT_ONCE = 4**_DEEPEST


def point_values(surface: Surface, lat: Floats, lon: Floats) -> Floats:
    """The value of the pixel that holds each point; NaN on nodata and outside the grid."""
    rows, columns = surface.pixels(lat, lon)
    values = np.full(len(rows), np.nan)
    inside = np.flatnonzero(rows >= 0)
    if not len(inside):
        return values
    tiles = rows[inside] // TILE * surface.width + columns[inside] // TILE
    order = np.argsort(tiles, kind="stable")
    for group in np.split(inside[order], np.flatnonzero(np.diff(tiles[order])) + 1):
        r, c = rows[group], columns[group]
        top, left = int(r.min()), int(c.min())
        window = surface.read(slice(top, int(r.max()) + 1), slice(left, int(c.max()) + 1))
        values[group] = window[r - top, c - left]
    return values


def cell_means(surface: Surface, cells: Ints, nside: int, track: Track = iter) -> Floats:
    """The mean over the part of each cell that has data; NaN where no part has.

    A nested cell's descendants tile it exactly and have equal areas. So a plain mean at their
    centres weighs each pixel by its overlap with the cell, whatever its size or projection.
    """
    side = np.sqrt(4 * np.pi / 12) / nside
    wanted = np.ceil(np.log2(2 * side / surface.pixel_radians))  # two points across a pixel
    depth = int(np.clip(wanted, _SHALLOWEST, _DEEPEST))
    count = 4**depth

    # North to south, as files are stored, so that a compressed strip is unpacked once.
    order = np.argsort(-centroids(cells, nside)[0], kind="stable")
    size = _POINTS_AT_ONCE // count
    means = np.full(len(cells), np.nan)
    for batch in track([order[i : i + size] for i in range(0, len(cells), size)]):
        descendants = (cells[batch, None] * count + np.arange(count)).ravel()
        values = point_values(surface, *centroids(descendants, nside << depth)).reshape(-1, count)
        with np.errstate(invalid="ignore"):
            means[batch] = np.nansum(values, axis=1) / np.isfinite(values).sum(axis=1)
    return means
