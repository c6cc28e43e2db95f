"""What training documents say: where each name was put, and where each place is conventionally."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.gazetteer.lookup import USER
from topolocate.models.geo.geodesy import NEAR_KM, Floats, great_circle_km, to_degrees, to_vectors
from topolocate.models.hybrid.candidates import Col, NameCandidates, distances_km, points
from topolocate.models.hybrid.similarity import TrigramIndex
from topolocate.schemas.records import Place, Toponym

Point = tuple[float, float]
_MAX_POINTS = 8  # for one name, of those that no gazetteer entry accounts for
_MAX_ALIKE = 2
_AGREEING_KM = 150


class Sighting(NamedTuple):
    """One document's use of a name."""

    key: str
    point: Point
    place: Place | None  # the gazetteer entry meant, if there is one
    corpus: int


class Use(NamedTuple):
    lat: float
    lon: float
    place_id: str  # empty if the gazetteer has no such place
    documents: int


class Convention(NamedTuple):
    lat: float
    lon: float
    agreement: float  # the share of training's votes that lie within 161 km of it


def fit_of(km: Floats, radius: Floats, same_id: NDArray[np.bool_]) -> Floats:
    """How well each candidate answers a gold toponym `km` away: 0 if it is another place.

    Corpora put a country or a river at different points, so a large place may fit from afar.
    """
    fit = np.where(km < np.maximum(NEAR_KM, 1.5 * radius), (1 + km / (5 + 0.3 * radius)) ** -2, 0)
    return np.where(same_id, 10.0, fit)


def identify(table: NameCandidates, gold: Toponym) -> Place | None:
    """The entry that a gold toponym means, if any is close enough to be the same place."""
    if not len(table):
        return None
    rows = table.rows
    km = distances_km(rows, to_vectors(*np.array([[gold.lat], [gold.lon]])))[:, 0]
    fit = fit_of(km, rows[:, Col.RADIUS], np.array([p.id == gold.place_id for p in table.places]))
    own_name = (rows[:, Col.PART] == 0) & (rows[:, Col.TRIMMED] == 0)
    weight = (fit > 0.025) * own_name * fit * np.exp(0.5 * rows[:, Col.PRIOR])
    return table.places[weight.argmax()] if weight.any() else None


def _convention(place: Place, votes: dict[int, Counter[Point]], transfer: bool) -> Convention:
    """The point that most votes agree with.

    For use on another corpus each training corpus has one vote, as its documents share a source.
    The gazetteer then has two, and wins ties: most corpora take their points from it.
    """
    tally: dict[Point, float] = defaultdict(float, {(place.lat, place.lon): 2.01 * transfer})
    for counts in votes.values():
        for point, count in counts.most_common(20):
            tally[point] += count / (counts.total() if transfer else 1)
    where, weight = list(tally), np.array(list(tally.values()))
    vectors = to_vectors(*np.array(where).T)
    options, own = vectors, weight
    if transfer:
        # Where two points are not far apart, one on the way between them agrees with both.
        km = great_circle_km(vectors[0], vectors)[:, None]
        between = vectors[0] + (vectors - vectors[0]) * (1 - _AGREEING_KM / km.clip(_AGREEING_KM))
        between = between[km[:, 0] > NEAR_KM]
        between /= np.linalg.norm(between, axis=1, keepdims=True)
        where += zip(*np.round(to_degrees(between), 2).tolist(), strict=True)
        options, own = np.concatenate([vectors, between]), np.append(weight, [0] * len(between))
    agreement = ((great_circle_km(options[:, None], vectors) <= NEAR_KM) * weight).sum(axis=1)
    best = int((agreement + 1e-3 * own).argmax())
    if transfer and agreement[best] < agreement[0] + 0.5:
        best = 0
    return Convention(*where[best], round(float(agreement[best] / weight.sum()), 3))


@dataclass
class Memory:
    names: dict[str, list[Use]] = field(default_factory=dict)  # by normalised name
    conventions: dict[str, Convention] = field(default_factory=dict)  # by place id
    generalises: bool = False  # whether it also bears on names that it does not hold

    @classmethod
    def fit(cls, sightings: Iterable[Sighting], *, names: bool, transfer: bool) -> "Memory":
        uses: dict[str, Counter[tuple[float, float, str]]] = defaultdict(Counter)
        votes: dict[Place, dict[int, Counter[Point]]] = defaultdict(lambda: defaultdict(Counter))
        for key, point, place, corpus in sightings:
            if names:
                uses[key][*point, place.id if place else ""] += 1
            # A town is where the gazetteer says, near enough for any other corpus.
            if place and not place.id.startswith(USER) and (not transfer or _large(place)):
                votes[place][corpus][point] += 1
        return cls(
            {key: [Use(*use, n) for use, n in found.most_common()] for key, found in uses.items()},
            {place.id: _convention(place, found, transfer) for place, found in votes.items()},
            generalises=bool(uses),
        )

    def recall(self, key: str, name: str, table: NameCandidates) -> NameCandidates:
        """The table with the name's uses counted, and a row for each use that it lacks."""
        uses = self.names.get(key)
        if not uses:
            return self._recall_alike(key, name, table) if self.generalises else table
        counts: Counter[str] = Counter()
        for use in uses:
            counts[use.place_id] += use.documents
        # An entry may be missing when the model is used with another gazetteer.
        listed = {place.id for place in table.places}
        extra = [use for use in uses if use.place_id not in listed][:_MAX_POINTS]
        added = points(name, [use[:2] for use in extra])
        rows = np.concatenate([table.rows, added.rows])
        rows[:, Col.REMEMBERED] = [counts[p.id] for p in table.places] + [u[3] for u in extra]
        used = rows[rows[:, Col.REMEMBERED] > 0]
        near = distances_km(rows, used) < NEAR_KM
        rows[:, Col.REMEMBERED_NEAR] = (near * used[:, Col.REMEMBERED]).sum(axis=1)
        rows[:, Col.NAME_SEEN] = counts.total()
        return NameCandidates([*table.places, *added.places], rows)

    def _recall_alike(self, key: str, name: str, table: NameCandidates) -> NameCandidates:
        """For a new name, the places of names spelt like it: "Apache Pass Staton"."""
        alike = [
            (use[:2], cosine)
            for other, cosine in self._similar.nearest(key, _MAX_ALIKE)
            for use in self.names[other][:2]
        ]
        if not alike:
            return table
        where, cosines = zip(*alike, strict=True)
        added = points(name, where)
        rows = np.concatenate([table.rows, added.rows])
        rows[:, Col.ALIKE] = ((distances_km(rows, added.rows) < 40) * cosines).max(axis=1)
        return NameCandidates([*table.places, *added.places], rows)

    @cached_property
    def _similar(self) -> TrigramIndex:
        return TrigramIndex(self.names)

    @cached_property
    def _densities(self) -> Floats:
        """Uses of any name within 1 and 5 degrees of each square degree, a thousand in all."""
        counts = np.zeros((181, 360))
        for uses in self.names.values():
            for use in uses:
                counts[_square(np.array(use.lat), np.array(use.lon))] += use.documents**0.5
        counts *= 1000 / max(counts.sum(), 1)
        smoothed = []
        for reach in (1, 5):
            across = sum(np.roll(counts, shift, axis=1) for shift in range(-reach, reach + 1))
            padded = np.pad(across, ((reach, reach), (0, 0)))
            smoothed.append(sum(padded[at : at + 181] for at in range(2 * reach + 1)))
        return np.log1p(np.stack(smoothed, axis=-1))

    def density(self, vectors: Floats) -> Floats:
        return self._densities[_square(*to_degrees(vectors))]


def _large(place: Place) -> bool:
    return place.kind in ("region", "water", "terrain") or place.feature.startswith(("PCL", "ADM1"))


def _square(lat: Floats, lon: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return np.floor(lat + 90).astype(np.intp), np.floor(lon + 180).astype(np.intp) % 360
