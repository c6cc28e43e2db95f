"""English names, demonyms and landmarks from WordNet, whose places have no coordinates.

A sense is tied to the place of its name that lies in what WordNet says it is part of.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from embedded.atlas import Atlas, DraftPlace, km
from topolocate.models.text.keys import normalise

#: WordNet's lexicographer files.
ARTIFACT, LOCATION, OBJECT, PERSON = "06", "15", "17", "18"
_NEAR_KM = 1500  # a river is put at its mouth
_WATER = re.compile(r"\b(river|lake|sea|ocean|bay|gulf|strait|channel|sound|waterfall|falls)\b")
_TOWN = re.compile(r"\b(city|town|village|port|capital|suburb|borough|resort)\b")


@dataclass
class Sense:
    file: str
    words: list[str]
    links: dict[str, list[str]]
    sort: str  # the opening of the definition, such as "a town"


def _read(path: Path) -> dict[str, Sense]:
    senses = {}
    for line in path.read_text("utf-8").splitlines():
        if line.startswith(" "):
            continue
        head, _, gloss = line.partition(" | ")
        key, file, _, count, *rest = head.split()
        end = 2 * int(count, 16)
        words = [re.sub(r"\(\w+\)", "", word).replace("_", " ") for word in rest[:end:2]]
        links = defaultdict(list)
        for at in range(end + 1, end + 1 + 4 * int(rest[end]), 4):
            if rest[at + 2] == "n":
                links[rest[at]].append(rest[at + 1])
        sort = re.split(r" (?:in|on|of|that|to|at|with|between|near) |;", gloss.lower())[0]
        senses[key] = Sense(file, words, links, sort)
    return senses


def _suits(sense: Sense, place: DraftPlace) -> bool:
    """Whether the place is of the sort that the definition names."""
    if _TOWN.search(sense.sort):
        return place.feature.startswith("PPL")
    if _WATER.search(sense.sort):
        return place.id.startswith(("ne:", "known:"))
    return not place.feature.startswith("PPL") and place.feature != "STM"


def _order(sense: Sense, place: DraftPlace, words: list[str]) -> tuple[bool, bool, int, int, str]:
    """Lowest for the likeliest place. Taiwan's sense lists China too, but later."""
    position = words.index(place.name) if place.name in words else len(words)
    country = place.feature == "PCLI"
    position = position if country else int(position == len(words))
    return not _suits(sense, place), not country, position, -place.population, place.id


def _inside(place: DraftPlace, whole: DraftPlace) -> bool:
    if whole.feature == "PCLI":
        return place.country == whole.country
    if whole.feature == "ADM1":
        return (place.country, place.admin1) == (whole.country, whole.admin1)
    if whole.feature.startswith("PPL"):
        return km(place, whole) < 50
    large = place.feature in ("PCLI", "ADM1", "RGN") or place.id.startswith(("ne:", "known:"))
    return large or km(place, whole) < (whole.area_km2 or 1e6) ** 0.5


def add_english(atlas: Atlas, sources: Path) -> None:
    folder = sources / "debian/usr/share/wordnet"
    nouns = _read(folder / "data.noun")
    named = atlas.by_name(alternates=True)
    common = {word for sense in nouns.values() for word in sense.words if word.islower()}
    tied: dict[str, DraftPlace | None] = {}

    def tie(key: str) -> DraftPlace | None:
        sense = nouns[key]
        if key in tied or sense.file not in (ARTIFACT, LOCATION, OBJECT) or not sense.links["@i"]:
            return tied.get(key)
        tied[key] = None
        # "French capital" and "capital of France" describe; they do not name.
        words = [w for w in sense.words if w[0].isupper() and not w.endswith(" capital")]
        wholes = [whole for part in sense.links["#p"] if (whole := tie(part))]
        fitting = [
            _order(sense, p, words)
            for word in words
            for p in named[word.lower()]
            if (
                p not in wholes or (p.feature == "PPLC" and p.name == words[0] and _suits(sense, p))
            )
            and (any(_inside(p, w) for w in wholes) or (not wholes and _suits(sense, p)))
            and (wholes or p.population > 100_000 or p.id.startswith("ne:") or p.feature == "RGN")
        ]
        # A country is named by itself, whatever island or region it is said to be part of.
        if re.search("country|republic|monarchy|nation|kingdom", sense.sort) and words:
            fitting += [
                (False, False, *_order(sense, p, words)[2:])
                for p in named[words[0].lower()]
                if p.feature == "PCLI"
            ]
        town = next((w for w in wholes if w.feature.startswith("PPL") or w.id[:3] == "wn:"), None)
        if fitting and not (min(fitting)[0] and sense.file != LOCATION):
            place = atlas.places[min(fitting)[-1]]
        elif town and words and (" " in words[0] or words[0].lower() not in common):
            place = DraftPlace(f"wn:{key}", words[0], "LMK", town.lat, town.lon, town.country)
            place.admin1, place.admin2 = town.admin1, town.admin2
            atlas.add(place)
        else:
            return None
        names = [w for w in words if w.lower() not in common or w == place.name]
        place.also(names)
        tied[key] = place
        return place

    for key in nouns:
        tie(key)
    for sense in _read(folder / "data.adj").values():
        for key in sense.links["\\"][:1]:
            if place := tied.get(key):
                place.people(w for w in sense.words if w[0].isupper())
    for sense in nouns.values():
        if sense.file == PERSON and re.search("native|inhabitant|resident", sense.sort):
            for key in sense.links["#m"] + sense.links["+"]:
                if place := tied.get(key):
                    words = [w for w in sense.words if w.istitle() and w.lower() not in common]
                    place.people(words)
                    break


def drop_names_of_features(atlas: Atlas) -> None:
    """A sense lists "Ontario" beside "Lake Ontario", and so may be tied to the province."""
    physical = ("LK", "RSV", "STM", "SEA", "GULF", "BAY", "STRT", "MT", "MTS", "DSRT")
    features = defaultdict(list)
    for place in atlas.places.values():
        if place.feature in physical:
            features[place.name].append(place)
    for place in atlas.places.values():
        if place.feature.startswith("ADM") and place.lat is not None:
            for name in place.alternates & features.keys():
                named_after = normalise(name) in normalise(place.name)
                near = any(km(place, feature) < _NEAR_KM for feature in features[name])
                if near and " " in name and not named_after:
                    place.alternates.remove(name)
