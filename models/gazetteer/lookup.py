"""Look places up by name, in the embedded gazetteer and a user's own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path

from topolocate.models.gazetteer.borders import Borders
from topolocate.models.gazetteer.index import HOWS, Index, Match
from topolocate.models.gazetteer.matching import IRREGULAR, Matcher
from topolocate.models.gazetteer.names import normalise
from topolocate.models.geo.geodesy import great_circle_km, to_vectors
from topolocate.schemas.records import Place

__all__ = ["EMBEDDED", "USER", "Gazetteer", "Match", "normalise"]

EMBEDDED = Path(__file__).parents[1] / "data" / "gazetteer"

#: How the id of a place from a user's own table begins.
USER = "user:"

_CACHED_MATCHES = 150_000  # about 75 MB
_LONGEST_UNSPACED = 30
_MOST_VARIANTS, _MOST_OF_A_KEY = 30, 12
_BORDER_KM = 5  # a country smaller than this is hardly in the raster of borders
_ARTICLE_OR_POSSESSIVE = re.compile(r"^\s*the\s+|['’]s\s*$", re.IGNORECASE)


@cache
def _embedded() -> Index:
    return Index(EMBEDDED)


@cache
def _borders() -> Borders:
    return Borders(EMBEDDED / "borders.npz")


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
        wikidata=place.wikidata or update.wikidata,
    )


class Gazetteer:
    """An index, and optionally a second one that adds to it and moves places with the same id."""

    def __init__(self, base: Index, extension: Index | None = None) -> None:
        self._base, self._extension = base, extension
        self.extended = extension is not None
        self._indexes = [base, extension] if extension else [base]
        self._matcher = Matcher(self._indexes)
        self._variants = lru_cache(maxsize=2**14)(self._find_variants)
        self._matches: dict[str, tuple[Match, ...]] = {}
        self._cached = 0
        self._unspaced = lru_cache(maxsize=2**14)(self._find_unspaced)
        #: `begins(text)`: whether some name starts with this text, such as "New ".
        self.begins = lru_cache(maxsize=2**17)(self._begins)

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

    def variants(self, name: str, lang: str | None = None, respelt: bool = True) -> Sequence[Match]:
        """Places with a name that this is another form of, best first, less those of `exact`.

        Without `respelt`, only regular forms are looked for, which is several times as quick.
        """
        return self._variants(name, lang or "", respelt)

    def place(self, id: str) -> Place | None:
        update = self._extension.place(id) if self._extension else None
        return self._merged(update) if update else self._base.place(id)

    def prominence(self, id: str) -> int:
        return max(index.prominence(id) for index in self._indexes)

    def coded(self, code: str) -> list[Place]:
        """Countries and divisions with this ISO 3166 code: "BR", "BRA", "BR-PR" or just "PR"."""
        found = self._base.coded(code.strip().upper()) if code.isascii() else []
        places = [self.place(place.id) or place for place in found]
        return sorted(places, key=lambda place: (not place.is_country, -place.population))

    def contains(self, place: Place, lat: float, lon: float) -> bool:
        """By its borders, to a few kilometres, or else by a circle of its radius."""
        reach = place.radius_km
        if place.id in _borders().places:
            if place.id in _borders().near(lat, lon):
                return True
            reach = min(reach, _BORDER_KM)
        km = great_circle_km(to_vectors(place.lat, place.lon), to_vectors(lat, lon))
        return bool(km <= reach)

    def containing(self, lat: float, lon: float) -> list[Place]:
        """The divisions, country and continent at a point, smallest first."""
        places = filter(None, map(self.place, _borders().at(lat, lon)))
        return [p for p in places if p.feature == "CONT" or (p.division and p.feature != "PCLH")]

    def moves(self, id: str) -> bool:
        """Whether the extension gives this embedded place another point."""
        update = self._extension.place(id) if self._extension else None
        place = update and self._base.place(id)
        if not (update and place):
            return False
        return max(abs(update.lat - place.lat), abs(update.lon - place.lon)) > 0.01

    @cached_property
    def _codes(self) -> dict[tuple[str, str, str | None], tuple[str | None, str | None]]:
        return self._base.division_codes()

    def _merged(self, update: Place) -> Place:
        """A place of the extension, with what the base knows of it or of its divisions."""
        if place := self._base.place(update.id):
            return _overridden(place, update)
        if not (update.country and update.admin1):
            return update
        state = self._codes.get((update.country, update.admin1, None), (None, None))
        first, second = self._codes.get((update.country, update.admin1, update.admin2), state)
        return replace(update, admin1_code=first, admin2_code=update.admin2_code or second)

    def _find(self, key: str, most: int | None = None) -> tuple[Match, ...]:
        matches = self._base.find(key, most)
        if self._extension:
            found = {m.place.id: m for m in matches}
            for id, match in found.items():
                if update := self._extension.place(id):
                    found[id] = replace(match, place=_overridden(match.place, update))
            for new in self._extension.find(key, most):
                id = new.place.id
                old = found.get(id) or Match(self._merged(new.place), new.how)
                found[id] = Match(
                    old.place,
                    # A dump lists abbreviations and demonyms among its plain alternate names.
                    min(old.how, new.how, key=HOWS.index),
                    old.languages | new.languages,
                    max(old.prominence or self._base.prominence(id), new.prominence),
                )
            matches = list(found.values())
        return tuple(sorted(matches, key=lambda m: (-m.place.population, m.how != "name")))

    def _find_variants(self, name: str, lang: str, respelt: bool) -> Sequence[Match]:
        seen = {match.place.id for match in self.exact(name)}
        found = [
            Match(m.place, m.how, m.languages, m.prominence, form.variant, similarity)
            for form in self._matcher.forms(name, lang, respelt)
            for m in self._find(form.key, _MOST_OF_A_KEY)
            if (similarity := form.fit(m, lang))
        ]
        if respelt and not seen:
            unspaced = self._unspaced(name.lstrip("#"))
            found += [replace(m, variant="rejoined", similarity=0.95) for m in unspaced]
        # Of two forms about as close, the better known place is the likelier.
        found.sort(key=lambda m: -m.similarity - 0.03 * m.prominence.bit_length())
        best: dict[str, Match] = {}
        for match in found:
            if match.place.id not in seen:
                first = best.setdefault(match.place.id, match)
                # "Лондона" is a case of Лондон, though it also spells Latvian "Londona".
                if first.variant in IRREGULAR and match.variant == "inflected":
                    best[match.place.id] = match
        return tuple(best.values())[:_MOST_VARIANTS]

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
        return any(index.has_prefix(prefix) for index in self._indexes)
