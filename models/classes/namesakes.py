"""Tell place names in a gazetteer scan from the words, people and firms that share them.

Garbin and Mani tag every match, which suits a gazetteer of a thousand well-known names. Among
hundreds of thousands, nearly every surname is also a town. The word lists here are English.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from topolocate.models.classes.machine_tags import Annotator, MachineTags
from topolocate.models.classes.senses import size
from topolocate.schemas.records import Place, Toponym

#: The paper's least population for a city.
WELL_KNOWN = 500_000

_LOCATIVE = {"in", "near", "outside"}
# Months, days and points of the compass follow "in" as places do.
_NEVER = re.compile(
    r"january|february|march|april|may|june|july|august|september|october|november|december"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|(mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|central|((north|south|east|west)(ern)? ?){1,2}"
)
_REACH = 40
# A title, an initial, or a capitalised word that does not open its sentence.
_NAME_BEFORE = re.compile(r"(?:[\w,]\s+[A-Z][\w'’-]*|\b(?:Mrs?|Ms|Dr|[A-Z])\.)\s{1,2}$")
_NAME_AFTER = re.compile(r"[ \n-](?:[A-Z]|& )")


def keep_places(
    text: str, found: Sequence[Toponym], annotator: Annotator, overrides: Mapping[str, Place | None]
) -> list[Toponym]:
    """The matches that are likely to be places. An override admits a name or bars it."""
    tags = annotator.tag(text, found)
    words = set(tags.passage.tokens)  # a name among these also occurs in lower case
    mentions = defaultdict(list)
    for index, name in enumerate(tags.names):
        mentions[name].append(index)

    kept: set[int] = set()
    for name, indices in mentions.items():
        if not tags.senses[indices[0]].matches or (name in overrides and not overrides[name]):
            continue
        # Not so "Baker" in "James Baker", nor "Morgan" in "Morgan Stanley".
        alone = {i for i in indices if not _in_longer_name(text, found[i])}
        placed = [
            i
            for i in indices
            if i in tags.discriminated and (i in alone or tags.discriminated[i].division)
        ]
        if name in overrides or placed:
            kept.update(alone, placed)
        if not _NEVER.fullmatch(name):
            kept.update(_evident(tags, found[indices[0]].text, indices, alone, name in words))
    return [found[index] for index in sorted(kept)]


def _evident(
    tags: MachineTags, spelling: str, indices: list[int], alone: set[int], is_word: bool
) -> Iterable[int]:
    """Those mentions of one name that need no discriminator."""
    largest = tags.senses[indices[0]].matches[0]
    nation = len(largest.place.division) == 1
    before = {token for index in alone for token in tags.passage.left(index, 1)}
    if largest.how == "abbreviation" and not spelling.endswith("."):
        # Most short capitals are some place's code: "the UK" is one, "Rhone SA" is not.
        return alone if nation and before & {"the", *_LOCATIVE} else []
    short = len(spelling) <= 3 and spelling.isalpha() and spelling.isascii()
    if short and (spelling.isupper() or largest.how != "name"):
        return []  # an acronym or a code, as "GAO" is, and not the town of Gao
    if nation and largest.how != "alternate":
        return indices
    if is_word:
        return []
    if largest.how != "alternate" and size(largest) >= WELL_KNOWN:
        return alone
    # People and firms are introduced by their full names, and go by the short one after that.
    if indices[0] not in alone:
        return []
    # Lists of alternate names hold translations: Casablanca's has "White House".
    famous = size(largest) >= WELL_KNOWN and (nation or largest.place.kind == "capital")
    # With no capital to go by, "in time" would be the town of Time.
    return alone if famous or (before & _LOCATIVE and not spelling.islower()) else []


def _in_longer_name(text: str, toponym: Toponym) -> bool:
    before = text[max(toponym.start - _REACH, 0) : toponym.start]
    return bool(_NAME_AFTER.match(text, toponym.end) or _NAME_BEFORE.search(before))
