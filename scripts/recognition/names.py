"""The gazetteer's names, to put into sentences as each language writes them, and to look up."""

import random
import unicodedata
from collections import defaultdict
from functools import cache
from itertools import accumulate

import regex
from babel import Locale
from babel.languages import get_official_languages

from topolocate.models.gazetteer.index import Index
from topolocate.models.recognition.examples import misspelt
from topolocate.models.text.keys import normalise
from topolocate.schemas.records import Place

#: Each language's locale in Faker.
LOCALES = {
    "en": "en_US", "es": "es_ES", "pt": "pt_BR", "fr": "fr_FR", "de": "de_DE", "it": "it_IT",
    "nl": "nl_NL", "pl": "pl_PL", "ru": "ru_RU", "ar": "ar_SA", "zh": "zh_CN", "ja": "ja_JP",
    "id": "id_ID", "fi": "fi_FI", "sv": "sv_SE", "hi": "hi_IN", "bn": "bn_BD", "ko": "ko_KR",
    "th": "th_TH", "tr": "tr_TR", "vi": "vi_VN", "fa": "fa_IR", "uk": "uk_UA", "el": "el_GR",
    "he": "he_IL", "sw": "sw",
}  # fmt: skip
_SCRIPTS = {
    lang: regex.compile(pattern)
    for lang, pattern in {
        "ru": r"[а-я -]{3,25}",
        "uk": r"[а-щьюяієї -]{3,25}",
        "ar": r"[ء-ي ]{3,25}",
        "fa": r"[ء-بت-يپچژگکی ]{3,25}",
        "zh": r"\p{Han}{2,7}",
        "ja": r"[\p{Katakana}ー\u3099\u309a]{3,14}|\p{Han}{1,4}[市県町区村]",
        "hi": r"[\p{Devanagari} ]{3,22}",
        "bn": r"[\p{Bengali} ]{3,22}",
        "ko": r"\p{Hangul}{2,20}",
        "th": r"\p{Thai}{3,22}",
        "el": r"[\p{Greek} ]{3,22}",
        "he": r"[\p{Hebrew} ]{3,20}",
    }.items()
}
_PLAIN = regex.compile(r"\p{Lu}[\p{Latin}' .-]{2,25}")
_MISSPELT, _ABBREVIATED = 0.08, 0.15
_RIVAL = 20  # a name may mean any of its places that has this share of the largest one's people


def sort_of(place: Place) -> str:
    if place.kind == "civil":
        return "country" if place.is_country else "state" if place.is_admin1 else "county"
    return "town" if place.kind in ("ppl", "capital") else place.kind


class Names:
    def __init__(self, index: Index) -> None:
        places = {place.id: place for place in index.places()}
        self._named: dict[str, list[Place]] = defaultdict(list)
        #: Every normalised name of each place, and those known to be a language's own.
        self._keys: dict[str, list[str]] = defaultdict(list)
        self._own: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._short: dict[str, list[str]] = defaultdict(list)
        self.demonyms: dict[str, set[str]] = defaultdict(set)
        for key, id, how, languages in index.names():
            if how == "demonym":
                for lang in languages:
                    self.demonyms[lang].add(key)
                continue
            if how == "abbreviation" and key.isascii() and key.isalpha():
                self._short[id].append(key)
            self._named[key].append(places[id])
            self._keys[id].append(key)
            for lang in languages.intersection(LOCALES):
                self._own[id, lang].append(key)
        self._places = [place for place in places.values() if _PLAIN.fullmatch(place.name)]
        self._states = {p.division: p for p in self._places if p.is_admin1}
        short = (key for p in self._places if p.is_country for key in self._short.get(p.id, ()))
        self._initials = sorted({key.upper() for key in short if len(key) < 5})
        self._pool = cache(self._weighted)

    def places(self, name: str) -> list[Place]:
        return self._named.get(normalise(name), [])

    def population(self, name: str) -> int:
        """Of the largest place of that name, or -1 if there is none."""
        return max((place.population for place in self.places(name)), default=-1)

    def sorts(self, name: str) -> tuple[str, ...]:
        """What a name may be, if the gazetteer can be trusted to know."""
        places, largest = self.places(name), self.population(name)
        natural = [p for p in places if p.kind in ("water", "terrain", "region")]
        if largest < 20_000 and not natural:
            return ()
        rivals = [p for p in places if p.population * _RIVAL >= largest]
        return tuple(sorted(set(map(sort_of, rivals + natural))))

    def _weighted(self, lang: str, sort: str) -> tuple[list[Place], list[float]]:
        """Larger places come up more often, and those where the language is spoken."""
        spoken = cache(lambda country: lang in get_official_languages(country, de_facto=True))
        places = [
            place
            for place in self._places
            if sort_of(place) == sort and (lang not in _SCRIPTS or self._spellings(place, lang))
        ]
        weights = (
            (place.population + 2000) ** (0.6 if sort == "town" else 0.4)
            * (8 if spoken(place.country or "ZZ") and sort != "country" else 1)
            for place in places
        )
        return places, list(accumulate(weights))

    def _spellings(self, place: Place, lang: str) -> list[str]:
        keys = self._own.get((place.id, lang)) or self._keys.get(place.id, ())
        return [key for key in keys if _SCRIPTS[lang].fullmatch(key)]

    def place(self, lang: str, sort: str, rng: random.Random) -> Place:
        places, weights = self._pool(lang, sort)
        return (
            rng.choices(places, cum_weights=weights)[0] if places else self.place(lang, "town", rng)
        )

    def written(self, place: Place, lang: str, rng: random.Random) -> str:
        if lang not in _SCRIPTS:
            own = self._own.get((place.id, lang), []) if lang not in ("en", "vi") else []
            exonym = own and normalise(place.name) not in own
            return rng.choice(own).title() if exonym else place.name
        name = unicodedata.normalize("NFC", rng.choice(self._spellings(place, lang))).title()
        return regex.sub(r"σ\b", "ς", name)

    def name(self, lang: str, sort: str, rng: random.Random) -> str:
        """Now and then misspelt, or for a country abbreviated, so that the context counts."""
        place = self.place("en" if sort == "country" else lang, sort, rng)
        if sort != "country":
            name = self.written(place, lang, rng)
            return misspelt(name, rng) if len(name) > 5 and rng.random() < _MISSPELT else name
        if lang == "en" and rng.random() < _ABBREVIATED:
            return rng.choice(self._initials)
        return country_name(place.country or "FR", lang)

    def _abbreviations(self, place: Place) -> list[str]:
        state = self._states.get((place.country or "", place.admin1 or ""))
        return self._short.get(state.id, []) if state else []

    def dotted(self, place: Place, rng: random.Random) -> str | None:
        """Its state as newspapers shorten it: "N.J." or "Minn."."""
        if not (keys := self._abbreviations(place)):
            return None
        key = rng.choice(keys)
        initials = len(key) == 2 and " " in (place.admin1 or "")
        return ".".join(key.upper()) + "." if initials else key.title() + "."

    def code(self, place: Place) -> str | None:
        """The usual abbreviation of the state or province that a place lies in."""
        code = (place.admin1_code or "").partition("-")[2]
        return code if code.lower() in self._abbreviations(place) else None


@cache
def country_name(code: str, lang: str) -> str:
    return regex.sub(r" ?[(（].*| - .*", "", Locale(lang).territories.get(code, code))
