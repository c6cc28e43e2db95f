"""Garbin and Mani's scan: the longest name at each word, left to right."""

import re

import numpy as np

from topolocate.models.gazetteer.index import ABBREVIATION, WRITTEN
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import match_names
from topolocate.models.text.tokens import HASHTAG, tokenise
from topolocate.schemas.records import Toponym

#: English words that are never a place alone, though some place or code is spelled like them.
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be been before but by can could did do
        does down each even for from get go had has have he her here hi him his how i if in into is
        it its just like me more most much must my no nor not now of off oh ok on once one only or
        other our out over per same says said see she since so some such than that the their them
        then there these they this those to too two under until up upon us very via was we were
        what when where which while who why will with would yes yet you your""",
    )
)


def _fits(name: str, only_code: bool, dotted: bool, case_sensitive: bool) -> bool:
    """Whether a single word is written as the name or code that it matches would be."""
    if len(name) == 1 and name.isascii():
        return False
    if name.lower() in FUNCTION_WORDS:
        return name == "US"
    return not case_sensitive or len(name) > 3 or name == name.upper() or not only_code or dotted


def _takes_dot(name: str, is_code: bool) -> bool:
    """Whether a dot after this name belongs to it, as in "U.S." and "Calif." but not "USA."."""
    if name[-2:-1] == "." or (name[-2:-1] == " " and "." in name):
        return True
    return is_code and not name.isupper()


def scan(text: str, gazetteer: Gazetteer, *, case_sensitive: bool = True) -> list[Toponym]:
    """The names in a text as they are written, whole words only and never overlapping.

    With `case_sensitive`, a name's first and last words do not start in lower case. The scan
    cannot tell a place from a person or a common word of the same spelling: see `Recogniser`.
    """
    tokens = tokenise([text])
    matches = match_names(gazetteer, tokens, regular=False)
    matches = matches.take((matches.variant == WRITTEN) & (tokens.gap[matches.first] != HASHTAG))
    matches = matches.take(np.lexsort((-matches.last, matches.first)))
    columns = matches.start, matches.end, tokens.start[matches.last], matches.hows
    found: list[Toponym] = []
    done = 0
    for start, end, last, hows in zip(*(column.tolist() for column in columns), strict=True):
        if start < done or (case_sensitive and text[start].islower()):
            continue
        name, dotted = text[start:end], text.startswith(".", end)
        is_code = bool(hows >> ABBREVIATION & 1)
        if name.endswith(("'s", "’s")):
            # "St. John's" is a name. "Queen's" is not Queens.
            fits = any(m.place.name.endswith(("'s", "’s")) for m in gazetteer.exact(name))
        elif hows == 1 << ABBREVIATION and len(name) == 3 and name[1] in "-'’":
            fits = False  # "I'd" is not ID
        elif last > start:
            fits = not (case_sensitive and text[last].islower() and text[last - 1] not in "'’")
        else:
            fits = _fits(name, hows == 1 << ABBREVIATION, dotted, case_sensitive)
            # After a town, "OR" and "IN" are states.
            if is_code and name.isupper() and found and text[done:start] == ", ":
                fits = fits or not found[-1].text.isupper()
        if fits:
            done = end + (dotted and _takes_dot(name, is_code))
            found.append(Toponym(start, done, text[start:done]))
    return found
