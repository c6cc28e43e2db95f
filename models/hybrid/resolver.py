"""The trained resolver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from topolocate.models.gazetteer.index import CODE, WRITTEN
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.hybrid import features
from topolocate.models.hybrid.coherence import Adjacency
from topolocate.models.hybrid.decision import Decision, confidence, decide, uncertainty_km
from topolocate.models.hybrid.hints import is_within
from topolocate.models.hybrid.memory import Memory
from topolocate.models.hybrid.mentions import CONTEXT
from topolocate.models.hybrid.ranker import Ranker, Weights, correction, linear
from topolocate.models.hybrid.reading import read
from topolocate.models.hybrid.reasons import Explainer
from topolocate.models.hybrid.rows import Array, Ints
from topolocate.models.hybrid.table import CandidateTable, Regions, lay_out
from topolocate.models.text.tokens import Tokens
from topolocate.schemas.records import Document, Method, Prediction

_TOPONYMS = 4000  # in one table
#: Candidates this far behind the linear leader, in log-odds, are not shown to the trees.
_MARGIN = 7.0


class RegionModel(Protocol):
    def regions(self, documents: Sequence[Document]) -> Regions: ...


def scores_of(table: CandidateTable, weights: Weights) -> Array:
    return linear(table.rows.columns, weights) + table.rows["preference"]


def contenders(table: CandidateTable, scores: Array) -> Array:
    """Which rows the trees score."""
    close = (scores > table.rows.top(scores) - _MARGIN) & table.of_referent("open")
    return close & (table.rows.total(close.astype(np.intp)) > 1)


def final_probabilities(table: CandidateTable, ranker: Ranker) -> Array:
    scores = scores_of(table, ranker.weights["second"])
    live = contenders(table, scores)
    change = np.full(len(scores), np.inf)
    change[live] = correction(ranker.trees, table.rows.columns, np.flatnonzero(live))
    # The rest stay behind.
    least = -table.rows.top(-change)
    return table.rows.softmax(scores + np.where(live, change, np.where(least < np.inf, least, 0)))


def batches(documents: Sequence[Document]) -> Iterator[slice]:
    """Runs of documents, each of which has some toponym."""
    start = size = 0
    for end, document in enumerate(documents, 1):
        size += len(document.toponyms or ())
        if size >= _TOPONYMS or (size and end == len(documents)):
            yield slice(start, end)
            start, size = end, 0


def _methods(table: CandidateTable, decision: Decision, winners: Ints) -> list[Method]:
    variant, bare = table.rows["variant"][winners], table.rows["row"][winners] < 0
    conditions = {
        "context": ~decision.known,
        "memory": bare,
        "variant": (variant != WRITTEN) & (variant != CODE),
    }
    found = np.select(list(conditions.values()), list(conditions), "gazetteer").tolist()
    names = table.referents["name"].tolist()
    return [table.reading.fixed.get(n, method) for n, method in zip(names, found, strict=True)]


@dataclass(frozen=True)
class Hybrid:
    gazetteer: Gazetteer
    ranker: Ranker
    memory: Memory = field(default_factory=Memory)
    network: RegionModel | None = None

    def predict(
        self, documents: Sequence[Document], explain: bool = False, tokens: Tokens | None = None
    ) -> list[Prediction]:
        """`tokens` are those of the documents' texts, if the caller has them."""
        regions = self.network.regions(documents) if self.network else None
        return self.predict_with(documents, regions, explain, tokens)

    def predict_with(
        self,
        documents: Sequence[Document],
        regions: Regions | None,
        explain: bool = False,
        tokens: Tokens | None = None,
    ) -> list[Prediction]:
        """As `predict`, given the network's regions for every toponym in order."""
        ends = np.cumsum([0, *(len(document.toponyms or ()) for document in documents)]).tolist()
        own = [regions[a:b] for a, b in pairwise(ends)] if regions else None
        predictions: list[Prediction] = []
        for part in batches(documents):
            batch = documents[part]
            shared = tokens if len(batch) == len(documents) else None
            table, probabilities = self.rank(batch, own[part] if own else None, shared)
            predictions += self._answers(table, probabilities, explain)
        return predictions

    def rank(
        self,
        documents: Sequence[Document],
        regions: Sequence[Regions] | None = None,
        tokens: Tokens | None = None,
    ) -> tuple[CandidateTable, Array]:
        """The candidates of documents that have some toponym, and the probability of each."""
        ranker, weights = self.ranker, self.ranker.weights
        reading = self.memory.recall(read(documents, self.gazetteer, ranker.scanner, tokens))
        table = lay_out(reading, weights["prior"], ranker.lexicon, regions)
        adjacency = Adjacency(table)
        features.add_local(table, self.memory.binding)
        local = table.rows.softmax(scores_of(table, weights["local"]))
        features.add_possible(table, adjacency, local)
        first = table.rows.softmax(scores_of(table, weights["first"]))
        features.add_likely(table, adjacency, first)
        return table, final_probabilities(table, ranker)

    def _answers(
        self, table: CandidateTable, probabilities: Array, explain: bool
    ) -> Iterator[Prediction]:
        rows, reading, weights = table.rows, table.reading, self.ranker.weights
        decision = decide(rows, probabilities)
        winners = np.where(decision.known, decision.entry, decision.estimate)
        sure = (confidence(rows, decision, weights["confidence"]) * decision.known).round(4)
        reach = uncertainty_km(rows, decision, weights["uncertainty"]).round(1).tolist()
        marked = np.lexsort((reading.mentions["toponym"], reading.mentions["document"]))
        marked = marked[reading.mentions["toponym"][marked] != CONTEXT]
        numbers, methods = rows["row"][winners], _methods(table, decision, winners)
        places = reading.places(numbers[table.referent[marked]])
        explainer = Explainer(table, probabilities, decision, winners) if explain else None
        explained: dict[int, dict[str, Any]] = {}
        mentions = reading.mentions["document"], reading.mentions["toponym"], table.referent
        for number, index, referent in zip(*(c[marked].tolist() for c in mentions), strict=True):
            document, method = reading.documents[number], methods[referent]
            toponym, place = (document.toponyms or ())[index], places.get(int(numbers[referent]))
            span = document.id, toponym.start, toponym.end, toponym.text
            certainty = 1.0 if method == "correction" else float(sure[referent])
            area = document.within if method == "context" else None
            if place is None or (area and not is_within(area, place, self.gazetteer)):
                answer = Prediction(*span, mention=toponym.mention)
            else:
                point = place.lat, place.lon
                if not document.within and method not in ("correction", "coordinates"):
                    point = self.memory.conventions.get(place.id, point)[:2]
                if method == "context" or not place.id:
                    km = reach[referent] if method == "context" else place.radius_km
                    details: dict[str, Any] = {"method": method, "uncertainty_km": km}
                    answer = Prediction(
                        *span, *point, certainty, mention=toponym.mention, **details
                    )
                else:
                    answer = Prediction.of(document.id, toponym, place, certainty, method, point)
            if explainer:
                if referent not in explained:
                    explained[referent] = explainer.of(referent, certainty)
                answer = replace(answer, **explained[referent])
            yield answer
