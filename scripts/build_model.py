"""Train the resolver that ships in the package.

    topolocate fetch wotr lgl trnews geovirus
    python scripts/build_model.py corpora world/open [--held-out FOLDER]

`--held-out` trains instead the models that benchmarks/world.py scores, each without some corpora.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from generated_texts import generate

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.hybrid.training import Example, train
from topolocate.schemas.hybrid import FINGERPRINTS, HybridSettings
from topolocate.schemas.records import Document
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.families.hybrid import fingerprint, save
from topolocate.tasks.families.table import SHIPPED
from topolocate.tasks.io.files import stem
from topolocate.tasks.io.store import write_rows

#: In the groups that are held out together. Each starts with one of the four English corpora.
GROUPS = (
    ("lgl", "newseye-fi", "schnitzler-de"),
    ("wotr", "idrisi-ar", "newseye-de"),
    ("trnews", "idrisi-en", "newseye-fr"),
    ("geovirus", "newseye-sv"),
)
CORPORA = [name for group in GROUPS for name in group]
#: Each has a vote on where a large place is put. The others share one: most have the same points.
VOTERS = [group[0] for group in GROUPS]
#: The share of the documents that is used, where a corpus repeats itself.
SHARES = {"schnitzler-de": 0.3, "idrisi-en": 0.6, "idrisi-ar": 0.7}
GENERATED, GENERATED_WEIGHT = 8000, 1.3
SETTINGS = HybridSettings(memory=False, start="none", trees=200, leaves=16)


def examples_of(name: str, documents: list[Document]) -> Iterator[Example]:
    """Some come again with only one name marked, so that unmarked names are met as context."""
    number, rng = CORPORA.index(name), random.Random(name)
    for document in documents:
        if rng.random() < SHARES.get(name, 1):
            yield Example(document, number, voter=None if name in VOTERS else len(CORPORA))
            located = [toponym for toponym in document.toponyms or () if toponym.located]
            if len(located) > 2 and rng.random() < 0.5:
                kept = rng.choice(located).text
                copy = replace(document, toponyms=tuple(t for t in located if t.text == kept))
                yield Example(copy, number, complete=False, votes=False)


def build(folder: Path, corpora: dict[str, list[Document]], generated: list[Document]) -> None:
    examples = [e for name, documents in corpora.items() for e in examples_of(name, documents)]
    fingerprints = sorted({fingerprint(example.document) for example in examples})
    examples += [
        Example(document, len(CORPORA), weight=GENERATED_WEIGHT, complete=False, votes=False)
        for document in generated
    ]
    model, counts = train(examples, Gazetteer.open(), SETTINGS, transfer=True)
    folder.mkdir(parents=True, exist_ok=True)
    save(folder, model, SETTINGS, counts | {"corpora": sorted(corpora)})
    write_rows(
        folder / "documents.parquet", FINGERPRINTS, ({"fingerprint": f} for f in fingerprints)
    )
    print(f"{folder}: {counts}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, help=f"that hold {', '.join(CORPORA)}")
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED, help="the model's folder")
    parser.add_argument("--held-out", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    sources = {stem(path): path for folder in arguments.folders for path in folder.glob("*")}
    if missing := [name for name in CORPORA if name not in sources]:
        parser.error(f"the folders lack {', '.join(missing)}. See docs/hybrid.md.")
    corpora = {name: list(iter_corpus(sources[name])) for name in CORPORA}
    generated = generate(GENERATED)
    if not arguments.held_out:
        build(arguments.output, corpora, generated)
        return
    for group in GROUPS:
        others = {name: documents for name, documents in corpora.items() if name not in group}
        build(arguments.held_out / f"no-{group[0]}", others, generated)


if __name__ == "__main__":
    main()
