"""Points and distances on the Earth."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_KM = 6371.0088
#: An answer this near the gold point is right (100 miles).
NEAR_KM = 161.0
#: The error of an unanswered toponym: half the equator.
MISS_KM = 20039.0

Floats = NDArray[np.float64]


def to_vectors(lat: ArrayLike, lon: ArrayLike) -> Floats:
    """Unit vectors, of shape (..., 3), for degrees."""
    phi, lam = np.radians(np.asarray(lat, float)), np.radians(np.asarray(lon, float))
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def to_degrees(vectors: ArrayLike) -> tuple[Floats, Floats]:
    """Latitude and longitude of vectors of any length."""
    x, y, z = np.moveaxis(np.asarray(vectors, float), -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def great_circle_km(a: ArrayLike, b: ArrayLike) -> Floats:
    """Spherical distance between unit vectors, broadcast over the leading axes."""
    u, v = np.asarray(a, float), np.asarray(b, float)
    angle = 2 * np.arctan2(np.linalg.norm(u - v, axis=-1), np.linalg.norm(u + v, axis=-1))
    return EARTH_RADIUS_KM * angle


def cosine_within(km: float) -> float:
    """Two unit vectors are within `km` when their dot product is at least this."""
    return float(np.cos(km / EARTH_RADIUS_KM))


def geodesic_km(a: tuple[float, float], b: tuple[float, float]) -> float:
    """Distance on WGS-84 between two (lat, lon) points: the error that is reported."""
    from geopy.distance import geodesic

    return float(geodesic(a, b).km)
