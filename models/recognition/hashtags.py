"""Well-known places inside hashtags, whose words run together: #NewYork, #prayforparis."""

from collections.abc import Iterator

import regex

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.casing import Casing, is_well_known

HASHTAG = regex.compile(r"(?<![\w&/])#(\p{L}\w{1,59})(?!\w)")
_PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+")

Span = tuple[int, int]


def _is_place(name: str, gazetteer: Gazetteer, casing: Casing) -> bool:
    matches = [m for m in gazetteer.exact(name) if is_well_known(m.place)]
    if " " in name:
        return any(m.how != "alternate" or m.place.population > 1_000_000 for m in matches)
    if len(name) < 4:
        return any(m.how == "abbreviation" for m in matches) and not casing.is_common(name)
    return any(m.how == "name" for m in matches) and not casing.is_common(name)


def _in_word(word: str, gazetteer: Gazetteer, casing: Casing) -> Iterator[Span]:
    """With no capital to show the words, a name at either end whose other part is common words."""
    for start in range(len(word)):
        for length, name in gazetteer.spell(word[start:]) if casing.splits(word[:start]) else ():
            end = start + length
            if not _is_place(name, gazetteer, casing) or length < min(len(word), 5):
                continue
            if end == len(word) or (start == 0 and casing.splits(word[end:])):
                yield start, end


def _in_tag(tag: str, gazetteer: Gazetteer, casing: Casing) -> Iterator[Span]:
    parts = [part.span() for part in _PART.finditer(tag)]
    for index, (start, end) in enumerate(parts):
        for last in range(index + 1, min(index + 4, len(parts))):
            name = " ".join(tag[a:b] for a, b in parts[index : last + 1])
            if _is_place(name, gazetteer, casing):
                yield start, parts[last][1]
        if len(parts) == 1 or tag[start].islower():
            yield from (
                (start + a, start + b) for a, b in _in_word(tag[start:end], gazetteer, casing)
            )
        elif _is_place(tag[start:end], gazetteer, casing):
            yield start, end


def in_hashtags(text: str, gazetteer: Gazetteer, casing: Casing) -> Iterator[Span]:
    """The spans of each hashtag, longest first. They may overlap."""
    for tag in HASHTAG.finditer(text):
        for start, end in sorted(_in_tag(tag[1], gazetteer, casing), key=lambda s: s[0] - s[1]):
            yield tag.start(1) + start, tag.start(1) + end
