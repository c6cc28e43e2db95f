"""Train the resolver. No document's features rest on its own labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from topolocate.models.evaluation.folds import assign_folds
from topolocate.models.geo.geodesy import EARTH_RADIUS_KM
from topolocate.models.hybrid import decision, features, fitting
from topolocate.models.hybrid.candidates import ENTRY, NOWHERE, RAW
from topolocate.models.hybrid.coherence import Adjacency
from topolocate.models.hybrid.examples import Example, ExampleBatch, read_examples
from topolocate.models.hybrid.labels import Labels, label
from topolocate.models.hybrid.lexicon import Lexicon, fit_classes, fit_joins
from topolocate.models.hybrid.memory import FEW_TOPONYMS, Memory
from topolocate.models.hybrid.ranker import Ranker, Weights, correction
from topolocate.models.hybrid.resolver import Hybrid, contenders, final_probabilities, scores_of
from topolocate.models.hybrid.rows import Array, Arrays, Ints, Runs, stack
from topolocate.models.hybrid.table import CandidateTable, described, lay_out
from topolocate.schemas.errors import ModelError
from topolocate.schemas.hybrid import HybridSettings
from topolocate.schemas.records import Document

#: A document's memory and lexicon come from the other folds. The first fold calibrates.
FOLDS = 4
#: The ranker learns from at most this many toponyms of a corpus. The memory holds them all.
MAX_TOPONYMS = 20_000
_UNCALIBRATED = {"confidence": {"mass": 1.0}, "uncertainty": {"constant": 7.0}}


def are_few(documents: Sequence[Document]) -> bool:
    return sum(t.located for d in documents for t in d.toponyms or ()) < FEW_TOPONYMS


def _sample(examples: list[Example], sizes: list[int], most: int) -> list[bool]:
    """Which to take, so that the sizes of each corpus add up to about `most` at most."""
    totals = np.bincount([example.corpus for example in examples], sizes)
    lots = assign_folds((example.document for example in examples), 10_000, "sample")
    return [lot * totals[e.corpus] <= 10_000 * most for e, lot in zip(examples, lots, strict=True)]


def prepare(examples: Sequence[Example], start: Hybrid, seed: int) -> list[ExampleBatch]:
    """Read the examples, which is half of the work and can serve several models."""
    examples = [e for e in examples if any(t.located for t in e.document.toponyms or ())]
    if not examples:
        raise ModelError(
            "hybrid: no training toponym has coordinates. Add lat and lon, or more documents."
        )
    folds = assign_folds((e.document for e in examples), FOLDS, f"hybrid{seed}")
    sizes = [len(e.document.toponyms or ()) * e.votes for e in examples]
    ranked = [True, *_sample(examples, sizes, MAX_TOPONYMS)[1:]]
    examples = [
        replace(e, fold=fold, ranked=e.ranked and kept)
        for e, fold, kept in zip(examples, folds, ranked, strict=True)
    ]
    return read_examples(examples, start.gazetteer, start.ranker.scanner)


def train(
    batches: Sequence[ExampleBatch],
    start: Hybrid,
    settings: HybridSettings,
    *,
    transfer: bool,
    keep_weights: bool = False,
) -> tuple[Hybrid, dict[str, int]]:
    """The model, and counts of what it learned from.

    With `transfer` it is meant for another corpus: it keeps no names, and corpora count alike.
    With `keep_weights` it only remembers the names, and holds to them.
    """
    sightings = [(batch.like, batch.sightings()) for batch in batches if batch.like.votes]
    names = settings.memory and not transfer
    memory = Memory.fit((s for _, own in sightings for s in own), names=names, transfer=transfer)
    counts = {"documents": sum(len(batch.examples) for batch in batches)}
    if keep_weights:
        conventions = start.memory.conventions | memory.conventions
        return replace(start, memory=Memory(memory.names, conventions, binding=True)), counts

    @cache
    def others(fold: int, corpus: int | None) -> Memory:
        kept = (own for e, own in sightings if e.fold != fold and corpus in (None, e.corpus))
        return Memory.fit((s for own in kept for s in own), names=True, transfer=True)

    def ranked(number: int, batch: ExampleBatch) -> ExampleBatch:
        if names or batch.like.remembers:
            known = others(batch.like.fold, batch.like.corpus if transfer else None)
            return replace(batch, reading=known.recall(batch.reading))
        return batch.with_hidden(settings.seed + number) if transfer else batch

    lexicons = _lexicons(batches, start.ranker.lexicon)
    taught = [ranked(number, batch) for number, batch in enumerate(batches) if batch.like.ranked]
    fitted = Fitting(taught, start.ranker, settings, transfer)
    # Sums made by several threads differ in their last bits.
    with threadpool_limits(1):
        ranker = replace(fitted.ranker(lexicons), lexicon=lexicons[-1])
    counts["referents"] = sum(len(table.rows.starts) for table in fitted.tables)
    counts["candidates"] = sum(int((t.rows["role"] == ENTRY).sum()) for t in fitted.tables)
    return Hybrid(start.gazetteer, ranker, memory), counts


def _lexicons(batches: Sequence[ExampleBatch], start: Lexicon) -> list[Lexicon]:
    """One without each fold, and one of all. The words of `start` keep their meaning."""
    met = [(batch.like.fold, list(batch.usages()), list(batch.gaps())) for batch in batches]
    found = []
    for without in (*range(FOLDS), None):
        classes = fit_classes(u for fold, own, _ in met if fold != without for u in own)
        joins = fit_joins(gap for fold, _, own in met if fold != without for gap in own)
        found.append(Lexicon({**classes, **start.classes}, {**joins, **start.joins}))
    return found


class Fitting:
    def __init__(
        self, batches: list[ExampleBatch], start: Ranker, settings: HybridSettings, transfer: bool
    ) -> None:
        self.batches, self.start, self.settings = batches, start, settings
        self.tables: list[CandidateTable] = []
        self._weights = self._gold_weights(transfer)

    def _gold_weights(self, transfer: bool) -> list[Array]:
        """Repeats of a name in a document are one decision, but a costlier one."""
        found, uses = [], Counter[tuple[int, str]]()
        for batch in self.batches:
            mentions = batch.reading.mentions.take(batch.gold["mention"])
            pair = mentions["document"] << 32 | mentions["name"]
            _, which, repeats = np.unique(pair, return_inverse=True, return_counts=True)
            own = [(batch.like.corpus, batch.reading.keys[n]) for n in mentions["name"].tolist()]
            uses.update(own)
            weight = np.array([example.weight for example in batch.examples])[mentions["document"]]
            found.append((repeats[which] ** -0.5, weight, own))
        totals = Counter[int]()
        for batch, (share, _, own) in zip(self.batches, found, strict=True):
            # One name may be a sixth of a corpus, and a large corpus is not the world.
            share *= np.array([uses[name] for name in own]) ** (-0.25 * transfer)
            totals[batch.like.corpus] += share.sum()
        weights = [
            share * weight / totals[batch.like.corpus] ** (0.5 * transfer)
            for batch, (share, weight, _) in zip(self.batches, found, strict=True)
        ]
        scale = sum(map(np.sum, weights)) / sum(share.sum() for share, *_ in found)
        return [weight / scale for weight in weights]

    def _targets(self, number: int, rows: Runs, owner: Ints, base: Array | float) -> Arrays:
        batch, weight = self.batches[number], self._weights[number]
        labels = label(batch.reading, batch.gold, rows, owner)
        return Arrays(
            owner=rows.owner,
            fit=np.bincount(labels.row, labels.fit, len(rows)),
            weight=np.bincount(owner, weight, len(rows.starts))[rows.owner],
            base=np.broadcast_to(base, len(rows)),
            usable=np.ones(len(rows), bool),
        )

    def _table_targets(self) -> list[tuple[Arrays, Arrays]]:
        found = []
        for number, table in enumerate(self.tables):
            owner = table.referent[self.batches[number].gold["mention"]]
            targets = self._targets(number, table.rows, owner, table.rows["preference"])
            targets["usable"] = table.of_referent("open")
            found.append((table.rows.columns, targets))
        return found

    def _linear(self, stage: str, parts: list[tuple[Arrays, Arrays]]) -> Weights:
        names = sorted(n for n in parts[0][0] if n not in RAW and not n.startswith("text_"))
        among = fitting.choices(parts, names)
        return fitting.fit_linear(among, names, self.start.weights[stage], self.settings.shrinkage)

    def _prior(self) -> Weights:
        parts = []
        for number, batch in enumerate(self.batches):
            rows, name = described(batch.reading), batch.reading.mentions["name"]
            parts.append(
                (rows.columns, self._targets(number, rows, name[batch.gold["mention"]], 0))
            )
        return self._linear("prior", parts)

    def ranker(self, lexicons: list[Lexicon]) -> Ranker:
        weights = dict(self.start.weights, prior=self._prior())
        for batch in self.batches:
            regions = [example.regions for example in batch.examples]
            lexicon, used = lexicons[batch.like.fold], regions if any(regions) else None
            self.tables.append(lay_out(batch.reading, weights["prior"], lexicon, used))
            features.add_local(self.tables[-1], binding=False)
        for stage, add in (("local", features.add_possible), ("first", features.add_likely)):
            weights[stage] = self._linear(stage, self._table_targets())
            for table in self.tables:
                add(table, Adjacency(table), table.rows.softmax(scores_of(table, weights[stage])))
        parts = self._table_targets()
        for table, (columns, targets) in zip(self.tables, parts, strict=True):
            rows = np.flatnonzero(contenders(table, scores_of(table, weights["second"])))
            targets["base"] = targets["base"].astype(float)
            targets["base"][rows] += correction(self.start.trees, columns, rows)
        weights["second"] = self._linear("second", parts)
        ranker = replace(self.start, weights=weights)
        # Confidence is learned from the answers of trees that did not see those documents.
        last = self.settings.trees // 3
        ranker = self._with_trees(ranker, parts, self.settings.trees - last, without=0)
        return self._with_trees(self._calibrated(ranker), parts, last, without=None)

    def _with_trees(
        self, ranker: Ranker, parts: list[tuple[Arrays, Arrays]], count: int, without: int | None
    ) -> Ranker:
        if not count:
            return ranker
        for batch, table, (columns, targets) in zip(self.batches, self.tables, parts, strict=True):
            scores = scores_of(table, ranker.weights["second"]).astype(float)
            live = contenders(table, scores) & (batch.like.fold != without)
            scores[live] += correction(ranker.trees, columns, np.flatnonzero(live))
            targets.update(base=scores, usable=live)
        names = sorted(name for name in parts[0][0] if name not in RAW)
        among, size = fitting.choices(parts, names), (self.settings.leaves, self.settings.seed)
        trees = fitting.fit_trees(among, names, features.MONOTONE, count, *size)
        return replace(ranker, trees=ranker.trees + trees)

    def _calibrated(self, ranker: Ranker) -> Ranker:
        sure, far = [], []
        for batch, table, weight in zip(self.batches, self.tables, self._weights, strict=True):
            if batch.like.fold:
                continue
            rows, owner = table.rows, table.referent[batch.gold["mention"]]
            found = decision.decide(rows, final_probabilities(table, ranker))
            labels: Labels = label(batch.reading, batch.gold, rows, owner)
            first, is_open = labels.runs.starts - rows.starts[owner], table.referents["open"][owner]
            own = decision.confidence_features(rows, found).take(owner)
            own.update(y=labels.is_place[first + found.entry[owner]], weight=weight)
            sure.append(own.take(is_open & found.known[owner]))
            chord = labels.km[first + found.estimate[owner]] / (2 * EARTH_RADIUS_KM)
            km = 2 * EARTH_RADIUS_KM * np.arcsin(chord.clip(0, 1))
            own = decision.uncertainty_features(rows, found).take(owner)
            own.update(y=np.log(km + 1), weight=weight)
            estimated = ~found.known & (rows["role"][found.estimate] != NOWHERE)
            far.append(own.take(is_open & estimated[owner]))
        start = {name: ranker.weights[name] or own for name, own in _UNCALIBRATED.items()}
        if sure:
            x = stack(*sure)
            y, weight = x.pop("y"), x.pop("weight")
            start["confidence"] = fitting.fit_probability(x, y, weight, start["confidence"])
            x = stack(*far)
            y, weight, share = x.pop("y"), x.pop("weight"), decision.COVERAGE
            start["uncertainty"] = fitting.fit_quantile(x, y, weight, start["uncertainty"], share)
        return replace(ranker, weights={**ranker.weights, **start})
