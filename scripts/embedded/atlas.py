"""The places gathered so far, which each source adds to and amends."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from scipy.spatial import KDTree

from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, to_vectors
from topolocate.schemas.records import Place, class_of

UNSPACED = re.compile(r"[\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff]")


@dataclass(eq=False)
class DraftPlace:
    id: str
    name: str
    feature: str
    lat: float | None = None
    lon: float | None = None
    country: str | None = None
    admin1: str | None = None
    admin2: str | None = None
    population: int = 0
    area_km2: float | None = None
    alternates: set[str] = field(default_factory=set)
    abbreviations: set[str] = field(default_factory=set)
    demonyms: set[str] = field(default_factory=set)
    spellings: int = 0  # how many names GeoNames has for it, in all languages
    languages: dict[str, set[str]] = field(default_factory=dict)  # by name, where known
    iso_code: str | None = None
    alpha3: str | None = None
    wikidata: str | None = None
    city: str | None = None  # the town that it is a part of
    listed: bool = False  # in one of the lists written for this project
    continent: str | None = None  # a country's
    parts: set[str] = field(default_factory=set)  # the ISO codes of what it is made of

    def called(self, name: str | None, language: str, group: set[str] | None = None) -> None:
        """Add a name in a language to one of the groups, by default the alternates."""
        if not (name := (name or "").strip()):
            return
        if group is None:
            self.also([name])
        else:
            group.add(name)
        self.languages.setdefault(name, set()).add(language)

    def also(self, names: Iterable[str | None], *, any_script: bool = True) -> None:
        """Add alternate names. Short ones in capitals are codes, which match too much."""
        for name in names:
            name = (name or "").strip()
            code = name.isupper() and len(name.replace(".", "")) <= 4
            machine_made = name.isascii() and name.islower()
            if not name or name == self.name or code or machine_made or len(name) > 60:
                continue
            if len(name) > 2 if is_latin(name) else any_script:
                self.alternates.add(name)

    def people(self, words: Iterable[str]) -> None:
        """Add demonyms and their plurals."""
        for word in filter(None, words):
            self.called(word, "en", self.demonyms)
            if word.endswith(("shman", "chman", "sman", "woman")):
                self.called(word[:-2] + "en", "en", self.demonyms)
            elif not word.endswith(("ese", "sh", "ch", "s", "x", "ic")):
                self.called(word + "s", "en", self.demonyms)


def split(words: str) -> list[str]:
    return [word.strip() for word in words.split(",") if word.strip()]


def is_latin(name: str) -> bool:
    return name.isascii() or all("LATIN" in unicodedata.name(c, "") for c in name if c.isalpha())


def km(a: DraftPlace, b: DraftPlace) -> float:
    north, east = math.radians(a.lat - b.lat), math.radians(a.lon - b.lon)
    narrowing = math.cos(math.radians(a.lat)) * math.cos(math.radians(b.lat))
    haversine = math.sin(north / 2) ** 2 + narrowing * math.sin(east / 2) ** 2
    return 2 * EARTH_RADIUS_KM * math.asin(min(haversine, 1) ** 0.5)


def radius_km(place: DraftPlace) -> float:
    kind = class_of(place.feature) or "site"
    size = {"population": place.population, "area_km2": place.area_km2}
    return Place("", "", 0, 0, kind, place.feature, **size).radius_km


class Atlas:
    def __init__(self) -> None:
        self.places: dict[str, DraftPlace] = {}
        self.countries: dict[str, DraftPlace] = {}  # by ISO code
        self.divisions: dict[str, DraftPlace] = {}  # by GeoNames code, such as US.TX.277
        self.continents: dict[str, DraftPlace] = {}  # by GeoNames code
        self.unions: list[DraftPlace] = []  # the places that have parts
        self.towns: list[DraftPlace] = []
        self.members: dict[str, list[DraftPlace]] = defaultdict(
            list
        )  # a division's towns, by its id

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def add(self, draft: DraftPlace) -> DraftPlace:
        return self.places.setdefault(draft.id, draft)

    def by_name(self, *, alternates: bool) -> dict[str, list[DraftPlace]]:
        """Located places under their lower-cased names, most populous first."""
        index = defaultdict(list)
        for place in sorted(self.places.values(), key=lambda p: -p.population):
            if place.lat is not None:
                names = {place.name, *place.alternates} if alternates else {place.name}
                for name in {name.lower() for name in names}:
                    index[name].append(place)
        return index

    @cached_property
    def _areas(self) -> dict[str, DraftPlace]:
        """Of namesakes, those written for this project come first, then the largest."""
        areas = [p for p in self.places.values() if p.lat is not None and p.feature[:3] != "PPL"]
        areas.sort(key=lambda p: (p.listed, p.feature == "CONT", p.area_km2 or 0, p.population))
        found = {name.lower(): place for place in areas for name in place.alternates}
        return found | {key.lower(): p for p in areas for key in (p.name, p.iso_code) if key}

    def area(self, name: str) -> DraftPlace:
        """The place, other than a town, with this ISO code or English name."""
        return self._areas[name.lower()]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(to_vectors([t.lat for t in self.towns], [t.lon for t in self.towns]))

    def nearest_town(self, place: DraftPlace) -> DraftPlace:
        return self.towns[self._tree.query(to_vectors(place.lat, place.lon))[1]]

    def situate(self, place: DraftPlace, *, county: bool = False) -> None:
        """Take the divisions that a source leaves out from the nearest town."""
        town = self.nearest_town(place)
        if km(place, town) < 150 and place.country in (None, town.country):
            place.country = town.country
            place.admin1 = place.admin1 or town.admin1
            if county and place.admin1 == town.admin1:
                place.admin2 = place.admin2 or town.admin2
