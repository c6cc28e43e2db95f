"""What a name shares with its likely misspellings. Stored indexes depend on it."""

import re

from anyascii import anyascii

from topolocate.models.text.keys import normalise

# Consonants that spellings and scripts confuse become one. Vowels, and what may stand for one, go.
_SOUNDS = str.maketrans("pdcqgzx", "btkkkss", "aeiouyjhwv ")
_SOFT_C = re.compile(r"c(?=[eiyhz])")
_DOUBLED = re.compile(r"(.)\1+")


def romanise(key: str) -> str:
    return key if key.isascii() else normalise(anyascii(key))


def buckets(key: str) -> list[str]:
    """What a key shares with its likely misspellings: its consonants, its start or its end.

    With several words, the start is that of each word, which their inflected forms share too.
    """
    latin = _SOFT_C.sub("s", romanise(key).replace("ph", "f"))
    consonants = _DOUBLED.sub(r"\1", latin.translate(_SOUNDS))
    return [consonants, "^" + " ".join(word[:3] for word in key.split()), key[-3:] + "$"]
