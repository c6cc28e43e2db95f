"""Fit the weights by which the recogniser keeps a span, and print them for decoding.py.

    python scripts/fit_spans.py DATA recogniser-no-lgl

They are fitted on texts that this recogniser has not seen, and that are scored apart or not at
all: LGL's development folds, and the held-out parts of a few other corpora.
"""

import argparse
from pathlib import Path

from recognition.sources import held_out, records
from sklearn.linear_model import LogisticRegression

from topolocate.models.evaluation.folds import assign_folds
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.decoding import WEIGHTS, weighed
from topolocate.models.recognition.labels import KINDS
from topolocate.models.recognition.tagger import Tagger
from topolocate.tasks.corpora.read import iter_corpus

OTHERS = ("uner-da", "uner-de", "uner-ru", "wikigold-en")
#: Most of the texts are English news, so the weights go a quarter of the way back to these.
PLAIN = {"odds": 0.5, "mean_odds": 0.5}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="as for build_recogniser.py")
    parser.add_argument("recogniser", type=Path, help="one trained --without lgl")
    arguments = parser.parse_args()
    lgl = list(iter_corpus(arguments.data / "corpora" / "lgl.xml"))
    texts = [
        (document.text, {(t.start, t.end) for t in document.toponyms or ()}, KINDS)
        for document, fold in zip(lgl, assign_folds(lgl, 10), strict=True)
        if fold in (1, 2, 3)
    ] + [
        (record["text"], {(t["start"], t["end"]) for t in record["toponyms"]}, ("name",))
        for name in OTHERS
        for record in filter(held_out, records(arguments.data / "ner" / "open" / name))
    ]
    tagger = Tagger(arguments.recogniser, Gazetteer.open())
    rows = [
        (values, reading[:2] in gold)
        for text, gold, kinds in texts
        for reading, values in weighed(text, tagger.readings(text))
        if reading.kind in kinds
    ]
    fitted = LogisticRegression(fit_intercept=False, max_iter=500).fit(*zip(*rows, strict=True))
    weights = zip(WEIGHTS, fitted.coef_[0].round(2).tolist(), strict=True)
    print({name: round(0.75 * own + 0.25 * PLAIN.get(name, 0), 2) for name, own in weights})


if __name__ == "__main__":
    main()
