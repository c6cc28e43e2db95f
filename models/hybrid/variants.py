"""Everything that a name may mean: its own entries, and those of its variants and parts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from topolocate.models.gazetteer.lookup import Gazetteer, Match, normalise

#: Beside the gazetteer's own variants: the name without a word such as "County", any run of its
#: words, as "Texas" is of "University of Texas", and an ISO 3166 code.
TRIMMED, PART, CODE = "trimmed", "part", "code"
#: The name of a place with so many names is not taken for a misspelling, or any form, of another.
_PROMINENT, _FAMOUS = 10, 60

_LEADING = re.compile(
    r"(?:the )?(?:(?:city|town|village|township|borough|county|state|province|district|port|"
    r"republic|kingdom|commonwealth|territory|department|island|isle) of(?: the)?|"
    r"(?:north|south)? ?(?:east|west)(?:ern)?|(?:north|south)(?:ern)?|central|middle|mid|upper|"
    r"lower|greater|metro|metropolitan|downtown|upstate|mainland|old|county|co|anti|pro|non) (.+)"
)
_TRAILING = re.compile(
    r"(.+?) (?:county|counties|co|parish|township|borough|city|town|village|state|province|region|"
    r"prefecture|district|governorate|oblast|territory|ter|area|metro|based|islands?|peninsula|"
    r"court ?house|ch|station|depot|junction|post office|landing|harbou?r|valley|city centre)"
)
_SPELLINGS = [
    (re.compile(old), new)
    for old, new in (
        (r"borough\b", "boro"),
        (r"boro\b", "borough"),
        (r"burgh\b", "burg"),
        (r"burg\b", "burgh"),
        (r"centre", "center"),
        (r"center", "centre"),
        (r" co$", " county"),
        (r" ch$", " court house"),
        (r" counties$", " county"),
        (r"^n ", "north "),
        (r"^s ", "south "),
        (r"^e ", "east "),
        (r"^w ", "west "),
        (r"(?<=\w{4})s\b", ""),
        (r"(?<=\w{3}[^s])$", "s"),
        (r"^(\w{3,}[^s]) ", r"\1s "),
        (r" ", ""),
        (r"(\w)\1", r"\1"),
    )
]
_GENERIC = ("{} county", "{} river", "{} city", "lake {}", "{} island", "{} islands", "mount {}")
#: Words that say what sort of thing a place is, and so do not tell where it is.
_COMMON = frozenset(
    """a air airport and at ave avenue bay beach big blvd boulevard branch bridge building camp
    cape center central centre church city club coast college community county court creek cross
    crossing de department depot district dr drive east eastern elementary falls farm ferry field
    ford forest fork fort gap grand great grove hall harbor heights high highway hill hills
    hospital hotel house in international island junction la lake landing lane library little lower
    main market medical memorial middle mill mills mount mountain mountains museum national new
    north northeast northern northwest of old on palace park pass pike place plantation plaza point
    port prison railroad rd region ridge river road route run saint san school sea south southeast
    southern southwest spring springs square st stadium state station store street the tower town
    township turnpike university upper valley village west western""".split()  # noqa: SIM905
)
_STREET_OR_BUILDING = re.compile(
    r" (?:street|st|road|rd|avenue|ave|drive|lane|boulevard|blvd|highway|school|church|hospital)$"
)
_MAX_WORDS = 8


class NameMatches(NamedTuple):
    name: str
    key: str  # the normalised form that matched
    matches: Sequence[Match]


def _forms(key: str) -> Iterator[tuple[str, list[str]]]:
    """Rounds of English forms of a normalised name, nearest first."""
    forms = [old.sub(new, key) for old, new in _SPELLINGS]
    if key.count(" ") < 2:
        forms += [pattern.format(key) for pattern in _GENERIC]
    yield "respelt", [form for form in dict.fromkeys(forms) if form != key and len(form) > 3]
    while match := _TRAILING.fullmatch(key) or _LEADING.fullmatch(key):
        key = match[1]
        yield TRIMMED, [key]


def _parts(key: str) -> Iterator[tuple[str, list[str]]]:
    words = key.split()
    for size in range(len(words) - 1, 0, -1):
        runs = (words[i : i + size] for i in range(len(words) - size + 1))
        parts = (" ".join(run) for run in runs if not _COMMON.issuperset(run))
        yield PART, [part for part in parts if len(part) > 3]


def _first_round(
    rounds: Iterator[tuple[str, list[str]]], gazetteer: Gazetteer
) -> tuple[str, list[Match]]:
    for variant, forms in rounds:
        if found := [match for form in forms for match in gazetteer.exact(form)]:
            form = max(forms, key=lambda form: len(gazetteer.exact(form)))
            return form, [replace(match, variant=variant) for match in found]
    return "", []


def matches_of(name: str, language: str, gazetteer: Gazetteer) -> NameMatches:
    key, matches = normalise(name), list(gazetteer.lookup(name))
    if not key or key.count(" ") >= _MAX_WORDS or len(key) > 80:
        return NameMatches(name, key, matches)
    own = len(matches)
    if len(name) <= 6 and name.isupper():
        matches += [
            Match(place, "abbreviation", prominence=gazetteer.prominence(place.id), variant=CODE)
            for place in gazetteer.coded(name.strip("."))
        ]
    if not matches:
        form, matches = _first_round(_forms(key), gazetteer)
        respelt = " " not in key or not (matches or _STREET_OR_BUILDING.search(key))
        matches += gazetteer.variants(name, language or None, respelt)
        if all(match.variant in ("respelt", "transliterated") for match in matches) and not form:
            form, parts = _first_round(_parts(key), gazetteer)
            matches += parts
        key = form or key
    elif language != "en" and (known := max(match.prominence for match in matches)) < _FAMOUS:
        # Finnish "Turun" is a form of Turku, and also a village.
        found = gazetteer.variants(name, language or None, respelt=known < _PROMINENT)
        matches += [match for match in found if match.variant != "shortened"]
    if len(matches) > own:
        first: dict[str, Match] = {}
        matches = [m for m in matches if first.setdefault(m.place.id, m) is m]
    return NameMatches(name, key, matches)
