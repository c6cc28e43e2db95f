"""The open records with one known spot, and places to make more from."""

import json
import lzma
import random
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import EMBEDDED
from topolocate.schemas.records import Place

Record = dict[str, Any]


def records(folder: Path, name: str) -> Iterator[Record]:
    with lzma.open(folder / f"{name}.jsonl.xz", "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


class World:
    """The embedded gazetteer's towns, by country, with their divisions."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        self.towns: dict[str, list[Place]] = defaultdict(list)
        self.quarters: dict[str, list[Place]] = defaultdict(list)
        self.divisions: dict[tuple[str, ...], Place] = {}
        self._cells: dict[tuple[int, int], list[Place]] = defaultdict(list)
        for place in Index(EMBEDDED).places():
            if place.kind in ("ppl", "capital") and place.country and place.admin1:
                self.towns[place.country].append(place)
                if place.city and place.city != place.name:
                    self.quarters[place.country].append(place)
                self._cells[round(place.lat * 5), round(place.lon * 5)].append(place)
            elif place.division and place.feature != "PCLH":
                self.divisions.setdefault(place.division, place)
        self.countries = [c for c in sorted(self.towns) if (c,) in self.divisions]
        self.countries = [c for c in self.countries if len(self.towns[c]) > 20]
        self._sizes = [self.divisions[c,].population ** 0.6 for c in self.countries]
        self._sums: dict[tuple[str, float], list[float]] = {}

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for key, id, how, languages in Index(EMBEDDED).names():
            if languages and how != "demonym":
                names[id].append(key.title())
        return names

    def names(self, place: Place) -> list[str]:
        """In any language and script."""
        return self._names.get(place.id) or [place.name]

    def village_near(self, town: Place) -> Place:
        return self.random.choice(self._cells[round(town.lat * 5), round(town.lon * 5)])

    def country(self) -> str:
        return self.random.choices(self.countries, self._sizes)[0]

    def town(self, country: str, power: float) -> Place:
        """Drawn in proportion to that power of its population."""
        if (country, power) not in self._sums:
            sizes = ((town.population + 300) ** power for town in self.towns[country])
            self._sums[country, power] = list(accumulate(sizes))
        return self.random.choices(self.towns[country], cum_weights=self._sums[country, power])[0]
