"""Score raw English news end to end, with nothing trained on the corpus tested.

    python benchmarks/raw_text.py corpora --ner 'recogniser-no-{}' --model 'resolver-no-{}'

In each folder's name, {} stands for the corpus that was left out. docs/recognition.md says how to
train the recognisers. Spans match as in EUPEG. These corpora mark only some streets and buildings,
so one line does not count the others as errors. Without --model the resolver is the
shipped one, which has seen the corpora, and only spans are scored.
"""

import argparse
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from topolocate.models.evaluation.folds import assign_folds
from topolocate.models.evaluation.metrics import calibration_error
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.labels import FACILITIES
from topolocate.schemas.records import Document, Toponym
from topolocate.schemas.resolve import ResolveSettings
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.evaluation.scoring import match, scored_rows
from topolocate.tasks.io.files import stem
from topolocate.tasks.resolve.pipeline import Pipeline, Result

NEWS = ("lgl", "trnews", "geovirus")
#: The recogniser's errors were read in these, and its settings chosen.
DEVELOPMENT_FOLDS = (1, 2, 3)


def lower_cased(document: Document) -> Document:
    """No character moves: "İ" would become two."""
    return replace(document, text="".join(letter.lower()[0] for letter in document.text))


def answered(pipeline: Pipeline, corpus: Sequence[Document]) -> list[Result]:
    texts = (replace(document, toponyms=None) for document in corpus)
    return list(pipeline.results(texts, settings=ResolveSettings(estimate=True)))


def is_facility(toponym: Toponym) -> bool:
    return toponym.mention == "name" and toponym.sort in FACILITIES


def report(
    label: str, pairs: Iterable[tuple[Document, Result]], places: bool, lenient: bool = False
) -> None:
    gold = found = matched = 0
    rows, stated, gazetteer = [], [], Gazetteer.open()
    for document, (raw, every) in pairs:
        own = zip(raw.toponyms, every, strict=True)
        right = match(list(document.toponyms), every)
        answers = [a for toponym, a in own if not (lenient and is_facility(toponym)) or a in right]
        stated += [
            (toponym.probability, answer in right)
            for toponym, answer in zip(raw.toponyms, every, strict=True)
            if toponym.probability is not None and answer in answers
        ]
        gold, found = gold + len(document.toponyms), found + len(answers)
        matched += sum(map(bool, match(list(document.toponyms), answers)))
        rows += scored_rows(document, answers, gazetteer) if places else ()
    line = (
        f"{label:22}precision {100 * matched / found:.1f}  recall {100 * matched / gold:.1f}  "
        f"F1 {200 * matched / (gold + found):.1f}  "
        f"calibration error {calibration_error(*zip(*stated, strict=True)):.3f}"
    )
    if rows:
        line += f"  found and right {100 * fmean(r['right'] for r in rows):.1f}"
        line += f"  the place {100 * fmean(r['is_place'] for r in rows):.1f}"
        line += f"  within 161 km {100 * fmean(r['error_km'] <= 161 for r in rows):.1f}"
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
    parser.add_argument("--model", help="the resolvers' folders")
    parser.add_argument("--only", nargs="+", choices=NEWS, default=NEWS)
    arguments = parser.parse_args()
    sources = {stem(path): path for path in arguments.corpora.iterdir()}
    for name in arguments.only:
        model = Path(arguments.model.format(name)) if arguments.model else None
        pipeline, places = Pipeline.open(model, None, arguments.ner.format(name)), bool(model)
        corpus = list(iter_corpus(sources[name]))
        pairs = list(zip(corpus, answered(pipeline, corpus), strict=True))
        report(name, pairs, places)
        folds = zip(pairs, assign_folds(corpus, 10), strict=True)
        report("  outside folds 1-3", (p for p, f in folds if f not in DEVELOPMENT_FOLDS), places)
        report("  facilities excused", pairs, False, lenient=True)
        lower = [lower_cased(document) for document in corpus]
        report("  in lower case", zip(lower, answered(pipeline, lower), strict=True), places)
    messages = list(written_messages())
    results = answered(Pipeline.open(None, None, None), messages)
    report("messages.txt, shipped", zip(messages, results, strict=True), False)


if __name__ == "__main__":
    main()
