"""Wire a report for each published result, and the index of them all."""

from pathlib import Path

from topolocate.tasks.engine.publish import Published, published
from topolocate.tasks.engine.schedule import Schedule
from topolocate.tasks.engine.step import Output
from topolocate.tasks.reports.index import report_index
from topolocate.tasks.reports.result import report_result
from topolocate.tasks.workspace import Workspace


def _digest(corpus: Path, schedule: Schedule) -> str | None:
    try:
        return schedule.source(corpus)[1]
    except OSError:  # the job that reads it says so
        return None


def report_jobs(workspace: Workspace, schedule: Schedule) -> tuple[dict[Path, Output], list[str]]:
    """The pages by their path under results/, and a note for each result that is not current."""
    results: list[Published] = []
    outdated, notes = [], {}
    for result in published(workspace.results):
        if sources := workspace.corpora.get(result.corpus):
            results.append(result)
            if _digest(sources[0], schedule) != result.record["source"]:
                outdated.append(str(result))
        else:
            notes[result.corpus] = (
                f"results/{result.corpus} is not current: its corpus was removed from corpora/."
            )
    pages = {}
    for result in results:
        siblings = [r for r in results if r.corpus == result.corpus and r != result]
        job = report_result.job(
            str(result),
            predictions=result.folder / "predictions.parquet",
            metrics=result.folder / "metrics.json",
            others=[r.folder / "metrics.json" for r in siblings if str(r) not in outdated],
        )
        for folder in (Path(str(result)), Path(str(result), "runs", result.record["run"])):
            pages[folder / "report.html"] = job / "report.html"
    if results or (workspace.results / "index.html").exists():
        tables = {name: workspace.results / name / "cells.parquet" for name in workspace.corpora}
        index = report_index.job(
            "index",
            metrics=[result.folder / "metrics.json" for result in results],
            cells={name: path for name, path in tables.items() if path.exists()},
            outdated=outdated,
        )
        pages[Path("index.html")] = index / "index.html"
    stale = [f"results/{name} is of an earlier version of its corpus." for name in outdated]
    return pages, [*notes.values(), *stale]
