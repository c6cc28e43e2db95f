"""Score recognition and resolution from raw text, with nothing trained on the corpus tested.

    topolocate fetch wotr lgl trnews geovirus
    python benchmarks/raw_text.py WORKSPACE

Spans match as in EUPEG: the same string in lower case, and midpoints under 10 characters apart.
"""

import argparse
import re
import shelve
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from accuracy import DEVELOPMENT_FOLDS
from geopy.distance import geodesic

import topolocate
from topolocate.models.evaluation.folds import assign_folds
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.entities import Tags
from topolocate.models.recognition.messages import STYLES, messages
from topolocate.models.recognition.recogniser import DEFAULT_NER, Recogniser
from topolocate.models.recognition.span_classifier import load_trees
from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.io.files import stem

NEWS = ("geovirus", "lgl", "trnews")

Pairs = list[tuple[Document, Document]]  # gold, and found


def remember_tags(recogniser: Recogniser, shelf: shelve.Shelf[Tags]) -> None:
    """Each text is read three times, and the NER model takes nearly all the time."""
    tag = recogniser.tagger.tag_passages

    def remembering(passages: list[str]) -> list[Tags]:
        new = [passage for passage in passages if passage not in shelf]
        shelf.update(zip(new, tag(new), strict=True))
        return [shelf[passage] for passage in passages]

    recogniser.tagger.tag_passages = remembering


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


def recognised(recogniser: Recogniser, gold: list[Document]) -> Pairs:
    found = recogniser.recognise([replace(document, toponyms=None) for document in gold])
    return list(zip(gold, found, strict=True))


def resolved(documents: Pairs, model: Path) -> Pairs:
    rows = topolocate.load(model).resolve(found for _, found in documents)
    points = {(r["doc_id"], r["start"]): {"lat": r["lat"], "lon": r["lon"]} for r in rows}
    return [
        (gold, replace(d, toponyms=tuple(replace(t, **points[d.id, t.start]) for t in d.toponyms)))
        for gold, d in documents
    ]


def report(label: str, documents: Pairs) -> None:
    pairs = [pair for gold, found in documents for pair in matched(gold.toponyms, found.toponyms)]
    gold = [toponym for document, _ in documents for toponym in document.toponyms]
    found = [toponym for _, document in documents for toponym in document.toponyms]
    line = (
        f"{label:32}{len(gold):5} gold  precision {100 * len(pairs) / len(found):.1f}  recall "
        f"{100 * len(pairs) / len(gold):.1f}  F1 {200 * len(pairs) / (len(gold) + len(found)):.1f}"
    )
    if any(toponym.located for toponym in found):
        points = (((a.lat, a.lon), (b.lat, b.lon)) for a, b in pairs if a.located and b.located)
        near = sum(geodesic(a, b).km <= 161 for a, b in points)
        located = sum(toponym.located for toponym in gold)
        line += f"  found and within 161 km {100 * near / located:.1f} of {located} located"
    print(line, flush=True)


def written_messages() -> Iterator[Document]:
    """messages.txt: model-written and model-labelled, with each toponym in square brackets."""
    lines = Path(__file__).with_name("messages.txt").read_text("utf-8").splitlines()
    for number, line in enumerate(lines):
        names = enumerate(re.finditer(r"\[(.+?)]", line))
        toponyms = (Toponym(m.start() - 2 * n, m.end() - 2 * n - 2, m[1]) for n, m in names)
        yield Document(str(number), re.sub(r"[][]", "", line), tuple(toponyms))


def hybrid_without(name: str, workspace: Path) -> Path:
    others = [other for other in (*NEWS, "wotr") if other != name]
    summary = topolocate.run(
        workspace, corpora=name, experiments="hybrid", train_on=others, prefect=False
    )
    if not summary.ok:
        raise SystemExit(summary.failures)
    return workspace / "results" / name / "hybrid" / "model"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workspace", type=Path, help="with wotr and the news corpora")
    parser.add_argument("--ner", default=DEFAULT_NER)
    parser.add_argument("--spans-only", action="store_true", help="do not resolve")
    arguments = parser.parse_args()
    workspace = arguments.workspace
    sources = {stem(path): path for path in (workspace / "corpora").iterdir()}
    corpora = {name: list(iter_corpus(sources[name])) for name in NEWS}

    recogniser = Recogniser(Gazetteer.open(), arguments.ner)
    styled: dict[str, Pairs] = {style: [] for style in STYLES}
    with shelve.open(str(workspace / f"tags-{Path(arguments.ner).name}")) as shelf:
        remember_tags(recogniser, shelf)
        for name, gold in corpora.items():
            recogniser.learn([corpus for other, corpus in corpora.items() if other != name])
            documents = recognised(recogniser, gold)
            if not arguments.spans_only:
                documents = resolved(documents, hybrid_without(name, workspace))
            report(name, documents)
            folds = zip(documents, assign_folds(gold, 10), strict=True)
            report("  outside folds 1-3", [d for d, fold in folds if fold not in DEVELOPMENT_FOLDS])
            styles, sentences = zip(*messages(gold), strict=True)
            for style, pair in zip(styles, recognised(recogniser, list(sentences)), strict=True):
                styled[style].append(pair)
        for style, documents in styled.items():
            report(f"sentences, {style}", documents)
        recogniser.trees = load_trees()
        report("messages.txt, shipped trees", recognised(recogniser, list(written_messages())))


if __name__ == "__main__":
    main()
