"""Great-circle distance to the nearest pixel of a class."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree

from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats, to_vectors
from topolocate.models.geo.sampling import point_values
from topolocate.models.geo.surface import TILE, Surface, Track

Tile = tuple[slice, slice]


def distances_km(surface: Surface, lat: Floats, lon: Floats, track: Track = iter) -> Floats:
    """From each point to the centre of the nearest pixel whose value is 1.

    0 on such a pixel, NaN on nodata or outside the grid, and infinite if there is none. The search
    is among unit vectors, where the antimeridian and the poles are places like any other.
    """
    own = point_values(surface, lat, lon)
    distances = np.where(own == 1, 0.0, np.nan)
    if not (asked := own == 0).any():
        return distances

    points = to_vectors(lat[asked], lon[asked])
    chords = np.full(len(points), np.inf)
    tiles = [(tile, *_ball(surface, tile)) for tile in _tiles(surface)]
    gaps = KDTree(points).query([centre for _, centre, _ in tiles])[0]
    # Rings of tiles outward from the points: what the near ones find lets most others go unread.
    # Within a ring they keep the file's order, so that a compressed strip is unpacked once.
    rings = np.ceil(np.log2(np.maximum(gaps / (TILE * surface.pixel_radians), 1)))
    for index in track(list(np.argsort(rings, kind="stable"))):
        tile, centre, radius = tiles[index]
        if gaps[index] - radius >= chords.max():
            continue
        near = np.linalg.norm(points - centre, axis=1) - radius < chords
        if near.any() and len(border := _border(surface, tile)):
            found = KDTree(border, balanced_tree=False).query(points[near])[0]
            chords[near] = np.minimum(chords[near], found)

    km = 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1))
    distances[asked] = np.where(np.isinf(chords), np.inf, km)
    return distances


def _tiles(surface: Surface) -> list[Tile]:
    def cut(length: int) -> list[slice]:
        return [slice(start, min(start + TILE, length)) for start in range(0, length, TILE)]

    return list(product(cut(surface.height), cut(surface.width)))


def _ball(surface: Surface, tile: Tile) -> tuple[Floats, float]:
    """The centre and radius of a ball that holds every pixel centre of the tile."""
    rows, columns = (np.linspace(axis.start, axis.stop - 1, 9) for axis in tile)
    mesh = surface.vectors(*np.meshgrid(rows, columns, indexing="ij"))
    if np.isnan(mesh).any():  # partly off the Earth, as in the corners of a world projection
        return np.zeros(3), 2.0
    centre = mesh.mean(axis=(0, 1))
    spacing = max(np.linalg.norm(np.diff(mesh, axis=axis), axis=-1).max() for axis in (0, 1))
    return centre, float(np.linalg.norm(mesh - centre, axis=-1).max() + spacing)


def _border(surface: Surface, tile: Tile) -> Floats:
    """The tile's pixels of the class, less those that it surrounds, which are never nearest."""
    member = surface.read(*tile) == 1
    member[1:-1, 1:-1] &= ~(
        member[:-2, 1:-1] & member[2:, 1:-1] & member[1:-1, :-2] & member[1:-1, 2:]
    )
    rows, columns = np.nonzero(member)
    vectors = surface.vectors(rows + tile[0].start, columns + tile[1].start)
    return vectors[~np.isnan(vectors[:, 0])]
