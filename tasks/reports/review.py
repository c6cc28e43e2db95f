"""The page on which a user checks the answers for their own texts, and corrects them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, BinaryIO

from topolocate.schemas.records import Alternative, Document, Prediction
from topolocate.tasks.reports.page import write_page

#: With the answer itself, one for each of the keys 1 to 9.
_ALTERNATIVES = 8


class _Table(dict[Hashable, int]):
    """Numbers each distinct value, so that the page holds it once."""

    def __missing__(self, value: Hashable) -> int:
        return self.setdefault(value, len(self))


def _place(
    id: str | None, names: Iterable[str | None], kind: str | None, km: float | None, *point: float
) -> tuple:
    label = ", ".join(dict.fromkeys(filter(None, names)))
    return id or None, label, kind, round(km or 0), *(round(degrees, 5) for degrees in point)


def _answer(found: Prediction) -> tuple | None:
    if found.lat is None or found.lon is None:
        return None
    names = found.place_name, found.admin2, found.admin1, found.country
    return _place(found.place_id, names, found.kind, found.radius_km, found.lat, found.lon)


def _alternative(other: Alternative) -> tuple:
    if place := other.place:
        names = place.name, place.admin2, place.admin1, place.country
        return _place(place.id, names, place.kind, place.radius_km, other.lat, other.lon)
    return _place(None, [other.name], None, None, other.lat, other.lon)


def _thousandths(share: float) -> float:
    return int(1000 * share + 1e-9) / 1000


def _toponym(found: Prediction, places: _Table, reasons: _Table) -> list[Any]:
    answer = _answer(found)
    return [
        found.start,
        found.end,
        answer and places[answer],
        found.confidence and _thousandths(found.confidence),
        [
            [places[_alternative(other)], _thousandths(other.probability)]
            for other in found.alternatives[:_ALTERNATIVES]
        ],
        [reasons[reason] for reason in found.reasons],
    ]


def write_review(
    results: Iterable[tuple[Document, list[Prediction]]],
    target: BinaryIO,
    corrections: Sequence[Mapping[str, Any]] = (),
) -> None:
    """`corrections` are the rows in force, which the page's corrections.csv carries on."""
    places, reasons = _Table(), _Table()

    def entry(document: Document, found: list[Prediction]) -> list[Any]:
        found = sorted(found, key=lambda p: (p.start, -p.end))
        return [document.id, document.text, [_toponym(p, places, reasons) for p in found]]

    write_page(
        "review.html",
        target,
        documents=(entry(*result) for result in results),
        places=places,
        reasons=reasons,
        corrections=[dict(row) for row in corrections],
    )
