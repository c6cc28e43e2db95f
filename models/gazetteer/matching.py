"""The names in a gazetteer that a name, as someone wrote it, may be a form of."""

import html
import re
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel

from topolocate.models.gazetteer.affixes import (
    generic_words,
    respell,
    rewrite,
    rules,
    without_clitics,
)
from topolocate.models.gazetteer.index import PROMINENT, Index, Match
from topolocate.models.gazetteer.names import buckets, normalise, romanise

IRREGULAR = ("transliterated", "respelt")
VARIANTS = ("rejoined", "inflected", "derived", "shortened", *IRREGULAR)

_LONGEST, _MOST_WORDS, _MOST_KEYS = 80, 8, 10
#: A regular form this close is not likely to be a misspelling of something else.
_CONVINCING = 0.9
_LINE_END = re.compile(r"(?<=\w)(?:[-‐=⸗]\s+|\s*¬\s*)(?=\w)")
_HYPHEN = re.compile(r"(?<=\w)[-‐=⸗](\w)")
_IDEOGRAPH = re.compile(r"[\u3400-\u9fff]")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ELISION = re.compile(r"['’:]")
#: Chinese, Japanese, Korean and Thai join a name to what is around it.
UNSPACED = re.compile(r"[\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff]")


class Form(NamedTuple):
    """A key that a name may stand for."""

    key: str
    variant: str
    similarity: float
    least_prominence: int = 0
    kinds: Sequence[str] = ()  # what a generic word that was taken off says the place is

    def fit(self, match: Match, lang: str) -> float:
        """The similarity for one place of this key. 0 rules the place out."""
        if match.prominence < self.least_prominence:
            return 0
        if match.how == "abbreviation" and self.variant in ("derived", *IRREGULAR):
            return 0
        other_kind = bool(self.kinds) and match.place.kind not in self.kinds
        foreign = bool(lang and match.languages) and lang not in match.languages
        return round(self.similarity - 0.1 * other_kind - 0.03 * foreign, 3)


def _regular(key: str, lang: str) -> Iterator[Form]:
    """Inflected forms, and adjectives, which may be inflected in turn."""
    for bare in (key, *without_clitics(key)):
        clitic = 1.0 if bare == key else 0.97
        lemmas = rewrite(bare, rules("inflection", lang))
        if bare != key:
            yield Form(bare, "inflected", clitic)
        for lemma, probability in lemmas.items():
            yield Form(lemma, "inflected", clitic * _similarity(lemma, probability))
        likeliest = sorted(lemmas, key=lemmas.__getitem__)[-2:]
        for word, before in [(bare, 1.0), *((lemma, lemmas[lemma]) for lemma in likeliest)]:
            for name, probability in rewrite(word, rules("derivation", lang)).items():
                yield Form(name, "derived", _similarity(name, before * probability), PROMINENT)


def _similarity(key: str, probability: float) -> float:
    """Most strings of three letters name some place, so a short result counts for less."""
    return 0.98 * probability**0.04 - 0.08 * max(0, 4 - len(key))


def _without_generic_words(key: str, lang: str) -> Iterator[Form]:
    generic = generic_words()

    def kinds(word: str) -> list[str] | None:
        forms = (word, *without_clitics(word), *rewrite(word, rules("inflection", lang)))
        return next((generic[form] for form in forms if form in generic), None)

    if UNSPACED.match(key[-1]):
        for cut in range(max(2, len(key) - 5), len(key)):
            if key[cut:] in generic:
                yield Form(key[:cut], "shortened", 0.95, 0, generic[key[cut:]])
    words = key.split()
    for step in (1, -1):  # from the front, then from the back
        rest, first = words[::step], None
        while len(rest) > 1 and (found := kinds(rest.pop(0))):
            first = first or found
            short = " ".join(rest[::step])
            if len(short) > 2 and short not in generic:
                yield Form(short, "shortened", 0.93, 0, first)
                for form in _regular(short, lang):
                    similarity = 0.93 * form.similarity
                    yield Form(form.key, "shortened", similarity, form.least_prominence, first)


def _parts(key: str, lang: str) -> Iterator[Form]:
    """Names at either end of a longer one: "downtown Houston", "Süditalien", 東京都三鷹市."""
    unspaced = bool(UNSPACED.match(key[-1]))
    for cut in range(1, len(key)):
        if key[cut - 1] == " ":
            continue
        word = key[cut] == " "
        shortest = 2 if unspaced else 4 if word else 5
        for part, last in ((key[:cut], False), (key[cut:].lstrip(), True)):
            if len(part) < shortest or part in generic_words() or (" " in key and not word):
                continue
            # Addresses in these scripts end in their smallest place.
            similarity = 0.72 + 0.12 * len(part) / len(key) + 0.08 * (unspaced and last)
            least = 0 if unspaced else PROMINENT if word else 3 * PROMINENT
            yield Form(part, "shortened", similarity, least)
            if word:
                for form in _regular(part, lang):
                    yield Form(form.key, "shortened", similarity * form.similarity, 2 * least)


def _capitalised(name: str, lang: str) -> Iterator[Form]:
    """Without the common nouns around it: "Ingå socken", "реки Волги", "eastern Ukraine"."""
    words = _CAMEL_CASE.sub(" ", name).split()
    proper = [at for at, word in enumerate(words) if not word.islower()]
    if not proper or proper[-1] - proper[0] + 1 == len(words):
        return
    if len(key := normalise(" ".join(words[proper[0] : proper[-1] + 1]))) > 2:
        yield Form(key, "shortened", 0.86)
        for form in _regular(key, lang):
            yield form._replace(variant="shortened", similarity=0.86 * form.similarity)


def _spellings(key: str, lang: str) -> Iterator[Form]:
    """Common other spellings, which may be inflected too: "Cöln", "Wiipurissa"."""
    lemmas = rewrite(key, rules("inflection", lang))
    likeliest = sorted(lemmas, key=lambda lemma: (len(lemma), -lemmas[lemma]))[:3]
    for word, before in [(key, 1), *((w, _similarity(w, lemmas[w])) for w in likeliest)]:
        if len(word) > 3 and word.count(" ") < 2:
            for other, probability in respell(word).items():
                similarity = (0.97 - 0.35 / len(word)) * probability**0.02
                yield Form(other, "respelt", before * similarity)


def _differ_in_endings(key: str, other: str) -> bool:
    return all(
        len(commonprefix(pair)) >= max(min(3, *map(len, pair)), max(map(len, pair)) - 4)
        for pair in zip(key.split(), other.split(), strict=True)
    )


def _best(forms: list[Form]) -> dict[str, Form]:
    return {form.key: form for form in sorted(forms, key=lambda form: form.similarity)}


class Matcher:
    def __init__(self, indexes: Sequence[Index]) -> None:
        self._indexes = indexes

    def forms(self, name: str, lang: str, respelt: bool) -> list[Form]:
        """The closest few keys that the gazetteer has, other than the name's own."""
        if len(name) > _LONGEST:
            return []
        own, whole = normalise(name), _LINE_END.sub("", html.unescape(name))
        # Before a small letter, a hyphen may be left from the end of a line.
        joined = _HYPHEN.sub(lambda m: m[1] if m[1].islower() else m[0], whole)
        key = normalise(joined)
        if not key or key.count(" ") >= _MOST_WORDS:
            return []
        forms = [
            Form(normalise(_CAMEL_CASE.sub(" ", whole)), "rejoined", 0.97),
            Form(key.replace(" ", ""), "rejoined", 0.95),
            *_capitalised(joined, lang),
        ]
        for reading in dict.fromkeys([key, normalise(whole)]):
            forms += [Form(reading, "rejoined", 0.99), *_regular(reading, lang)]
            forms += _without_generic_words(reading, lang)
        if len(pieces := _ELISION.split(whole)) > 1:  # l'Italie, İzmir'de, USA:n
            capitalised = [piece for piece in pieces if not piece.islower()] or pieces
            forms.append(Form(normalise(max(capitalised, key=len)), "inflected", 0.97))
        regular = self._known(forms, own)
        if " " in key:
            for bare in (key, *without_clitics(key)):
                regular += self._agreeing(bare)
        irregular = []
        if respelt and any(form.similarity >= _CONVINCING for form in regular):
            irregular = self._respelt(key, _CONVINCING - 0.05)
        elif respelt:
            irregular = self._known([*_parts(key, lang), *_spellings(key, lang)], own)
            for bare in (key, *without_clitics(key)[:1]):
                irregular += self._respelt(bare)
        # An inflected form is also a letter or two from its name, but is no misspelling of it.
        best = _best(irregular) | _best(regular)
        best.pop(own, None)
        return sorted(best.values(), key=lambda form: -form.similarity)[:_MOST_KEYS]

    def _known(self, forms: list[Form], own: str) -> list[Form]:
        keys = {form.key for form in forms} - {own}
        known = {key for index in self._indexes for key in index.known(keys)} if keys else ()
        return [form for form in forms if form.key in known]

    def _bucket(self, bucket: str) -> list[str]:
        return [key for index in self._indexes for key in index.bucket(bucket)]

    def _agreeing(self, key: str) -> Iterator[Form]:
        """Names of which every word is inflected: "Нижнем Новгороде", "Wielkiej Brytanii"."""
        for other in self._bucket(buckets(key)[1]):
            if _differ_in_endings(key, other):
                yield Form(other, "inflected", 0.65 + 0.3 * Indel.normalized_similarity(key, other))

    def _respelt(self, key: str, least: float = 0.72) -> list[Form]:
        """One slip leaves a name's start or its end whole, and another spelling its consonants."""
        if len(key) < (2 if UNSPACED.match(key) else 4):
            return []
        consonants, start, end = map(self._bucket, buckets(key))
        prefix = key[: max(4, len(key) // 2 + 1)]
        obscure = [other for index in self._indexes for other in index.starting(prefix, 100)]
        latin = romanise(key)
        # Ideographs are romanised as Mandarin, which is how China's towns are named, to the letter.
        alike = 1.0 if _IDEOGRAPH.search(key) else least - 0.05
        searches = [
            (key, start + end, "respelt", least, 0.0),
            (key, obscure, "respelt", least + 0.05, 0.0),
            (latin, consonants, "respelt" if latin == key else "transliterated", alike, 0.2),
        ]
        return [
            # What sounds the same is closer than its letters say. Nothing respelt is certain.
            Form(other, variant, 0.95 * (similarity + credit * (1 - similarity)))
            for query, keys, variant, cutoff, credit in searches
            for other, similarity, _ in process.extract(
                query, keys, scorer=Indel.normalized_similarity, score_cutoff=cutoff, limit=6
            )
        ]
