"""The probability that a location is where the text's event or study took place.

One linear model reads the words around each location, and a second sets it beside its rivals.
"""

import math
import re
from collections.abc import Sequence

from topolocate.models.locations.linear import Features, score, shipped, sigmoid
from topolocate.models.locations.location import Location, holds, level
from topolocate.models.locations.words import ROLE

_WORD = re.compile(r"[^\W\d_]+|\d+|[^\w\s]|\n")
_ENDS = frozenset(".!?\n。")
_SKIPPED = ("article", "side", "town", "division", "of")
_BEFORE, _AFTER = 90, 44  # characters
_NEIGHBOURS = 3  # locations on each side

#: What follows the town of a dateline: "LONDON, March 3 (Reuters) -", "Memphis, June 15, 1864."
_DATELINE = re.compile(
    r"(?:(?:[,/]| ?\()[^\n]{0,50}?)?(?:\s[-–]\s|\s?(?:—|--))|,[^\n]{0,40}\d{4}\.?[ \r]*\n"
)
_DATELINE_WITHIN = 500  # characters of the start
#: A dateline says where the writer was. This is not learned: a local paper's is its subject too.
_DATELINE_SITE = 0.02


def dateline(text: str, locations: Sequence[Location]) -> Location | None:
    for location in locations:
        if location.start > _DATELINE_WITHIN:
            break
        opens_line = text[: location.start].rstrip(" \t")[-1:] in ("", "\n")
        if opens_line and location.relation == "at" and location.place:
            match = level(location.place) == "town" and _DATELINE.match(text, location.parts[0].end)
            if match and match.end() > location.end:  # else the dash of "Sao Paulo - SP"
                return location
    return None


def word_features(text: str, location: Location) -> list[str]:
    """The names of the features that are on. The place's own name is never one."""
    start, end = location.start, location.end
    before = _WORD.findall(text[max(start - _BEFORE, 0) : start].lower())[start > _BEFORE :]
    before = [*reversed(before), "^", "^", "^"]
    after = [*_WORD.findall(text[end : end + _AFTER].lower()), "$", "$", "$"]
    sort = level(location.place) if location.place else "unknown"
    (b1, b2, b3), (a1, a2) = before[:3], after[:2]
    # The word that governs it: the "in" of "in the northern city of".
    at = 0
    while ROLE.get(before[at]) in _SKIPPED and (at or b1 != "of" or b2 in ROLE):
        at += 1
    head, verb = before[at], before[at + 1]
    role = ROLE.get(head, "")
    found = [
        *("", f"<{b1}", f"<<{b2}", f"<{b2} {b1}", f"<{b3} {b2} {b1}", f">{a1}", f">>{a2}"),
        *(f">{a1} {a2}", f"{b1}_{a1}", f"h {head}", f"v {verb[:6]}", f"vh {verb[:6]} {head}"),
        *(f"hr {role}", f"hr {role} {sort}", f"<r {ROLE.get(b1)}", f"<<r {ROLE.get(b2)}"),
        *(f">r {ROLE.get(a1)}", f"<<<r {ROLE.get(b3)}", f"is {sort}", f"as {location.relation}"),
        *(f"parts {min(len(location.parts), 3)}", f"h {head} {sort}", f"ve {verb[-2:]} {head}"),
        f"embedded {location.parts[0].mention == 'embedded' if location.parts else None}",
        f"kind {location.place and location.place.kind}",
        f"cap {text[end + 1 : end + 2].isupper() and text[end : end + 1] == ' '}",
    ]
    for prefix, words in (("b ", before[1:14]), ("a ", after[1:6])):
        for word in words:
            if word in _ENDS:
                break
            found.append(prefix + word[:6])
    return found


def rival_features(
    text: str, locations: Sequence[Location], own: Sequence[float]
) -> list[Features]:
    """`own` has each location's score by its words."""
    found = []
    for at, location in enumerate(locations):
        place = location.place
        best, finer, coarser, same, earlier = -4.0, 0.0, 0.0, 0.0, 0.0
        for other in range(max(at - _NEIGHBOURS, 0), min(at + _NEIGHBOURS + 1, len(locations))):
            if other == at:
                continue
            rival, share = locations[other].place, sigmoid(own[other])
            earlier = max(earlier, share * (other < at))
            if place and rival and rival.place_id == place.place_id:
                same = max(same, share)
            elif place and rival and rival.country == place.country and holds(place, rival):
                finer = max(finer, share)
            elif place and rival and rival.country == place.country:
                coarser = max(coarser, share)
                best = max(best, own[other])
            else:
                best = max(best, own[other])
        last = locations[at - 1] if at else None
        listed = last and text[last.end : location.start].strip(" ,") in ("", "and", "y", "e", "et")
        features = {"": 1.0, "own": own[at], "best rival": best, "leads": float(own[at] > best)}
        features |= {"finer": finer, "compatriot": coarser, "same": same, "earlier": earlier}
        features |= {"rank": math.log1p(min(at, 8)), "alone": float(len(locations) == 1)}
        features["listed"] = 2 * sigmoid(own[at - 1]) - 1 if listed else 0.0
        found.append(features)
    return found


def put_sites(text: str, locations: Sequence[Location]) -> None:
    weight = shipped()["site words"].get
    own = [sum([weight(name, 0.0) for name in word_features(text, one)]) for one in locations]
    for location, features in zip(locations, rival_features(text, locations, own), strict=True):
        location.site = round(sigmoid(score("site", features)), 4)
    if filed := dateline(text, locations):
        filed.site = _DATELINE_SITE
