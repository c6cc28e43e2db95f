"""The trained resolver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid.candidates import Candidates, Col
from topolocate.models.hybrid.confidence import confidence, decide, evidence
from topolocate.models.hybrid.features import Features, first_pass, second_pass
from topolocate.models.hybrid.memory import Memory, Point
from topolocate.models.hybrid.ranker import MARGIN, Ranker, Weights, linear
from topolocate.models.hybrid.reasons import reasons, runners_up
from topolocate.models.hybrid.referents import Passage, read
from topolocate.models.hybrid.table import CandidateTable, Ints, Regions, lay_out
from topolocate.schemas.records import Document, Prediction

#: No corpus shows how to weigh a user's own places. They are there to be used, so they get these
#: log-odds, unless the adjacent name says otherwise.
USER_BONUS = 12.0
#: The corpora have no short messages. A writer who gives no context expects the best-known place to
#: be understood, so in a brief text the prior counts this much more than training says.
FAME = 1.2
_MOST_LAG = 3.0
_SORT_CONTEXTS = ("town", "state", "county", "water", "country", "orphan")
_REFERENTS = 2000  # on one table


class RegionModel(Protocol):
    def regions(self, documents: Sequence[Document]) -> Regions: ...


def _preference(table: CandidateTable) -> Floats:
    """The log-odds that are not learned."""
    stated = table[Col.INSIDE] + table[Col.HOLDS]
    own = table[Col.USER] * (stated >= table.top(stated))
    named = table[Col.FALLBACK] == 0
    prior = np.where(named, table[Col.PRIOR], 0)
    lag = (table.top(prior) - prior).clip(max=_MOST_LAG)
    # Any evidence about the name itself knows better than fame.
    told = table.top(stated + table[Col.NAME_SEEN]) + sum(
        map(table.mention_feature, _SORT_CONTEXTS)
    )
    return USER_BONUS * own - FAME * table.mention_feature("brief") * lag * (told == 0)


def first_answers(table: CandidateTable, features: Features, weights: Weights) -> Floats:
    scores = linear(features, weights) + _preference(table)
    return table.softmax(np.where(table[Col.FALLBACK] == 0, scores, -np.inf))


def contenders(table: CandidateTable, scores: Floats) -> Floats:
    """The scores, with minus infinity for the rows that are too far behind to win."""
    return np.where(scores > table.top(scores) - MARGIN, scores, -np.inf)


def rank(table: CandidateTable, features: Features, unused: Floats, ranker: Ranker) -> Floats:
    """Each row's final probability."""
    scores = contenders(table, linear(features, ranker.second) + unused + _preference(table))
    live = np.isfinite(scores)
    rows = np.flatnonzero(live & (table.total(live * 1.0) > 1))
    scores[rows] += ranker.correction(features, rows)
    return table.softmax(scores)


def settle(
    table: CandidateTable, winners: Ints, memories: Sequence[Memory]
) -> tuple[list[Point], Floats]:
    """Each winner's point, by the convention of training if there is one, and its agreement."""
    points, agreement = [], np.full(len(winners), np.nan)
    for referent, row in enumerate(winners.tolist()):
        place = table.places[row]
        convention = memories[table.passage[referent]].conventions.get(place.id)
        points.append(convention[:2] if convention else (place.lat, place.lon))
        if convention:
            agreement[referent] = convention.agreement
    return points, agreement


@dataclass(frozen=True)
class Hybrid:
    candidates: Candidates
    memory: Memory
    ranker: Ranker
    calibration: Weights
    network: RegionModel | None = None

    def predict(self, documents: Sequence[Document], explain: bool = False) -> list[Prediction]:
        regions = self.network.regions(documents) if self.network else None
        return self.predict_with(documents, regions, explain)

    def predict_with(
        self, documents: Sequence[Document], regions: Regions | None, explain: bool = False
    ) -> list[Prediction]:
        """As `predict`, given the network's regions for every toponym in order."""
        predictions: list[Prediction] = []
        for batch in self._batches(documents, regions):
            passages, found = zip(*batch, strict=True)
            predictions += self._resolve(passages, found, explain)
        return predictions

    def _batches(
        self, documents: Sequence[Document], regions: Regions | None
    ) -> Iterator[list[tuple[Passage, Regions | None]]]:
        batch, size, at = [], 0, 0
        for document in documents:
            count = len(document.toponyms or ())
            own = None if regions is None else regions[at : at + count]
            at += count
            for passage in read(document, self.candidates):
                batch.append((passage, own))
                size += len(passage.referents)
                if size >= _REFERENTS:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch

    def _resolve(
        self, passages: Sequence[Passage], regions: Sequence[Regions | None], explain: bool
    ) -> Iterator[Prediction]:
        memories = [self.memory] * len(passages)
        table = lay_out(passages, memories, regions)
        first = first_pass(table)
        features, unused = second_pass(table, first, first_answers(table, first, self.ranker.first))
        probabilities = rank(table, features, unused, self.ranker)
        winners, mass = decide(table, probabilities)
        points, agreement = settle(table, winners, memories)
        sure = confidence(evidence(features, winners, mass, agreement), self.calibration)
        # Calibration has never met a user's place, and would take it for an obscure one.
        sure = np.where(table[Col.USER][winners] > 0, np.minimum(mass, 0.95), sure)

        answers: list[tuple] = []
        for referent, row in enumerate(winners.tolist()):
            place = table.places[row]
            answer = (*points[referent], round(float(sure[referent]), 4))
            if not probabilities[row]:
                answers.append(())
            elif features["fallback"][row] or not place.id:
                answers.append(answer)
            else:
                about = place.id, place.name, place.kind, place.country, place.admin1
                answers.append((*answer, *about, place.feature or None))
        base = 0
        for passage in passages:
            document = passage.document
            for mention, number in passage.order:
                if mention.index is None or not document.toponyms:
                    continue
                toponym, referent = document.toponyms[mention.index], base + number
                span = document.id, toponym.start, toponym.end, toponym.text
                prediction = Prediction(*span, *answers[referent])
                if explain:
                    prediction = replace(
                        prediction,
                        alternatives=runners_up(
                            table, probabilities, winners[referent], sure[referent]
                        ),
                        reasons=reasons(table, probabilities, winners, referent),
                    )
                yield prediction
            base += len(passage.referents)
