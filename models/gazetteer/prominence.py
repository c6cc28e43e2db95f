"""How well known each place was in version 0.1. Its saved models have this as a feature."""

import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

PROMINENCE = Path(__file__).parents[1] / "data" / "prominence.npz"


def _key(place_id: str) -> int:
    """A GeoNames id as it is; any other id hashed to a negative number."""
    if place_id.isascii() and place_id.isdigit() and len(place_id) < 10:
        return int(place_id)
    return -1 - (zlib.crc32(place_id.encode()) >> 1)


@cache
def _table() -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    with np.load(PROMINENCE) as file:
        return np.cumsum(file["gaps"], dtype=np.int64), file["values"]


def prominence(place_ids: Sequence[str]) -> NDArray[np.uint8]:
    """Two rows: each place's number of names, and 1 if a dictionary lists it. Unknown is 0."""
    keys, values = _table()
    wanted = np.array([_key(place_id) for place_id in place_ids], np.int64)
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return values[:, at] * (keys[at] == wanted)


def known_as(place_ids: Sequence[str], key: str) -> NDArray[np.uint8]:
    """1 for each place that is well known in English under this normalised name."""
    return prominence([f"{place_id}/{key}" for place_id in place_ids])[1]
