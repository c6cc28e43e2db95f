"""Score recognition, and recognition with resolution, on a corpus whose spans are hidden.

    python benchmarks/raw_text.py corpora/lgl.xml --model results/lgl/hybrid/model --keep found/lgl

Spans match as in EUPEG: the same string in lower case, and midpoints under 10 characters apart.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from geopy.distance import geodesic

import topolocate
from topolocate.models.folds import assign_folds
from topolocate.models.gazetteer import Gazetteer
from topolocate.models.recogniser import DEFAULT_NER, Recogniser
from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.store import read_documents, write_documents

#: The joining rules were developed on these folds of LGL, TR-News and GeoVirus.
DEVELOPMENT_FOLDS = (1, 2, 3)


def matched(gold: Sequence[Toponym], found: Sequence[Toponym]) -> Iterator[tuple[Toponym, Toponym]]:
    """Pairs of a gold and a found toponym. Neither is used twice."""
    free = list(found)
    for toponym in gold:
        for other in free:
            apart = abs(other.start + other.end - toponym.start - toponym.end) / 2
            if apart < 10 and other.text.lower() == toponym.text.lower():
                free.remove(other)
                yield toponym, other
                break


def recognised(gold: list[Document], ner: str, keep: Path | None) -> list[Document]:
    if keep and keep.exists():
        found = list(read_documents(keep))
        if [d.text for d in found] != [d.text for d in gold]:
            raise SystemExit(f"{keep} holds other texts. Delete it, or keep these elsewhere.")
        return found
    found = Recogniser(Gazetteer.open(), ner).recognise([replace(d, toponyms=None) for d in gold])
    if keep:
        write_documents(keep, found)
    return found


def resolved(found: list[Document], model: Path) -> list[Document]:
    rows = topolocate.load(model).resolve(found)
    points = {(r["doc_id"], r["start"]): {"lat": r["lat"], "lon": r["lon"]} for r in rows}
    return [
        replace(d, toponyms=tuple(replace(t, **points[d.id, t.start]) for t in d.toponyms))
        for d in found
    ]


def score(documents: list[tuple[Document, Document]], with_points: bool) -> str:
    pairs = [pair for gold, found in documents for pair in matched(gold.toponyms, found.toponyms)]
    gold = [toponym for document, _ in documents for toponym in document.toponyms]
    found = sum(len(document.toponyms) for _, document in documents)
    line = (
        f"{len(gold):5} gold  precision {100 * len(pairs) / max(found, 1):.1f}  "
        f"recall {100 * len(pairs) / len(gold):.1f}  F1 {200 * len(pairs) / (len(gold) + found):.1f}"
    )
    if not with_points:
        return line
    near = sum(
        geodesic((a.lat, a.lon), (b.lat, b.lon)).km <= 161
        for a, b in pairs
        if a.located and b.located
    )
    located = sum(toponym.located for toponym in gold)
    return f"{line}  found and within 161 km {100 * near / located:.1f} of {located} located"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", type=Path, help="a model folder, not trained on this corpus")
    parser.add_argument("--ner", default=DEFAULT_NER)
    parser.add_argument("--keep", type=Path, help="a folder of recognised spans: read if it exists")
    arguments = parser.parse_args()

    gold = list(iter_corpus(arguments.corpus))
    found = recognised(gold, arguments.ner, arguments.keep)
    if arguments.model:
        found = resolved(found, arguments.model)
    both, folds = list(zip(gold, found, strict=True)), assign_folds(gold, 10)
    others = [pair for pair, f in zip(both, folds, strict=True) if f not in DEVELOPMENT_FOLDS]
    print("all documents     ", score(both, bool(arguments.model)))
    if others:
        print("outside folds 1-3 ", score(others, bool(arguments.model)))


if __name__ == "__main__":
    main()
