"""Place names to put into sentences, as each language writes them."""

import random
import unicodedata
from collections import defaultdict
from functools import cache
from itertools import accumulate, product
from string import ascii_uppercase

import regex
from babel import Locale
from babel.languages import get_official_languages

from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.names import normalise
from topolocate.schemas.records import Place

LANGUAGES = {
    "en": "en_US", "es": "es_ES", "pt": "pt_BR", "fr": "fr_FR", "de": "de_DE", "it": "it_IT",
    "nl": "nl_NL", "pl": "pl_PL", "ru": "ru_RU", "ar": "ar_SA", "zh": "zh_CN", "ja": "ja_JP",
    "id": "id_ID", "fi": "fi_FI", "sv": "sv_SE",
}  # fmt: skip
_SCRIPTS = {
    "ru": regex.compile(r"[а-я -]{3,25}"),
    "ar": regex.compile(r"[ء-ي ]{3,25}"),
    "zh": regex.compile(r"\p{Han}{2,7}"),
    "ja": regex.compile(r"[\p{Katakana}ー\u3099\u309a]{3,14}|\p{Han}{1,4}[市県町区村]"),
}
_PLAIN = regex.compile(r"\p{Lu}[\p{Latin}' .-]{2,25}")


def sort_of(place: Place) -> str:
    if place.kind in ("ppl", "capital"):
        return "town"
    return "country" if place.is_country else "area" if place.is_admin1 else "other"


class Names:
    def __init__(self, gazetteer: Gazetteer, index: Index) -> None:
        self.gazetteer = gazetteer
        #: Every normalised name of each place, and those known to be a language's own.
        self.keys: dict[str, list[str]] = defaultdict(list)
        self._own: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._short: dict[str, list[str]] = defaultdict(list)
        self.demonyms: list[str] = []
        for key, id, how, languages in index.names():
            if how == "abbreviation" and key.isascii() and key.isalpha():
                self._short[id].append(key)
            elif how == "demonym" and "en" in languages and key.isascii():
                self.demonyms.append(key.title())
            self.keys[id].append(key)
            for lang in languages.intersection(LANGUAGES) if how != "demonym" else ():
                self._own[id, lang].append(key)
        self._places = [place for place in index.places() if _PLAIN.fullmatch(place.name)]
        self._codes = {
            match.place.division: code
            for code in map("".join, product(ascii_uppercase, repeat=2))
            for match in gazetteer.exact(code)
            if match.how == "abbreviation" and match.place.is_admin1
        }
        self._states = {p.division: p.id for p in self._places if p.is_admin1}
        self._pool = cache(self._weighted)

    def _weighted(self, lang: str, sort: str) -> tuple[list[Place], list[float]]:
        """Larger places come up more often, and those where the language is spoken."""
        spoken = cache(lambda country: lang in get_official_languages(country, de_facto=True))
        places = [
            place
            for place in self._places
            if sort_of(place) == sort and (lang not in _SCRIPTS or self._spellings(place, lang))
        ]
        weights = (
            (place.population + 2000) ** (0.75 if sort == "town" else 0.4)
            * (6 if spoken(place.country or "ZZ") and sort != "country" else 1)
            for place in places
        )
        return places, list(accumulate(weights))

    def _spellings(self, place: Place, lang: str) -> list[str]:
        keys = self._own.get((place.id, lang)) or self.keys.get(place.id, ())
        return [key for key in keys if _SCRIPTS[lang].fullmatch(key)]

    def place(self, lang: str, sort: str, rng: random.Random) -> Place:
        places, weights = self._pool(lang, sort)
        return rng.choices(places, cum_weights=weights)[0]

    def written(self, place: Place, lang: str, rng: random.Random) -> str:
        if lang not in _SCRIPTS:
            own = self._own.get((place.id, lang), []) if lang != "en" else []
            exonym = own and normalise(place.name) not in own
            return rng.choice(own).title() if exonym else place.name
        return unicodedata.normalize("NFC", rng.choice(self._spellings(place, lang))).title()

    def name(self, lang: str, sort: str, rng: random.Random) -> str:
        if sort == "country":
            return country_name(self.place("en", "country", rng).country or "FR", lang)
        return self.written(self.place(lang, sort, rng), lang, rng)

    def dotted(self, place: Place, rng: random.Random) -> str | None:
        """Its state as newspapers shorten it: "N.J." or "Minn."."""
        keys = self._short.get(self._states.get((place.country or "", place.admin1 or ""), ""))
        if not keys:
            return None
        key = rng.choice(keys)
        initials = len(key) == 2 and " " in (place.admin1 or "")
        return ".".join(key.upper()) + "." if initials else key.title() + "."

    def code(self, place: Place) -> str | None:
        """The usual abbreviation of the state or province that a place lies in."""
        return self._codes.get((place.country or "", place.admin1 or ""))


@cache
def country_name(code: str, lang: str) -> str:
    return regex.sub(r" ?[(（].*| - .*", "", Locale(lang).territories.get(code, code))
