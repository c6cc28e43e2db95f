"""The key under which a word or name is indexed and looked up.

Stored indexes, and the names that saved models remember, depend on it.
"""

import re
import unicodedata

# Accents, and the optional vowel points of Hebrew and Arabic. The marks of other scripts, such
# as Devanagari's vowels and Japanese voicing, are part of the spelling and stay.
_OPTIONAL_MARKS = (
    range(0x0300, 0x0370),
    range(0x0591, 0x05BE),
    range(0x05C1, 0x05C3),
    range(0x064B, 0x0660),
    range(0xFE00, 0xFE10),
    range(0xE0100, 0xE01F0),
)
APOSTROPHES = "'`‘’ʻʼʽʾʿʹ"
# Letters that Unicode does not take apart.
_LETTERS = {
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ħ": "h",
    "ı": "i",
    "ə": "a",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    "&": " and ",
    # Persian's forms of two Arabic letters, and the stroke that stretches a word.
    "\u06cc": "\u064a",
    "\u06a9": "\u0643",
    "\u0640": "",
    # Hindi's dot below is optional, and its two marks of a nasal are used for each other.
    "\u093c": "",
    "\u0901": "\u0902",
}

# Spelled out only beside another word: "Mt Vernon", but "MT" is Montana.
BEFORE = {"st": "saint", "ste": "sainte", "ft": "fort", "mt": "mount", "pt": "point"}
AFTER = {"twp": "township", "cty": "county", "mtn": "mountain", "mts": "mountains"}
_INITIALS = re.compile(r"(?<!\S)([^\W\d]) (?=[^\W\d](?!\S))")


class _Folding(dict[int, str]):
    """A table for `str.translate` that works out each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if character in APOSTROPHES or category == "Cf" or any(code in r for r in _OPTIONAL_MARKS):
            folded = ""
        else:
            folded = _LETTERS.get(character, character if category[0] in "LMN" else " ")
        self[code] = folded
        return folded


_FOLDING = _Folding()


def normalise(name: str) -> str:
    """Forget case, accents and punctuation: "St. John's" is "saint johns", "U. S." is "us"."""
    if not name.isascii():
        # The acute accent is often typed for an apostrophe, and would decompose into a space.
        name = unicodedata.normalize("NFKD", name.replace("´", "'"))
    elif name.isalpha():
        return name.lower()
    words = name.casefold().translate(_FOLDING).split()
    if len(words) < 2:
        return "".join(words)
    if min(map(len, words)) > 3:
        return " ".join(words)
    if 1 in map(len, words):
        words = _INITIALS.sub(r"\1", " ".join(words)).split()
    *first, last = words
    return " ".join([*map(BEFORE.get, first, first), AFTER.get(last, last) if first else last])
