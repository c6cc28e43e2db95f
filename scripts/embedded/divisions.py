"""Put the places that a source gives into divisions and cities."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from embedded.atlas import Atlas, DraftPlace, km, radius_km
from embedded.merging import Counties, is_town, majority, vectors
from topolocate.models.gazetteer.borders import Borders
from topolocate.models.geo.geodesy import EARTH_RADIUS_KM

#: A place is taken to be in a division if this many of the nearest towns are, within this reach.
_NEIGHBOURS, _REACH_KM = 4, 30
#: Where the borders give no state, towns this far off may.
_FAR_KM = 200
#: A town has parts if it has this many people.
_CITY, _METROPOLIS = 20_000, 300_000
_SEAT_KM = 50


class Surveyor:
    def __init__(self, atlas: Atlas, borders: Borders) -> None:
        self._atlas, self._borders = atlas, borders
        self._tree = KDTree(vectors(atlas.towns))
        self.counties = Counties(atlas)

    def _around(
        self, places: Sequence[DraftPlace], reach_km: float = _REACH_KM
    ) -> list[list[DraftPlace]]:
        reach = reach_km / EARTH_RADIUS_KM
        _, nearest = self._tree.query(vectors(places), _NEIGHBOURS, distance_upper_bound=reach)
        towns = self._atlas.towns
        return [
            [towns[at] for at in row if at < len(towns) and towns[at].country == place.country]
            for place, row in zip(places, nearest.tolist(), strict=True)
        ]

    def _state_at(self, place: DraftPlace) -> str | None:
        held = map(self._atlas.places.get, self._borders.at(place.lat, place.lon))
        states = (p for p in held if p and (p.feature, p.country) == ("ADM1", place.country))
        return next((state.name for state in states), None)

    def by_neighbours(self, places: Sequence[DraftPlace], *, county: bool = True) -> None:
        """Fill in the divisions that the towns around agree on, or else that the borders give."""
        around = self._around(places), self._around(places, _FAR_KM)
        for place, towns, far in zip(places, *around, strict=True):
            surrounded = len(towns) == _NEIGHBOURS
            beside = [town for town in towns if km(town, place) < radius_km(town)]
            place.admin1 = (
                place.admin1
                or (majority((t.admin1 for t in towns), 1) if surrounded else None)
                or majority((t.admin1 for t in beside), 1)
                or self._state_at(place)
                or majority((t.admin1 for t in towns), 0.7)
                or majority((t.admin1 for t in far), 1)
            )
            if county and surrounded and {t.admin1 for t in towns} == {place.admin1}:
                agreed = len({town.admin2 for town in towns}) == 1
                place.admin2 = place.admin2 or (towns[0].admin2 if agreed else None)

    def by_source(self, places: Sequence[DraftPlace], labels: Sequence[tuple[str, str]]) -> None:
        """Each place comes with a source's own names for its two divisions.

        Which of GeoNames' they are is told by the name, or by the towns near its places.
        """
        near = {}
        states, counties = defaultdict(list), defaultdict(list)
        for place, towns, (state, county) in zip(places, self._around(places), labels, strict=True):
            near[place] = place if place.admin1 else towns[0] if towns else None
            states[place.country, state].append(place)
            counties[place.country, state, county].append(place)

        def votes(members: list[DraftPlace], share: float, level: str) -> str | None:
            return majority((near[p] and getattr(near[p], level) for p in members), share)

        agreed = {key: key[1] and votes(members, 0.8, "admin1") for key, members in states.items()}
        for (country, state, name), members in counties.items():
            admin1 = agreed[country, state] or (name and votes(members, 0.7, "admin1"))
            if not admin1:
                continue
            county = self.counties.named(name, country, admin1) if name else None
            admin2 = county.name if county else name and votes(members, 0.9, "admin2")
            if not county and not any(
                near[p] and (near[p].admin1, near[p].admin2) == (admin1, admin2) for p in members
            ):
                admin2 = None
            for place in members:
                place.admin1 = place.admin1 or admin1
                if admin2 and place.admin1 == admin1 and not place.admin2:
                    place.admin2 = admin2
                    if county and county.lat is None:
                        self._atlas.members[county.id].append(place)
        self.by_neighbours([place for place in places if not place.admin1])


def add_seats(counties: Counties, places: Iterable[DraftPlace]) -> None:
    """A town that lacks a county is in the one named after it, if it alone has that name."""
    seats = defaultdict(list)
    for place in places:
        seat = place.population > 0 if is_town(place) else place.id.startswith("gb:")
        if seat and place.admin1 and not place.admin2:
            seats[counties.named(place.name, place.country, place.admin1, 100)].append(place)
    for county, towns in seats.items():
        if county and len(towns) == 1:
            if county.lat is None:
                county.lat, county.lon = towns[0].lat, towns[0].lon
            if km(county, towns[0]) < _SEAT_KM + radius_km(county):
                towns[0].admin2 = county.name


def add_cities(atlas: Atlas, uncoded: set[str]) -> None:
    """A neighbourhood or a landmark is part of the town in whose circle it lies most centrally.

    The `uncoded` towns may be neighbourhoods, and are taken for such deep inside a far larger one.
    """
    places = atlas.places.values()
    towns = [p for p in places if is_town(p) and p.feature != "PPLX"]

    def inside(part: DraftPlace, city: DraftPlace, share: float) -> bool:
        named = part.name.startswith(f"{city.name} ") and share < 0.7  # "Paris 06 Luxembourg"
        deep = share < 0.4 and part.admin2 == city.admin2 and part.id in uncoded
        return part.population < city.population / 5 and (named or deep)

    _assign(towns, [town for town in towns if town.population >= _METROPOLIS], inside)
    parts = [p for p in places if p.feature in ("PPLX", "LMK") and not p.city]
    _assign(parts, [t for t in towns if t.population >= _CITY and not t.city], lambda *_: True)


def _assign(
    parts: list[DraftPlace],
    cities: list[DraftPlace],
    fits: Callable[[DraftPlace, DraftPlace, float], bool],
) -> None:
    radii = np.array([radius_km(city) for city in cities])
    held = KDTree(vectors(parts)).query_ball_point(vectors(cities), radii / EARTH_RADIUS_KM)
    best: dict[DraftPlace, float] = {}
    for city, radius, inside in zip(cities, radii, held, strict=True):
        for part in (parts[at] for at in inside):
            if (part.country, part.admin1) != (city.country, city.admin1):
                continue
            # A large city spans several counties, and a small one keeps to its own.
            apart = part.admin2 and city.admin2 and part.admin2 != city.admin2
            if part.population >= city.population or (apart and city.population < 1_000_000):
                continue
            if (share := km(part, city) / radius) < best.get(part, 1) and fits(part, city, share):
                best[part], part.city = share, city.name
