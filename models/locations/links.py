"""What the text between two toponyms says of them."""

import re
from typing import Literal

from topolocate.models.locations.words import ROLE
from topolocate.models.text.keys import normalise

#: "beside" is a comma, a bracket or nothing. "inside" has words: "village, in the district of".
Link = Literal["beside", "inside", "near", "and", "dash", "to"]

_LONGEST = 60
_BREAK = re.compile(r"[\n!?。\"“”]|(?:\w{5}|\))\. |^\. ")
_NEUTRAL = ("division", "town", "terrain", "article", "side", "street")


def link(gap: str) -> Link | None:
    """None if the gap ends a location. A name that was not recognised, or a number, does not."""
    if gap in ("", " ", ", ", ",", " (", " - ", ": ", "; ", "/"):
        return "beside"
    if gap in ("-", "–"):
        return "dash"
    if len(gap) > _LONGEST or _BREAK.search(gap):
        return None
    found: Link = "beside"
    for written in gap.replace("'", " ").replace("’", " ").replace("-", " ").split():
        word = normalise(written)
        role = ROLE.get(word)
        if role == "and" or role == "near":
            return "and" if role == "and" else "near"
        if role == "way":
            return "to" if gap.strip() == written else None
        if role in ("inside", "of"):
            found = "inside"
        elif role not in _NEUTRAL and word and written.islower():
            return None
    return found


def words_before(text: str, start: int, count: int) -> list[tuple[int, str]]:
    """The starts and keys of the last words before `start`, nearest first, up to a sign."""
    found: list[tuple[int, str]] = []
    at = max(start - 14 * count, 0)
    pieces = text[at:start].replace("'", " ").replace("’", " ").split(" ")
    end = start
    for piece in reversed(pieces[1:] if at else pieces):
        end -= len(piece) + 1
        last = piece.rpartition("\n")[2].lstrip("([")
        if piece and (len(found) == count or not last.removesuffix(".").isalpha()):
            break
        if piece:
            found.append((end + 1 + len(piece) - len(last), normalise(last)))
            if last != piece:
                break
    return found
