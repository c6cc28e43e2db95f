"""Count documents and mentions by country, division, place or a user's own polygon."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.locations.focus import division_of
from topolocate.models.locations.location import is_known
from topolocate.schemas.records import Document, Prediction
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.engine.progress import log
from topolocate.tasks.resolve.entries import division_around, located
from topolocate.tasks.resolve.locations import divisions_at, extent_of, focus_of

if TYPE_CHECKING:
    from topolocate.tasks.gazetteers.polygons import Polygons

_DEPTHS = {"country": 1, "admin1": 2, "admin2": 3}
_NOWHERE = Prediction("", 0, 0, "")


@dataclass
class Total:
    key: Hashable  # by area, the polygon's position in its file
    place: Prediction  # only its place columns count
    documents: int = 0
    mentions: int = 0


def _key(answer: Prediction, by: str) -> Hashable:
    """None if the answer is an estimate, or lies in no single area of that level."""
    if not is_known(answer):
        return None
    if by == "place":
        return answer.place_id or (answer.lat, answer.lon)
    division = division_of(answer)[: _DEPTHS[by]]
    return division if len(division) == _DEPTHS[by] else None


def _counted(
    document: Document, answers: list[Prediction], settings: AnswerSettings, gazetteer: Gazetteer
) -> list[Prediction]:
    if settings.count == "toponym":
        return [located(answer, gazetteer) for answer in answers]
    found = focus_of(document, answers, gazetteer)
    if not found or (found[0].confidence or 0) < settings.min_confidence:
        return [_NOWHERE]
    if settings.by == "area":
        return [extent_of(found[0])]
    if settings.by == "place":
        return [found[0].place or _NOWHERE]
    return [divisions_at(found[0], gazetteer)]


def count(
    results: Iterable[tuple[Document, list[Prediction]]],
    settings: AnswerSettings,
    gazetteer: Gazetteer,
    polygons: "Polygons | None" = None,
) -> list[Total]:
    """Most documents first. A town counts for its divisions and its country."""
    totals: dict[Hashable, Total] = {}
    by, left_out = settings.by, 0
    for result in results:
        answers, seen = _counted(*result, settings, gazetteer), set()
        in_polygons = (
            polygons is not None and by == "area" and answers and polygons.holding(answers)
        )
        keys = in_polygons or [_key(answer, by) for answer in answers]
        for answer, key in zip(answers, keys, strict=True):
            if key is None:
                left_out += 1
                continue
            if key not in totals:
                depth = _DEPTHS.get(by)
                place = division_around(answer, depth, gazetteer) if depth else answer
                totals[key] = Total(key, place)
            totals[key].mentions += 1
            totals[key].documents += key not in seen
            seen.add(key)
    if left_out:
        log.info("%d %ss have no single %s, and are not counted.", left_out, settings.count, by)
    return sorted(totals.values(), key=lambda total: (-total.documents, -total.mentions))
