"""The corpora that train the shipped recogniser, as examples, less the parts kept for scoring."""

import hashlib
import json
import lzma
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import regex

from recognition.projection import Projector
from recognition.teacher import Entity
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.examples import Example, Segment, Span, sentences

#: Each corpus's share of the examples, and the labels that its unmarked text may have.
CORPORA = {
    "ner/open/btc-en": (2.0, "ode"),
    "ner/open/wnut17-en": (1.0, "ode"),
    "ner/open/wikigold-en": (2.5, "ode"),
    "ner/open/uner-en": (2.5, "ode"),
    "ner/open/uner-zh": (6.0, "ode"),
    "ner/open/uner-da": (1.5, "ode"),
    "ner/open/uner-de": (1.2, "ode"),
    "ner/open/uner-pt": (4.5, "ode"),
    "ner/open/uner-ru": (1.5, "ode"),
    "ner/open/uner-sv": (1.2, "ode"),
    "ner/open/turku-fi": (5.0, "ode"),
    "ner/open/stockmark-ja": (5.5, "ode"),
    "world/open/idrisi-en": (1.5, "onde"),
    "world/open/idrisi-ar": (2.2, "onde"),
    "world/open/schnitzler-de": (1.0, "ode"),
    "world/open/newseye-de": (1.2, "ode"),
    "world/open/newseye-fr": (1.5, "ode"),
    "world/open/newseye-fi": (0.8, "ode"),
    "world/open/newseye-sv": (1.0, "ode"),
}
#: The same for each language of the translated texts.
TRANSLATIONS = {
    "en": 4.0, "es": 3.0, "ar": 2.5, "ru": 3.0, "de": 2.2, "zh": 1.0, "it": 2.0, "nl": 2.0,
    "pl": 2.2, "fr": 2.0, "id": 1.3, "pt": 1.0, "sv": 0.8, "fi": 0.8, "ja": 0.8, "uk": 0.4,
    "tr": 0.4, "ro": 0.4,
}  # fmt: skip

_CONTRACTIONS = {"de": "d", "em": "n", "por": "pel", "a": "a"}
_SPLIT = regex.compile(r"\b(de|em|por|a) ([oa]s?)\b", regex.IGNORECASE)


def records(path: Path) -> Iterator[dict[str, Any]]:
    with lzma.open(path.with_name(path.name + ".jsonl.xz"), "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _fold(id: str) -> int:
    return int(hashlib.sha256(id.encode()).hexdigest(), 16) % 10


def held_out(record: dict[str, Any]) -> bool:
    """Tweets of one event repeat each other, so whole events are kept out."""
    return _fold(record["source"]) < 4 if "source" in record else _fold(record["id"]) == 0


def _contracted(match: regex.Match[str]) -> str:
    word = (_CONTRACTIONS[match[1].lower()] + match[2].lower()).replace("aa", "à")
    return word.capitalize() if match[1][0].isupper() else word


def _states(text: str, spans: list[Span], gazetteer: Gazetteer) -> Iterator[Span]:
    """Universal NER calls a country an organisation where it acts, and leaves it unmarked here."""
    for word in regex.finditer(r"\p{Lu}\w+", text):
        if all(word.end() <= start or end <= word.start() for start, end, _ in spans):
            found = gazetteer.exact(word[0]) or gazetteer.variants(word[0], respelt=False)
            if found and found[0].place.population > 1_000_000:
                yield *word.span(), "?"


def corpus(data: Path, name: str, gazetteer: Gazetteer) -> Iterator[Example]:
    for record in records(data / name):
        if held_out(record) or _fold(record["id"]) == 0:
            continue
        text = record["text"]
        # Some mark a whole address or a handle as one place.
        spans = [
            (
                t["start"],
                t["end"],
                "?" if regex.search(r"[,(@\d]|.#", text[t["start"] : t["end"]]) else "n",
            )
            for t in record["toponyms"]
        ]
        if "uner" in name:
            spans += list(_states(text, spans, gazetteer))
        for example in sentences(text, spans, CORPORA[name][1]):
            if name.endswith("uner-pt"):  # its "de as" is "das" in real text
                example = tuple(Segment(_SPLIT.sub(_contracted, s.text), s.labels) for s in example)
            yield example


def parallel_lines(data: Path) -> dict[str, dict[tuple[str, int], str]]:
    """By language, then by article and line. Three tenths of NTREX are kept out."""
    lines: dict[str, dict[tuple[str, int], str]] = defaultdict(dict)
    for name in ("ntrex", "xquad"):
        for record in records(data / "ner/unlabelled" / name):
            article = record["id"].partition("/")[2]
            if name == "xquad" or _fold(article) > 2:
                for number, line in enumerate(record["text"].split("\n")):
                    lines[record["lang"]][article, number] = line
    return lines


def translations(
    data: Path, entities: dict[str, list[Entity]], projector: Projector
) -> Iterator[tuple[str, list[Example]]]:
    lines = parallel_lines(data)
    english: dict[tuple[str, int], tuple[str, list[Span]]] = {
        key: (line, projector.english(line, entities.get(line, [])))
        for key, line in lines["en"].items()
    }
    yield "en", [e for line, spans in english.values() for e in sentences(line, spans, "o")]
    # A few of XQuAD's paragraphs have a line end inside them in some language.
    lengths = {lang: Counter(article for article, _ in own) for lang, own in lines.items()}
    for lang in list(TRANSLATIONS)[1:]:
        keys = [key for key in lines[lang] if lengths[lang][key[0]] == lengths["en"][key[0]]]
        sources, own = [english[key] for key in keys], [lines[lang][key] for key in keys]
        yield lang, list(projector.project(sources, own, lang))
