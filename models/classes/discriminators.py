"""Words near a toponym that tell its gazetteer entries apart, as "MT" does in "Acton, MT"."""

from collections.abc import Iterator, Sequence

from topolocate.models.classes.passage import Passage
from topolocate.models.classes.senses import Senses, prefer, size
from topolocate.models.gazetteer.lookup import Match
from topolocate.schemas.records import Place

_JOINS = ([","], ["("], ["in"], [".", ","])
_CLASS_WORDS = {
    **dict.fromkeys(("city", "town", "village", "port"), ("capital", "ppl")),
    **dict.fromkeys(("state", "province", "county", "prefecture"), ("civil",)),
}


def has_discriminator(passage: Passage, senses: Sequence[Senses], index: int, window: int) -> bool:
    """The paper's test: a name within `window` tokens is an area with some entries and not all."""
    own = senses[index]
    return any(
        0 < len(own.inside.get(area, ())) < len(own.matches)
        for other in _neighbours(passage.positions, index, window)
        if senses[other].matches != own.matches or abs(other - index) == 1
        for area in senses[other].areas
    )


def _neighbours(positions: Sequence[int], index: int, window: int) -> Iterator[int]:
    for other in range(max(index - window, 0), min(index + window + 1, len(positions))):
        if other != index and abs(positions[other] - positions[index]) <= window:
            yield other


def discriminate(passage: Passage, senses: Sequence[Senses]) -> dict[int, Place]:
    """The toponyms that their own context settles, by index.

    Stricter than `has_discriminator`, since these become labels. The area must follow directly
    ("Paris, Texas", which settles both), or a word must give the class ("the state of Washington").
    """
    settled: dict[int, Place] = {}
    for index in range(len(senses) - 1):
        if passage.between(index) in _JOINS and (pair := _held(senses[index], senses[index + 1])):
            settled.setdefault(index, pair[0])
            settled[index + 1] = pair[1]
    for index, own in enumerate(senses):
        if index not in settled and (place := _classed(passage, index, own)):
            settled[index] = place
    return settled


def _held(inner: Senses, outer: Senses) -> tuple[Place, Place] | None:
    """An entry of the first name, and the entry of the second that holds it."""
    for area, holder in outer.areas.items():
        held = inner.inside.get(area)
        if not held or holder.how == "demonym":
            continue
        # "Dallas, Houston" is a list of cities, whatever lies in Houston County.
        if len(area) > 2 and holder is not outer.matches[0]:
            continue
        if inner.matches != outer.matches and _listed(inner.matches[0], holder):
            return None
        place = prefer([match for match in held if match.place.kind != "civil"] or held)
        if place:
            return place, holder.place
    return None


def _listed(first: Match, second: Match) -> bool:
    """Whether two names are rather peers in a list: "Texas, Oklahoma" is not Texas County."""
    one, other = first.place.division, second.place.division
    if first.how == "demonym":
        return True
    if not one or len(one) > 2:
        return False
    return len(one) == len(other) or (len(one) < len(other) and size(first) < size(second))


def _classed(passage: Passage, index: int, own: Senses) -> Place | None:
    """The entry meant by "the city of X" or "X province", if just one of its kind stands out."""
    before, after = passage.left(index, 2), passage.right(index, 1)
    kinds: tuple[str, ...] = ()
    if len(before) == 2 and before[0] == "of":
        kinds = _CLASS_WORDS.get(before[1], ())
    elif after in (["province"], ["prefecture"]):
        kinds = ("civil",)
    fitting = [match for match in own.matches if match.place.kind in kinds]
    if kinds == ("civil",):  # "the state of Georgia" is no country
        fitting = [match for match in fitting if len(match.place.division) > 1]
        if own.matches and len(own.matches[0].place.division) == 1:
            fitting = [match for match in fitting if size(match) * 10 > size(own.matches[0])]
    if not fitting or (len(fitting) > 1 and size(fitting[0]) <= 10 * size(fitting[1])):
        return None
    return fitting[0].place
