"""Score raw English news end to end, with nothing trained on the corpus tested.

    python benchmarks/raw_text.py corpora --ner 'recogniser-no-{}' --model 'resolver-no-{}'

In each folder's name, {} stands for the corpus that was left out. docs/recognition.md says how to
train the recognisers. Spans match as in EUPEG.
"""

import argparse
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from topolocate.models.evaluation.folds import assign_folds
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.evaluation.scoring import match, scored_rows
from topolocate.tasks.io.files import stem
from topolocate.tasks.resolve.pipeline import Pipeline, Result

NEWS = ("lgl", "trnews", "geovirus")
#: The recogniser's errors were read in these, and LGL's fitted the weights that keep a span.
DEVELOPMENT_FOLDS = (1, 2, 3)


def lower_cased(document: Document) -> Document:
    """No character moves: "İ" would become two."""
    return replace(document, text="".join(letter.lower()[0] for letter in document.text))


def answered(pipeline: Pipeline, corpus: Sequence[Document]) -> list[Result]:
    results = pipeline.results(replace(document, toponyms=None) for document in corpus)
    return [(document, answers) for document, (_, answers) in zip(corpus, results, strict=True)]


def report(label: str, results: Iterable[Result]) -> None:
    gold = found = matched = 0
    rows, gazetteer = [], Gazetteer.open()
    for document, answers in results:
        gold, found = gold + len(document.toponyms), found + len(answers)
        matched += sum(map(bool, match(list(document.toponyms), answers)))
        rows += scored_rows(document, answers, gazetteer)
    line = (
        f"{label:22}precision {100 * matched / found:.1f}  recall {100 * matched / gold:.1f}  "
        f"F1 {200 * matched / (gold + found):.1f}"
    )
    if rows:
        right, near = sum(r["right"] for r in rows), sum(r["error_km"] <= 161 for r in rows)
        line += f"  found and right {100 * right / len(rows):.1f}"
        line += f"  found and within 161 km {100 * near / len(rows):.1f}"
    print(line, flush=True)


def written_messages() -> Iterator[Document]:
    """messages.txt: model-written and model-labelled, with each toponym in square brackets."""
    lines = Path(__file__).with_name("messages.txt").read_text("utf-8").splitlines()
    for number, line in enumerate(lines):
        names = enumerate(re.finditer(r"\[(.+?)]", line))
        toponyms = (Toponym(m.start() - 2 * n, m.end() - 2 * n - 2, m[1]) for n, m in names)
        yield Document(str(number), re.sub(r"[][]", "", line), tuple(toponyms))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, help=f"a folder that holds {', '.join(NEWS)}")
    parser.add_argument("--ner", required=True, help="the recognisers' folders")
    parser.add_argument("--model", required=True, help="the resolvers' folders")
    parser.add_argument("--only", nargs="+", choices=NEWS, default=NEWS)
    arguments = parser.parse_args()
    sources = {stem(path): path for path in arguments.corpora.iterdir()}
    for name in arguments.only:
        pipeline = Pipeline.open(
            Path(arguments.model.format(name)), None, arguments.ner.format(name)
        )
        corpus = list(iter_corpus(sources[name]))
        report(name, results := answered(pipeline, corpus))
        folds = zip(results, assign_folds(corpus, 10), strict=True)
        report("  outside folds 1-3", (r for r, fold in folds if fold not in DEVELOPMENT_FOLDS))
        report("  in lower case", answered(pipeline, [lower_cased(d) for d in corpus]))
    shipped = Pipeline.open(None, None, None)
    report("messages.txt, shipped", answered(shipped, list(written_messages())))


if __name__ == "__main__":
    main()
