"""A network's classes, and how a distribution over them becomes an answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topolocate.models.geo.geodesy import NEAR_KM, Floats, cosine_within, to_vectors

#: How many of the likeliest cells may be the centre of the densest region.
CANDIDATES = 32


@dataclass(frozen=True)
class Cells:
    """The HEALPix cells that occur in training, in rising order."""

    ids: NDArray[np.int64]
    lat: Floats
    lon: Floats

    @cached_property
    def vectors(self) -> Floats:
        return to_vectors(self.lat, self.lon)

    def ancestors(self, levels: int) -> list[NDArray[np.intp]]:
        """Each cell's class at each level: its own, then grids four times coarser each time."""
        return [np.unique(self.ids >> 4 * n, return_inverse=True)[1] for n in range(levels)]

    def likeliest(self, probabilities: Floats, count: int) -> NDArray[np.intp]:
        return np.argsort(-probabilities, axis=1, kind="stable")[:, :count]

    def decode(self, probabilities: Floats, method: str) -> tuple[Floats, Floats]:
        """Each row's answer as a unit vector, and the probability within 161 km of it."""
        weights = probabilities**3
        if method == "region":
            # Two rival places would pull a plain mean to somewhere between them.
            best = self.likeliest(probabilities, CANDIDATES)
            mass = [self._mass(probabilities, self.vectors[column]) for column in best.T]
            centres = best[np.arange(len(best)), np.argmax(mass, axis=0)]
            weights = weights * self._near(self.vectors[centres])
        # Average unit vectors: degrees would put a point between Fiji and Samoa in Africa.
        points = weights @ self.vectors
        points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
        return points, np.minimum(self._mass(probabilities, points), 1)

    def _near(self, points: Floats) -> NDArray[np.bool_]:
        return points @ self.vectors.T >= cosine_within(NEAR_KM)

    def _mass(self, probabilities: Floats, points: Floats) -> Floats:
        return (probabilities * self._near(points)).sum(axis=1)
