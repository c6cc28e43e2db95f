"""Coordinates and postcodes written beside a name."""

import re
from typing import NamedTuple

from topolocate.models.hybrid.language import countries
from topolocate.schemas.records import Place

_ANGLE = (
    r"([-−+]?\d{1,3}(?:[.,]\d+)?)"
    r"(?: ?[°º˚](?: ?(\d{1,2}(?:[.,]\d+)?) ?['′’´]"
    r"(?: ?(\d{1,2}(?:[.,]\d+)?) ?(?:[\"″”]|['′’]{2}))?)?)?"
)
_COORDINATES = re.compile(
    rf"[\s,(\[:;–—]{{1,4}}(lat\w{{0,6}}[.:= ]{{0,3}})?{_ANGLE}(?: ?([NS])\b)?[\s,;/]{{1,3}}"
    rf"(?:(?:lon|lng)\w{{0,7}}[.:= ]{{0,3}})?{_ANGLE}(?: ?([EW])\b)?",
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


def _degrees(whole: str, minutes: str | None, seconds: str | None, side: str | None) -> float:
    parts = [
        float((part or "0").replace(",", ".").lstrip("-−")) for part in (whole, minutes, seconds)
    ]
    negative = whole[0] in "-−" or (side or "N").upper() in "SW"
    return (-1 if negative else 1) * (parts[0] + parts[1] / 60 + parts[2] / 3600)


def has_digits(text: str, start: int, end: int) -> bool:
    """Whether a locator could be beside the span. Most names have none, and this is quick."""
    return bool(_DIGIT.search(text, max(start - 2, 0), end + 16))


def coordinates_after(text: str, end: int) -> Coordinates | None:
    if not (match := _COORDINATES.match(text, end)):
        return None
    label, *parts = match.groups()
    lat, lon = _degrees(*parts[:4]), _degrees(*parts[4:])
    labelled = bool(label or (parts[3] and parts[7]))
    precise = all(len(whole.partition(".")[2]) > 1 for whole in parts[::4])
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
