"""A source's countries and divisions as the embedded gazetteer spells them, so that they agree."""

import re

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Place


def country_code(text: str, embedded: Gazetteer) -> str | None:
    """The two-letter ISO code, from that code or a name."""
    if re.fullmatch("[A-Za-z]{2}", text):
        return "GB" if text.upper() == "UK" else text.upper()
    matches = sorted(embedded.lookup(text), key=lambda match: match.how == "alternate")
    return next((m.place.country for m in matches if m.place.is_country), None)


def state_of(text: str, country: str | None, embedded: Gazetteer) -> Place | None:
    """The first-level division of this name, if it is clear which."""
    places = (match.place for match in embedded.lookup(text))
    known = [p for p in places if p.is_admin1 and country in (None, p.country)]
    return known[0] if len(known) == 1 else None


def county_name(
    text: str, country: str | None, admin1: str | None, embedded: Gazetteer
) -> str | None:
    places = (match.place for match in embedded.exact(text))
    known = [p for p in places if (p.feature, p.country, p.admin1) == ("ADM2", country, admin1)]
    return (known[0].admin2 if len(known) == 1 else None) or text or None
