"""Tell place names in a gazetteer scan from the words, people and firms that share them.

Garbin and Mani tag every match, which suits a gazetteer of a thousand well-known names. Among
hundreds of thousands, nearly every surname is also a town. The cues here are English.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from topolocate.models.machine_tags import Annotator
from topolocate.models.senses import Senses, area_of, size
from topolocate.schemas.records import Place, Toponym

#: The paper's least population for a city.
WELL_KNOWN = 500_000

_LOCATIVE = {"in", "near", "outside"}
_CALENDAR = re.compile(
    r"january|february|march|april|may|june|july|august|september|october|november|december"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|(mon|tues|wednes|thurs|fri|satur|sun)day"
)
_REACH = 40
# A capitalised word, title or initial just before, which does not open its sentence.
_NAME_BEFORE = re.compile(r"(?:[\w,]\s+[A-Z][\w'’-]*|\b(?:Mrs?|Ms|Dr|[A-Z])\.)\s{1,2}$")
_NAME_AFTER = re.compile(r"[ \n-](?:[A-Z]|& )")


def keep_places(
    text: str, found: Sequence[Toponym], annotator: Annotator, overrides: Mapping[str, Place | None]
) -> list[Toponym]:
    """The matches that are likely to be places. An override keeps a name or bars it."""
    tags = annotator.tag(text, found)
    words = set(tags.passage.tokens)  # a name among these also occurs in lower case
    mentions = defaultdict(list)
    for index, name in enumerate(tags.names):
        mentions[name].append(index)

    kept: set[int] = set()
    for name, indices in mentions.items():
        senses = tags.senses[indices[0]]
        alone = [i for i in indices if not _in_longer_name(text, found[i])]
        placed = [i for i in indices if i in tags.discriminated]
        if name in overrides:
            kept.update(alone + placed if overrides[name] else ())
        elif not senses.matches or _CALENDAR.fullmatch(name):
            continue
        elif _is_nation(senses):
            kept.update(indices)
        elif placed or (name not in words and size(senses.matches[0]) >= WELL_KNOWN):
            kept.update(alone, placed)
        elif name not in words and any(_LOCATIVE & {*tags.passage.left(i, 1)} for i in alone):
            kept.update(alone)
    return [found[index] for index in sorted(kept)]


def _is_nation(senses: Senses) -> bool:
    return len(area_of(senses.matches[0].place)) == 1


def _in_longer_name(text: str, toponym: Toponym) -> bool:
    """As in "James Baker" or "Morgan Stanley"."""
    before = text[max(toponym.start - _REACH, 0) : toponym.start]
    return bool(_NAME_AFTER.match(text, toponym.end) or _NAME_BEFORE.search(before))
