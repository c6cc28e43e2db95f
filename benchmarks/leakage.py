"""A network's score when a corpus is split by document, and when it is split by mention.

    python benchmarks/leakage.py -w WORKSPACE --corpus lgl --experiment paper-bert

A split by mention trains on other mentions of the tested documents, so its score says nothing of
new text, and `topolocate run` does not offer it. Embeddings and the networks of the split by
document are shared with `run`. A stopped run goes on from its last epoch.
"""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

import click

from topolocate.console import show_logs
from topolocate.models.evaluation.metrics import score
from topolocate.models.geo.geodesy import geodesic_km
from topolocate.options import parse_settings, workspace_option
from topolocate.schemas.records import Document
from topolocate.tasks.corpora.read import read_corpus
from topolocate.tasks.engine.runner import explain
from topolocate.tasks.engine.schedule import Schedule
from topolocate.tasks.engine.step import step
from topolocate.tasks.families.experiments import build_experiment, check_keys
from topolocate.tasks.families.family import Corpus, Part, Trial
from topolocate.tasks.families.network import fit, predict
from topolocate.tasks.io.store import read_documents, read_rows, write_documents
from topolocate.tasks.workspace import Workspace, only_file

SPAN = ["doc_id", "start", "end"]


@step("split")
def split_mentions(out: Path, *, corpus: Path, fold: int, folds: int) -> None:
    """Every document is on both sides, each time with that side's mentions alone."""

    def side(tested: bool) -> Iterator[Document]:
        for document in read_documents(corpus):
            kept = []
            for toponym in document.toponyms or ():
                digest = hashlib.sha256(f"{document.id} {toponym.start}".encode()).digest()
                if (int.from_bytes(digest) % folds == fold) == tested:
                    kept.append(toponym)
            yield replace(document, toponyms=tuple(kept))

    write_documents(out / "train", side(False))
    write_documents(out / "test", (document.unlabelled() for document in side(True)))


def split(corpus: Corpus, unit: str, fold: int, folds: int) -> tuple[Part, Part]:
    """With one fold, a tenth is tested, as in `run`."""
    if unit == "document":
        return Part(corpus, corpus.job).split(corpus.name, fold, folds)
    job = split_mentions.job(
        f"{corpus.name} by mention", corpus=corpus.job, fold=fold, folds=folds if folds > 1 else 10
    )
    return Part(corpus, job / "train"), Part(corpus, job / "test")


def located(corpus: Path) -> dict[tuple, dict[str, Any]]:
    rows = read_rows(corpus / "toponyms.parquet", [*SPAN, "text", "lat", "lon"])
    return {tuple(row[key] for key in SPAN): row for row in rows if row["lat"] is not None}


@click.command(help=__doc__.splitlines()[0])
@workspace_option
@click.option("--corpus", "name", default="lgl")
@click.option("--experiment", default="fast", help="A network, with no suffix.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", callback=parse_settings)
@click.option("--folds", type=click.IntRange(1), default=1)
@click.option("--by", multiple=True, type=click.Choice(["document", "mention"]), help="Or both.")
def main(
    workspace: Path, name: str, experiment: str, settings: dict, folds: int, by: tuple[str, ...]
) -> None:
    show_logs(logging.INFO)
    opened = Workspace.open(workspace)
    check_keys(settings, "--set")
    net = build_experiment(experiment, opened.config.experiments, settings).network
    if not net or net.geo or net.wikipedia:
        raise click.UsageError("--experiment must be a network, with no suffix.")
    name = opened.corpus_name(name)
    corpus = Corpus(name, read_corpus.job(name, source=only_file(name, opened.corpora[name])))
    schedule = Schedule(opened.cache)

    print(
        "| Split by | Tested | Name seen in training, % | % within 161 km | Mean km | Median km |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for unit in by or ("document", "mention"):
        errors, documents, seen = [], [], []
        for fold in range(folds):
            label = f"{name}/{experiment} by {unit}, fold {fold}"
            train, test = split(corpus, unit, fold, folds)
            model = fit(Trial(label, [train]), net.encoder, net.training, geo=False, pretrain=False)
            schedule.complete([answers := predict(label, model, test, net.encoder, net.training)])
            for outcome in schedule.outcomes.values():
                if outcome.error:
                    raise click.ClickException(explain(outcome.error, label))
            gold = located(schedule.path(corpus.job))
            names = {row["text"] for row in located(schedule.path(train.documents)).values()}
            for answer in read_rows(schedule.path(answers) / "answers.parquet"):
                if row := gold.get(tuple(answer[key] for key in SPAN)):
                    errors.append(geodesic_km(*((r["lat"], r["lon"]) for r in (answer, row))))
                    documents.append(row["doc_id"])
                    seen.append(row["text"] in names)
        found = score(errors, documents)
        print(
            f"| {unit} | {len(errors):,} | {100 * mean(seen):.1f} | {found['accuracy_161']:.1f} "
            f"| {found['mean_km']:.0f} | {found['median_km']:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
