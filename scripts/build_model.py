"""Train the resolver that ships in the package.

    topolocate fetch wotr lgl trnews geovirus
    python scripts/build_model.py corpora world/open --gazetteer INDEX --marked ner/open

INDEX is the index of some large gazetteers, so that the model learns to rank with and without.
`--held-out` also trains the models that benchmarks/world.py scores, each without some corpora.
"""

import argparse
import random
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from generated_texts import generate

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.hybrid.ranker import Ranker
from topolocate.models.hybrid.resolver import Hybrid
from topolocate.models.hybrid.training import Example, ExampleBatch, prepare, train
from topolocate.models.hybrid.unmarked import Scanner, fit_scanner
from topolocate.schemas.hybrid import FINGERPRINTS, HybridSettings
from topolocate.schemas.records import Document
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.families.hybrid import SEED, fingerprint, save
from topolocate.tasks.families.table import SHIPPED
from topolocate.tasks.io.files import stem
from topolocate.tasks.io.store import write_rows

#: In the groups that are held out together.
GROUPS = (
    ("lgl", "newseye-fi", "schnitzler-de"),
    ("wotr", "idrisi-ar", "newseye-de", "geovirus"),
    ("trnews", "idrisi-en", "newseye-fr", "newseye-sv"),
)
CORPORA = [name for group in GROUPS for name in group]
#: Each has a vote on where a large place is put. The others share one: most have the same points.
VOTERS = ("lgl", "wotr", "trnews", "geovirus")
#: The share of the documents that the ranker learns from, where a corpus repeats itself.
SHARES = {"schnitzler-de": 0.25, "idrisi-en": 0.5, "idrisi-ar": 0.6, "wotr": 0.7}
#: The shares of those that come again: with the large gazetteers, with a memory of their own
#: corpus, and with only one name marked, so that unmarked names are met as context.
LARGE, REMEMBERING, SPARSE = 0.6, 0.5, 0.4
GENERATED, RARE, GENERATED_WEIGHT = 18_000, 4_000, 1.5
SCANNED = 150_000  # characters of each file of marked texts
SETTINGS = HybridSettings(memory=False, start="none", trees=240, leaves=16, shrinkage=8)


def examples_of(name: str, documents: list[Document], large: Gazetteer) -> Iterator[Example]:
    number, rng = CORPORA.index(name), random.Random(name)
    for document in documents:
        example = Example(document, number, voter=None if name in VOTERS else len(CORPORA))
        if rng.random() > SHARES.get(name, 1):
            yield replace(example, ranked=False)
            continue
        yield example
        again = replace(example, votes=False)
        if rng.random() < LARGE:
            yield replace(again, gazetteer=large)
        if rng.random() < REMEMBERING:
            yield replace(again, remembers=True)
        located = [toponym for toponym in document.toponyms or () if toponym.located]
        if len(located) > 2 and rng.random() < SPARSE:
            kept = rng.choice(located).text
            copy = replace(document, toponyms=tuple(t for t in located if t.text == kept))
            yield replace(again, document=copy, gazetteer=large if rng.random() < 0.4 else None)


def generated_examples(large: Gazetteer) -> list[Example]:
    """Some of the texts about the large gazetteers' places are read without them."""
    found, part = [], GENERATED // 2
    documents = generate(part, Gazetteer.open()), generate(part, large, seed=1)
    for number, (plain, rich) in enumerate(zip(*documents, strict=True)):
        example = Example(plain, len(CORPORA), weight=GENERATED_WEIGHT, votes=False)
        example = replace(example, apart=number % 7 == 0)
        rich = replace(rich, id=f"{rich.id}-large")
        found += [example, replace(example, document=rich, gazetteer=large if number % 4 else None)]
    return found


def rare_examples(large: Gazetteer) -> list[Example]:
    example = Example(Document("", ""), len(CORPORA), weight=GENERATED_WEIGHT, votes=False)
    return [
        replace(example, document=document, gazetteer=large if number % 3 else None)
        for number, document in enumerate(generate(RARE, large, seed=2, rare=True))
    ]


def scanner_from(folder: Path) -> Scanner:
    """It learns from other text than the corpora, so that held-out models can share it."""
    documents = []
    for path in sorted(folder.glob("*.jsonl*")):
        own = list(islice(iter_corpus(path), SCANNED // 50))
        size = np.cumsum([len(document.text) for document in own])
        documents += own[: size.searchsorted(SCANNED) + 1]
    return fit_scanner(documents, Gazetteer.open())


def build(
    folder: Path, batches: list[ExampleBatch], start: Hybrid, corpora: Collection[str]
) -> None:
    """From the generated texts and those corpora."""
    numbers = [CORPORA.index(name) for name in corpora]
    real = [batch for batch in batches if batch.like.corpus in numbers]
    generated = [batch for batch in batches if batch.like.corpus == len(CORPORA)]
    settings = SETTINGS if corpora else SETTINGS.model_copy(update={"trees": 0})
    model, counts = train(real + generated, start, settings, transfer=True)
    folder.mkdir(parents=True, exist_ok=True)
    save(folder, model, settings, counts | {"corpora": sorted(corpora)})
    fingerprints = sorted({fingerprint(e.document) for batch in real for e in batch.examples})
    rows = ({"fingerprint": own} for own in fingerprints)
    write_rows(folder / "documents.parquet", FINGERPRINTS, rows)
    print(f"{folder}: {counts}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, help=f"that hold {', '.join(CORPORA)}")
    parser.add_argument("--gazetteer", type=Path, required=True, metavar="INDEX")
    parser.add_argument("--marked", type=Path, required=True, help="texts with all names marked")
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED, help="the model's folder")
    parser.add_argument("--held-out", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    sources = {stem(path): path for folder in arguments.folders for path in folder.glob("*")}
    if missing := [name for name in CORPORA if name not in sources]:
        parser.error(f"the folders lack {', '.join(missing)}. See docs/resolver.md.")
    large = Gazetteer.open(arguments.gazetteer)
    examples = [e for n in CORPORA for e in examples_of(n, list(iter_corpus(sources[n])), large)]
    start = Hybrid(Gazetteer.open(), Ranker(scanner=scanner_from(arguments.marked)))
    batches = prepare(examples + generated_examples(large), start, SETTINGS.seed)
    batches += prepare(rare_examples(large), start, SETTINGS.seed)
    build(arguments.output, batches, start, CORPORA)
    build(arguments.output / SEED.name, batches, start, ())
    for group in GROUPS if arguments.held_out else ():
        others = [name for name in CORPORA if name not in group]
        build(arguments.held_out / f"no-{group[0]}", batches, start, others)


if __name__ == "__main__":
    main()
