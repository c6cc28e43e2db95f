"""Score the recogniser's spans in each language, on text that it was not trained on.

    PYTHONPATH=scripts python benchmarks/raw_languages.py DATA

DATA is as for scripts/build_recogniser.py. These corpora mark neither demonyms nor names inside
other names, so only answers whose `mention` is `name` count.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from recognition.sources import held_out, records

from topolocate.models.evaluation.recognition import score_spans
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.recogniser import Recogniser
from topolocate.schemas.records import Document, Toponym

#: Of those under open/, only the held-out part is scored.
GROUPS = {
    "WikiNEuRal": [
        f"ner/score-only/wikineural-{lang}"
        for lang in ("de", "en", "es", "fr", "it", "nl", "pl", "pt", "ru")
    ],
    "Added in 0.3": [
        *("ner/open/hiner-hi", "ner/open/bengaliner-bn", "ner/open/klue-ko", "ner/open/thainer-th"),
        *("ner/open/turkishwiki-tr", "ner/score-only/wikiann-vi", "ner/score-only/arman-fa"),
        *("ner/score-only/neruk-uk", "ner/score-only/elner-el", "ner/score-only/uner-he"),
        "ner/score-only/masakhaner-sw",
    ],
    "Arabic": ["ner/open/aqmar-ar", "ner/open/wojood-ar", "world/open/idrisi-ar"],
    "Others": [
        *("ner/open/uner-zh", "ner/open/stockmark-ja", "ner/open/turku-fi", "ner/open/uner-sv"),
        *("ner/open/uner-da", "ner/open/idner-id"),
    ],
}


def found_in(recogniser: Recogniser, corpus: Sequence[dict[str, Any]]) -> list[Sequence[Toponym]]:
    documents = recogniser.recognise([Document(r["id"], r["text"]) for r in corpus])
    return [document.toponyms or () for document in documents]


def report(name: str, recogniser: Recogniser, data: Path) -> tuple[float, float]:
    """Print the scores, and return F1 for exact spans and by overlap."""
    corpus = [r for r in records(data / name) if "score-only" in name or held_out(r)]
    spans = [
        (
            [(t["start"], t["end"]) for t in record["toponyms"]],
            [(t.start, t.end) for t in found if t.mention == "name"],
        )
        for record, found in zip(corpus, found_in(recogniser, corpus), strict=True)
    ]
    scores = score_spans(spans)
    line = f"{Path(name).name:16}{sum(len(gold) for gold, _ in spans):5} names"
    for how, own in scores.items():
        line += f"  {how}: " + " ".join(
            f"{key[0].upper()} {value:.1f}" for key, value in own.items()
        )
    print(line, flush=True)
    return scores["exact"]["f1"], scores["overlap"]["f1"]


def facilities(recogniser: Recogniser, data: Path) -> None:
    corpus = list(records(data / "ner/score-only/harvey-en"))
    touching = [
        [t for t in found if t.start < gold["end"] and gold["start"] < t.end]
        for record, found in zip(corpus, found_in(recogniser, corpus), strict=True)
        for gold in record["toponyms"]
        if gold.get("facility")
    ]
    named = fmean(any(t.mention == "name" for t in own) for own in touching)
    print(
        f"HarveyNER's {len(touching):,} facilities, by overlap: {named:.1%} as names, "
        f"{fmean(map(bool, touching)):.1%} with embedded names"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder that holds ner/ and world/")
    parser.add_argument("--ner", help="another recogniser than the shipped one")
    arguments = parser.parse_args()
    recogniser = Recogniser(Gazetteer.open(), arguments.ner)
    for group, names in GROUPS.items():
        exact, overlap = zip(*(report(n, recogniser, arguments.data) for n in names), strict=True)
        print(f"{group}: mean F1 {fmean(exact):.1f} exact, {fmean(overlap):.1f} by overlap\n")
    facilities(recogniser, arguments.data)


if __name__ == "__main__":
    main()
