"""Tell whether a source's place or division is one that the atlas has already."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from anyascii import anyascii
from rapidfuzz import fuzz, process
from scipy.spatial import KDTree

from embedded.atlas import Atlas, DraftPlace, km, radius_km
from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, to_vectors
from topolocate.models.text.keys import normalise

#: Towns of one name are one town within this distance of the edge of the larger.
SAME_KM = 10
#: At one spot, this likeness of spelling, out of 100, is enough.
_SPOT_KM, _ALIKE = 1.5, 80


def is_town(place: DraftPlace) -> bool:
    return place.feature.startswith("PPL")


def vectors(places: Sequence[DraftPlace]) -> np.ndarray:
    return to_vectors([p.lat for p in places], [p.lon for p in places])


def latin_key(name: str) -> str:
    return normalise(anyascii(name))


class Namesakes:
    """The located places, by each of their names."""

    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self._named: dict[tuple[str | None, str], list[DraftPlace]] = defaultdict(list)
        for place in atlas.places.values():
            if place.lat is not None:
                self._file(place)

    def _file(self, place: DraftPlace) -> None:
        for key in set(map(normalise, (place.name, *place.alternates))):
            self._named[place.country, key].append(place)

    def add(self, place: DraftPlace) -> DraftPlace:
        self._file(place)
        return self._atlas.add(place)

    def twin(
        self, new: DraftPlace, fits: Callable[[DraftPlace], bool] = is_town, reach: float = SAME_KM
    ) -> DraftPlace | None:
        """The nearest place that shares a name with it, if near enough. Its own name goes first."""
        own = normalise(new.name)
        found = [
            (key != own or normalise(place.name) != own, distance, place.id)
            for key in {own, *map(normalise, new.alternates)}
            for place in self._named.get((new.country, key), ())
            if abs(place.lat - new.lat) < 10
            and fits(place)
            and (distance := km(place, new)) < reach + radius_km(place)
        ]
        return self._atlas.places[min(found)[-1]] if found else None

    def merge_towns(self, towns: Sequence[DraftPlace], reach: float = SAME_KM) -> list[DraftPlace]:
        """Add those that are new. Returns each as the atlas has it."""
        known = [place for place in self._atlas.places.values() if is_town(place)]
        chords, nearest = KDTree(vectors(known)).query(vectors(towns))
        merged = []
        for town, chord, at in zip(towns, chords, nearest, strict=True):
            twin = self.twin(town, reach=reach)
            if not twin and chord * EARTH_RADIUS_KM < _SPOT_KM:
                alike = fuzz.ratio(latin_key(town.name), latin_key(known[at].name)) >= _ALIKE
                # "Upper" and "Lower" make two villages, however long the rest of the name.
                twin = known[at] if alike and " " not in town.name + known[at].name else None
            if twin:
                twin.also([town.name, *town.alternates])
                twin.population = twin.population or town.population
                twin.city = twin.city or (town.city if twin.feature == "PPLX" else None)
            merged.append(twin or self.add(town))
        return merged


class Counties:
    """GeoNames' second-level divisions, by their names less words such as "District"."""

    def __init__(self, atlas: Atlas) -> None:
        self._of: dict[str | None, list[DraftPlace]] = defaultdict(list)
        for county in atlas.divisions.values():
            if county.feature == "ADM2":
                self._of[county.country].append(county)
        self._keys: dict[str, tuple[set[str], list[str], list[DraftPlace]]] = {}

    def _read(self, country: str) -> tuple[set[str], list[str], list[DraftPlace]]:
        names = {c: set(map(latin_key, (c.name, *c.alternates))) for c in self._of[country]}
        words = Counter(word for keys in names.values() for word in {*" ".join(keys).split()})
        generic = {word for word, count in words.items() if count > max(5, len(names) / 10)}
        pairs = [(_core(key, generic), c) for c, keys in names.items() for key in sorted(keys)]
        return generic, [key for key, _ in pairs], [county for _, county in pairs]

    def named(
        self, name: str, country: str, admin1: str | None, alike: int = 85
    ) -> DraftPlace | None:
        """The one county of that state whose name is most like this one."""
        if country not in self._keys:
            self._keys[country] = self._read(country)
        generic, keys, counties = self._keys[country]
        core = _core(latin_key(name), generic)
        scores = process.extract(core, keys, scorer=fuzz.ratio, score_cutoff=alike, limit=None)
        found = [(s, counties[at]) for _, s, at in scores if counties[at].admin1 == admin1]
        best = {county for score, county in found if score == found[0][0]}
        return best.pop() if len(best) == 1 else None


def _core(key: str, generic: set[str]) -> str:
    return "".join(word for word in key.split() if word not in generic) or key


def majority(values: Iterable[str | None], share: float) -> str | None:
    """The value that at least this share of those that are known have."""
    counts = Counter(filter(None, values))
    return next((v for v, count in counts.most_common(1) if count >= share * counts.total()), None)
