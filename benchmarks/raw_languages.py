"""Score the recogniser's names in each language, on sentences that it was not trained on.

    PYTHONPATH=scripts python benchmarks/raw_languages.py DATA

DATA is as for scripts/build_recogniser.py. These corpora mark neither demonyms nor names inside
other names, so only answers whose `mention` is `name` count. Spans must match exactly.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

from recognition.sources import held_out, records

from topolocate.models.evaluation.recognition import score_spans
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.recogniser import Recogniser

WIKINEURAL = ("de", "en", "es", "fr", "it", "nl", "pl", "pt", "ru")
HELD_OUT = (
    *("ner/open/uner-zh", "ner/open/stockmark-ja", "ner/open/turku-fi", "world/open/idrisi-ar"),
    "ner/open/uner-sv",
)


def report(label: str, recogniser: Recogniser, corpus: Iterable[dict[str, Any]]) -> float:
    spans = [
        (
            [(t["start"], t["end"]) for t in record["toponyms"]],
            [
                (t.start, t.end)
                for t in recogniser.tagger.toponyms(record["text"])
                if t.mention == "name"
            ],
        )
        for record in corpus
    ]
    scores = score_spans(spans)
    exact = "  ".join(f"{name} {value:.1f}" for name, value in scores["exact"].items())
    gold = sum(len(own) for own, _ in spans)
    print(
        f"{label:16}{gold:5} names  {exact}  by overlap {scores['overlap']['f1']:.1f}", flush=True
    )
    return scores["exact"]["f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder that holds ner/ and world/")
    parser.add_argument("--ner", help="another recogniser than the shipped one")
    arguments = parser.parse_args()
    recogniser = Recogniser(Gazetteer.open(), arguments.ner)
    names = [f"wikineural-{lang}" for lang in WIKINEURAL]
    scores = [report(n, recogniser, records(arguments.data / "ner/score-only" / n)) for n in names]
    print(f"mean f1 {fmean(scores):.1f}")
    for name in HELD_OUT:
        report(Path(name).name, recogniser, filter(held_out, records(arguments.data / name)))


if __name__ == "__main__":
    main()
