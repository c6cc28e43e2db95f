"""Postcodes written beside a name."""

import re

from topolocate.models.hybrid.language import countries
from topolocate.schemas.records import Place

# Digits that are no year, or the letters and digits of a British, Canadian or Dutch code.
_CODE = r"(?!(?:1[4-9]|20)\d\d\b)(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d]|\d{3,7}(?:-\d{3,4})?)"
_POSTCODE_AFTER = re.compile(rf",? {{1,2}}({_CODE})(?=[,;.]?(?:\s*$|\s*\n| [A-Z]))")
_POSTCODE_BEFORE = re.compile(rf"(?:, |\n|\b[A-Z]{{1,2}}-)({_CODE}) \Z")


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
