"""The tables of docs/results.md: machine labels, and the class learners trained on them.

python benchmarks/classifiers.py reuters.jsonl lgl.xml trnews.xml [--tables labels transfer]

The first corpus is what `topolocate annotate` wrote. The others have human labels.
"""

import argparse
import gc
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from topolocate.models.classes.classifier import (
    Classifier,
    Learned,
    fit,
    prepare,
    read_examples,
    sample,
)
from topolocate.models.classes.examples import ClassExample
from topolocate.models.classes.machine_tags import Annotator
from topolocate.models.classes.namesakes import keep_places
from topolocate.models.classes.scan import scan
from topolocate.models.classes.scores import score_classes
from topolocate.models.evaluation.folds import assign_folds
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import geodesic_km
from topolocate.schemas.classifier import ClassifierSettings
from topolocate.schemas.records import CLASSES
from topolocate.tasks.corpora.read import iter_corpus

LEARNERS = ("ripper", "svm")
FEATURE_SETS = {"the paper's": "", "`extra=OwnTag`": "OwnTag", "`extra=all`": "all"}
EFFECTS: list[dict[str, Any]] = [
    {},
    {"without": "TagDiscourse"},
    {"without": "CorefClass"},
    {"damping": 0},
    {"train_size": 1000},
    {"window": 20},
    {"window": 20, "train_size": 1000},
]

#: A toponym's gold class, and the predicted one.
Pair = tuple[str, str | None]


class Corpus:
    def __init__(self, path: Path, annotator: Annotator) -> None:
        self.path, self.annotator = path, annotator
        self.name = path.name.split(".")[0]

    @cached_property
    def folds(self) -> list[tuple[int, ClassExample]]:
        documents = list(iter_corpus(self.path))
        return [
            (fold, example)
            for fold, document in zip(assign_folds(documents, 10), documents, strict=True)
            for example in read_examples([document], self.annotator)
        ]

    def part(self, folds: Iterable[int] = range(10)) -> list[ClassExample]:
        wanted = set(folds)
        return [example for fold, example in self.folds if fold in wanted]


def show(*cells: object) -> None:
    shown = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def train(examples: Sequence[ClassExample], **values: Any) -> list[Learned]:
    """Each of LEARNERS, on the same table."""
    settings = [ClassifierSettings(learner=learner, **values) for learner in LEARNERS]
    terms, table = prepare(sample(examples, settings[0]), settings[0])
    return [fit(terms, table, own) for own in settings]


def test(learned: Learned, examples: Sequence[ClassExample]) -> Iterator[Pair]:
    for example in examples:
        best = learned.probabilities([example.reading]).argmax(axis=1)
        yield from ((kind, CLASSES[best[index]]) for index, kind in example.kinds.items())


def scores(pairs: Iterable[Pair]) -> dict[str, Any]:
    return score_classes(*zip(*pairs, strict=True))


def accuracy(pairs: Iterable[Pair]) -> float:
    return scores(pairs)["accuracy"]


def majority(examples: Sequence[ClassExample]) -> str:
    found = scores((kind, None) for example in examples for kind in example.kinds.values())
    return f"{found['majority_accuracy']:.1f} ({found['majority_class']} of {found['n']:,})"


def cross_validate(corpus: Corpus) -> list[float]:
    """The accuracy of each of LEARNERS."""
    pairs: list[list[Pair]] = [[] for _ in LEARNERS]
    for fold in range(10):
        for own, learned in zip(pairs, train(corpus.part(set(range(10)) - {fold})), strict=True):
            own += test(learned, corpus.part([fold]))
    return list(map(accuracy, pairs))


def labels(_: Corpus, human: list[Corpus]) -> None:
    """How often machine labels are right, on the gold spans; and how good the found spans are."""
    show("Corpus", "Method", "Labelled, %", "Within 161 km, %", "Right class, %")
    for corpus in human:
        tally: Counter[str | tuple[str, str]] = Counter()
        for document in iter_corpus(corpus.path):
            toponyms = document.toponyms or ()
            tags = corpus.annotator.tag(document.text, toponyms)
            tally["gold"] += sum(gold.located for gold in toponyms)
            for method in ("preference", "discriminators", "combined"):
                for gold, place in zip(toponyms, tags.places(method), strict=True):
                    if place and gold.lat is not None and gold.lon is not None:
                        error = geodesic_km((place.lat, place.lon), (gold.lat, gold.lon))
                        tally[method, "n"] += 1
                        tally[method, "near"] += error <= 161
                        tally[method, "classed"] += gold.kind in CLASSES
                        tally[method, "class"] += gold.kind in CLASSES and gold.kind == place.kind
            found = scan(document.text, Gazetteer.open())
            kept = keep_places(document.text, found, corpus.annotator, {})
            starts = {gold.start for gold in toponyms}
            tally["spans"] += len(starts)
            for name, spans in (("all matches", found), ("likely places", kept)):
                tally[name, "n"] += len(spans)
                tally[name, "right"] += sum(span.start in starts for span in spans)
        for method in ("preference", "discriminators", "combined"):
            n, near, classed, right = (tally[method, k] for k in ("n", "near", "classed", "class"))
            show(
                corpus.name, method, 100 * n / tally["gold"], 100 * near / n, 100 * right / classed
            )
        for name in ("all matches", "likely places"):
            right = 100 * tally[name, "right"]
            precision, recall = right / tally[name, "n"], right / tally["spans"]
            print(f"{corpus.name}, {name}: precision {precision:.1f}, recall {recall:.1f}")


def transfer(machine: Corpus, human: list[Corpus]) -> None:
    """Train on all the machine labels, and test on the human ones."""
    show("Learner", "Features", *(corpus.name for corpus in human), f"{human[0].name}, even folds")
    tests = [*(corpus.part() for corpus in human), human[0].part(range(0, 10, 2))]
    show("majority class", "", *map(majority, tests))
    parts = [*((corpus, range(10)) for corpus in human), (human[0], range(0, 10, 2))]
    show("preference", "", *(accuracy(_preferred(*part)) for part in parts))
    for name, extra in FEATURE_SETS.items():
        for learner, learned in zip(LEARNERS, train(machine.part(), extra=extra), strict=True):
            show(learner, name, *(accuracy(test(learned, examples)) for examples in tests))


def _preferred(corpus: Corpus, folds: range) -> Iterator[Pair]:
    documents = list(iter_corpus(corpus.path))
    model = Classifier(Gazetteer.open())
    for fold, document in zip(assign_folds(documents, 10), documents, strict=True):
        for gold, answer in zip(document.toponyms or (), model.predict([document]), strict=True):
            if fold in folds and gold.kind in CLASSES:
                yield gold.kind, answer.kind


def folds(machine: Corpus, human: list[Corpus]) -> None:
    """Ten folds in each corpus. On machine labels that is agreement with them, not accuracy."""
    show("Corpus", "Majority class", *LEARNERS)
    for corpus in (*human, machine):
        show(corpus.name, majority(corpus.part()), *cross_validate(corpus))


def effects(machine: Corpus, human: list[Corpus]) -> None:
    """Train on nine folds of the machine labels, with one thing changed."""
    nine, tests = machine.part(range(1, 10)), [machine.part([0]), *(c.part() for c in human)]
    names = [f"{machine.name}, fold 0 (machine labels)", *(corpus.name for corpus in human)]
    show(f"Change ({len(nine):,} documents)", *(f"{a}: {b}" for a in LEARNERS for b in names))
    for change in EFFECTS:
        models = train(nine, **change)
        name = " ".join(f"`{key}={value}`" for key, value in change.items()) or "none"
        show(name, *(accuracy(test(model, examples)) for model in models for examples in tests))


TABLES = {t.__name__: t for t in (labels, transfer, effects, folds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machine", type=Path)
    parser.add_argument("human", type=Path, nargs="+")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    gc.set_threshold(100_000)  # the corpora stay in memory, and need not be walked so often
    annotator = Annotator(Gazetteer.open())
    machine, *human = (Corpus(path, annotator) for path in (options.machine, *options.human))
    for name in options.tables:
        print(f"\n{name}: {TABLES[name].__doc__}\n")
        TABLES[name](machine, human)


if __name__ == "__main__":
    main()
