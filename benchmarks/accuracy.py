"""The scores of `hybrid` and its baselines, in each corpus and across corpora.

    topolocate fetch wotr lgl trnews geovirus
    python benchmarks/accuracy.py WORKSPACE [--also reuters]

`--also` names a further corpus of the workspace, and scores `--train-on` with it added.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import topolocate
from topolocate.models.evaluation.folds import assign_folds
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.io.files import stem

CORPORA = ("wotr", "lgl", "trnews", "geovirus")
#: The ranker's features and the recogniser's clues were chosen while reading errors in these folds.
DEVELOPMENT_FOLDS = (1, 2, 3)


def outside_development(workspace: Path, corpus: str) -> float:
    (source,) = (path for path in (workspace / "corpora").iterdir() if stem(path) == corpus)
    documents = list(iter_corpus(source))
    folds = zip(documents, assign_folds(documents, 10), strict=True)
    unread = {d.id for d, fold in folds if d.split == "test" or fold not in DEVELOPMENT_FOLDS}
    rows = pq.read_table(workspace / "results" / corpus / "hybrid" / "predictions.parquet")
    errors = [row["error_km"] for row in rows.to_pylist() if row["doc_id"] in unread]
    return 100 * sum(error <= 161 for error in errors) / len(errors)


def score(label: str, workspace: Path, corpus: str, experiments: list[str], **how: Any) -> None:
    summary = topolocate.run(
        workspace, corpora=corpus, experiments=experiments, prefect=False, **how
    )
    if not summary.ok:
        sys.exit("\n".join(summary.failures))
    for m in summary.results:
        low, high = m["intervals"]["accuracy_161"]
        line = (
            f"{label:10}{corpus:10}{m['experiment']:12}n {m['n']:5}  {m['accuracy_161']:.1f} "
            f"({low:.1f}-{high:.1f})  mean {m['mean_km']:.0f}  median {m['median_km']:.1f}  "
            f"AUC {m['auc']:.3f}  unseen {m['unseen']['accuracy_161'] or 0:.1f}"
        )
        if m["experiment"] == "hybrid":
            line += f"  calibration {m['calibration_error']:.3f}"
            line += f"  outside folds 1-3 {outside_development(workspace, corpus):.1f}"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--also", metavar="CORPUS")
    arguments = parser.parse_args()
    workspace = arguments.workspace
    for corpus in CORPORA:
        others = [other for other in CORPORA if other != corpus]
        if arguments.also:
            score("with more", workspace, corpus, ["hybrid"], train_on=[*others, arguments.also])
        else:
            score("across", workspace, corpus, ["hybrid"], train_on=others)
            folds = 1 if corpus == "wotr" else 10
            score("within", workspace, corpus, ["hybrid", "lookup", "population"], folds=folds)


if __name__ == "__main__":
    main()
