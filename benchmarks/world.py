"""Score each corpus with a model that did not learn from it, with spans given or from raw text.

    python scripts/build_model.py corpora world/open --held-out held-out
    python benchmarks/world.py held-out corpora/* world/open/* world/score-only/*
    PYTHONPATH=scripts python benchmarks/world.py held-out world/*/*.xz --raw

A corpus that the shipped model did not learn from is scored with that. With `--raw`, the others
are scored on the documents that the recogniser's training leaves out.
"""

import argparse
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

import topolocate
from topolocate.models.evaluation.metrics import calibration_error
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import NEAR_KM
from topolocate.schemas.records import Document, Prediction
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.evaluation.scoring import scored_rows
from topolocate.tasks.families.hybrid import seen_by
from topolocate.tasks.families.table import SHIPPED
from topolocate.tasks.io.files import stem

load = cache(topolocate.load)


def unseen_by(documents: list[Document], held_out: Path) -> Path:
    """By the texts, whatever the file is called. Two corpora may share one or two."""
    for folder in (SHIPPED, *sorted(held_out.iterdir())):
        if seen_by(folder, documents) < len(documents) / 20:
            return folder
    raise SystemExit(f"every model in {held_out} learned from {documents[0].id} and its corpus")


def new_to_the_recogniser(source: Path, documents: list[Document]) -> list[Document]:
    from recognition.sources import held_out, records

    ids = {record["id"] for record in records(source.with_name(stem(source))) if held_out(record)}
    return [document for document in documents if document.id in ids]


def answers(model: Path, documents: list[Document], raw: bool) -> dict[str, list[Prediction]]:
    given = [Document(d.id, d.text, lang=d.lang) if raw else d.unlabelled() for d in documents]
    found: dict[str, list[Prediction]] = {document.id: [] for document in documents}
    for row in load(model).resolve(given):
        found[row["doc_id"]].append(Prediction(**row))
    return found


def scores(documents: list[Document], found: dict[str, list[Prediction]]) -> Iterator[str]:
    gazetteer = Gazetteer.open()
    rows = [row for d in documents for row in scored_rows(d, found[d.id], gazetteer)]
    right, errors = [row["right"] for row in rows], np.array([row["error_km"] for row in rows])
    confidence = np.array([row.get("confidence") for row in rows], float)
    yield f"{len(rows):,}"
    yield from (f"{100 * np.mean(values):.1f}" for values in (right, errors <= NEAR_KM))
    yield f"{calibration_error(confidence, right):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("held_out", type=Path)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--raw", action="store_true", help="recognise the toponyms too")
    arguments = parser.parse_args()
    print("| Corpus | Toponyms | `accuracy_area` | `accuracy_161` | Calibration error |")
    print("|---|--:|--:|--:|--:|")
    for source in arguments.corpora:
        documents = list(iter_corpus(source))
        model = unseen_by(documents, arguments.held_out)
        documents = [d for d in documents if d.split == "test"] or documents
        if arguments.raw and model != SHIPPED:
            documents = new_to_the_recogniser(source, documents)
        found = answers(model, documents, arguments.raw)
        print("|", " | ".join([stem(source), *scores(documents, found)]), "|", flush=True)


if __name__ == "__main__":
    main()
