"""Learn a toponym's class (capital, populated place or civil), and answer with its best entry."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from topolocate.models.classes.examples import ClassExample, FeatureTable, tabulate
from topolocate.models.classes.features import DocumentFeatures, features, read
from topolocate.models.classes.machine_tags import Annotator
from topolocate.models.classes.ripper import RuleList, fit_rules
from topolocate.models.classes.svm import Svm, fit_svm
from topolocate.models.classes.terms import Term, average_tfidf, discover_terms
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.classifier import ClassifierSettings
from topolocate.schemas.records import CLASSES, Document, Place, Prediction, Toponym


@dataclass(frozen=True)
class Learned:
    settings: ClassifierSettings
    terms: list[Term]
    learner: RuleList | Svm

    def probabilities(self, readings: Iterable[DocumentFeatures]) -> np.ndarray:
        """(toponyms, CLASSES)"""
        words, on = frozenset(term.term for term in self.terms), self.settings.features
        return self.learner.probabilities(
            [
                features(reading, index, words, self.settings.window, on)
                for reading in readings
                for index in range(len(reading.facts))
            ]
        )


def read_examples(documents: Iterable[Document], annotator: Annotator) -> Iterator[ClassExample]:
    """The documents that have a toponym with a class."""
    for document in documents:
        labelled = enumerate(document.toponyms or ())
        kinds = {index: t.kind for index, t in labelled if t.kind and t.kind in CLASSES}
        if kinds:
            yield ClassExample(read(document.text, document.toponyms or (), annotator), kinds)


def learn(examples: Sequence[ClassExample], settings: ClassifierSettings) -> Learned:
    """Discover terms, and train the learner of `settings` on at least one example."""
    return fit(*prepare(examples, settings), settings)


def prepare(
    examples: Sequence[ClassExample], settings: ClassifierSettings
) -> tuple[list[Term], FeatureTable]:
    tfidf = average_tfidf([example.reading.passage.tokens for example in examples])
    words = {word for word, value in tfidf.items() if value >= settings.min_tfidf}
    k = settings.window
    windows = (
        (e.reading.passage.left(index, k) + e.reading.passage.right(index, k), kind)
        for e in examples
        for index, kind in e.kinds.items()
    )
    terms = discover_terms(windows, words, settings.terms)
    return terms, tabulate(examples, frozenset(term.term for term in terms), settings)


def fit(terms: list[Term], table: FeatureTable, settings: ClassifierSettings) -> Learned:
    learner = fit_rules if settings.learner == "ripper" else fit_svm
    return Learned(settings, terms, learner(table, settings))


def sample(examples: Sequence[ClassExample], settings: ClassifierSettings) -> list[ClassExample]:
    """`train_size` of the examples. With one seed, a smaller sample is part of a larger one."""
    order = np.random.default_rng(settings.seed).permutation(len(examples))
    return [examples[i] for i in np.sort(order[: settings.train_size])]


def majority(examples: Iterable[ClassExample]) -> str | None:
    tally = Counter(kind for example in examples for kind in example.kinds.values())
    return tally.most_common(1)[0][0] if tally else None


class Classifier:
    """With nothing `learned`, it answers by the preference alone."""

    def __init__(self, gazetteer: Gazetteer, learned: Learned | None = None) -> None:
        self.annotator = Annotator(gazetteer)
        self.learned = learned

    def probabilities(self, document: Document) -> np.ndarray:
        """(toponyms, CLASSES). The preference gives a one, or zeros where it has no class."""
        toponyms = document.unlabelled().toponyms or ()
        if self.learned:
            return self.learned.probabilities([read(document.text, toponyms, self.annotator)])
        places = [self.annotator.senses(toponym.text).preferred for toponym in toponyms]
        chosen = [[bool(place and place.kind == kind) for kind in CLASSES] for place in places]
        return np.array(chosen, float).reshape(-1, len(CLASSES))

    def predict(self, documents: Sequence[Document], explain: bool = False) -> list[Prediction]:
        predictions = []
        for document in documents:
            rows = zip(document.toponyms or (), self.probabilities(document), strict=True)
            for toponym, shares in rows:
                senses = self.annotator.senses(toponym.text)
                kind: str | None
                if self.learned:
                    kind = CLASSES[shares.argmax()]
                    place = next((m.place for m in senses.matches if m.place.kind == kind), None)
                else:
                    place = senses.preferred
                    kind = place.kind if place else None
                reasons = tuple(f"{c}: {p:.0%}" for c, p in zip(CLASSES, shares, strict=True))
                predictions.append(
                    _answer(document, toponym, kind, place, reasons if explain else ())
                )
        return predictions


def _answer(
    document: Document,
    toponym: Toponym,
    kind: str | None,
    place: Place | None,
    reasons: tuple[str, ...],
) -> Prediction:
    span = (document.id, toponym.start, toponym.end, toponym.text)
    if place is None:
        return Prediction(*span, kind=kind, reasons=reasons)
    return replace(Prediction.of(document.id, toponym, place), kind=kind, reasons=reasons)
