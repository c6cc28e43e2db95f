"""Train the resolver. No document's features rest on its own labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from topolocate.models.evaluation.folds import assign_folds
from topolocate.models.evaluation.rightness import is_right
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import Floats, great_circle_km, to_vectors
from topolocate.models.hybrid import confidence
from topolocate.models.hybrid.candidates import POINT, REGION, WATER, Candidates, Col, Ints
from topolocate.models.hybrid.features import PRIOR_WEIGHTS, FeatureColumns, first_pass, second_pass
from topolocate.models.hybrid.lexicon import CLASS_OF_SORT, Lexicon, Usage
from topolocate.models.hybrid.memory import Memory, Sighting, fit_of, identify
from topolocate.models.hybrid.ranker import (
    Choices,
    Ranker,
    Weights,
    correction,
    fit_linear,
    fit_trees,
    linear,
)
from topolocate.models.hybrid.referents import Passage, read
from topolocate.models.hybrid.resolver import Hybrid, contenders, first_answers, settle
from topolocate.models.hybrid.scan import fit_scanner
from topolocate.models.hybrid.table import CandidateTable, Regions, lay_out, spans
from topolocate.schemas.errors import ModelError
from topolocate.schemas.hybrid import HybridSettings
from topolocate.schemas.records import Document, Toponym

MEMORY_FOLDS = 5
#: The ranker learns from at most this many toponyms of a corpus. The memory holds them all.
MAX_TOPONYMS = 20_000
#: With fewer toponyms, a model keeps the weights that it starts from, and only remembers names.
FEW_TOPONYMS = 300
_SCANNED = 300  # documents of each corpus
_UNTRAINED = Ranker(PRIOR_WEIGHTS, PRIOR_WEIGHTS, (), confidence.PRIOR_WEIGHTS)
_CONFIDENCE_TREES, _CONFIDENCE_LEAVES = 80, 8


@dataclass(frozen=True)
class Example:
    document: Document
    corpus: int
    regions: Regions | None = None
    weight: float = 1.0
    fold: int = 0
    complete: bool = True  # real text with every toponym marked, from which wording is learned
    votes: bool = True  # whether its points have a say in where a place is conventionally put
    voter: int | None = None  # for corpora that take their points from one source, and share a vote


@dataclass(frozen=True)
class Gold:
    """The located gold toponyms of a table."""

    toponyms: list[Toponym]
    referent: Ints
    vectors: Floats

    @classmethod
    def of(cls, table: CandidateTable) -> "Gold":
        by_referent = [own for passage in table.passages for own in _located(passage)]
        toponyms = [toponym for own in by_referent for toponym in own]
        referent = np.repeat(np.arange(len(by_referent)), list(map(len, by_referent)))
        return cls(toponyms, referent, to_vectors(*np.array([(t.lat, t.lon) for t in toponyms]).T))

    def fits(self, table: CandidateTable) -> Floats:
        """How many of its referent's gold toponyms each row answers."""
        sizes = np.bincount(table.owner)[self.referent]
        gold, row = (
            np.repeat(np.arange(len(sizes)), sizes),
            spans(table.starts[self.referent], sizes),
        )
        ids = np.array([place.id for place in table.places], object)
        same = ids[row] == np.array([t.place_id for t in self.toponyms], object)[gold]
        km = great_circle_km(table.rows[row, :3], self.vectors[gold])
        spare = table[Col.FALLBACK][row] > 0
        fit = fit_of(km, table[Col.RADIUS][row], same) * (~spare | (ids[row] != ""))
        # A fallback point is right only for want of the place itself.
        fit[spare & (np.bincount(gold, fit * ~spare)[gold] > 0)] = 0
        shares = fit / np.bincount(gold, fit).clip(1e-12)[gold]
        return np.bincount(row, shares, len(ids)).astype(float)


def _located(passage: Passage) -> list[list[Toponym]]:
    """The located gold toponyms of each referent."""
    toponyms = passage.document.toponyms or ()
    marked = (
        [toponyms[m.index] for m in r.mentions if m.index is not None] for r in passage.referents
    )
    return [[toponym for toponym in own if toponym.located] for own in marked]


def _sightings(passages: list[Passage], corpus: int) -> list[Sighting]:
    found = (
        Sighting(referent.first.key, point, identify(referent.first.table, toponym), corpus)
        for passage in passages
        for referent, gold in zip(passage.referents, _located(passage), strict=True)
        for point, toponym in {(t.lat or 0, t.lon or 0): t for t in gold}.items()
    )
    return list(dict.fromkeys(found))


def _sample(examples: list[Example], sizes: list[int], most: int) -> list[bool]:
    """Which to take, so that the sizes of each corpus add up to about `most` at most."""
    totals = np.bincount([example.corpus for example in examples], sizes)
    lots = assign_folds((example.document for example in examples), 10_000, "sample")
    return [lot * totals[e.corpus] <= 10_000 * most for e, lot in zip(examples, lots, strict=True)]


def _remembering(start: Hybrid, memory: Memory) -> Hybrid:
    """The same model, but that a remembered name goes where it went, unless the text says no."""
    trust = {"remembered_allowed": 12.0}
    ranker = replace(
        start.ranker,
        first=start.ranker.first | trust,
        second=start.ranker.second | trust,
        confidence=start.ranker.confidence | {"remembered_allowed": 3.0},
    )
    conventions = start.memory.conventions | memory.conventions
    return replace(start, memory=Memory(memory.names, conventions), ranker=ranker)


def train(
    examples: Sequence[Example],
    gazetteer: Gazetteer,
    settings: HybridSettings,
    *,
    transfer: bool,
    start: Hybrid | None = None,
) -> tuple[Hybrid, dict[str, int]]:
    """The model, and counts of what it learned from.

    With `transfer` it is meant for another corpus: it keeps no names, and corpora count alike.
    """
    examples = [e for e in examples if any(t.located for t in e.document.toponyms or ())]
    if not examples:
        raise ModelError(
            "hybrid: no training toponym has coordinates. Add lat and lon, or more documents."
        )
    folds = assign_folds((e.document for e in examples), 2 * MEMORY_FOLDS, f"hybrid{settings.seed}")
    examples = [replace(e, fold=fold) for e, fold in zip(examples, folds, strict=True)]
    sizes = [len(example.document.toponyms or ()) for example in examples]
    candidates, counts = Candidates(gazetteer), {"documents": len(examples)}

    def part(example: Example) -> int:
        return example.corpus if transfer else example.fold % MEMORY_FOLDS

    if start:
        scanner = start.scanner
    else:
        chosen = zip(examples, _sample(examples, [1] * len(examples), _SCANNED), strict=True)
        with threadpool_limits(1):
            scanner = fit_scanner(
                (e.document for e, yes in chosen if yes and e.complete), gazetteer
            )

    sightings: list[tuple[int, Sighting]] = []
    passages: list[tuple[Passage, Example]] = []
    sampled = _sample(examples, sizes, MAX_TOPONYMS)
    for first in range(0, len(examples), 512):
        batch = examples[first : first + 512]
        found = read([example.document for example in batch], candidates, scanner)
        for example, own, kept in zip(batch, found, sampled[first:], strict=False):
            if example.votes:
                voter = example.corpus if example.voter is None else example.voter
                sightings += [(part(example), sighting) for sighting in _sightings(own, voter)]
            passages += [(passage, example) for passage in own if kept or not passages]

    def memory(without: int | None) -> Memory:
        kept = (sighting for number, sighting in sightings if number != without)
        return Memory.fit(kept, names=settings.memory and not transfer, transfer=transfer)

    if start and sum(t.located for e in examples for t in e.document.toponyms or ()) < FEW_TOPONYMS:
        return _remembering(start, memory(None)), counts
    held_out = {number: memory(number) for number in {part(example) for example in examples}}
    memories = [held_out[part(example)] for _, example in passages]
    lexicon, regions = start.lexicon if start else Lexicon({}), [e.regions for _, e in passages]
    table = lay_out([passage for passage, _ in passages], memories, regions, lexicon, gazetteer)
    owners, gold = [passages[number][1] for number in table.passage], Gold.of(table)
    if not start:
        lexicon = _fit_lexicon(table, gold, owners)
    # Sums made by several threads differ in their last bits.
    with threadpool_limits(1):
        fitting = Fitting(table, gold, owners, settings, transfer)
        ranker = fitting.ranker(start.ranker if start else _UNTRAINED, memories, gazetteer)
    counts |= {"referents": len(owners), "candidates": int((table[Col.FALLBACK] == 0).sum())}
    return Hybrid(candidates, memory(None), ranker, lexicon, scanner), counts


def _fit_lexicon(table: CandidateTable, gold: Gold, owners: list[Example]) -> Lexicon:
    """Also gives the table each half's wording, as the other half's lexicon reads it."""
    fits = gold.fits(table) * (1 - table[Col.PART]) * np.exp(0.5 * table[Col.PRIOR])
    best = table.best(fits)
    labels = CLASS_OF_SORT[np.where(fits[best] > 0, table[Col.SORT][best], POINT).astype(int)]
    words = [referent.words for referent in table.referents]
    usages = {
        at: Usage(table.referents[at].first.key, words[at], labels[at], owners[at].corpus)
        for at in np.unique(gold.referent).tolist()
        if owners[at].complete
    }
    half = np.array([example.fold % 2 for example in owners])
    for own in (0, 1):
        lexicon = Lexicon.fit(usage for at, usage in usages.items() if half[at] != own)
        table.wording[half == own] = lexicon.scores(words)[half == own]
    return Lexicon.fit(usages.values())


def _starting(features: FeatureColumns, weights: Weights) -> Weights:
    """A feature of the text is the same for all of a name's candidates, so only trees use it."""
    names = (name for name in features if name != "preference" and not name.startswith("text_"))
    return {name: weights.get(name, 0.0) for name in names}


@dataclass(frozen=True)
class Fitting:
    table: CandidateTable
    gold: Gold
    owners: list[Example]  # by referent
    settings: HybridSettings
    transfer: bool

    def _weights(self, mentions: Floats) -> Floats:
        """Repeats of a name are one decision, but a costlier one."""
        weight, corpus = np.sqrt(mentions), np.array([example.corpus for example in self.owners])
        if self.transfer:
            # One name may be a sixth of a corpus, and a large corpus is not the world.
            names = list(zip(corpus.tolist(), (r.first.key for r in self.table.referents)))  # noqa: B905
            uses = Counter(names)
            weight *= np.array([uses[name] for name in names]) ** -0.3
            weight /= np.sqrt(np.maximum(np.bincount(corpus, weight), 1))[corpus]
        weight *= [example.weight for example in self.owners]
        return weight / weight[weight > 0].mean()

    def ranker(self, start: Ranker, memories: list[Memory], gazetteer: Gazetteer) -> Ranker:
        table, settings = self.table, self.settings
        mentions = np.bincount(self.gold.referent, minlength=len(self.owners))
        weight = self._weights(mentions * table.mention_features["open"])
        shrinkage = settings.shrinkage * (1 if start is _UNTRAINED else 3)

        def choices(usable: Floats, weight: Floats = weight) -> Choices:
            return Choices.among(usable > 0, table.owner, fits, weight)

        own, fits = first_pass(table), self.gold.fits(table)
        fits += own["unlisted"] * (table.total(fits * (1 - table[Col.PART])) == 0)
        named = choices((table[Col.FALLBACK] == 0) + own["unlisted"])
        first = fit_linear(own, named, _starting(own, start.first), shrinkage, own["preference"])
        features, unused = second_pass(table, own, first_answers(table, own, first))
        fits, everything = self.gold.fits(table), np.arange(len(unused))
        inherited = correction(start.trees, features, everything)
        base, starting = features["preference"] + inherited, _starting(features, start.second)
        starting = {name: w for name, w in starting.items() if not name.startswith("unlisted")}
        second = fit_linear(features, choices(unused == 0), starting, shrinkage, base)
        scores = contenders(table, linear(features, second) + unused + features["preference"])
        live, scores = np.isfinite(scores), scores + inherited

        def trees(weight: Floats) -> Ranker:
            among = choices(live, weight)
            known, size = scores[among.rows], (settings.trees, settings.leaves, settings.seed)
            found = fit_trees(features, among.rows, lambda s: among.loss(known + s)[1:], *size)
            return replace(start, first=first, second=second, trees=found)

        # Confidence is learned from the answers of trees that did not see those documents.
        half, unseen = np.array([example.fold % 2 for example in self.owners]), scores.copy()
        for number in (0, 1):
            rows = np.flatnonzero(live & (half[table.owner] == number))
            unseen[rows] += correction(trees(weight * (half != number)).trees, features, rows)
        winners, mass = confidence.decide(table, table.softmax(unseen))
        points, agreement = settle(table, winners, memories)
        right = np.bincount(self.gold.referent, self._right(winners, points, gazetteer), len(half))
        ranker = trees(weight)
        ranker = replace(ranker, trees=start.trees + ranker.trees)
        found = confidence.evidence(features, winners, mass, agreement)
        return self._calibrated(ranker, found, right / mentions.clip(1), weight * (mass > 0))

    def _right(
        self, winners: Ints, points: Sequence[tuple[float, float]], gazetteer: Gazetteer
    ) -> list[bool]:
        table, gold = self.table, self.gold
        errors = great_circle_km(to_vectors(*np.array(points).T)[gold.referent], gold.vectors)
        rows = winners[gold.referent].tolist()
        places = [None if table.rows[row, Col.FALLBACK] else table.places[row] for row in rows]
        # A corpus that gives no kinds means a sea by a sea's name, wherever it puts the point.
        natural = np.isin(table[Col.SORT], (WATER, REGION)) & (table[Col.DISSIMILARITY] == 0)
        toponyms = (
            replace(t, kind=place.kind) if place and natural[row] and not t.kind else t
            for t, place, row in zip(gold.toponyms, places, rows, strict=True)
        )
        answers = zip(errors.tolist(), places, toponyms, strict=True)
        return [is_right(*answer, gazetteer) for answer in answers]

    def _calibrated(
        self, ranker: Ranker, found: FeatureColumns, right: Floats, weight: Floats
    ) -> Ranker:
        base = correction(ranker.confidence_trees, found, np.arange(len(right)))
        weights = confidence.fit_confidence(found, right, weight, ranker.confidence, base)
        rows = np.flatnonzero(weight)
        odds = (linear(found, weights) + base)[rows]

        def gradient(scores: Floats) -> tuple[Floats, Floats]:
            p = 1 / (1 + np.exp(-odds - scores))
            return weight[rows] * (p - right[rows]), weight[rows] * p * (1 - p)

        # The trees need many answers, or they fit the noise.
        count = min(_CONFIDENCE_TREES, self.settings.trees) * (len(rows) > 10_000)
        trees = fit_trees(found, rows, gradient, count, _CONFIDENCE_LEAVES, 0, confidence.MONOTONE)
        return replace(ranker, confidence=weights, confidence_trees=ranker.confidence_trees + trees)
