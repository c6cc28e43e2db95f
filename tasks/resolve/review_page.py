"""The page on which a user checks the answers for their own texts, and corrects them."""

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, BinaryIO

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Alternative, Document, Place, Prediction
from topolocate.tasks.reports.geography import Point, outlines, surroundings
from topolocate.tasks.reports.page import write_page
from topolocate.tasks.resolve.correction_files import Correction, additions
from topolocate.tasks.resolve.correction_owners import text_hash
from topolocate.tasks.resolve.corrections import Corrections

#: With the answer itself, one for each of the keys 1 to 9.
_ALTERNATIVES = 8
#: So many of them get neighbours on the map.
_RUNNERS_UP = 2


class _Table(dict[Hashable, int]):
    """Numbers each distinct value, so that the page holds it once."""

    def __missing__(self, value: Hashable) -> int:
        return self.setdefault(value, len(self))


def place_entry(place: Place, point: Point | None = None) -> tuple:
    """A place as the page's scripts take it."""
    p, (lat, lon) = place, point or (place.lat, place.lon)
    names = p.name, p.admin2, p.admin1, p.country
    return p.id or None, *names, p.kind, p.radius_km, round(lat, 5), round(lon, 5)


def _answer(found: Prediction) -> tuple | None:
    if found.lat is None or found.lon is None:
        return None
    names = found.place_name, found.admin2, found.admin1, found.country
    point = round(found.lat, 5), round(found.lon, 5)
    return found.place_id, *names, found.kind, found.radius_km or 0, *point


def _alternative(other: Alternative) -> tuple:
    if other.place:
        return place_entry(other.place, (other.lat, other.lon))
    return None, other.name, None, None, None, None, 0, round(other.lat, 5), round(other.lon, 5)


def _thousandths(share: float) -> float:
    return int(1000 * share + 1e-9) / 1000


class Answers:
    """Packs answers for the page, and gathers the tables and the map that they refer to."""

    def __init__(self, gazetteer: Gazetteer) -> None:
        self._gazetteer = gazetteer
        self.places, self.phrases = _Table(), _Table()
        self._points: set[Point] = set()
        self._runners_up: set[Point] = set()
        self._ids: set[str | None] = set()

    def pack(self, answers: list[Prediction]) -> list[list[Any]]:
        return [self._pack(found) for found in sorted(answers, key=lambda p: (p.start, -p.end))]

    def _pack(self, found: Prediction) -> list[Any]:
        answer, others = _answer(found), found.alternatives[:_ALTERNATIVES]
        if answer:
            self._points.add(answer[-2:])
            self._ids.add(found.place_id)
        self._runners_up.update((other.lat, other.lon) for other in others[:_RUNNERS_UP])
        self._ids.update(other.place.id for other in others[:1] if other.place)
        return [
            found.start,
            found.end,
            answer and self.places[answer],
            found.confidence and _thousandths(found.confidence),
            [[self.places[_alternative(o)], _thousandths(o.probability)] for o in others],
            [self.phrases[reason] for reason in found.reasons],
            self.phrases[found.method],
            found.uncertainty_km and round(found.uncertainty_km, 2),
        ]

    def surroundings(self) -> dict[str, Any]:
        """Of all that was packed."""
        around = surroundings(self._points, self._gazetteer, self._runners_up - self._points)
        return around | {"outlines": outlines(sorted(filter(None, self._ids)))}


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
    gazetteer: Gazetteer,
    corrections: Corrections | None = None,
    served: dict[str, Any] | None = None,
) -> None:
    """`corrections` are those that were applied. `served` is what `review` tells its page."""
    answers, selection = Answers(gazetteer), _Selection(corrections)

    def entry(document: Document, found: list[Prediction]) -> list[Any]:
        selection.add(document)
        identity = text_hash(document.text), document.numbered
        return [document.id, document.text, answers.pack(found), *identity]

    documents = (entry(*result) for result in results)
    values = {"answers": answers, "corrections": selection, "served": served}
    write_page("review.html", target, documents=documents, **values)
