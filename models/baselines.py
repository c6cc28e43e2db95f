"""The baselines: a name's commonest training location, and its most populous entry."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from topolocate.models.gazetteer.lookup import USER, Gazetteer
from topolocate.models.geo.geodesy import NEAR_KM, cosine_within, to_vectors
from topolocate.schemas.records import Document, Prediction, Toponym


class Guess(NamedTuple):
    lat: float
    lon: float
    confidence: float


def _commonest(points: Counter[tuple[float, float]]) -> Guess:
    best = points.most_common(1)[0][0]
    near = to_vectors(*np.array(list(points)).T) @ to_vectors(*best) >= cosine_within(NEAR_KM)
    return Guess(*best, float(np.average(near, weights=list(points.values()))))


@dataclass(frozen=True)
class Lookup:
    names: dict[str, Guess]  # by lower-cased name
    default: Guess  # the commonest location of all

    @classmethod
    def fit(cls, documents: Iterable[Document]) -> "Lookup":
        by_name: dict[str, Counter[tuple[float, float]]] = defaultdict(Counter)
        everywhere: Counter[tuple[float, float]] = Counter()
        for document in documents:
            for toponym in document.toponyms or ():
                if toponym.lat is not None and toponym.lon is not None:
                    by_name[toponym.text.lower()][toponym.lat, toponym.lon] += 1
                    everywhere[toponym.lat, toponym.lon] += 1
        return cls({name: _commonest(p) for name, p in by_name.items()}, _commonest(everywhere))

    def predict(self, documents: Sequence[Document], explain: bool = False) -> list[Prediction]:
        """An unseen name goes to the default."""
        return [
            Prediction(
                d.id,
                t.start,
                t.end,
                t.text,
                *self.names.get(t.text.lower(), self.default),
                method="memory",
            )
            for d in documents
            for t in d.toponyms or ()
        ]


@dataclass(frozen=True)
class Population:
    gazetteer: Gazetteer

    def predict(self, documents: Sequence[Document], explain: bool = False) -> list[Prediction]:
        return [self._answer(d.id, toponym) for d in documents for toponym in d.toponyms or ()]

    def _answer(self, doc_id: str, toponym: Toponym) -> Prediction:
        if matches := self.gazetteer.lookup(toponym.text):
            own = [match for match in matches if match.place.id.startswith(USER)]
            return Prediction.of(doc_id, toponym, (own or matches)[0].place)
        return Prediction(doc_id, toponym.start, toponym.end, toponym.text)
