"""The names in a gazetteer that a key may be a misspelling, or another spelling, of."""

import re
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA, Indel

from topolocate.models.arrays import ranges
from topolocate.models.gazetteer.affixes import forms_of, language_numbers, respell
from topolocate.models.gazetteer.hashing import Hashes, Keys, hashed
from topolocate.models.gazetteer.index import INFLECTED, RESPELT, TRANSLITERATED
from topolocate.models.gazetteer.table import PlaceTable
from topolocate.models.text.keys import normalise
from topolocate.models.text.tokens import Ints

#: A query's number, its key and language, and whether it has some closer match already.
Query = tuple[int, str, str, bool]
#: The query's number, a name's hash, the variant, its edits, share and probability.
Respelling = tuple[int, int, int, int, float, float]

# Consonants that spellings and scripts confuse become one. Vowels, and what may stand for one, go.
_SOUNDS = str.maketrans("pdcqgzx", "btkkkss", "aeiouyjhwv ")
_SOFT_C = re.compile(r"c(?=[eiyhz])")
_DOUBLED = re.compile(r"(.)(?=\1)")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_IDEOGRAPH = re.compile(r"[\u3400-\u9fff]")
_ALPHABETS = [np.arange(ord(a), ord(z) + 1) for a, z in ("az", "ая", "αω", "את", "اي")]
#: How alike two spellings must be, and how many of the likest are kept.
_ALIKE, _VERY_ALIKE, _MOST = 0.72, 0.85, 6
_CHUNK = 200


def romanise(key: str) -> str:
    return key if key.isascii() else normalise(anyascii(key))


def buckets(key: str) -> list[int]:
    """What a key shares with its likely misspellings: its consonants, or how each word starts.

    Stored indexes depend on these.
    """
    latin = _SOFT_C.sub("s", romanise(key).replace("ph", "f"))
    consonants = _DOUBLED.sub("", latin.translate(_SOUNDS))
    texts = consonants, "^" + " ".join([word[:3] for word in key.split()]), key[-3:] + "$"
    return [zlib.crc32(text.encode()) for text in texts]


def _slips(words: list[str]) -> tuple[Ints, Hashes]:
    """The hashes of each key with one letter lost, swapped with the next, changed or added."""
    keys = Keys(words)
    which, at = ranges(keys.start, keys.end - keys.start)
    pair = np.flatnonzero(at + 1 < keys.end[which])
    swapped = keys.edited(pair, 2, keys.letters[pair + 1], keys.letters[pair])
    slips = [(which, keys.edited(at, 1)), (which[pair], swapped)]
    for letters in _ALPHABETS:
        own = np.flatnonzero((keys.letters >= letters[0]) & (keys.letters <= letters[-1]))
        # The first letter is seldom the wrong one.
        later = own[own > keys.start[which[own]]]
        for owner, cut, removed in ((which[later], later, 1), (which[own], own + 1, 0)):
            hashes = keys.edited(cut, removed, letters[:, None])
            slips.append((np.tile(owner, len(letters)), hashes.ravel()))
    return np.concatenate([slip[0] for slip in slips]), np.concatenate([slip[1] for slip in slips])


def _filed(
    table: PlaceTable, queries: Sequence[Query]
) -> Iterator[tuple[int, str, int, int, float]]:
    """Among the better known names: those with the same consonants, start or end."""
    wanted = np.array([buckets(key) for _, key, _, _ in queries], np.uint32).ravel()
    filed = [index.spellings(wanted) for index in table.indexes]
    for at, (query, key, _, matched) in enumerate(queries):
        sounds, start, end = ([k for own in filed for k in own[3 * at + n]] for n in range(3))
        least, latin = _VERY_ALIKE if matched else _ALIKE, romanise(key)
        # Ideographs are romanised as Mandarin, which is how China's towns are named, to the letter.
        alike = 1.0 if _IDEOGRAPH.search(key) else least - 0.05
        variant = RESPELT if latin == key else TRANSLITERATED
        searches = (key, start + end, RESPELT, least), (latin, sounds, variant, alike)
        for own, keys, sort, cutoff in searches:
            for other, similarity, _ in process.extract(
                own, keys, scorer=Indel.normalized_similarity, score_cutoff=cutoff, limit=_MOST
            ):
                yield query, other, sort, OSA.distance(own, other), similarity


def _respellings(table: PlaceTable, queries: Sequence[Query]) -> Iterator[Respelling]:
    rows = [(*row, 1.0) for row in _filed(table, queries)]
    slipped = [(query, key) for query, key, _, matched in queries if not matched and len(key) > 4]
    owner, hashes = _slips([key for _, key in slipped])
    for at in table.namesakes(hashes).which.tolist():
        query, key = slipped[owner[at]]
        yield query, int(hashes[at]), RESPELT, 1, 1 - 1 / len(key), 1.0

    habits = [
        (query, other, language, OSA.distance(key, other), len(key), probability)
        for query, key, language, matched in queries
        if not (matched and language == "en") and len(key) > 3 and key.count(" ") < 2
        for other, probability in respell(key).items()
    ]
    rows += [(query, other, RESPELT, n, 1 - n / size, p) for query, other, _, n, size, p in habits]
    hashes = Keys([row[1] for row in rows]).hashes()
    for at in table.namesakes(hashes).which.tolist():
        query, _, variant, edits, share, probability = rows[at]
        yield query, int(hashes[at]), variant, edits, share, probability
    # An old spelling may be inflected too: "Wiipurissa".
    words = [habit for habit in habits if " " not in habit[1]]
    language, every = language_numbers([word[2] for word in words]), np.ones(len(words), bool)
    forms = forms_of(Keys([word[1] for word in words]), np.arange(len(words)), language, every)
    forms = forms.take((forms.variant == INFLECTED) & (forms.length > 4))
    hashes = hashed(forms.sum)
    for at in table.namesakes(hashes).which.tolist():
        query, _, _, edits, size, probability = words[forms.which[at]]
        probability *= forms.probability[at]
        yield query, int(hashes[at]), RESPELT, edits + 1, 1 - (edits + 1) / size, probability


def respellings(table: PlaceTable, queries: Sequence[Query]) -> list[Respelling]:
    queries = [own for own in queries if len(own[1]) >= (2 if _UNSPACED.match(own[1]) else 4)]
    chunks = (queries[start : start + _CHUNK] for start in range(0, len(queries), _CHUNK))
    return [row for chunk in chunks for row in _respellings(table, chunk)]
