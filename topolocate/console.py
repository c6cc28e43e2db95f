"""What the command line shows. Data goes to standard output, and all else to standard error."""

import logging
import os
import sys
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

import click

from topolocate.schemas.summary import Summary, kind_of

if TYPE_CHECKING:
    from topolocate.tasks.workspace import Workspace


def use_utf8() -> None:
    """Start again in Python's UTF-8 mode if the locale knows only ASCII, as C does."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})


def say(message: str) -> None:
    click.echo(message, err=True)


def show_logs(level: int) -> None:
    log = logging.getLogger("topolocate")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(level)
    log.propagate = False


def _table(rows: list[list[str]], names: int) -> None:
    """Plain columns that never wrap or cut a number. The first `names` align left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, strict=True)
        line = (c.ljust(w) if i < names else c.rjust(w) for i, (c, w) in enumerate(cells))
        click.echo("  ".join(line).rstrip())


def _results(summary: Summary) -> None:
    from topolocate.tasks.evaluation.scoreboard import scoreboard

    if summary.results:
        header, rows, notes = scoreboard(summary.results)
        _table([header, *rows], names=3)
        for note in notes:
            click.echo(note)


def _problems(summary: Summary) -> None:
    for note in summary.notes:
        say(f"Note: {note}")
    for failure in summary.failures:
        say(f"Error: {failure}")


def _nothing(summary: Summary, every_step: bool) -> str:
    whole = every_step and summary.cached and not summary.notes
    return "Nothing to compute: everything is up to date." if whole else "Nothing to compute."


def show_run(summary: Summary, *, every_step: bool) -> None:
    _results(summary)
    if summary.computed:
        stages = Counter(job.split()[0] for job in summary.computed)
        done = ", ".join(f"{stage} {count}" for stage, count in stages.items())
        say(f"Computed: {done}. Cached: {len(summary.cached)}.")
    elif summary.ok:
        say(_nothing(summary, every_step))
    _problems(summary)


def show_plan(summary: Summary, *, every_step: bool = True) -> None:
    """One line for all the folds or shards of a step."""
    groups: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for job, why in summary.pending:
        groups[kind_of(job)].append((job, why))
    if groups:
        click.echo(f"The next run would do this ({len(summary.cached)} jobs are cached):")
        rows = [
            [f"  {kind} ({len(others) + 1:,} jobs)" if others else f"  {job}", why]
            for kind, ((job, why), *others) in groups.items()
        ]
        _table(rows, names=2)
    elif summary.ok:
        click.echo(_nothing(summary, every_step))
    _problems(summary)


def _some(names: list[str], shown: int = 8) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more or "-"


def show_status(workspace: "Workspace", summary: Summary) -> None:
    from topolocate.tasks.engine.publish import published
    from topolocate.tasks.io.files import printable
    from topolocate.tasks.io.folders import entries_in
    from topolocate.tasks.workspace import FOLDERS

    click.echo(f"Workspace {workspace.root}")
    contents = {
        f: [printable(path.name) for path in entries_in(workspace.root / f)] for f in FOLDERS
    }
    if url := workspace.config.inbox.source:
        contents["inbox"] = [url]
    results = (r for r in published(workspace.results) if r.corpus in workspace.corpora)
    contents["results"] = [str(result) for result in results]
    _table([[f"  {f}/", _some(names)] for f, names in contents.items()], names=2)
    if summary.results:
        click.echo("\nFresh:")
        _results(summary)
    click.echo()
    show_plan(summary)
