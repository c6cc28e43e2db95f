"""Texts of kinds that no corpus has, with places drawn from the gazetteer: lists, addresses,
datelines, descriptions and short messages, from every country and in many languages.

They teach the ranker what is assumed here: a place is named about as often as it has people, and
more often near the writer's home.
"""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from topolocate.models.gazetteer.index import EMBEDDED, Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid import places as sorts
from topolocate.models.hybrid.language import countries, spoken
from topolocate.models.hybrid.rows import Array, Ints
from topolocate.schemas.records import Area, Document, Place, Toponym

#: Each with its words for "and" and "in".
LANGUAGES = {
    **{"es": " y | en ", "pt": " e | em ", "fr": " et | en ", "de": " und | in ", "it": " e | in "},
    **{"nl": " en | in ", "pl": " i | w ", "ru": " и | в ", "tr": " ve |, ", "id": " dan | di "},
    **{"ar": " و | في ", "zh": "和|，", "ja": "と|、", "uk": " і | у ", "ko": " 및 |, "},
}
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
#: What stands between a place and the one that holds it.
HOLDING = (" in ", " in ", " near ", " in southern ", " in the north of ", " outside ", " - ", " ")
APPOSITIONS = (", a district of ", ", a part of ", " area of ", ", the oldest quarter of ", " in ")
#: Words beside a name that say what sort of place it is.
WORDINGS = {
    "town": ("the city of |", "the town of |", "downtown |", "the mayor of |", "| city council"),
    "state": ("the state of |", "| state", "| province", "the province of |", "the governor of |"),
    "county": ("| County", "| county", "| district", "| and other counties"),
    "river": ("the | River", "the | river", "the river |", "the banks of the |"),
}
#: Lesser places that are named after another, or after nothing.
NAMED_AFTER = (
    *("| Street", "| Road", "| Avenue", "| Lane", "| Drive", "| Square", "| Park", "| Hospital"),
    *("| High School", "| Church", "| Market", "| Hotel", "| Bridge", "| House", "| Farm"),
    *("| Creek", "| Hills", "| Valley", "| Mountains", "| Heights", "| City", "| Bay", "| Camp"),
    *("Upper |", "North |", "Port |", "Lake |", "Mount |", "Fort |", "Little |", "New |"),
)
MISREADINGS = (("m", "rn"), ("rn", "m"), ("d", "cl"), ("ll", "l"), ("nn", "n"), ("ph", "f"))
SLIPS = ("ce", "ec", "li", "il", "nu", "un", "hb", "ae", "ea", "oa", "sf", "tl", "yi", "kc", "ou")


@dataclass(frozen=True)
class Name:
    text: str
    place: Place
    marked: bool = True


Parts = list[str | Name]


@cache
def names_by_language() -> dict[tuple[str, str], list[str]]:
    """By a place's id, and a language or "demonym"."""
    names, wanted = defaultdict(list), frozenset([*LANGUAGES, "en"])
    for key, id, how, languages in Index(EMBEDDED).names():
        if how == "demonym" and key.isascii() and (not languages or "en" in languages):
            names[id, "demonym"].append(key)
        elif how == "abbreviation" and id.startswith("icao:") and len(key) == 3:
            names[id, "code"].append(key.upper())
        elif languages and how in ("name", "alternate"):
            for language in languages & wanted:
                names[id, language].append(key)
    return names


class Pool:
    """Rows of the gazetteer to draw from, by how often they are named."""

    def __init__(self, gazetteer: Gazetteer, rows: Ints, closeness: Floats | float = 1.0) -> None:
        self.gazetteer, self.rows, self._closeness = gazetteer, rows, closeness
        own = gazetteer.columns(rows)
        self.size = (own.population + 300) * (2.0 + own.prominence) ** 0.6
        self._totals: dict[float, Floats] = {}

    def draw(self, rng: random.Random, power: float = 1.0) -> Place:
        if power not in self._totals:
            self._totals[power] = np.cumsum(self.size**power * self._closeness)
        total = self._totals[power]
        return self.gazetteer.places(self.rows[[total.searchsorted(rng.random() * total[-1])]])[0]


class Writer:
    def __init__(self, gazetteer: Gazetteer, seed: int) -> None:
        self.rng, self.gazetteer = random.Random(seed), gazetteer
        self.names = names_by_language()
        self.columns = c = sorts.entry_columns(gazetteer, np.arange(len(gazetteer)))
        sort, town = c["sort"], (c["sort"] == sorts.TOWN) & (c["past"] == 0)
        embedded, famous = ~c["added"], c["prominence"] > np.log1p(25)

        def places(chosen: Array) -> list[Place]:
            return gazetteer.places(np.flatnonzero(chosen))

        def pool(chosen: Sequence[Place]) -> Pool:
            return Pool(gazetteer, gazetteer.rows([place.id for place in chosen]))

        divisions = places((sort >= sorts.COUNTRY) & (sort <= sorts.COUNTY) & embedded)
        self.divisions = {place.division: place for place in divisions if place.division}
        self.countries = [place for place in divisions if place.feature == "PCLI"]
        self.capitals = {place.country: place for place in places(c["seat"] == 3)}
        groups = {
            "town": town & (c["population"] > 2.7),
            "natural": famous & np.isin(sort, (sorts.REGION, sorts.WATER, sorts.TERRAIN)),
            "landmark": sort == sorts.SITE,
        }
        self.pools: dict[tuple[str, str | None], Pool] = {
            (name, None): Pool(gazetteer, np.flatnonzero(own)) for name, own in groups.items()
        }
        for name, own in (("town", town), ("state", (sort == sorts.STATE) & embedded)):
            rows = np.flatnonzero(own & (c["country_id"] > 0))
            for code in np.unique(c["country_id"][rows]).tolist():
                here = rows[c["country_id"][rows] == code]
                self.pools[name, code.to_bytes(2).decode()] = Pool(gazetteer, here)
        self.pools["country", None] = pool(self.countries)
        waters = places((sort == sorts.WATER) & embedded)
        self.pools["river", None] = pool([p for p in waters if p.name.endswith(" River")])
        # The great cities that a state is named after.
        great = places(town & (c["population"] > 4))
        self.great = [p for p in great if p.admin1 and p.name.startswith(p.admin1)]
        self.namesakes = pool(self.great)
        self.language, self.home = "en", "GB"

    def around(self, centre: Place, km: float, *wanted: int) -> Pool:
        """The places of those sorts near it, or else itself."""
        _, rows, apart = self.gazetteer.near(centre.lat, centre.lon, km)
        kept = np.isin(self.columns["sort"][rows], wanted)
        if not kept.any():
            return Pool(self.gazetteer, self.gazetteer.rows([centre.id]))
        return Pool(self.gazetteer, rows[kept], (apart[kept] + km / 8) ** -2)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def choose_home(self, abroad: float) -> None:
        """A country where the language is spoken, or else any. Size counts for little."""
        if self.chance(abroad):
            weights = {p.country: p.population**0.5 for p in self.countries}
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
        text = self.rng.choice(own).title() if own else re.sub(r" \(.*|, .*", "", place.name)
        if place.is_country and self.language == "en" and self.chance(0.15):
            text = self.rng.choice(self.names.get((place.id, "demonym")) or [text]).title()
        elif place.is_admin1 and not own:
            bare = re.sub(r"^\w+ (of|de|do) | (State|Province|Region|Prefecture)$", "", text)
            text = bare if self.chance(0.8) else text
        elif marked and len(text) > 5 and self.chance(0.04 * np.log10(place.population / 2e4 + 1)):
            text = self.misspelt(text)
        return Name(text, place, marked)

    def misspelt(self, text: str) -> str:
        """With a letter changed, dropped, doubled or swapped, or as a scanner misreads it."""
        if len(text) < 6:
            return text
        at = self.rng.randrange(1, len(text) - 1)
        slips = [new for old, new in SLIPS if old == text[at]]
        options = [text[:at] + new + text[at + 1 :] for new in (*slips, "", text[at] * 2)]
        options.append(text[:at] + text[at + 1] + text[at] + text[at + 2 :])
        return self.rng.choice(options + [text.replace(*m, 1) for m in MISREADINGS if m[0] in text])

    def town(self, power: float = 1.0, near: Place | None = None) -> Place:
        pool = self.around(near, 100, sorts.TOWN) if near else self.pools["town", self.home]
        return pool.draw(self.rng, power)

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

    def overshadowed(self) -> Place:
        """A town that has the name of a larger place."""
        for _ in range(8):
            larger = self.rng.choice([self.city, self.city, self.town, self.state, self.country])()
            namesakes = [match.place for match in self.gazetteer.exact(larger.name)[1:]]
            towns = [p for p in namesakes if p.kind == "ppl" and p.name == larger.name and p.admin1]
            if towns := [town for town in towns if town.admin1 != larger.admin1]:
                return self.rng.choices(towns, [(p.population + 300) ** 0.7 for p in towns])[0]
        return self.town(0.4)

    def made_up(self, place: Place) -> Name:
        """The place under a name that no gazetteer has."""
        while True:
            a, b, c = (
                self.name(self.town(0.2) if self.chance(0.5) else self.city()).text for _ in "abc"
            )
            text = a[: self.rng.randint(2, 5)] + b[-self.rng.randint(3, 6) :].lower()
            if self.chance(0.25):
                text = f"{c[: self.rng.randint(3, 5)].strip()} {text}"
            elif self.chance(0.35):
                text = self.rng.choice(NAMED_AFTER).replace("|", text)
            # One that is all but a great city's would be a misspelling.
            close = (m.prominence for m in self.gazetteer.variants(text) if m.similarity > 0.8)
            known = self.gazetteer.exact(text) or max(close, default=0) > 70
            if text.replace(" ", "").isalpha() and not known:
                return Name(text, replace(place, id=""))

    def perhaps_unlisted(self, town: Place, share: float) -> Name:
        """At times under another town's name, as if the gazetteer had only its namesakes."""
        if self.chance(share):
            text = self.rng.choice([self.city, self.town, lambda: self.town(0.5)])().name
            text = text if self.chance(0.5) else self.pools["town", None].draw(self.rng, 0.5).name
            if all(match.place.admin1 != town.admin1 for match in self.gazetteer.exact(text)):
                return Name(text, replace(town, id=""))
        return self.name(town)

    def words(self, options: Sequence[str]) -> str:
        """In a language other than English, the record's `lang` stands for the words."""
        text = self.rng.choice(options)
        if self.language == "en":
            return text
        own = dict(zip((" and ", " in "), LANGUAGES[self.language].split("|"), strict=True))
        return own.get(text) or re.sub(r"[A-Za-z]", "x", text)

    def filler(self) -> str:
        return f" {' '.join(self.words(FILLER) for _ in range(self.rng.randint(1, 6)))} "

    def sentence(self, names: Sequence[Name]) -> Parts:
        parts: Parts = [self.words(OPENINGS)]
        for name in names:
            parts += [name, self.words(LINKS)]
        return [*parts[:-1], self.words(ENDINGS)]

    def prose(self, names: list[Name]) -> Parts:
        self.rng.shuffle(names)
        if len(names) < 4 and self.chance(0.4):
            return self.sentence(names)
        parts: Parts = []
        while names:
            count = self.rng.choice((1, 1, 2))
            parts += [*self.sentence(names[:count]), self.filler()]
            names = names[count:]
        return parts

    def several(self, draw: Callable[[], Place], least: int, most: int) -> list[Name]:
        places = dict.fromkeys(draw() for _ in range(self.rng.randint(least, most)))
        return [self.name(place) for place in places]

    # The kinds of text.

    def message(self) -> Parts:
        draws = [self.city, self.city, self.town, self.town, self.country, self.country]
        draws.append(lambda: self.pools["natural", None].draw(self.rng, 0.3))
        draws += [self.state, *[lambda: self.pools["landmark", None].draw(self.rng, 2)] * 2]
        count = self.rng.choice((1, 1, 1, 2))
        return self.sentence([self.name(self.rng.choice(draws)()) for _ in range(count)])

    def slip(self) -> Parts:
        name = self.name(self.city())
        return self.sentence([replace(name, text=self.misspelt(name.text))])

    def worded(self) -> Parts:
        """The word that says what sort of place it is lies outside the span."""
        self.language, sort = "en", self.rng.choice(list(WORDINGS))
        place, others = self.town(0.8), []
        if sort == "river":
            place = self.pools["river", None].draw(self.rng, 3)
        elif sort == "county":
            others = [self.name(place)] * self.chance(0.7)
            place = self.divisions.get(tuple(place.divisions[-1]), place)
        elif self.chance(0.4):
            place = self.famous(self.namesakes)
        if sort == "state":
            place = self.divisions.get(place.divisions[:2][-1], place)
        name = self.name(place)
        name = replace(name, text=re.sub(" (River|County|District)$", "", name.text))
        before, after = self.rng.choice(WORDINGS[sort]).split("|")
        return [self.rng.choice(OPENINGS) + before, name, after + ". ", *self.prose(others)]

    def lesser(self, town: Place) -> Name:
        """A quarter, a street or a building of the town, which the gazetteer may lack."""
        reach = max(3.0, town.radius_km)
        place = self.around(town, reach, sorts.QUARTER, sorts.SITE).draw(self.rng, 0.5)
        if place.id != town.id and self.chance(0.7):
            return self.name(place)
        shift = (self.rng.gauss(0, reach / 200) for _ in "xy")
        spot = Place("", "", town.lat + next(shift), town.lon + next(shift), "site", "")
        after = self.rng.choice([self.city, self.town, self.state, self.country, lambda: town])()
        text = self.rng.choice(NAMED_AFTER[:15]).replace("|", after.name)
        return Name(text, spot) if self.chance(0.75) else self.made_up(spot)

    def in_town(self) -> Parts:
        landmark = self.pools["landmark", None].draw(self.rng, 0.5)
        town = self.around(landmark, 15, sorts.TOWN).draw(self.rng)
        town = self.rng.choice([town, town, self.town(), self.city()])
        names = [self.lesser(town) for _ in range(self.rng.choice((1, 1, 2, 4)))]
        own = self.name(town, self.chance(0.7))
        if self.chance(0.5):
            return self.prose([*names, own])
        if self.chance(0.2):  # many a quarter has the name of a city elsewhere
            names[0] = Name(self.city().name, replace(names[0].place, id=""))
        gap = self.words(self.rng.choice([APPOSITIONS, APPOSITIONS, [", "], HOLDING]))
        return [self.words(OPENINGS), names[0], gap, own, ". ", *self.prose(names[1:])]

    def false_address(self) -> list[Place]:
        """Two cities, of which the second is named like a state with a namesake of the first."""
        for _ in range(10):
            first = self.city()
            states = {match.place.admin1 for match in self.gazetteer.exact(first.name)}
            if seconds := [p for p in self.great if p.admin1 in states - {first.admin1}]:
                return [first, self.rng.choice(seconds)]
        return [first]

    def listing(self) -> Parts:
        draw = self.rng.choice([*[self.city] * 3, self.town, self.state, self.country])
        gap = self.rng.choice((", ", ", ", ", ", "\n", "\n- ", "\t12\n", "; ", " / "))
        parts: Parts = [self.words(OPENINGS)]
        names = self.several(draw, 3, 6)
        if draw == self.city and self.chance(0.4):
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
        return self.prose(names)

    def local(self) -> Parts:
        centre = self.town(0.5)
        pool = self.around(centre, 100, sorts.TOWN)
        names = self.several(lambda: pool.draw(self.rng, 0.7), 1, 6) + self.several(self.town, 0, 2)
        names += [self.made_up(pool.draw(self.rng, 0.2))] if self.chance(0.15) else []
        if self.chance(0.3) and (state := self.divisions.get(centre.divisions[:2][-1])):
            names.append(self.name(state))
        return self.prose(names)

    def hinted(self) -> tuple[Parts, Document]:
        """A text of few names, and what its user knows of where it is from."""
        centre = self.overshadowed() if self.chance(0.5) else self.town(0.5)
        pool = self.around(centre, 100, sorts.TOWN)
        draws = [lambda: pool.draw(self.rng, 0.6)] * 6 + [self.town, self.city, self.country]
        places = [self.rng.choice(draws)() for _ in range(self.rng.choice((1, 1, 2)))]
        places[0] = centre if self.chance(0.6) else places[0]
        parts = self.prose(list(map(self.name, places)))
        if self.chance(0.4):
            related = {self.rng.choice(draws)(): self.rng.uniform(0.5, 3) for _ in range(6)}
            return parts, Document("", "", related=tuple(related.items()))
        areas = [Area(self.divisions[d]) for d in centre.divisions[:2] if d in self.divisions]
        areas += [Area(centre), Area(box=(centre.lon, centre.lat) * 2)]
        area = self.rng.choice(areas)
        if area.place and all(area.place.holds(place) for place in places) and self.chance(0.6):
            return parts, Document("", "", within=area)
        return parts, Document("", "", near=area)

    def address(self) -> Parts:
        town = self.overshadowed() if self.chance(0.3) else self.town(0.55)
        holders = [self.divisions[d] for d in town.divisions[1::-1] if d in self.divisions]
        parts: Parts = [
            self.words([*OPENINGS, "12 Mill Lane, ", "PO Box 4, "]),
            self.perhaps_unlisted(town, 0.17),
        ]
        county = [self.divisions[d] for d in town.divisions[2:] if d in self.divisions]
        if self.language in ("zh", "ja", "ko", "ru", "uk") and self.chance(0.5):
            gap = {"zh": "", "ja": "", "ko": " "}.get(self.language, ", ")
            return [*(p for h in holders[:1] + county for p in (self.name(h), gap)), parts[1]]
        chains = [holders, holders[:1], holders[:1], holders[-1:], county + holders, county]
        for place in self.rng.choice(chains):
            name = self.name(place, self.chance(0.6))
            code = place.country if place.is_country else (place.admin1_code or "")[3:]
            if code and code.isalpha() and self.chance(0.4):
                name = Name(code, place, name.marked)
            gap = self.words(HOLDING) if self.chance(0.25) else ", "
            parts += [" (", name, ")"] if self.chance(0.15) else [gap, name]
        others = self.several(self.city, 1, 2) if self.chance(0.15) else []
        return [*parts, self.words(ENDINGS), " ", *self.prose(others)]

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
            *self.prose(names),
            self.filler(),
        ]

    def description(self) -> Parts:
        """Only the place's own name is marked."""
        town = self.overshadowed() if self.chance(0.6) else self.town(0.35)
        name = self.perhaps_unlisted(town, 0.2)
        holders = [self.divisions[d] for d in town.divisions[::-1] if d in self.divisions]
        opening = (
            " is a town in ",
            " is a city in ",
            " is an old village in ",
            " is the seat of ",
            " was a mining camp in ",
            " is a small place in the north of ",
            " (also spelt so) lies in ",
        )
        marked = self.chance(0.2)
        aside = f" ({self.words(FILLER).lower()})" * self.chance(0.3)
        parts: Parts = [name, aside, self.words(opening)]
        for place in [place for place in holders if self.chance(0.8)] or holders:
            parts += [self.name(place, marked), ", "]
        parts[-1] = "." + self.filler()
        for _ in range(self.rng.choice((0, 0, 1, 2, 4))):
            parts += [*self.sentence([name]), self.filler()]
        others = [self.town(0.9, town) for _ in range(self.rng.randint(0, 2))]
        others += [self.city()] * self.chance(0.3)
        return parts + self.prose([self.name(p, False) for p in others if p != town])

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
        return self.prose(names)

    def elsewhere(self) -> Parts:
        """A place that the gazetteer lacks, with the name of a famous or a far one that it has."""
        town = self.rng.choice([self.town, self.town, self.city])()
        site = self.chance(0.55)
        namesake = self.pools["landmark", None].draw(self.rng, 0.7) if site else self.city()
        spot = Place("", "", town.lat + self.rng.gauss(0, 0.02), town.lon, "site", "")
        holders = [self.divisions[d] for d in town.divisions[1::-1] if d in self.divisions]
        chains = [[town], [town, *holders[:1]], [town, *holders[-1:]]]
        chain = self.rng.choice(
            chains if site else [*chains[:2], holders[:1], holders[-1:], holders]
        )
        found = [match.place for match in self.gazetteer.exact(self.name(namesake).text)]
        if not chain or any(place.country == town.country for place in [namesake, *found]):
            return self.message()
        name, names = Name(self.name(namesake).text, spot), [self.name(p) for p in chain]
        if site and self.chance(0.35):
            return self.prose([name, *names])
        gaps = [*HOLDING[:5], *APPOSITIONS] + [", "] * 10 * (site or chain[0] is not town)
        parts: Parts = [self.words(OPENINGS), name, self.words(self.rng.choice(gaps))]
        for holder in names:
            parts += [holder, ", "]
        return [*parts[:-1], self.words(ENDINGS)]

    def pair(self) -> Parts:
        """A list of two, which looks like an address."""
        draw = self.rng.choice([self.city, self.city, self.town, self.country, self.country])
        gap = self.rng.choice((", ", ", ", ", ", " ", "\n", " - "))
        names = self.several(draw, 2, 2)
        return [self.words(OPENINGS), *(part for name in names for part in (name, gap))][:-1]

    def flights(self) -> Parts:
        names = []
        for _ in range(self.rng.randint(1, 3)):
            pool = self.around(self.city(), 40, sorts.SITE)
            ids = (id for id in self.gazetteer.ids(pool.rows) if (id, "code") in self.names)
            if airport := self.gazetteer.place(next(ids, "")):
                names.append(Name(self.names[airport.id, "code"][0], airport))
        return self.sentence(names) if names else self.message()

    def document(self, id: str, rare: bool) -> Document:
        # Each kind's share, and how often it is about a country where its language is foreign.
        kinds = {
            self.message: (4.5, 0.2),
            self.listing: (3.5, 0.4),
            self.worded: (1.6, 0.3),
            self.slip: (0.7, 0.3),
            self.in_town: (3, 0.3),
            self.national: (3, 0.2),
            self.local: (2, 0.25),
            self.address: (4, 0.4),
            self.dateline: (1.5, 0.2),
            self.description: (3.5, 0.5),
            self.unknown: (2, 0.4),
        }
        if rare:
            kinds = {self.elsewhere: (9, 0.5), self.flights: (1, 0.2), self.pair: (5, 0.3)}
            kinds |= {self.message: (2, 0.2)}
        write = self.rng.choices(list(kinds), [share for share, _ in kinds.values()])[0]
        self.language = "en" if self.chance(0.65) else self.rng.choice(list(LANGUAGES))
        self.choose_home(kinds[write][1])
        parts, hints = (
            self.hinted() if not rare and self.chance(0.12) else (write(), Document("", ""))
        )
        text, toponyms, lower = "", [], self.chance(0.03)
        for part in parts:
            if lower:
                part = (
                    part.lower() if isinstance(part, str) else replace(part, text=part.text.lower())
                )
            if isinstance(part, Name) and part.marked:
                place, span = part.place, (len(text), len(text) + len(part.text), part.text)
                toponyms.append(Toponym(*span, place.lat, place.lon, place.kind, place.id or None))
            text += part if isinstance(part, str) else part.text
        lang = None if self.language == "en" else self.language
        return replace(
            hints, id=id, text=text, toponyms=tuple(toponyms), labels="machine", lang=lang
        )


def generate(count: int, gazetteer: Gazetteer, seed: int = 0, rare: bool = False) -> list[Document]:
    """With `rare`, only the kinds that the corpora have least of: far namesakes, pairs, codes."""
    writer = Writer(gazetteer, seed)
    return [writer.document(f"generated-{number}", rare) for number in range(count)]
