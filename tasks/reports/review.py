"""The page on which a user checks the answers for their own texts, and corrects them."""

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, BinaryIO

from topolocate.schemas.records import Alternative, Document, Prediction
from topolocate.tasks.reports.page import write_page
from topolocate.tasks.resolve.correction_files import Correction, additions
from topolocate.tasks.resolve.correction_owners import text_hash
from topolocate.tasks.resolve.corrections import Corrections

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


class _Selection:
    """The corrections that speak of a page's texts. It must hold no others."""

    def __init__(self, corrections: Corrections | None) -> None:
        self._all = corrections
        self._chosen: dict[str, Correction] = {}

    def add(self, document: Document) -> None:
        if self._all:
            self._chosen |= {rule.where: rule for rule in self._all.of_document(document)}

    def rows(self) -> list[dict[str, Any]]:
        rules = self._all.rules.values() if self._all else ()
        return [self._chosen[rule.where].row for rule in rules if rule.where in self._chosen]

    def beside(self) -> str | None:
        """The stem of the file that a download must not replace, since it would lose rows."""
        if not (self._all and isinstance(source := self._all.source, Path)):
            return None
        whole = len(self._chosen) == len(self._all.rules) and not additions(source)
        return None if whole else source.stem


def write_review(
    results: Iterable[tuple[Document, list[Prediction]]],
    target: BinaryIO,
    corrections: Corrections | None = None,
) -> None:
    """`corrections` are those that were applied, which the page lets the user change."""
    places, reasons, selection = _Table(), _Table(), _Selection(corrections)

    def entry(document: Document, found: list[Prediction]) -> list[Any]:
        found = sorted(found, key=lambda p: (p.start, -p.end))
        selection.add(document)
        toponyms = [_toponym(p, places, reasons) for p in found]
        return [document.id, document.text, toponyms, text_hash(document.text), document.numbered]

    write_page(
        "review.html",
        target,
        documents=(entry(*result) for result in results),
        places=places,
        reasons=reasons,
        corrections=selection,
    )
