"""Make examples: fill templates, swap names, and lay names out as lists, tables and hashtags."""

import random
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import regex
from faker import Faker

from recognition.names import LANGUAGES, Names, country_name, sort_of
from topolocate.models.recognition.examples import Example, Segment, is_mention

TEMPLATES = Path(__file__).with_name("templates.txt")
_SLOT = regex.compile(r"\[(?:([de?]):)?([^\]]*)\]|\{(\w+)\}")
_CHOICE = regex.compile(r"\(([^()|]*(?:\|[^()|]*)+)\)")
_FAKED = {
    "person": "name",
    "first": "first_name",
    "company": "company",
    "word": "word",
    "job": "job",
}
_NUMBERS = {"year": (1700, 2030), "n": (1, 300), "zip": (1000, 99999)}


@cache
def _faker(lang: str) -> Faker:
    return Faker(LANGUAGES[lang], use_weighting=False)


def read_templates() -> dict[str, list[str]]:
    templates: dict[str, list[str]] = defaultdict(list)
    for line in TEMPLATES.read_text(encoding="utf-8").splitlines():
        if line.startswith("== "):
            section = templates[line[3:]]
        elif line and not line.startswith("; "):
            section.append(line.replace("\\n", "\n").replace("\\t", "\t"))
    return templates


def _chosen(template: str, rng: random.Random) -> str:
    while _CHOICE.search(template):
        template = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), template)
    return template.replace("⟨", "(").replace("⟩", ")")


class Generator:
    """`inflected` are examples whose names may stand in for others that end alike."""

    def __init__(self, names: Names, inflected: Iterable[tuple[str, Example]]) -> None:
        self._names, self._templates = names, read_templates()
        self._by_ending: dict[tuple[str, str], list[str]] = defaultdict(list)
        for lang, name in sorted({(g, s.text) for g, e in inflected for s in e if s.labels == "n"}):
            self._by_ending[lang, name[-2:]].append(name)

    def fill(self, template: str, lang: str, rng: random.Random) -> Example:
        """See the head of templates.txt."""
        names, faker, template = self._names, _faker(lang), _chosen(template, rng)
        faker.seed_instance(rng.random())
        town = names.place(lang, "town", rng)
        while ("{code}" in template or "{dotted}" in template) and not names.code(town):
            town = names.place("en", "town", rng)

        def slot(name: str) -> Segment:
            if name in _FAKED:
                return Segment(getattr(faker, _FAKED[name])(), "o")
            if name in _NUMBERS:
                return Segment(str(rng.randint(*_NUMBERS[name])), "o")
            if name in ("town", "area", "country", "other", "place"):
                sort = rng.choice(["town"] * 5 + ["country", "area"]) if name == "place" else name
                return Segment(names.name(lang, sort, rng), "n")
            if name in ("surname", "brand"):
                namesake = name == "brand" or rng.random() < 0.4
                return Segment(self._namesake(lang, rng) if namesake else faker.last_name(), "o")
            if name == "demonym":
                return Segment(rng.choice(names.demonyms), "d")
            return {
                "HERE": Segment(town.name.upper(), "n"),
                "dotted": Segment(names.dotted(town, rng) or "", "n"),
                "here": Segment(names.written(town, lang, rng), "n"),
                "state": Segment(town.admin1 or town.name, "n"),
                "nation": Segment(country_name(town.country or "FR", lang), "n"),
                "code": Segment(names.code(town) or "", "n"),
                "iso": Segment(town.country or "FR", "?"),
            }[name]

        parts, at = [], 0
        for match in _SLOT.finditer(template):
            parts.append(Segment(template[at : match.start()], "o"))
            if match[3]:
                parts.append(slot(match[3]))
            else:
                inner = _SLOT.sub(lambda inner: slot(inner[3]).text, match[2])
                parts.append(Segment(inner, match[1] or "n"))
            at = match.end()
        return tuple(part for part in (*parts, Segment(template[at:], "o")) if part.text)

    def _namesake(self, lang: str, rng: random.Random) -> str:
        """A town's name of one word, to be a person's or a brand's."""
        while not (name := self._names.name(lang, "town", rng)).isalpha():
            pass
        return name

    def sentence(self, lang: str, rng: random.Random) -> Example:
        return self.fill(rng.choice(self._templates[lang]), lang, rng)

    def layout(self, rng: random.Random) -> Example:
        """A list or a table: of places, or of people or things, which look the same."""
        lang = rng.choice(["en"] * 8 + list(LANGUAGES))
        cell = rng.choice(
            ["{place}"] * 4 + ["{town}"] * 4 + ["{country}", "{person}", "{word}", "{job}"]
        )
        row = _chosen(rng.choice(self._templates["rows"]), rng).replace("{cell}", cell)
        parts = list(self.fill(rng.choice(self._templates["heads"]), lang, rng)) * (
            rng.random() < 0.6
        )
        for _ in range(rng.choice([1, 2, 3, 3, 4, 5])):
            parts += [
                Segment(s.text.capitalize(), "o") if cell == "{word}" else s
                for s in self.fill(row, lang, rng)
            ]
        return tuple(parts)

    def hashtags(self, example: Example, rng: random.Random) -> Example:
        """The same sentence, with hashtags after it."""
        parts = list(example)
        for _ in range(rng.randint(1, 2)):
            style = rng.choice([str, str, str.lower])
            tag = self.fill(rng.choice(self._templates["hashtags"]), "en", rng)
            parts += [
                Segment(" #", "o"),
                *(Segment(style(regex.sub(r"\W", "", s.text)), s.labels) for s in tag),
            ]
        return tuple(parts)

    def swap(self, example: Example, lang: str, rng: random.Random) -> Example:
        """With other places of the same sort, so that it is the context that is learnt."""

        def other(segment: Segment) -> Segment:
            if not is_mention(segment) or "d" in segment.labels or rng.random() < 0.3:
                return segment
            matches = self._names.gazetteer.exact(segment.text)
            if lang in ("fi", "pl", "ru") and not (matches and matches[0].how == "name"):
                alike = self._by_ending.get((lang, segment.text[-2:]), [segment.text])
                return Segment(rng.choice(alike), segment.labels)
            if (
                not matches
                or lang not in LANGUAGES
                or (sort := sort_of(matches[0].place)) == "other"
            ):
                return segment
            name = self._names.name(lang, sort if rng.random() < 0.7 else "town", rng)
            upper = segment.text.isupper() and len(segment.text) > 4
            return Segment(name.upper() if upper else name, segment.labels)

        return tuple(map(other, example))
