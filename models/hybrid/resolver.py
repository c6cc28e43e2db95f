"""The trained resolver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from topolocate.models.geodesy import Floats
from topolocate.models.hybrid.candidates import Candidates, Col
from topolocate.models.hybrid.confidence import confidence, decide, evidence
from topolocate.models.hybrid.features import Features, first_pass, second_pass
from topolocate.models.hybrid.memory import Memory, Point
from topolocate.models.hybrid.ranker import MARGIN, Ranker, Weights, linear
from topolocate.models.hybrid.reading import Passage, read
from topolocate.models.hybrid.reasons import reasons, runners_up
from topolocate.models.hybrid.sheet import Ints, Regions, Sheet, lay_out
from topolocate.schemas.records import Document, Prediction

#: No corpus shows how to weigh a user's own places. They are there to be used, so they get these
#: log-odds, unless the adjacent name says otherwise.
USER_BONUS = 12.0
#: The corpora have no short messages. A writer who gives no context expects the best-known place to
#: be understood, so in a brief text the prior counts this much more than training says.
FAME = 1.2
_MOST_LAG = 3.0
_SORT_CUES = ("town", "state", "county", "water", "country", "orphan")
_REFERENTS = 2000  # on one sheet


class Network(Protocol):
    def regions(self, documents: Sequence[Document]) -> Regions: ...


def _preference(sheet: Sheet) -> Floats:
    """The log-odds that are not learned."""
    stated = sheet[Col.INSIDE] + sheet[Col.HOLDS]
    own = sheet[Col.USER] * (stated >= sheet.top(stated))
    named = sheet[Col.FALLBACK] == 0
    prior = np.where(named, sheet[Col.PRIOR], 0)
    lag = (sheet.top(prior) - prior).clip(max=_MOST_LAG)
    # Any evidence about the name itself knows better than fame.
    told = sheet.top(stated + sheet[Col.NAME_SEEN]) + sum(map(sheet.trait, _SORT_CUES))
    return USER_BONUS * own - FAME * sheet.trait("brief") * lag * (told == 0)


def first_answers(sheet: Sheet, features: Features, weights: Weights) -> Floats:
    scores = linear(features, weights) + _preference(sheet)
    return sheet.softmax(np.where(sheet[Col.FALLBACK] == 0, scores, -np.inf))


def contenders(sheet: Sheet, scores: Floats) -> Floats:
    """The scores, with minus infinity for the rows that are too far behind to win."""
    return np.where(scores > sheet.top(scores) - MARGIN, scores, -np.inf)


def rank(sheet: Sheet, features: Features, unused: Floats, ranker: Ranker) -> Floats:
    """Each row's final probability."""
    scores = contenders(sheet, linear(features, ranker.second) + unused + _preference(sheet))
    live = np.isfinite(scores)
    rows = np.flatnonzero(live & (sheet.total(live * 1.0) > 1))
    scores[rows] += ranker.correction(features, rows)
    return sheet.softmax(scores)


def settle(sheet: Sheet, winners: Ints, memories: Sequence[Memory]) -> tuple[list[Point], Floats]:
    """Each winner's point, by the convention of training if there is one, and its agreement."""
    points, agreement = [], np.full(len(winners), np.nan)
    for referent, row in enumerate(winners.tolist()):
        place = sheet.places[row]
        convention = memories[sheet.passage[referent]].conventions.get(place.id)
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
    network: Network | None = None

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
        sheet = lay_out(passages, memories, regions)
        first = first_pass(sheet)
        features, unused = second_pass(sheet, first, first_answers(sheet, first, self.ranker.first))
        probabilities = rank(sheet, features, unused, self.ranker)
        winners, mass = decide(sheet, probabilities)
        points, agreement = settle(sheet, winners, memories)
        sure = confidence(evidence(features, winners, mass, agreement), self.calibration)
        # Calibration has never met a user's place, and would take it for an obscure one.
        sure = np.where(sheet[Col.USER][winners] > 0, np.minimum(mass, 0.95), sure)

        answers: list[tuple] = []
        for referent, row in enumerate(winners.tolist()):
            place = sheet.places[row]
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
                            sheet, probabilities, winners[referent], sure[referent]
                        ),
                        reasons=reasons(sheet, probabilities, winners, referent),
                    )
                yield prediction
            base += len(passage.referents)
