"""The texts that train the shipped recogniser, less the parts kept for scoring."""

import hashlib
import json
import lzma
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

#: Each corpus's share of the examples, and the labels that its unmarked text may have.
CORPORA = {
    "ner/open/btc-en": (3.0, "o"),
    "ner/open/wnut17-en": (1.5, "o"),
    "ner/open/wikigold-en": (2.5, "o"),
    "ner/open/uner-en": (2.5, "of"),
    "ner/open/gum-en": (2.5, "of"),
    "ner/open/fewnerd-en": (4.0, "o"),
    "ner/open/litbank-en": (1.5, "of"),
    "ner/open/uner-zh": (5.0, "ode"),
    "ner/open/uner-da": (2.0, "ode"),
    "ner/open/uner-de": (1.2, "ode"),
    "ner/open/uner-pt": (4.5, "ode"),
    "ner/open/uner-ru": (1.2, "ode"),
    "ner/open/uner-sv": (1.2, "ode"),
    "ner/open/turku-fi": (4.0, "odef"),
    "ner/open/stockmark-ja": (4.0, "odefg"),
    "ner/open/hiner-hi": (4.0, "ode"),
    "ner/open/klue-ko": (3.0, "ode"),
    "ner/open/turkishwiki-tr": (4.5, "ode"),
    "ner/open/thainer-th": (4.0, "odef"),
    "ner/open/bengaliner-bn": (2.5, "odef"),
    "ner/open/idner-id": (1.5, "ode"),
    "ner/open/aqmar-ar": (3.0, "ode"),
    "ner/open/wojood-ar": (1.5, "ode"),
    "world/open/idrisi-en": (1.5, "onef"),
    "world/open/idrisi-ar": (2.0, "ondef"),
    "world/open/schnitzler-de": (1.5, "ode"),
    "world/open/newseye-de": (1.2, "ode"),
    "world/open/newseye-fr": (1.5, "ode"),
    "world/open/newseye-fi": (0.8, "ode"),
    "world/open/newseye-sv": (1.0, "ode"),
}
#: English news with every kind of mention marked. Only the last stage of training sees it.
NEWS = ("geovirus", "lgl", "trnews")
#: Descriptions of places, addresses and reports, which count as plain text.
LOCATIONS = "locations/open"
#: The network has no pieces for the scripts of these languages.
_WITHOUT_PIECES = ("am", "ta")


def records(path: Path) -> Iterator[dict[str, Any]]:
    with lzma.open(path.with_name(path.name + ".jsonl.xz"), "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def fold(id: str) -> int:
    return int(hashlib.sha256(id.encode()).hexdigest(), 16) % 10


def held_out(record: dict[str, Any]) -> bool:
    """Tweets of one event repeat each other, so whole events are kept out."""
    return fold(record["source"]) < 4 if "source" in record else fold(record["id"]) == 0


def training_records(path: Path) -> Iterator[dict[str, Any]]:
    return (r for r in records(path) if not held_out(r) and fold(r["id"]))


def plain_sources(data: Path) -> list[str]:
    paths = [*(data / "ner/unlabelled").iterdir(), *(data / LOCATIONS).iterdir()]
    return sorted(str(path.relative_to(data)).removesuffix(".jsonl.xz") for path in paths)


@cache
def plain_texts(data: Path, source: str) -> list[tuple[str, str]]:
    """Each text and its language. Three tenths of NTREX are kept out, in all languages alike."""
    return [
        (record["text"], record.get("lang", "en"))
        for record in records(data / source)
        if "ntrex" not in source or fold(record["id"].partition("/")[2]) > 2
    ]


def all_texts(data: Path) -> Iterator[str]:
    for source in plain_sources(data):
        yield from (text for text, lang in plain_texts(data, source) if lang not in _WITHOUT_PIECES)
    for name in CORPORA:
        yield from (record["text"] for record in training_records(data / name))
