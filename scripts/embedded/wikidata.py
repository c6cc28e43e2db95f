"""Wikidata ids: those of large cities, and one place for each id."""

from collections import defaultdict

from embedded.atlas import Atlas, DraftPlace, km, split
from embedded.well_known import read_list
from topolocate.models.text.keys import normalise

#: Where several places have one id, the item is the one whose feature comes first here.
_CLAIMS = ("PPL", "CONT", "PCL", "STM")
_SAME_KM = 300


def add_cities(atlas: Atlas) -> None:
    named = atlas.by_name(alternates=True)
    for line in read_list("wikidata.txt"):
        country, cities = line.split(" ", 1)
        for name, number in (city.split("=") for city in split(cities)):
            towns = [
                p for p in named[name.lower()] if (p.feature[:3], p.country) == ("PPL", country)
            ]
            # New Delhi is one of Delhi's other names, and Delhi has more people.
            own = (town for town in towns if town.name == name and town.population > 100_000)
            next(own, towns[0]).wikidata = f"Q{number}"


def _claim(place: DraftPlace) -> int:
    claims = (at for at, start in enumerate(_CLAIMS) if place.feature.startswith(start))
    return next(claims, len(_CLAIMS))


def settle_shared(atlas: Atlas) -> None:
    """Natural Earth gives some places the item of a neighbour, with that item's names.

    If it is not clear whose an item is, no place keeps it.
    """
    sharing = defaultdict(list)
    for place in atlas.places.values():
        if place.wikidata:
            sharing[place.wikidata].append(place)
    for places in sharing.values():
        first, *others = sorted(places, key=lambda p: (_claim(p), -(p.area_km2 or 0)))
        for other in others:
            other.wikidata = None
            twin = normalise(other.name) == normalise(first.name) and km(first, other) < _SAME_KM
            if _claim(other) == _claim(first) and not twin:
                first.wikidata = None
            if first.feature[:3] == "PPL" and other.name not in (first.admin1, first.admin2):
                towns = {normalise(name) for name in (first.name, *first.alternates)}
                words = normalise(other.name).split()
                other.alternates -= {n for n in other.languages if normalise(n) in towns - {*words}}
