"""Score each corpus with a model that did not learn from it, with spans given or from raw text.

    python scripts/build_model.py corpora world/open --gazetteer INDEX --marked ner/open \\
        --held-out held-out
    python benchmarks/world.py held-out corpora/* world/open/* world/score-only/*
    python benchmarks/world.py held-out corpora/* world/*/*.xz --gazetteer INDEX
    python benchmarks/world.py held-out corpora/* world/*/*.xz --answers FOLDER

A corpus that the shipped model did not learn from is scored with that. `--answers` scores instead
the files FOLDER/CORPUS.jsonl, which another version or system wrote.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Prediction
from topolocate.schemas.resolve import ResolveSettings
from topolocate.schemas.tables import PREDICTIONS
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.evaluation.prediction_files import read_predictions
from topolocate.tasks.evaluation.scoring import overall, scored_rows
from topolocate.tasks.families.hybrid import seen_by
from topolocate.tasks.families.table import SHIPPED
from topolocate.tasks.io.files import stem
from topolocate.tasks.resolve.pipeline import Pipeline

#: Each with its number of digits.
COLUMNS = {
    **{"accuracy_place": 1, "precision_place": 1, "precision_with_estimates": 1},
    **{"calibration_error": 3, "accuracy_161": 1, "accuracy_area": 1},
    **{"estimates_within_uncertainty": 1, "within_500_m": 1},
}


def unseen_by(documents: list[Document], held_out: Path) -> Path:
    """By the texts, whatever the file is called. Two corpora may share one or two."""
    for folder in (SHIPPED, *sorted(held_out.iterdir())):
        if seen_by(folder, documents) < len(documents) / 20:
            return folder
    raise SystemExit(f"every model in {held_out} learned from {documents[0].id} and its corpus")


def answers(
    model: Path, gazetteer: Path | None, documents: list[Document], raw: bool
) -> list[Prediction]:
    given = [Document(d.id, d.text, lang=d.lang) if raw else d.unlabelled() for d in documents]
    pipeline, settings = Pipeline.open(model, gazetteer, None), ResolveSettings(estimate=True)
    return [answer for _, own in pipeline.results(given, settings=settings) for answer in own]


def scores(
    documents: list[Document], found: Iterable[Prediction], gazetteer: Gazetteer
) -> dict[str, Any]:
    by_document = defaultdict(list)
    for answer in found:
        by_document[answer.doc_id].append(answer)
    rows = [row for d in documents for row in scored_rows(d, by_document[d.id], gazetteer)]
    close = [row["error_km"] <= 0.5 and row.get("method") != "context" for row in rows]
    points = [row["is_place"] for row in rows if row.get("lat") is not None]
    more = {"within_500_m": 100 * np.mean(close), "precision_with_estimates": 100 * np.mean(points)}
    return overall(pa.Table.from_pylist(rows, PREDICTIONS)) | more


def show(name: str, count: int, figures: Iterable[float]) -> None:
    cells = (f"{figure:.{n}f}" for figure, n in zip(figures, COLUMNS.values(), strict=True))
    print("|", " | ".join([name, f"{count:,}", *cells]).replace("nan", ""), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("held_out", type=Path)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--gazetteer", type=Path, metavar="INDEX", help="of large gazetteers")
    parser.add_argument("--answers", type=Path, metavar="FOLDER")
    parser.add_argument("--raw", action="store_true", help="recognise the toponyms too")
    arguments = parser.parse_args()
    print("| Corpus | Toponyms |", " | ".join(f"`{name}`" for name in COLUMNS), "|")
    print("|---|--:|" + "--:|" * len(COLUMNS))
    gazetteer, table, count = Gazetteer.open(arguments.gazetteer), [], 0
    for source in arguments.corpora:
        documents = list(iter_corpus(source))
        model = unseen_by(documents, arguments.held_out)
        documents = [d for d in documents if d.split == "test"] or documents
        if arguments.answers:
            found = list(read_predictions(arguments.answers / f"{stem(source)}.jsonl"))
        else:
            found = answers(model, arguments.gazetteer, documents, arguments.raw)
        metrics = scores(documents, found, gazetteer)
        table.append(np.array([metrics[name] for name in COLUMNS], float))
        show(stem(source), metrics["n"], table[-1])
        count += metrics["n"]
    show("Mean", count, np.mean(table, axis=0))


if __name__ == "__main__":
    main()
