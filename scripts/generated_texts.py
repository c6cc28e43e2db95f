"""Texts of kinds that no corpus has, with places drawn from the gazetteer: lists, addresses,
datelines, descriptions and short messages, from every country and in many languages.

They teach the ranker what is assumed here: a place is named about as often as it has people, and
more often near the writer's home.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import EMBEDDED, Gazetteer
from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats, to_vectors
from topolocate.models.hybrid.context_features import SCOPES
from topolocate.models.hybrid.language import countries, spoken
from topolocate.schemas.records import Document, Place, Toponym

LANGUAGES = (
    "es",
    "es",
    "pt",
    "pt",
    "fr",
    "de",
    "it",
    "nl",
    "pl",
    "ru",
    "ru",
    "ar",
    "zh",
    "ja",
    "tr",
)
OPENINGS = (
    *("We spent a week in ", "Heavy rain fell on ", "She was born in ", "Prices rose in "),
    *("They have moved to ", "The team flew home from ", "Next stop: ", "Greetings from ", "", ""),
    *("There are new offices in ", "It was the first time that we saw ", "The news reached "),
)
ENDINGS = (".", ".", "", " last year.", " on Friday.", " and it was worth it.", " this morning.")
LINKS = (" and ", " to ", " and then in ", ", but not in ", " after a day in ", " or ", " via ")
FILLER = (
    *("Nobody had expected it so soon.", "The work will go on for some time yet."),
    *("It is said that many were there.", "More will be known in a day or two."),
)
SLIPS = ("ce", "ec", "li", "il", "nu", "un", "hb", "ae", "ea", "oa", "sf", "tl", "yi", "kc", "ou")


@dataclass(frozen=True)
class Name:
    text: str
    place: Place
    marked: bool = True


Parts = list[str | Name]


class Pool:
    """Places to draw from, by how often they are named."""

    def __init__(self, places: Sequence[Place], names: Counter[str]) -> None:
        self.places = places
        self.size = np.array([(p.population + 300) * (2 + names[p.id]) ** 0.6 for p in places])
        self.vectors = to_vectors(*np.array([(p.lat, p.lon) for p in places]).T)
        self._totals: dict[float, Floats] = {}

    def draw(self, rng: random.Random, power: float = 1.0, near: Place | None = None) -> Place:
        if near:
            cosine = self.vectors @ to_vectors(near.lat, near.lon)
            rows = np.flatnonzero(cosine >= min(0.999, cosine.max()))
            km = EARTH_RADIUS_KM * np.sqrt(np.maximum(2 - 2 * cosine[rows], 0))
            total = np.cumsum(self.size[rows] ** power / (km + 15) ** 2.5)
            return self.places[rows[total.searchsorted(rng.random() * total[-1])]]
        if power not in self._totals:
            self._totals[power] = np.cumsum(self.size**power)
        total = self._totals[power]
        return self.places[total.searchsorted(rng.random() * total[-1])]


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng, self.gazetteer, index = random.Random(seed), Gazetteer.open(), Index(EMBEDDED)
        self.names: dict[tuple[str, str], list[str]] = defaultdict(list)
        counts: Counter[str] = Counter()
        for key, id, how, languages in index.names():
            counts[id] += 1
            if how == "demonym" and key.isascii() and (not languages or "en" in languages):
                self.names[id, "demonym"].append(key)
            elif how in ("name", "alternate"):
                for language in languages.intersection([*LANGUAGES, "en"]):
                    self.names[id, language].append(key)
        groups: dict[tuple[str, str | None], list[Place]] = defaultdict(list)
        self.divisions: dict[tuple[str, ...], Place] = {}
        for place in index.places():
            town = place.kind in ("ppl", "capital") and place.feature not in (
                "PPLX",
                "PPLH",
                "PPLQ",
            )
            if town and place.country:
                groups["town", place.country].append(place)
                groups["town", None] += [place] * (place.population > 50_000)
            elif place.division and place.feature != "PCLH":
                self.divisions[place.division] = place
                groups["country", None] += [place] * (place.feature == "PCLI")
                groups["state", place.country] += [place] * place.is_admin1
            elif (
                place.kind != "civil"
                and not place.feature.startswith("PPL")
                and counts[place.id] > 25
            ):
                groups["natural", None].append(place)
            if place.feature == "STM" and place.name.endswith(" River"):
                groups["river", None].append(place)
        self.pools = {key: Pool(places, counts) for key, places in groups.items() if places}
        self.capitals = {p.country: p for p in groups["town", None] if p.kind == "capital"}
        # The great cities that a state is named after.
        great = [p for p in groups["town", None] if p.population > 1e6 and p.admin1]
        self.namesakes = Pool([p for p in great if p.name.startswith(p.admin1 or "")], counts)
        self.language, self.home = "en", "GB"

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def choose_home(self, abroad: float) -> None:
        """A country where the language is spoken, or else any. Size counts for little."""
        if self.chance(abroad):
            weights = {p.country: p.population**0.5 for p in self.pools["country", None].places}
        else:
            weights = {
                code: share
                * official
                * countries()[code or ""]["languages"][self.language][2] ** 0.4
                for code, (share, official) in spoken(self.language).items()
            }
        codes = [code for code in weights if code and ("town", code) in self.pools]
        self.home = self.rng.choices(codes, [weights[code] for code in codes])[0]

    def name(self, place: Place, marked: bool = True) -> Name:
        own = self.names.get((place.id, self.language))
        if self.language == "en" and (place.is_admin1 or self.chance(0.6)):
            own = None
        text = self.rng.choice(own).title() if own else place.name
        if place.is_country and self.language == "en" and self.chance(0.15):
            text = self.rng.choice(self.names.get((place.id, "demonym")) or [text]).title()
        elif place.is_admin1 and not own:
            bare = re.sub(r"^\w+ (of|de|do) | (State|Province|Region|Prefecture)$", "", text)
            text = bare if self.chance(0.8) else text
        elif marked and len(text) > 5 and self.chance(0.04):
            at = self.rng.randrange(1, len(text))
            slips = [new for old, new in SLIPS if old == text[at]]
            text = text[:at] + self.rng.choice([*slips, "", text[at] * 2]) + text[at + 1 :]
        return Name(text, place, marked)

    def town(self, power: float = 1.0, near: Place | None = None) -> Place:
        return self.pools["town", self.home].draw(self.rng, power, near)

    def city(self) -> Place:
        """One that the whole world knows. A capital is named more often than its size says."""
        if self.chance(0.2) and (place := self.capitals.get(self.country(0.8).country)):
            return place
        return self.famous(self.namesakes if self.chance(0.12) else self.pools["town", None])

    def famous(self, pool: Pool) -> Place:
        while True:
            place = pool.draw(self.rng, 0.7)
            # Most great cities are seldom named abroad.
            if self.chance((self.gazetteer.prominence(place.id) / 130) ** 3):
                return place

    def country(self, power: float = 0.4) -> Place:
        return self.pools["country", None].draw(self.rng, power)

    def state(self) -> Place:
        pool = self.pools.get(("state", self.home))
        return pool.draw(self.rng, 0.6) if pool else self.country()

    def made_up(self, place: Place) -> Name:
        """The place under a name that no gazetteer has."""
        while True:
            a, b, c = (
                self.name(self.town(0.2) if self.chance(0.5) else self.city()).text for _ in "abc"
            )
            text = a[: self.rng.randint(2, 5)] + b[-self.rng.randint(3, 6) :].lower()
            if self.chance(0.25):
                text = f"{c[: self.rng.randint(3, 5)].strip()} {text}"
            if text.replace(" ", "").isalpha() and not self.gazetteer.lookup(text):
                return Name(text, place)

    def perhaps_unlisted(self, town: Place, share: float) -> Name:
        """At times under another town's name, as if the gazetteer had only its namesakes."""
        if self.chance(share):
            text = self.rng.choice([self.city, self.town, lambda: self.town(0.5)])().name
            text = text if self.chance(0.5) else self.pools["town", None].draw(self.rng, 0.5).name
            if all(match.place.admin1 != town.admin1 for match in self.gazetteer.exact(text)):
                return Name(text, town)
        return self.name(town)

    def words(self, options: Sequence[str]) -> str:
        """In a language other than English, the record's `lang` stands for the words."""
        text = self.rng.choice(options)
        return text if self.language == "en" else re.sub(r"[A-Za-z]", "x", text)

    def filler(self, scope: str = "") -> str:
        sentences = [self.words(FILLER) for _ in range(self.rng.randint(1, 6))]
        if scope and self.language == "en":
            words = set(SCOPES[scope].split())
            words -= set() if self.home == "US" else set(SCOPES["american"].split())
            sentences += self.rng.sample(sorted(words), self.rng.randint(0, 3))
        return f" {' '.join(sentences)}. "

    def sentence(self, names: Sequence[Name]) -> Parts:
        parts: Parts = [self.words(OPENINGS)]
        for name in names:
            parts += [name, self.words(LINKS)]
        return [*parts[:-1], self.words(ENDINGS)]

    def prose(self, names: list[Name], scope: str) -> Parts:
        self.rng.shuffle(names)
        if len(names) < 4 and self.chance(0.4):
            return self.sentence(names)
        parts: Parts = []
        while names:
            count = self.rng.choice((1, 1, 2))
            parts += [*self.sentence(names[:count]), self.filler(scope)]
            names = names[count:]
        return parts

    def several(self, draw: Callable[[], Place], least: int, most: int) -> list[Name]:
        places = dict.fromkeys(draw() for _ in range(self.rng.randint(least, most)))
        return [self.name(place) for place in places]

    # The kinds of text.

    def message(self) -> Parts:
        draws = [self.city, self.city, self.town, self.town, self.country, self.country]
        draws.append(lambda: self.pools["natural", None].draw(self.rng, 0.3))
        count = self.rng.choice((1, 1, 1, 2))
        return self.sentence([self.name(self.rng.choice(draws)()) for _ in range(count)])

    def river(self) -> Parts:
        """The word that says what sort of place it is lies outside the span."""
        place = self.pools["river", None].draw(self.rng, 3)
        name = Name(place.name.removesuffix(" River"), place)
        return [self.rng.choice(OPENINGS), "the ", name, " River", self.rng.choice(ENDINGS)]

    def false_address(self) -> list[Place]:
        """Two cities, of which the second is named like a state with a namesake of the first."""
        for _ in range(40):
            first, second = self.city(), self.famous(self.namesakes)
            namesakes = (match.place for match in self.gazetteer.exact(first.name))
            if first.admin1 != second.admin1 in [place.admin1 for place in namesakes]:
                break
        return [first, second]

    def listing(self) -> Parts:
        draw = self.rng.choice([*[self.city] * 3, self.town, self.state, self.country])
        gap = self.rng.choice((", ", ", ", ", ", "\n", "\n- ", "\t12\n", "; ", " / "))
        parts: Parts = [self.words(OPENINGS)]
        names = self.several(draw, 3, 6)
        if draw == self.city and self.chance(0.35):
            at = self.rng.randrange(len(names))
            names[at : at + 2] = map(self.name, self.false_address())
        for name in names:
            parts += [name, gap]
        if gap == ", " and len(parts) > 3:
            parts[-3] = self.words([" and "])
        return [*parts[:-1], "."]

    def national(self) -> Parts:
        names = self.several(lambda: self.town(0.8), 2, 7)
        names += self.several(self.city, 0, 2) + self.several(self.country, 0, 2)
        return self.prose(names, self.rng.choice(("", "global", "local")))

    def local(self) -> Parts:
        centre = self.town(0.5)
        names = self.several(lambda: self.town(0.7, centre), 2, 6) + self.several(self.town, 0, 2)
        if self.chance(0.3) and (state := self.divisions.get(centre.divisions[:2][-1])):
            names.append(self.name(state))
        return self.prose(names, "local")

    def address(self) -> Parts:
        town = self.town(0.55)
        holders = [self.divisions[d] for d in town.divisions[1::-1] if d in self.divisions]
        parts: Parts = [
            self.words([*OPENINGS, "12 Mill Lane, ", "PO Box 4, "]),
            self.perhaps_unlisted(town, 0.1),
        ]
        for place in self.rng.choice([holders, holders[:1], holders[:1], holders[-1:]]):
            name = self.name(place, self.chance(0.6))
            code = place.country if place.is_country else (place.admin1_code or "")[3:]
            if code and code.isalpha() and self.chance(0.4):
                name = Name(code, place, name.marked)
            parts += [" (", name, ")"] if self.chance(0.2) else [", ", name]
        return [*parts, self.words(ENDINGS)]

    def dateline(self) -> Parts:
        """A wire story is filed in a great city, and is about anywhere."""
        name = self.name(self.city() if self.chance(0.7) else self.town(1.1))
        after = self.rng.choice(
            (", March 4 - ", ", Oct 19 - ", " (AP) — ", " - ", ", June 1 (AFP) - ")
        )
        names = self.several(self.country, 0, 3) + self.several(self.city, 0, 1)
        names += self.several(lambda: self.divisions[self.home,], 0, 1) + self.several(
            self.state, 0, 1
        )
        return [
            Name(name.text.upper(), name.place),
            after,
            *self.prose(names, "global"),
            self.filler(),
        ]

    def description(self) -> Parts:
        """Only the place's own name is marked."""
        town = self.town(0.35)
        for _ in range(4):
            if len(self.gazetteer.exact(town.name)) < 2:
                town = self.town(0.35)
        name = self.perhaps_unlisted(town, 0.33)
        holders = [self.divisions[d] for d in town.divisions[::-1] if d in self.divisions]
        opening = (
            " is a town in ",
            " is a small place in the north of ",
            " (also spelt so) lies in ",
        )
        aside = f" ({self.words(FILLER).lower()})" * self.chance(0.3)
        parts: Parts = [name, aside, self.words(opening)]
        for place in [place for place in holders if self.chance(0.8)] or holders:
            parts += [self.name(place, False), ", "]
        parts[-1] = "." + self.filler()
        for _ in range(self.rng.choice((0, 0, 1, 2, 4))):
            parts += [*self.sentence([name]), self.filler()]
        others = [self.town(0.9, town) for _ in range(self.rng.randint(0, 2))]
        others += [self.city()] * self.chance(0.3)
        return parts + self.prose([self.name(p, False) for p in others if p != town], "")

    def unknown(self) -> Parts:
        """In a few words, an unknown name is seldom near the others."""
        anchor = self.town()
        names = [self.name(anchor), *self.several(lambda: self.town(0.8, anchor), 0, 2)]
        names = self.rng.choice([names, names, self.several(self.city, 1, 2), []])
        names += self.several(self.country, 1, 1) * self.chance(0.2)
        if not self.chance(0.3):
            self.choose_home(1.0)
            anchor = self.town()
        names.append(self.made_up(self.town(0.3, anchor)))
        self.rng.shuffle(names)
        return self.sentence(names)

    def document(self, id: str) -> Document:
        # Each kind's share, and how often it is about a country where its language is foreign.
        kinds = {
            self.message: (4.5, 0.2),
            self.listing: (3, 0.4),
            self.river: (0.4, 0.5),
            self.national: (3, 0.2),
            self.local: (2, 0.25),
            self.address: (3, 0.4),
            self.dateline: (1.5, 0.2),
            self.description: (3.5, 0.5),
            self.unknown: (2, 0.4),
        }
        write = self.rng.choices(list(kinds), [share for share, _ in kinds.values()])[0]
        self.language = "en" if self.chance(0.65) else self.rng.choice(LANGUAGES)
        self.choose_home(kinds[write][1])
        text, toponyms = "", []
        for part in write():
            if isinstance(part, Name) and part.marked:
                place, span = part.place, (len(text), len(text) + len(part.text), part.text)
                toponyms.append(Toponym(*span, place.lat, place.lon, place.kind, place.id))
            text += part if isinstance(part, str) else part.text
        lang = None if self.language == "en" else self.language
        return Document(id, text, tuple(toponyms), labels="machine", lang=lang)


def generate(count: int, seed: int = 0) -> list[Document]:
    writer = Writer(seed)
    return [writer.document(f"generated-{number}") for number in range(count)]
