"""What languages do to a name: endings, clitics, generic words and other spellings."""

import json
import lzma
from functools import cache
from pathlib import Path
from typing import Any

AFFIXES = Path(__file__).parents[1] / "data" / "gazetteer" / "affixes.json.xz"
LONGEST_ENDING = 9
_SHORTEST_STEM = 2

#: By ending: each that it may be in place of, with how probable that is.
Rules = dict[str, dict[str, float]]


@cache
def _tables() -> dict[str, Any]:
    tables: dict[str, Any] = json.loads(lzma.decompress(AFFIXES.read_bytes()))
    return tables


@cache
def rules(sort: str, lang: str) -> Rules:
    """A language's rules of "inflection" or "derivation". Under "" are those of all languages."""
    tables: dict[str, Rules] = _tables()[sort]
    return tables.get(lang, tables[""])


def rewrite(key: str, table: Rules) -> dict[str, float]:
    """What the key may be a form of, by the ending of its last word, and how probably."""
    found: dict[str, float] = {}
    word = len(key) - key.rfind(" ") - 1
    for length in range(1, min(LONGEST_ENDING, word - _SHORTEST_STEM) + 1):
        for ending, probability in table.get(key[-length:], {}).items():
            base = key[:-length] + ending
            found[base] = max(found.get(base, 0), probability)
    return found


def respell(key: str) -> dict[str, float]:
    """The key with one habit of spelling changed, such as "w" for "v", and how common that is."""
    table: Rules = _tables()["spelling"]
    found = {}
    for start in range(len(key)):
        for old in (key[start], key[start : start + 2]):
            for new, probability in table.get(old, {}).items():
                found[key[:start] + new + key[start + len(old) :]] = probability
                found[key.replace(old, new)] = probability
    return found


def without_clitics(key: str) -> list[str]:
    """Less what is written as part of the first word, as Arabic's "and" and "in" are."""
    return [
        start + key[len(clitic) :]
        for clitic, start in _tables()["clitics"].get(key[0], ())
        if key.startswith(clitic) and len(key) > len(clitic) + 1
    ]


def generic_words() -> dict[str, list[str]]:
    """Words such as "provincia" and 省 that a name can do without, and the kinds that have each."""
    words: dict[str, list[str]] = _tables()["generic"]
    return words
