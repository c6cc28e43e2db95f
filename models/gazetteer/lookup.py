"""Look places up by name, in the embedded gazetteer and a user's own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from topolocate.models.gazetteer.index import HOWS, How, Index
from topolocate.models.gazetteer.names import normalise
from topolocate.schemas.records import Place

__all__ = ["EMBEDDED", "USER", "Gazetteer", "Match", "normalise"]

EMBEDDED = Path(__file__).parents[1] / "data" / "gazetteer"

#: How the id of a place from a user's own table begins.
USER = "user:"

_CACHED_MATCHES = 400_000  # about 200 MB
_LONGEST_UNSPACED = 30
_ARTICLE_OR_POSSESSIVE = re.compile(r"^\s*the\s+|['’]s\s*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Match:
    place: Place
    how: How


@cache
def _embedded() -> Index:
    return Index(EMBEDDED)


def _overridden(place: Place, update: Place | None) -> Place:
    """The place at the update's point. Its name and divisions stay, so that they still agree."""
    if update is None:
        return place
    return replace(
        place,
        lat=update.lat,
        lon=update.lon,
        admin2=place.admin2 or update.admin2,
        population=update.population or place.population,
    )


class Gazetteer:
    """An index, and optionally a second one that adds to it and moves places with the same id."""

    def __init__(self, base: Index, extension: Index | None = None) -> None:
        self._base, self._extension = base, extension
        self._matches: dict[str, tuple[Match, ...]] = {}
        self._cached = 0
        self._unspaced = lru_cache(maxsize=2**14)(self._find_unspaced)
        #: `begins(text)`: whether some name starts with this text, such as "New ".
        self.begins = lru_cache(maxsize=2**18)(self._begins)

    @classmethod
    def open(cls, extension: Path | None = None) -> "Gazetteer":
        """The embedded gazetteer, with the index in the folder `extension` if one is given."""
        return cls(_embedded(), None if extension is None else Index(extension))

    def lookup(self, name: str) -> Sequence[Match]:
        """Every place of that name, most populous first, whatever its case, accents and dots."""
        return (
            self.exact(name)
            or self.exact(_ARTICLE_OR_POSSESSIVE.sub("", name))
            or self._unspaced(name)
        )

    def exact(self, name: str) -> Sequence[Match]:
        """As `lookup`, less its second tries: without "the" or "'s", and with spaces put back."""
        matches = self._matches.get(name)
        if matches is None:
            if self._cached > _CACHED_MATCHES:
                self._matches, self._cached = {}, 0
            matches = self._matches[name] = self._find(normalise(name))
            self._cached += len(matches) + 1
        return matches

    def place(self, id: str) -> Place | None:
        place = self._base.place(id)
        update = self._extension.place(id) if self._extension else None
        return _overridden(place, update) if place else update

    def moves(self, id: str) -> bool:
        """Whether the extension gives this embedded place another point."""
        update = self._extension.place(id) if self._extension else None
        place = update and self._base.place(id)
        if not (update and place):
            return False
        return max(abs(update.lat - place.lat), abs(update.lon - place.lon)) > 0.01

    def _find(self, key: str) -> tuple[Match, ...]:
        found = {place.id: Match(place, how) for place, how in self._base.find(key)}
        if self._extension:
            for id, match in found.items():
                found[id] = Match(_overridden(match.place, self._extension.place(id)), match.how)
            for place, how in self._extension.find(key):
                if known := found.get(place.id):
                    # A dump lists abbreviations and demonyms among its plain alternate names.
                    found[place.id] = Match(known.place, min(known.how, how, key=HOWS.index))
                else:
                    base = self._base.place(place.id)
                    found[place.id] = Match(_overridden(base, place) if base else place, how)
        return tuple(sorted(found.values(), key=lambda m: (-m.place.population, m.how != "name")))

    def _find_unspaced(self, name: str) -> Sequence[Match]:
        """For names as hashtags have them: "NewYork", "sanfrancisco"."""
        if not name.isalpha() or len(name) > _LONGEST_UNSPACED:
            return ()
        names = [spaced for end, spaced in self.spell(name) if end == len(name)]
        # Any short word is two obscure ones run together, so only big places count.
        matches = [m for n in names for m in self.exact(n) if m.place.population >= 30_000]
        return sorted(matches, key=lambda match: -match.place.population)

    def spell(self, letters: str) -> Iterator[tuple[int, str]]:
        """The names that these letters start with, if spaces are put in, and where each ends."""
        pending = [(0, "")]
        while pending:
            start, before = pending.pop()
            for end in range(start + 2, len(letters) + 1):
                name = before + letters[start:end]
                # Up to three letters may be short for a word, as "ft" is.
                if end - start > 3 and not self.begins(name):
                    break
                if self.exact(name):
                    yield end, name
                if self.begins(name + " "):
                    pending.append((end, name + " "))

    def _begins(self, text: str) -> bool:
        # With a word after it, a last "St." is spelled out as it is inside a name.
        prefix = normalise(text + "more").removesuffix("more")
        return any(index.has_prefix(prefix) for index in (self._base, self._extension) if index)
