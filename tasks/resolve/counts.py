"""Count documents and mentions by country, division or place."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from topolocate.models.focus import division_of
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Place, Prediction, Toponym
from topolocate.tasks.engine.progress import log
from topolocate.tasks.resolve.entries import by_code, located

_DEPTHS = {"country": 1, "admin1": 2, "admin2": 3}


@dataclass
class Total:
    place: Prediction  # only its place columns count
    documents: int = 0
    mentions: int = 0


def division_around(answer: Prediction, depth: int, gazetteer: Gazetteer) -> Prediction:
    """The answer's country (1) or division (2, 3). One with no entry has the answer's point."""
    division = division_of(answer)[:depth]
    code = (answer.country, answer.admin1_code, None)[depth - 1]
    named = (match.place for match in gazetteer.lookup(division[-1]))
    entry = by_code(code or "", gazetteer) or next(
        (p for p in named if p.division == division), None
    )
    if entry is None:
        assert answer.lat is not None and answer.lon is not None
        feature = ("PCL", "ADM1", "ADM2")[depth - 1]
        entry = Place("", division[-1], answer.lat, answer.lon, "civil", feature, division[0])
    if depth > 1:
        entry = replace(
            entry, admin1=division[1], admin1_code=answer.admin1_code or entry.admin1_code
        )
    if depth > 2:
        entry = replace(
            entry, admin2=division[2], admin2_code=answer.admin2_code or entry.admin2_code
        )
    return Prediction.of("", Toponym(0, 0, ""), entry)


def _key(answer: Prediction, by: str) -> Hashable:
    """Empty if the answer lies in no single area of that level."""
    if by == "place":
        return answer.place_id or (answer.lat, answer.lon)
    division = division_of(answer)[: _DEPTHS[by]]
    return division if len(division) == _DEPTHS[by] else ()


def count(documents: Iterable[list[Prediction]], by: str, gazetteer: Gazetteer) -> list[Total]:
    """Most documents first. A town counts for its divisions and its country."""
    totals: dict[Hashable, Total] = {}
    left_out = 0
    for answers in documents:
        seen = set()
        for answer in (located(answer, gazetteer) for answer in answers):
            key = answer.lat is not None and answer.method != "context" and _key(answer, by)
            if not key:
                left_out += 1
                continue
            if key not in totals:
                depth = _DEPTHS.get(by)
                totals[key] = Total(division_around(answer, depth, gazetteer) if depth else answer)
            totals[key].mentions += 1
            totals[key].documents += key not in seen
            seen.add(key)
    if left_out:
        log.info("%d toponyms have no single %s, and are not counted.", left_out, by)
    return sorted(totals.values(), key=lambda total: (-total.documents, -total.mentions))
