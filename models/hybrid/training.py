"""Train the resolver. No document's features rest on its own labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from topolocate.models.evaluation.folds import assign_folds
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import NEAR_KM, Floats, great_circle_km, to_vectors
from topolocate.models.hybrid.candidates import Candidates, Col
from topolocate.models.hybrid.confidence import decide, evidence, fit_confidence
from topolocate.models.hybrid.features import first_pass, second_pass
from topolocate.models.hybrid.memory import Memory, Sighting, fit_of, identify
from topolocate.models.hybrid.ranker import Choices, Ranker, fit_linear, fit_trees, linear
from topolocate.models.hybrid.referents import Passage, read
from topolocate.models.hybrid.resolver import Hybrid, contenders, first_answers, rank, settle
from topolocate.models.hybrid.table import CandidateTable, Regions, lay_out
from topolocate.schemas.errors import ModelError
from topolocate.schemas.hybrid import HybridSettings
from topolocate.schemas.records import Document, Toponym

MEMORY_FOLDS = 5
#: The ranker learns from at most this many toponyms of a corpus. The memory holds them all.
MAX_TOPONYMS = 20_000


@dataclass(frozen=True)
class Example:
    document: Document
    corpus: int
    regions: Regions | None = None
    weight: float = 1.0
    fold: int = 0


def _gold(passage: Passage) -> list[list[Toponym]]:
    """The located gold toponyms of each referent."""
    toponyms = passage.document.toponyms or ()
    marked = (
        [toponyms[m.index] for m in r.mentions if m.index is not None] for r in passage.referents
    )
    return [[toponym for toponym in own if toponym.located] for own in marked]


def _distinct(gold: list[Toponym]) -> list[tuple[Toponym, int]]:
    counts = Counter((toponym.lat, toponym.lon) for toponym in gold)
    return [(t, counts[point]) for point, t in {(t.lat, t.lon): t for t in gold}.items()]


def _sightings(passages: list[Passage], corpus: int) -> list[Sighting]:
    found = (
        Sighting(
            referent.first.key, (t.lat or 0, t.lon or 0), identify(referent.first.table, t), corpus
        )
        for passage in passages
        for referent, gold in zip(passage.referents, _gold(passage), strict=True)
        for t, _ in _distinct(gold)
    )
    return list(dict.fromkeys(found))


def _fits(table: CandidateTable, golds: list[list[Toponym]]) -> Floats:
    """The share of its referent's gold toponyms that each row answers."""
    fits = np.zeros(len(table.rows))
    ends = [*table.starts[1:], len(fits)]
    live = (table[Col.FALLBACK] == 0) | np.array([bool(place.name) for place in table.places])
    for start, end, gold in zip(table.starts, ends, golds, strict=True):
        rows = table.rows[start:end]
        for toponym, count in _distinct(gold):
            fit = fit_of(rows, table.places[start:end], toponym) * live[start:end]
            # A fallback point is right only for want of the place itself.
            if fit[rows[:, Col.FALLBACK] == 0].any():
                fit[rows[:, Col.FALLBACK] > 0] = 0
            fits[start:end] += count * fit / max(fit.sum(), 1e-12)
    return fits


def _sample(examples: list[Example]) -> list[bool]:
    sizes: Counter[int] = Counter()
    for example in examples:
        sizes[example.corpus] += len(example.document.toponyms or ())
    lots = assign_folds((example.document for example in examples), 10_000, "sample")
    return [
        lot * sizes[example.corpus] <= 10_000 * MAX_TOPONYMS
        for example, lot in zip(examples, lots, strict=True)
    ]


def train(
    examples: Sequence[Example], gazetteer: Gazetteer, settings: HybridSettings, *, transfer: bool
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
    candidates = Candidates(gazetteer)

    def part(example: Example) -> int:
        return example.corpus if transfer else example.fold % MEMORY_FOLDS

    sightings: list[tuple[int, Sighting]] = []
    passages: list[tuple[Passage, Example]] = []
    for example, sampled in zip(examples, _sample(examples), strict=True):
        own = read(example.document, candidates)
        sightings += [(part(example), sighting) for sighting in _sightings(own, example.corpus)]
        passages += [(passage, example) for passage in own if sampled or not passages]

    def memory(without: int | None) -> Memory:
        kept = (sighting for number, sighting in sightings if number != without)
        return Memory.fit(kept, names=settings.memory and not transfer, transfer=transfer)

    held_out = {number: memory(number) for number in {part(example) for example in examples}}
    memories = [held_out[part(example)] for _, example in passages]
    table = lay_out([p for p, _ in passages], memories, [e.regions for _, e in passages])
    owners = [passages[number][1] for number in table.passage]
    # Sums made by several threads differ in their last bits.
    with threadpool_limits(1):
        ranker, calibration = _fit(table, owners, memories, settings, transfer)
    model = Hybrid(candidates, memory(None), ranker, calibration)
    counts = {"documents": len(examples), "referents": len(table.referents)}
    return model, counts | {"candidates": int((table[Col.FALLBACK] == 0).sum())}


def _weights(owners: list[Example], mentions: Floats, transfer: bool) -> Floats:
    # Repeats of a name are one decision, but a costlier one.
    weight = np.sqrt(mentions) * [example.weight for example in owners]
    if transfer:
        corpus = np.array([example.corpus for example in owners])
        weight /= np.sqrt(np.maximum(np.bincount(corpus, weight), 1))[corpus]
    return weight / weight[weight > 0].mean()


def _fit(
    table: CandidateTable,
    owners: list[Example],
    memories: list[Memory],
    settings: HybridSettings,
    transfer: bool,
) -> tuple[Ranker, dict[str, float]]:
    golds = [gold for passage in table.passages for gold in _gold(passage)]
    mentions = np.array([len(gold) for gold in golds], float)
    weight = _weights(owners, mentions, transfer)

    first = first_pass(table)
    fits = _fits(table, golds)
    named = Choices.among(table[Col.FALLBACK] == 0, table.owner, fits, weight)
    first_weights = fit_linear(first, named, settings.shrinkage)
    features, unused = second_pass(table, first, first_answers(table, first, first_weights))
    fits = _fits(table, golds)
    second = fit_linear(
        features, Choices.among(unused == 0, table.owner, fits, weight), settings.shrinkage
    )
    scores = contenders(table, linear(features, second) + unused)

    def ranker(weight: Floats) -> Ranker:
        choices = Choices.among(np.isfinite(scores), table.owner, fits, weight)
        return Ranker(first_weights, second, fit_trees(features, scores, choices, settings))

    # Confidence is learned from the answers of trees that did not see those documents.
    half = np.array([example.fold % 2 for example in owners])
    halves = [rank(table, features, unused, ranker(weight * (half != h))) for h in (0, 1)]
    probabilities = np.where(half[table.owner] == 0, *halves)
    winners, mass = decide(table, probabilities)
    points, agreement = settle(table, winners, memories)
    referent = np.repeat(np.arange(len(golds)), mentions.astype(int))
    truth = to_vectors(*np.array([(t.lat, t.lon) for gold in golds for t in gold]).T)
    near = great_circle_km(to_vectors(*np.array(points).T)[referent], truth) <= NEAR_KM
    right = np.bincount(referent, near, len(golds)) / np.maximum(mentions, 1)
    found = evidence(features, winners, mass, agreement)
    return ranker(weight), fit_confidence(found, right, weight * (mass > 0))
