"""What languages do to a name: endings, clitics, generic words and other spellings."""

import json
import lzma
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.arrays import ranges, stacked, taken
from topolocate.models.gazetteer.hashing import Hashes, Keys, joined
from topolocate.models.gazetteer.index import CLITIC, DERIVED, EMBEDDED, INFLECTED, WRITTEN
from topolocate.models.text.keys import normalise
from topolocate.models.text.tokens import Ints

LONGEST_ENDING = 9
_SHORTEST_STEM = 2

#: By ending: each that it may be in place of, with how probable that is.
Rules = dict[str, dict[str, float]]

#: The rules for an unknown language are few, but those of other scripts cost Latin words nothing.
_OWN_SCRIPTS = ["ru", "uk", "el", "ar"]
#: Endings are learned from dictionaries. These few clitics are in none: Korean's particles,
#: Bengali's case markers, and Hebrew's prefixes beyond those of the stored table.
_ENCLITICS = """
    은 는 이 가 을 를 의 에 와 과 도 만 로 으로 에서 에는 에도 에선 에게 에서는 에서도 에서의
    에서만 에서부터 로는 으로는 로의 으로의 로부터 으로부터 까지 까지는 부터 보다 처럼 와의
    과의 와는 과는 이나 나 이며 이다 입니다 인 이란 이라는 라는 마저 조차
    র ের তে ে য় য়ে য়ের কে েও তেও েই সহ""".split()  # noqa: SIM905
_PROCLITICS = "ה כ ש ול ומ וה שב של שמ מה כשב לכ".split()  # noqa: SIM905
#: And these endings make adjectives in Persian, Hebrew, Hindi and Bengali.
_ADJECTIVES = ("ی", "یی", "ایی", "ای", "י", "ית", "ים", "ी", "ीय", "ী", "ীয়")
#: A dictionary gives an adjective as masculine, but in a name it agrees with its noun.
_AGREEING = {
    "ru": {"ой ую": "ая", "ей юю": "яя", "ого ому ом ым": "ое", "его ему ем им": "ий"}
    | {"ых ым ыми": "ые", "их им ими": "ие"},
    "uk": {"ої ій ою": "а", "ого ому им": "е", "их ими": "і"},
    "pl": {"iej ej": "a", "ych ymi ego ym": "e", "ich imi iego im": "ie"},
    "el": {"ο": "ος"},
}
#: Korean's and Thai's words for divisions and towns, of which the gazetteer has too few examples.
_KOREAN_GENERIC = "시 군 구 도 주 성 현 읍 면 동 리 특별시 광역시".split()  # noqa: SIM905
_THAI_GENERIC = "จ อ ต จังหวัด อำเภอ ตำบล กรุง นคร เมือง ประเทศ รัฐ".split()  # noqa: SIM905

#: Railway towns go with and without these, but in a text they mostly name a building.
_FACILITIES = ("station", "depot", "junction")


class Forms(NamedTuple):
    """What some keys may be forms of, each as the sum and number of its letters."""

    which: Ints
    sum: Hashes
    length: Ints
    variant: Ints
    probability: NDArray[np.floating]
    before: Ints  # the characters of a clitic in the text, on each side
    after: Ints

    def take(self, at: NDArray[Any]) -> "Forms":
        return taken(self, at)


class _Changes(NamedTuple):
    """Rules in order of `affix`: a sum of letters, plus the number of a language."""

    affix: Hashes
    sum: Hashes  # of what takes its place
    length: Ints
    variant: Ints
    probability: NDArray[np.floating]
    characters: Ints

    def fitting(self, affixes: Hashes) -> tuple[Ints, "_Changes"]:
        starts = self.affix.searchsorted(affixes)
        found = np.flatnonzero(self.affix.take(starts, mode="clip") == affixes)
        counts = self.affix.searchsorted(affixes[found], "right") - starts[found]
        which, at = ranges(starts[found], counts)
        return found[which], taken(self, at)


@cache
def _tables() -> dict[str, Any]:
    tables: dict[str, Any] = json.loads(
        lzma.decompress((EMBEDDED / "affixes.json.xz").read_bytes())
    )
    return tables


def _changes(rules: Sequence[tuple[Any, ...]]) -> _Changes:
    """Each is a language, an affix, what takes its place, and the last three fields."""
    language, old, new, *rest = zip(*rules, strict=True)
    affixes, others = Keys(old), Keys(new)
    affix = affixes.sums(affixes.start, affixes.end) + np.array(language, np.uint64)
    sums = others.sums(others.start, others.end)
    columns = affix, sums, others.end - others.start, *map(np.array, rest)
    return taken(_Changes._make(columns), np.argsort(affix, kind="stable"))


@cache
def _endings() -> _Changes:
    tables = _tables()
    rules = [
        (number, old, new, variant, probability, 0)
        for sort, variant in (("inflection", INFLECTED), ("derivation", DERIVED))
        for number, language in enumerate(tables["inflection"])
        for source in [language] + _OWN_SCRIPTS * (not language)
        for old, bases in tables[sort][source].items()
        for new, probability in bases.items()
    ]
    rules += [
        (number, normalise(old), normalise(new), INFLECTED, 0.1, 0)
        for language, changes in _AGREEING.items()
        for number in language_numbers([language, ""]).tolist()
        for endings, new in changes.items()
        for old in endings.split()
    ]
    listed = [(normalise(clitic), "", CLITIC, 1.0, len(clitic)) for clitic in _ENCLITICS]
    listed += [
        (normalise(generic + particle), "", CLITIC, 0.5, len(particle))
        for generic in _KOREAN_GENERIC
        for particle in ("", *_ENCLITICS)
        if particle >= "가" or not particle
    ]
    listed += [(normalise(ending), "", DERIVED, 0.5, 0) for ending in _ADJECTIVES]
    languages = range(len(tables["inflection"]))
    return _changes(rules + [(number, *rule) for number in languages for rule in listed])


@cache
def _beginnings() -> _Changes:
    pairs = [pair for own in _tables()["clitics"].values() for pair in own]
    pairs += [(clitic, "") for clitic in _PROCLITICS]
    # An article is part of the name as it is written, though the gazetteer may lack it.
    lengths = (len(old.removesuffix("ال").replace("لل", "ل")) for old, _ in pairs)
    return _changes([(0, *pair, CLITIC, 1.0, n) for pair, n in zip(pairs, lengths, strict=True)])


def language_numbers(languages: Sequence[str]) -> Ints:
    """A language with no rules of its own has those of all the major ones."""
    numbers = {language: at for at, language in enumerate(_tables()["inflection"])}
    return np.array([numbers.get(language, numbers[""]) for language in languages], np.intp)


def forms_of(keys: Keys, key: Ints, language: Ints, regular: NDArray[np.bool_]) -> Forms:
    """Each key as it is and, where `regular`, less a clitic and with another ending."""
    start, end = keys.start[key], keys.end[key]
    ones, zeros = np.ones(len(key)), np.zeros(len(key), np.intp)
    sums = keys.sums(start, end)
    own = Forms(np.arange(len(key)), sums, end - start, zeros + WRITTEN, ones, zeros, zeros)
    room = (end - start - _SHORTEST_STEM).clip(0) * regular

    first = np.append(keys.letters, 0)[start]
    semitic = (first >= 0x590) & (first < 0x700)
    which, cut = ranges(start + 1, room.clip(max=4) * semitic)
    found, rule = _beginnings().fitting(keys.sums(start[which], cut))
    which, cut = which[found], cut[found]
    sums, lengths = joined(rule.sum, rule.length, keys.sums(cut, end[which])), end[which] - cut
    rest = rule.variant, rule.probability, rule.characters, zeros[which]
    bare = Forms(which, sums, rule.length + lengths, *rest)

    stems = stacked(own, bare)
    room = np.concatenate([room, lengths - _SHORTEST_STEM]).clip(0, LONGEST_ENDING)
    which, size = ranges(np.ones(len(room), np.intp), room)
    word = stems.which[which]
    endings = keys.sums(end[word] - size, end[word])
    found, rule = _endings().fitting(endings + language[word].astype(np.uint64))
    stems = stems.take(which[found])
    lengths = stems.length - size[found]
    sums = joined(stems.sum, lengths, rule.sum - endings[found])
    rest = rule.variant, rule.probability, stems.before, rule.characters
    changed = Forms(stems.which, sums, lengths + rule.length, *rest)
    return stacked(own, bare, changed)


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


@cache
def generic_words() -> dict[str, list[str]]:
    """Words such as "provincia" and 省 that a name can do without, and the kinds that have each."""
    words = (
        dict.fromkeys(_KOREAN_GENERIC + _THAI_GENERIC, ["civil", "ppl", "capital"])
        | _tables()["generic"]
    )
    return {normalise(word): kinds for word, kinds in words.items() if word not in _FACILITIES}
