"""Make examples: fill templates, swap names, and lay names out as lists, tables and hashtags."""

import random
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import airportsdata
import regex
from faker import Faker

from recognition.names import LOCALES, Names, country_name
from topolocate.models.recognition.examples import Example, Segment, is_mention
from topolocate.models.recognition.labels import FACILITIES, SORTS

TEMPLATES = [Path(__file__).with_name(name) for name in ("templates.txt", "phrases.txt")]
_SLOT = regex.compile(r"\[(?:([a-z?]+):)?([^\]]*)\]|\{(\w+)\}")
_CHOICE = regex.compile(r"\(([^()|]*(?:\|[^()|]*)+)\)")
_FAKED = {
    "person": "name",
    "first": "first_name",
    "company": "company",
    "word": "word",
    "job": "job",
}
_NUMBERS = {"year": (1700, 2030), "n": (1, 300), "k": (4, 20), "zip": (1000, 99999)}
_GAZETTEER = {"town": "town", "area": "state", "country": "country"}
_INFLECTED = ("fi", "pl", "ru", "tr", "bn", "ar")


@cache
def _faker(lang: str) -> Faker:
    return Faker(LOCALES[lang], use_weighting=False)


def read_templates() -> dict[str, list[str]]:
    templates: dict[str, list[str]] = defaultdict(list)
    for line in "".join(path.read_text("utf-8") for path in TEMPLATES).splitlines():
        if line.startswith("== "):
            section = templates[line[3:]]
        elif line and not line.startswith("; "):
            section.append(line.replace("\\n", "\n").replace("\\t", "\t"))
    return templates


def _chosen(template: str, rng: random.Random) -> str:
    while _CHOICE.search(template):
        template = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), template)
    return template.replace("⟨", "(").replace("⟩", ")")


def _span(kind: str | None, parts: list[Segment]) -> list[Segment]:
    """What stands in square brackets. Only a site keeps the place inside it."""
    if kind == "site":
        return [Segment(p.text, "g" if is_mention(p) else "f", ("site",)) for p in parts]
    text = "".join(part.text for part in parts)
    if kind in SORTS:
        return [Segment(text, "f" if kind in FACILITIES else "n", (kind,))]
    return [Segment(text, kind or "n", parts[0].sorts if len(parts) == 1 else ())]


def _with_article(segment: Segment, lang: str, rng: random.Random) -> Example:
    """English mostly puts one before a country's initials."""
    initials = lang == "en" and "country" in segment.sorts and len(segment.text) < 5
    article = initials and segment.text.isupper() and rng.random() < 0.7
    return (Segment("the ", "o"),) * article + (segment,)


class Generator:
    """`inflected` are examples whose names may stand in for others that end alike."""

    def __init__(self, names: Names, inflected: Iterable[tuple[str, Example]]) -> None:
        self._names, self._templates = names, read_templates()
        self._demonyms = sorted(key.title() for key in names.demonyms["en"] if key.isascii())
        airports = airportsdata.load("IATA").items()
        self._airports = [code for code, own in airports if "International" in own["name"]]
        self._by_ending: dict[tuple[str, str], list[str]] = defaultdict(list)
        for lang, name in sorted(
            {(g, s.text) for g, e in inflected for s in e if "n" in s.labels[0]}
        ):
            self._by_ending[lang, name[-2:]].append(name)

    def fill(self, template: str, lang: str, rng: random.Random) -> Example:
        """See the head of templates.txt."""
        names, faker, template = self._names, _faker(lang), _chosen(template, rng)
        faker.seed_instance(rng.random())
        town = names.place(lang, "town", rng)
        while ("{code}" in template or "{dotted}" in template) and not names.code(town):
            town = names.place("en", "town", rng)

        def slot(name: str) -> Example:
            if phrases := self._templates.get(f"{lang} {name}"):
                return self.fill(rng.choice(phrases), lang, rng)
            return _with_article(single(name), lang, rng)

        def single(name: str) -> Segment:
            if name in _FAKED:
                return Segment(getattr(faker, _FAKED[name])(), "o")
            if name in _NUMBERS:
                return Segment(str(rng.randint(*_NUMBERS[name])), "o")
            if name in ("place", "other", *_GAZETTEER):
                sort = _GAZETTEER.get(name) or rng.choice(
                    ["town"] * 5 + ["country", "state"]
                    if name == "place"
                    else ["water", "terrain", "region"]
                )
                written = names.name(lang, sort, rng)
                return Segment(written, "n", tuple(sorted({sort, *names.sorts(written)})))
            if name in ("surname", "brand"):
                namesake = name == "brand" or rng.random() < 0.4
                return Segment(self._namesake(lang, rng) if namesake else faker.last_name(), "o")
            makers = {
                "Word": lambda: Segment(faker.word().capitalize(), "o"),
                "stem": lambda: Segment(self._stem(lang, rng), "o"),
                "demonym": lambda: Segment(rng.choice(self._demonyms), "d"),
                "airport": lambda: Segment(rng.choice(self._airports), "n", ("site",)),
                "HERE": lambda: Segment(town.name.upper(), "n", ("town",)),
                "here": lambda: Segment(names.written(town, lang, rng), "n", ("town",)),
                "dotted": lambda: Segment(names.dotted(town, rng) or "", "n", ("state",)),
                "state": lambda: Segment(town.admin1 or town.name, "n", ("state",)),
                "code": lambda: Segment(names.code(town) or "", "n", ("state",)),
                "nation": lambda: Segment(
                    country_name(town.country or "FR", lang), "n", ("country",)
                ),
                "iso": lambda: Segment(town.country or "FR", "?"),
            }
            return makers[name]()

        def filled(template: str) -> list[Segment]:
            parts, at = [], 0
            for match in _SLOT.finditer(template):
                parts.append(Segment(template[at : match.start()], "o"))
                parts += slot(match[3]) if match[3] else _span(match[1], filled(match[2]))
                at = match.end()
            return [part for part in (*parts, Segment(template[at:], "o")) if part.text]

        return tuple(filled(template))

    def _namesake(self, lang: str, rng: random.Random) -> str:
        """A town's name of one word, to be a person's or a brand's."""
        while not regex.fullmatch(r"[\p{L}\p{M}]+", name := self._names.name(lang, "town", rng)):
            pass
        return name

    def _stem(self, lang: str, rng: random.Random) -> str:
        """A Chinese or Japanese town's name, less the word for its rank."""
        pattern = r"(\p{Han}{2,3}?)[市区县縣町村镇鎮]?"
        while not (match := regex.fullmatch(pattern, self._names.name(lang, "town", rng))):
            pass
        return match[1]

    def sentence(self, lang: str, rng: random.Random) -> Example:
        return self.fill(rng.choice(self._templates[lang]), lang, rng)

    def phrase(self, lang: str, kind: str, rng: random.Random) -> Example:
        return self.fill(f"{{{kind}}}", lang, rng)

    def layout(self, rng: random.Random) -> Example:
        """A list or a table: of places, or of people or things, which look the same."""
        lang = rng.choice(["en"] * 8 + list(LOCALES))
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
                *(s._replace(text=style(regex.sub(r"\W", "", s.text))) for s in tag),
            ]
        return tuple(parts)

    def other_name(self, segment: Segment, lang: str, rng: random.Random) -> Example:
        """Another place to stand where this one does."""
        if lang not in LOCALES or segment.labels[0] == "d":
            return (segment,)
        if segment.labels in ("f", "fg"):
            return self.phrase(lang, rng.choice(FACILITIES), rng) if lang == "en" else (segment,)
        if not self._names.places(segment.text):  # it may be inflected
            alike = self._by_ending.get((lang, segment.text[-2:])) if lang in _INFLECTED else None
            return (Segment(rng.choice(alike), "nfg") if alike else segment,)
        sorts = [sort for sort in segment.sorts if sort in _GAZETTEER.values()]
        if not sorts:
            return (segment,)
        if segment.labels == "n" and sorts == ["town"] and rng.random() < 0.4:
            kind = rng.choice([*FACILITIES, "feature", "organisation"])
            article = (Segment("the ", "o"),) * (lang == "en" and kind == "organisation")
            return article + self.phrase(lang, kind, rng)
        sort = rng.choice(sorts) if rng.random() < 0.7 else "town"
        name = self._names.name(lang, sort, rng)
        upper = segment.text.isupper() and len(segment.text) > 4
        sorts = sorted({sort, *self._names.sorts(name)})
        other = Segment(name.upper() if upper else name, segment.labels, tuple(sorts))
        return _with_article(other, lang, rng)

    def swap(self, example: Example, lang: str, rng: random.Random) -> Example:
        """With other places of the same sort, so that it is the context that is learnt."""
        return tuple(
            part
            for old in example
            for part in (
                self.other_name(old, lang, rng) if is_mention(old) and rng.random() < 0.7 else [old]
            )
        )

    def renamed(self, document: Example, rng: random.Random) -> Example:
        """An English document with some places changed, each in the same way all through."""

        @cache
        def other(name: str) -> str:
            sorts = [s for s in self._names.sorts(name) or ["town"] if s in _GAZETTEER.values()]
            if not sorts or not regex.fullmatch(r"\p{Lu}\p{Ll}+", name) or rng.random() < 0.5:
                return name
            return self._names.name("en", rng.choice(sorts), rng)

        return tuple(s._replace(text=other(s.text)) if s.labels[0] == "n" else s for s in document)
