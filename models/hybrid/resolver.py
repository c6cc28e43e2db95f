"""The trained resolver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid import released
from topolocate.models.hybrid.candidates import Candidates, Col, Ints
from topolocate.models.hybrid.confidence import decide, evidence
from topolocate.models.hybrid.features import FeatureColumns, first_pass, second_pass
from topolocate.models.hybrid.hints import is_within
from topolocate.models.hybrid.lexicon import Lexicon
from topolocate.models.hybrid.memory import Memory, Point
from topolocate.models.hybrid.ranker import MARGIN, Ranker, Weights, correction, linear
from topolocate.models.hybrid.reasons import reasons, runners_up
from topolocate.models.hybrid.referents import Passage, read
from topolocate.models.hybrid.scan import Scanner
from topolocate.models.hybrid.table import CandidateTable, Regions, lay_out
from topolocate.schemas.records import Document, Method, Prediction

_DOCUMENTS, _REFERENTS = 512, 1500  # read at once, and in one table
#: Calibration has met no such answers, so their confidence is set.
_CERTAINTY = {"correction": 1.0, "coordinates": 0.99, "gazetteer": 0.99}
_USER_CERTAINTY, _GUESS_CERTAINTY = 0.95, 0.45
_FEW_WORDS = 0.15  # as the feature "brief" has it: 380 characters


class RegionModel(Protocol):
    def regions(self, documents: Sequence[Document]) -> Regions: ...


def first_answers(table: CandidateTable, features: FeatureColumns, weights: Weights) -> Floats:
    """Each candidate's probability. What they leave is that of a place that has no entry."""
    scores, named = linear(features, weights) + features["preference"], table[Col.FALLBACK] == 0
    usable = named | (features["unlisted"] > 0) if "unlisted" in weights else named
    return table.softmax(np.where(usable, scores, -np.inf)) * named


def contenders(table: CandidateTable, scores: Floats) -> Floats:
    """The scores, with minus infinity for the rows that are too far behind to win."""
    return np.where(scores > table.top(scores) - MARGIN, scores, -np.inf)


def final_scores(
    table: CandidateTable, features: FeatureColumns, unused: Floats, ranker: Ranker
) -> Floats:
    scores = contenders(table, linear(features, ranker.second) + unused + features["preference"])
    live = np.isfinite(scores) * table.of_mention("open")
    rows = np.flatnonzero(live * (table.total(live) > 1))
    scores[rows] += correction(ranker.trees, features, rows)
    return scores


def confidence_odds(found: FeatureColumns, ranker: Ranker) -> Floats:
    rows = np.arange(len(found["constant"]))
    return linear(found, ranker.confidence) + correction(ranker.confidence_trees, found, rows)


def settle(
    table: CandidateTable, winners: Ints, memories: Sequence[Memory]
) -> tuple[list[Point], Floats]:
    """Each winner's point, by the convention of training if there is one, and its agreement."""
    points, agreement = [], np.full(len(winners), np.nan)
    for referent, (row, at) in enumerate(
        zip(winners.tolist(), table.passage.tolist(), strict=True)
    ):
        place = table.places[row]
        convention = memories[at].conventions.get(place.id)
        if convention:
            agreement[referent] = convention.agreement
        if table.referents[referent].first.fixed or table.passages[at].document.within:
            convention = None
        points.append(convention[:2] if convention else (place.lat, place.lon))
    return points, agreement


def _methods(table: CandidateTable, winners: Ints) -> list[Method]:
    rows = table.rows[winners]
    bare = np.array([not table.places[row].id for row in winners.tolist()])
    conditions = {
        "context": rows[:, Col.FALLBACK] > 0,
        "memory": bare & (rows[:, Col.REMEMBERED] + rows[:, Col.ALIKE] > 0),
        "network": bare,
        "variant": rows[:, Col.INFLECTED : Col.CODE].any(axis=1),
    }
    found = np.select(list(conditions.values()), list(conditions), "gazetteer").tolist()
    return [r.first.fixed or method for r, method in zip(table.referents, found, strict=True)]


def _guesses(table: CandidateTable, features: FeatureColumns) -> NDArray[np.bool_]:
    """Rows for a name that may be no place at all, which no corpus has: all of theirs are real."""
    borrowed, brief = table[Col.FALLBACK] > 0, table.of_mention("brief") > _FEW_WORDS
    loose = (table[Col.DISSIMILARITY] > 0.2) & (table[Col.INFLECTED] == 0)
    unknown_word = (features["fallback_over_written"] == 0) & (table.of_mention("words") == 1)
    return (borrowed & unknown_word) | (brief & (borrowed | loose))


@dataclass(frozen=True)
class Hybrid:
    candidates: Candidates
    memory: Memory
    ranker: Ranker
    lexicon: Lexicon = field(default_factory=lambda: Lexicon({}))
    scanner: Scanner | None = None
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
        for first in range(0, len(documents), _DOCUMENTS):
            part = documents[first : first + _DOCUMENTS]
            for document, passages in zip(
                part, read(part, self.candidates, self.scanner), strict=True
            ):
                count = len(document.toponyms or ())
                own = None if regions is None else regions[at : at + count]
                at += count
                for passage in passages:
                    batch.append((passage, own))
                    size += len(passage.referents)
                    if size >= _REFERENTS:
                        yield batch
                        batch, size = [], 0
        if batch:
            yield batch

    def features(self, table: CandidateTable) -> tuple[FeatureColumns, Floats]:
        first = first_pass(table)
        if isinstance(self.candidates, released.ReleasedCandidates):
            released.add_features(table, first)
        return second_pass(table, first, first_answers(table, first, self.ranker.first))

    def _resolve(
        self, passages: Sequence[Passage], regions: Sequence[Regions | None], explain: bool
    ) -> Iterator[Prediction]:
        memories, gazetteer = [self.memory] * len(passages), self.candidates.gazetteer
        table = lay_out(passages, memories, regions, self.lexicon, gazetteer)
        features, unused = self.features(table)
        probabilities = table.softmax(final_scores(table, features, unused, self.ranker))
        winners, mass = decide(table, probabilities)
        points, agreement = settle(table, winners, memories)
        odds = confidence_odds(evidence(features, winners, mass, agreement), self.ranker)
        own = (table[Col.USER][winners] > 0) & (table[Col.FALLBACK][winners] == 0)
        sure = np.where(own, np.minimum(mass, _USER_CERTAINTY), 1 / (1 + np.exp(-odds)))
        guesses = _guesses(table, features)[winners]
        sure[guesses] = sure[guesses].clip(max=_GUESS_CERTAINTY)
        confidences, methods = sure.round(4).tolist(), _methods(table, winners)
        rows, answered, base = winners.tolist(), (probabilities[winners] > 0).tolist(), 0
        explained: dict[int, dict] = {}
        for passage in passages:
            document, toponyms = passage.document, passage.document.toponyms or ()
            for mention, number in passage.order:
                if mention.index is None:
                    continue
                toponym, referent = toponyms[mention.index], base + number
                place, method = table.places[rows[referent]], methods[referent]
                fixed = table.referents[referent].first.fixed
                confidence = _CERTAINTY[fixed] if fixed else confidences[referent]
                span = document.id, toponym.start, toponym.end, toponym.text
                if not answered[referent] or (
                    method == "context"
                    and document.within
                    and not is_within(document.within, place, gazetteer)
                ):
                    answer = Prediction(*span, mention=toponym.mention)
                elif method == "context" or not place.id:
                    point = points[referent]
                    answer = Prediction(
                        *span, *point, confidence, mention=toponym.mention, method=method
                    )
                else:
                    answer = Prediction.of(
                        document.id, toponym, place, confidence, method, points[referent]
                    )
                if explain:
                    if referent not in explained:
                        explained[referent] = {
                            "alternatives": runners_up(
                                table, probabilities, rows[referent], confidence
                            ),
                            "reasons": reasons(table, probabilities, winners, referent),
                        }
                    answer = replace(answer, **explained[referent])
                yield answer
            base += len(passage.referents)
