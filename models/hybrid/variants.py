"""Other forms of a name to look up when the gazetteer does not have it as written."""

import re
from collections.abc import Iterator

#: How far a form is from the name: the same name spelt otherwise or mistyped, the name without a
#: word such as "County", or any run of its words, as "Texas" is of "University of Texas".
RESPELT, MISSPELT, TRIMMED, PART = "respelt", "misspelt", "trimmed", "part"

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
_SPELLINGS = (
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
_MAX_WORDS = 8


def variants(key: str) -> Iterator[tuple[str, list[str]]]:
    """Rounds of forms of a normalised name, nearest first. Stop at the first that finds any."""
    words = key.split()
    if not words or len(words) > _MAX_WORDS or len(key) > 80:
        return
    forms = [re.sub(old, new, key) for old, new in _SPELLINGS]
    if len(words) < 3:
        forms += [pattern.format(key) for pattern in _GENERIC]
    yield RESPELT, [form for form in dict.fromkeys(forms) if form != key and len(form) > 3]

    rest = key
    while match := _TRAILING.fullmatch(rest) or _LEADING.fullmatch(rest):
        rest = match[1]
        yield TRIMMED, [rest]

    if len(words) == 1 and len(key) > 5:
        # A hashtag, a space lost in scanning, or a letter that should be doubled.
        cuts = range(2, len(key) - 2)
        yield (
            RESPELT,
            [f"{key[:i]} {key[i:]}" for i in cuts] + [key[:i] + key[i - 1 :] for i in cuts],
        )
    if len(words) < 3 and len(key) > 5:
        # Two letters swapped, or one too many.
        at = range(1, len(key) - 1)
        swapped = [key[:i] + key[i + 1] + key[i] + key[i + 2 :] for i in at]
        yield MISSPELT, swapped + [key[:i] + key[i + 1 :] for i in at]
    for size in range(len(words) - 1, 0, -1):
        runs = (words[i : i + size] for i in range(len(words) - size + 1))
        parts = (" ".join(run) for run in runs if not _COMMON.issuperset(run))
        yield PART, [part for part in parts if len(part) > 3]
