"""The places that a name can stand for, and Garbin and Mani's preference among them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from topolocate.models.gazetteer.lookup import USER, Match
from topolocate.schemas.records import CLASSES, Division, Place

# The paper's gazetteer has countries, capitals, US states and 700 large cities. Ours has a
# village called China, so the preference holds only among entries of comparable size.
_COMPARABLE = 15
_ALTERNATE_DISCOUNT = 5
_PEOPLE_PER_KM2 = 10  # sizes a sea or a division whose population is not known


@dataclass(frozen=True, slots=True)
class Senses:
    matches: tuple[Match, ...]  # the user's own, then the largest first
    preferred: Place | None
    areas: dict[Division, Match]  # the entries that hold other places
    inside: dict[Division, list[Match]]  # the entries in each area that has any


def _is_own(match: Match) -> bool:
    return match.place.id.startswith(USER)


def gather(matches: Iterable[Match]) -> Senses:
    ordered = tuple(sorted(matches, key=lambda m: (_is_own(m), size(m)), reverse=True))
    areas: dict[Division, Match] = {}
    inside: dict[Division, list[Match]] = {}
    for match in ordered:
        own = match.place.division
        if own:
            areas.setdefault(own, match)
        for area in match.place.divisions:
            if area != own:
                inside.setdefault(area, []).append(match)
    return Senses(ordered, prefer(ordered), areas, inside)


def size(match: Match) -> float:
    place = match.place
    people = place.population or _PEOPLE_PER_KM2 * (place.area_km2 or 0)
    return people / _ALTERNATE_DISCOUNT if match.how == "alternate" else people


def prefer(matches: Sequence[Match]) -> Place | None:
    """A capital, then a populated place, then a civil one, of those near the largest in size.

    A place of the user's own comes before them all.
    """
    if not matches:
        return None
    matches = list(filter(_is_own, matches)) or matches
    largest = max(matches, key=size)
    if largest.how in ("abbreviation", "demonym"):  # "N.Y." is the state
        return largest.place
    least = size(largest) / _COMPARABLE
    rivals = [match for match in matches if size(match) >= least]
    if len(largest.place.division) == 1:  # Luxembourg yields to its city, Jamaica not to Queens
        rivals = [match for match in rivals if match.place.country == largest.place.country]
    return min(rivals, key=lambda match: (_rank(match), -size(match))).place


def _rank(match: Match) -> int:
    kind = match.place.kind
    if kind == "capital" and match.how == "alternate":  # Amman was once called Philadelphia
        kind = "ppl"
    return CLASSES.index(kind) if kind in CLASSES else len(CLASSES)
