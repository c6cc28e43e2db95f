"""What is the user's in a model: where training put each name, and each place conventionally."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from topolocate.models.gazetteer.lookup import USER
from topolocate.models.geo.geodesy import NEAR_KM, Floats, great_circle_km, to_degrees, to_vectors
from topolocate.models.hybrid.candidates import ENTRY, NOWHERE, SIMILAR
from topolocate.models.hybrid.places import bare_columns, bare_point, entry_columns, km_between
from topolocate.models.hybrid.reading import BatchReading
from topolocate.models.hybrid.rows import Array, Arrays, Ints, Runs, highest, stack
from topolocate.models.hybrid.similarity import TrigramIndex
from topolocate.schemas.records import Place

Point = tuple[float, float]
#: With fewer toponyms, a model keeps the weights that it starts from, and only remembers names.
FEW_TOPONYMS = 300
_MAX_USES = 24  # of one name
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
    # For other corpora, a point stays well inside its place.
    inside = great_circle_km(options, vectors[0]) <= 0.7 * place.radius_km
    best = int(((agreement + 1e-3 * own) * (inside | (not transfer))).argmax())
    if transfer and agreement[best] < agreement[0] + 0.5:
        best = 0
    return Convention(*where[best], round(float(agreement[best] / weight.sum()), 3))


@dataclass
class Memory:
    names: dict[str, list[Use]] = field(default_factory=dict)  # by normalised name
    conventions: dict[str, Convention] = field(default_factory=dict)  # by place id
    #: A name goes where it went, unless the text says otherwise, and other names are not affected.
    binding: bool = False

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
        )

    def recall(self, reading: BatchReading) -> BatchReading:
        """With the uses of each name counted, and a row for each use that its candidates lack."""
        if not self.names:
            return reading
        own, alike = [], []
        for name, key in enumerate(reading.keys):
            if name in reading.fixed:
                continue
            own += [(name, use, 1.0) for use in self.names.get(key, ())[:_MAX_USES]]
            if key not in self.names and not self.binding:
                similar = self._similar.nearest(key, _MAX_ALIKE)
                alike += [(name, u, cosine) for k, cosine in similar for u in self.names[k][:2]]
        reading = replace(reading, bare=list(reading.bare))
        rows = _recalled(reading, reading.candidates, own, alike)
        if not self.binding:
            lat, lon = to_degrees(np.stack([rows[axis] for axis in "xyz"], axis=1))
            found = self._densities[_square(lat, lon)].T * (rows["role"] != NOWHERE)
            rows.columns.update(density=found[0], wide_density=found[1])
        return replace(reading, candidates=rows)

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


def _large(place: Place) -> bool:
    return place.kind in ("region", "water", "terrain") or place.feature.startswith(("PCL", "ADM1"))


def _square(lat: Floats, lon: Floats) -> tuple[Ints, Ints]:
    return np.floor(lat + 90).astype(np.intp), np.floor(lon + 180).astype(np.intp) % 360


Uses = list[tuple[int, Use, float]]  # a name, a use, and how alike that use's name is


def _points(reading: BatchReading, uses: Uses) -> tuple[Ints, Arrays]:
    places = [bare_point(reading.names[name][0], use.lat, use.lon) for name, use, _ in uses]
    owner = np.array([name for name, *_ in uses], np.intp)
    return owner, bare_columns(reading.gazetteer, places, reading.bare)


def _recalled(reading: BatchReading, rows: Runs, own: Uses, alike: Uses) -> Runs:
    (owner, points), (similar, others) = _points(reading, own), _points(reading, alike)
    # An entry may be missing when the model is used with another gazetteer.
    entry = reading.gazetteer.rows([use.place_id for _, use, _ in own])
    row = np.where(entry >= 0, entry, points["row"])

    def pair(names: Ints, numbers: Ints) -> Array:
        return (names << 32) + numbers

    listed = pair(rows.owner, rows["row"])[rows["role"] == ENTRY]
    first = np.unique(pair(owner, row), return_index=True)[1]
    new = first[(entry[first] >= 0) & ~np.isin(pair(owner, row)[first], listed)]
    # A name that is spelt alike may be the same place, or one near it: "Apache Pass Staton".
    near = Arrays(others, role=np.full(len(similar), SIMILAR, np.int8))
    added = stack(
        entry_columns(reading.gazetteer, entry[new]), points.take(entry < 0), others, near
    )
    rows = rows.joined(added, np.concatenate([owner[new], owner[entry < 0], similar, similar]))

    counts, count = np.array([use.documents for _, use, _ in own], float), len(rows)
    use, at = rows.of(owner)
    same = (rows["row"][at] == row[use]) & (rows["role"][at] == ENTRY)
    close = km_between(rows.columns, at, points, use) < NEAR_KM
    for name, counted in (("uses", same), ("uses_near", close), ("name_uses", 1)):
        rows.columns[name] = np.bincount(at, counts[use] * counted, count).astype(np.float32)
    use, at = rows.of(similar)
    cosines = np.array([cosine for *_, cosine in alike])[use]
    close = km_between(rows.columns, at, others, use) < 40
    rows.columns["alike"] = highest(at, close * cosines**2, count)
    return rows
