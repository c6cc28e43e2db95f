"""Learn what languages add to names, from simplemma's dictionaries and the gazetteer itself."""

import json
import lzma
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from os.path import commonprefix
from pathlib import Path

from simplemma.strategies.dictionaries import DefaultDictionaryFactory

from topolocate.models.gazetteer.affixes import LONGEST_ENDING, Rules
from topolocate.models.gazetteer.index import PROMINENT, Index
from topolocate.models.gazetteer.matching import UNSPACED
from topolocate.models.gazetteer.names import normalise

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


def _rules(
    changes: Counter[tuple[str, str]], words: Iterable[str], least: int, rarest: float
) -> Rules:
    """A change's probability is its share of the words with its ending."""
    endings = {ending for (ending, _), count in changes.items() if count >= least}
    totals = Counter(
        word[-n:]
        for word in words
        for n in range(1, min(LONGEST_ENDING, len(word) - 2) + 1)
        if word[-n:] in endings
    )
    rules: Rules = defaultdict(dict)
    for (ending, base), count in changes.most_common():
        if count >= least and len(rules[ending]) < 8 and count >= rarest * totals[ending]:
            rules[ending][base] = round(min(count / totals[ending], 1), 3)
    return {ending: bases for ending, bases in rules.items() if bases}


def _inflection(
    forms: list[tuple[str, str]], lemmas: Mapping[str, str], names: set[str], adjectives: Rules
) -> Rules:
    """From the words that are also a place's name or end as its adjectives do: few are verbs."""
    endings = tuple(ending for ending in adjectives if len(ending) > 2)
    wanted = {word: key for word, key in lemmas.items() if key in names}
    wanted |= [(word, key) for word, key in sorted(lemmas.items()) if key.endswith(endings)][::5]
    pairs = {(normalise(form), wanted[word]) for form, word in forms if word in wanted}
    changes = Counter(filter(None, (_change(*pair) for pair in sorted(pairs))))
    return _rules(changes, (form for form, _ in pairs), 4, 0.004)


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
    return _rules(Counter(dict(changes.most_common(80))), {word for word, _ in pairs}, 5, 0.02)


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
    tables: dict[str, dict[str, Rules]] = {"inflection": {}, "derivation": {}}
    for language, code in DICTIONARIES.items():
        forms = dictionary(code)
        lemmas = {word: normalise(word) for word in {word for _, word in forms}}
        adjectives = _derivation(set(lemmas.values()), tagged[language] | tagged["*"])
        tables["derivation"][language] = adjectives
        tables["inflection"][language] = _inflection(forms, lemmas, own_names, adjectives)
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
    content = {**tables, "clitics": clitics, "generic": generic}
    path.write_bytes(lzma.compress(json.dumps(content, ensure_ascii=False).encode()))
