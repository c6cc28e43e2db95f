"""The `population` baseline: a name's most populous gazetteer entry."""

from collections.abc import Sequence
from dataclasses import dataclass

from topolocate.models.gazetteer import Gazetteer
from topolocate.schemas.records import Document, Prediction, Toponym


@dataclass(frozen=True)
class Population:
    gazetteer: Gazetteer

    def predict(self, documents: Sequence[Document], explain: bool = False) -> list[Prediction]:
        return [self._answer(d.id, toponym) for d in documents for toponym in d.toponyms or ()]

    def _answer(self, doc_id: str, toponym: Toponym) -> Prediction:
        span = doc_id, toponym.start, toponym.end, toponym.text
        if not (matches := self.gazetteer.lookup(toponym.text)):
            return Prediction(*span)
        p = matches[0].place
        about = p.id, p.name, p.kind, p.country, p.admin1, p.feature or None
        return Prediction(*span, p.lat, p.lon, None, *about)
