"""Coordinates and postcodes written beside a name."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from topolocate.models.hybrid.language import countries
from topolocate.schemas.records import Place

_ANGLE = (
    r"([-−+]?\d{1,3}(?:[.,]\d+)?)"
    r"(?: ?[°º˚](?: ?(\d{1,2}(?:[.,]\d+)?) ?['′’´]"
    r"(?: ?(\d{1,2}(?:[.,]\d+)?) ?(?:[\"″”]|['′’]{2}))?)?)?"
)
_COORDINATES = re.compile(
    rf"[\s,(\[:;–—（]{{1,4}}(?:(lat\w{{0,6}})[.:= ]{{0,3}})?(?:(?-i:([NSEW])) ?)?{_ANGLE}"
    rf"(?(2)|(?: ?([NSEW])\b)?)([\s,;/，]{{1,3}})(?:(?:lon|lng)\w{{0,7}}[.:= ]{{0,3}})?"
    rf"(?(2)([NSEW]) ?){_ANGLE}(?(2)|(?: ?([NSEW])\b)?)",
    re.IGNORECASE,
)
# Digits that are no year, or the letters and digits of a British, Canadian or Dutch code.
_CODE = r"(?!(?:1[4-9]|20)\d\d\b)(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d]|\d{3,7}(?:-\d{3,4})?)"
POSTCODE = rf"{_CODE}\b"
_POSTCODE_AFTER = re.compile(rf",? {{1,2}}({_CODE})(?=[,;.]?(?:\s*$|\s*\n| [A-Z]))")
_POSTCODE_BEFORE = re.compile(rf"(?:, |\n|\b[A-Z]{{1,2}}-)({_CODE}) \Z")
_DIGIT = re.compile(r"\d")


class Coordinates(NamedTuple):
    lat: float
    lon: float
    labelled: bool  # by "lat" or by hemispheres. A bare pair of numbers may be anything


def _degrees(angle: Sequence[str | None], side: str) -> float:
    whole, minutes, seconds = (float((a or "0").replace(",", ".").lstrip("-−")) for a in angle)
    sign = -1 if str(angle[0])[0] in "-−" or side in ("S", "W") else 1
    return (
        sign * (whole + minutes / 60 + seconds / 3600) if max(minutes, seconds) < 60 else math.inf
    )


def has_digits(text: str, start: int, end: int) -> bool:
    """Whether a locator could be beside the span. Most names have none, and this is quick."""
    return bool(_DIGIT.search(text, max(start - 2, 0), end + 16))


def coordinates_after(text: str, end: int) -> Coordinates | None:
    if not (match := _COORDINATES.match(text, end)):
        return None
    sides = [(match[before] or match[after] or "").upper() for before, after in ((2, 6), (8, 12))]
    lat, lon = map(_degrees, (match.group(3, 4, 5), match.group(9, 10, 11)), sides)
    if sides[0] in ("E", "W") or sides[1] in ("N", "S"):
        lat, lon = lon, lat
    labelled = bool(match[1] or all(sides))
    # Two columns of a table are no coordinates.
    precise = "," in match[7] and all(len(match[n].partition(".")[2]) > 1 for n in (3, 9))
    valid = abs(lat) <= 90 and abs(lon) <= 180 and (labelled or precise)
    return Coordinates(lat, lon, labelled) if valid else None


def postcode_beside(text: str, start: int, end: int) -> str | None:
    before = _POSTCODE_BEFORE.search(text, max(start - 16, 0), start)
    match = _POSTCODE_AFTER.match(text, end) or before
    return match[1] if match else None


def fits_postcode(place: Place, code: str) -> bool:
    """Whether the code has the form of the place's country, and a prefix of its division."""
    patterns = countries().get(place.country or "", {}).get("postcodes", {})
    return (
        place.country in patterns
        and bool(re.fullmatch(patterns[place.country], code))
        and bool(re.match(patterns.get(place.admin1_code, ""), code))
    )
