"""Learn what languages add to names, from simplemma's dictionaries and the gazetteer itself."""

import json
import lzma
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path

from simplemma.strategies.dictionaries import DefaultDictionaryFactory

from embedded.atlas import UNSPACED
from topolocate.models.gazetteer.affixes import LONGEST_ENDING, Rules
from topolocate.models.gazetteer.index import PROMINENT, Index
from topolocate.models.text.keys import normalise

#: The rules for an unknown language are those of these together.
MAJOR = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru", "fi", "sv", "ar", "uk", "el")
#: Each language, and simplemma's code for it.
DICTIONARIES = {"no": "nb"} | {code: code for code in (*MAJOR, "tr", "cs", "hu", "ro", "da")}
#: Arabic and Hebrew write "and", "in", "to" and "like" as part of the next word, before any
#: article. The dictionaries leave most of these forms out.
CLITICS = [
    *((joined + clitic, "") for joined in ("", "و", "ف") for clitic in ("", "ب", "ل", "ك")),
    *((joined + "لل", "ال") for joined in ("", "و")),
    *((joined + "ال", "") for joined in ("", "و", "ب", "وب")),
    *(("لل", ""), ("ו", ""), ("ב", ""), ("ל", ""), ("מ", ""), ("וב", "")),
][1:]


def dictionary(code: str) -> list[tuple[str, str]]:
    """Each form, with its lemma."""
    return list(DefaultDictionaryFactory(cache_max_size=0).get_dictionary(code).items())


def _change(form: str, base: str) -> tuple[str, str] | None:
    """The two endings. One that only loses letters keeps a letter of context."""
    stem = min(len(commonprefix([form, base])), len(form) - 1)
    fits = stem >= 2 and len(form) - stem <= LONGEST_ENDING and len(base) - stem <= 4
    return (form[stem:], base[stem:]) if fits and form != base else None


def _endings(words: Mapping[str, int], longest: int) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, weight in words.items():
        for cut in range(max(0, len(word) - longest), len(word) + 1):
            counts[word[cut:]] += weight
    return counts


def _rules(shares: Iterable[tuple[tuple[str, str], float]], least: float, most: int) -> Rules:
    """For each ending, the first few changes whose share is large enough."""
    rules: Rules = defaultdict(dict)
    for (ending, base), share in shares:
        if share >= least and len(rules[ending]) < most:
            rules[ending][base] = round(min(share, 1), 3)
    return dict(rules)


def _inflection(
    forms: list[tuple[str, str]], lemmas: Mapping[str, str], ends: Counter[str], adjectives: Rules
) -> Rules:
    """A change's probability is the share of the lemmas with that ending that undergo it.

    It is learned from the words that names end in, such as Finnish "joki", and those that end as
    the names' adjectives do: few of them are verbs.
    """
    endings = tuple(ending for ending in adjectives if len(ending) > 2)
    weights = dict.fromkeys([k for k in sorted(lemmas.values()) if k.endswith(endings)][::5], 1)
    weights |= {key: min(ends[key], 10) for key in lemmas.values() if key in ends}
    pairs = {(normalise(form), lemmas[word]) for form, word in forms if lemmas[word] in weights}
    changes: Counter[tuple[str, str]] = Counter()
    for form, key in sorted(pairs):
        if change := _change(form, key):
            changes[change] += weights[key]
    totals = _endings(weights, 4)
    common = ((change, n) for change, n in changes.most_common() if n >= 8)
    return _rules(((change, n / (totals[change[1]] + 10)) for change, n in common), 0.01, 10)


def _derivation(words: set[str], names: set[str]) -> Rules:
    """From the words that start as a well-known name does: "Berliner", "московский"."""
    stems = defaultdict(list)
    for name in names:
        for cut in range(3):
            if len(name) - cut >= 5:
                stems[name[: len(name) - cut]].append(name)
    pairs = {
        (word, name)
        for word in words - names
        for end in range(5, len(word))
        for name in stems.get(word[:end], ())
    }
    changes = Counter(filter(None, (_change(*pair) for pair in sorted(pairs))))
    totals = _endings({word: 1 for word, _ in pairs}, LONGEST_ENDING)
    common = ((change, n) for change, n in changes.most_common(80) if n >= 5)
    return _rules(((change, n / totals[change[0]]) for change, n in common), 0.02, 8)


def _respelling(word: str, other: str) -> tuple[str, str] | None:
    """The letter or two in which they differ. One that is added or lost keeps that before it."""
    start = len(commonprefix([word, other]))
    end = len(commonprefix([word[start:][::-1], other[start:][::-1]]))
    if start + end == min(len(word), len(other)):
        start -= 1
    old, new = word[start : len(word) - end], other[start : len(other) - end]
    fits = start >= 0 and start + end >= 4 and max(len(old), len(new)) <= 2
    return (old, new) if fits and old != new and (old + new).isalpha() else None


def _spelling(keys: Mapping[str, set[str]], names: Mapping[str, str]) -> Rules:
    """How a place's other spellings differ from its own name, or in other scripts from another."""
    changes: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    for id, own in keys.items():
        others = list(pairwise(sorted(key for key in own if not key.isascii())))
        pairs = [(key, names[id]) for key in sorted(own)] + others + [p[::-1] for p in others]
        for word, other in pairs:
            if abs(len(word) - len(other)) < 2 and (change := _respelling(word, other)):
                changes[change] += 1
                totals.update({*word, *map("".join, pairwise(word))})
    common = ((change, n) for change, n in changes.most_common() if n >= 40)
    return _rules(((change, n / totals[change[0]]) for change, n in common), 0.02, 3)


def _generic_words(keys: Mapping[str, set[str]], kinds: Mapping[str, str]) -> dict[str, list[str]]:
    """The words that many places' names have with and without."""
    seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
    everywhere: Counter[str] = Counter()
    for id, own in keys.items():
        optional, all_words = set(), set()
        for key in own:
            words = key.split()
            all_words.update(words)
            for cut in range(1, len(words)):
                if cut <= 3 and " ".join(words[cut:]) in own:
                    optional.update(words[:cut])
            if len(words) > 1 and " ".join(words[:-1]) in own:
                optional.add(words[-1])
            if UNSPACED.match(key[-1]):
                optional |= {key[cut:] for cut in range(2, len(key)) if key[:cut] in own}
        everywhere.update(all_words | optional)
        for word in optional:
            seen[word][kinds[id]] += 1
    return {
        word: sorted(kind for kind, n in counts.items() if n >= 0.1 * counts.total())
        for word, counts in sorted(seen.items())
        if counts.total() >= max(8, 0.3 * everywhere[word])
    }


def write_affixes(index: Index, path: Path) -> None:
    places = {place.id: place for place in index.places()}
    keys, tagged, own_names = defaultdict(set), defaultdict(set), set()
    for key, id, how, languages in index.names():
        keys[id].add(key)
        if how in ("name", "alternate"):
            own_names.add(key)
            if languages and " " not in key and index.prominence(id) >= PROMINENT:
                for language in (*languages, *["*"] * (how == "name")):
                    tagged[language].add(key)
    ends = Counter(
        key[cut:] for key in own_names if " " not in key for cut in range(len(key) - 3)[-10:]
    )
    tables: dict[str, dict[str, Rules]] = {"inflection": {}, "derivation": {}}
    for language, code in DICTIONARIES.items():
        forms = dictionary(code)
        lemmas = {word: normalise(word) for word in {word for _, word in forms}}
        adjectives = _derivation(set(lemmas.values()), tagged[language] | tagged["*"])
        tables["derivation"][language] = adjectives
        tables["inflection"][language] = _inflection(forms, lemmas, ends, adjectives)
    for table in tables.values():
        merged: Rules = defaultdict(dict)
        for ending, bases in (rule for language in MAJOR for rule in table[language].items()):
            for base, probability in bases.items():
                merged[ending][base] = max(merged[ending].get(base, 0), probability / 2)
        table[""] = {
            ending: dict(sorted(bases.items(), key=lambda item: -item[1])[:6])
            for ending, bases in merged.items()
        }
    clitics = defaultdict(list)
    for clitic, start in CLITICS:
        clitics[clitic[0]].append((clitic, start))
    kinds = {id: "ppl" if p.kind == "capital" else p.kind for id, p in places.items()}
    generic = _generic_words(keys, kinds)
    for word_kinds in generic.values():
        word_kinds += ["capital"] * ("ppl" in word_kinds)
    spelling = _spelling(keys, {id: normalise(place.name) for id, place in places.items()})
    content = {**tables, "spelling": spelling, "clitics": clitics, "generic": generic}
    path.write_bytes(lzma.compress(json.dumps(content, ensure_ascii=False).encode()))
