"""Scores of a network with and without Wikipedia and rasters, over several seeds.

    python benchmarks/ablation.py WORKSPACE --corpus wotr

The workspace needs rasters and a Wikipedia dump. A stopped run goes on from its cache.
"""

import argparse
import sys
from collections import defaultdict
from statistics import mean
from typing import Any

import topolocate

SUFFIXES = ("", "+wiki", "+geo", "+pretrain")


def spread(runs: list[dict[str, Any]], key: str, digits: int) -> str:
    """The mean over the seeds, with the lowest and the highest."""
    values = [run[key] for run in runs]
    return f"{mean(values):.{digits}f} ({min(values):.{digits}f}–{max(values):.{digits}f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workspace")
    parser.add_argument("--corpus", action="append", default=[], help="by default, all")
    parser.add_argument("--network", default="fast")
    parser.add_argument("--folds", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()

    results = defaultdict(list)
    for seed in range(arguments.seeds):
        summary = topolocate.run(
            arguments.workspace,
            corpora=arguments.corpus,
            experiments=[arguments.network + suffix for suffix in SUFFIXES],
            settings={"seed": seed},
            folds=arguments.folds,
            until="evaluate",
            prefect=False,
        )
        if not summary.ok:
            sys.exit("\n".join(summary.failures))
        for metrics in summary.results:
            results[metrics["corpus"], metrics["experiment"]].append(metrics)

    print("| Corpus | Experiment | Tested | Links | % within 161 km | Mean km | Median km |")
    print("|---|---|---|---|---|---|---|")
    for (corpus, experiment), runs in results.items():
        tested = f"{runs[0]['n']:,}, {runs[0]['protocol']['name']}"
        links = runs[0]["model"]["wikipedia_instances"]
        scores = spread(runs, "accuracy_161", 1), spread(runs, "mean_km", 0)
        median = mean(run["median_km"] for run in runs)
        print(f"| {corpus} | `{experiment}` | {tested} | {links} | {' | '.join(scores)} |", end="")
        print(f" {median:.1f} |")


if __name__ == "__main__":
    main()
