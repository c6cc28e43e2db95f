"""The commands that work on a workspace."""

import shlex
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from topolocate import api
from topolocate.console import say, show_plan, show_run, show_status
from topolocate.options import parse_interval, parse_settings, workspace_option
from topolocate.schemas.errors import needs_full_install
from topolocate.schemas.request import STAGES, Request


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@workspace_option
def init(folder: Path | None, workspace: Path) -> None:
    """Write the starter workspace. Files that are there are kept."""
    folder = folder or workspace
    light = ["resolve", str(folder / "inbox")]  # which has no `run`
    step = shlex.join([*(["run"] if find_spec("prefect") else light), "-w", str(folder)])
    say(f"Wrote {len(api.init(folder))} files. Next: topolocate {step}")


@click.command()
@click.argument("names", nargs=-1)
@workspace_option
def fetch(names: tuple[str, ...], workspace: Path) -> None:
    """Download public data into the workspace. With no name, list what there is.

    geonames:KE,NG is all of GeoNames for those countries. osm:europe/monaco is the streets and
    buildings of a region, named as at download.geofabrik.de.
    """
    from topolocate.tasks.downloads import fetch as downloads

    if not names:
        for name, source in downloads.SOURCES.items():
            click.echo(f"{name:16}{source.description}")
    for path in downloads.fetch(names, workspace):
        click.echo(path)


@click.command(epilog=f"Steps: {', '.join(STAGES)}.")
@workspace_option
@click.option("--corpus", "corpora", multiple=True, metavar="NAME", help="Repeat for several.")
@click.option(
    "--experiment", "experiments", multiple=True, metavar="NAME", help="Such as hybrid or fast+geo."
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=parse_settings,
    help="Change a setting of the experiments.",
)
@click.option("--folds", type=int, metavar="N", help="Test every document once, in N folds.")
@click.option("--train-on", multiple=True, metavar="A,B", help="Train on these corpora.")
@click.option("--force", multiple=True, metavar="STEP", help="Redo this step, even if cached.")
@click.option("--only", multiple=True, metavar="STEP", help="Run no other step.")
@click.option("--until", metavar="STEP", help="Stop after this step.")
@click.option("--dry-run", is_flag=True, help="Say what would run and why, and do nothing.")
@click.option("--prefect/--no-prefect", default=True, help="Run as a Prefect flow, or directly.")
def run(workspace: Path, **flags: Any) -> None:
    """Bring the results up to date."""
    summary = api.run(workspace, **flags)
    every_step = not (flags["only"] or flags["until"])
    if flags["dry_run"]:
        show_plan(summary, every_step=every_step)
    else:
        show_run(summary, every_step=every_step)
        if (index := workspace / "results" / "index.html").exists():
            say(f"Reports: {index}")
    raise SystemExit(0 if summary.ok else 1)


@click.command()
@workspace_option
def status(workspace: Path) -> None:
    """Say what is in the workspace, what is fresh, and what the next run would do."""
    needs_full_install("topolocate status")
    from topolocate.flows.update import Update
    from topolocate.tasks.workspace import Workspace

    opened = Workspace.open(workspace)
    show_status(opened, Update(opened, Request(), None, settle=False).run())


@click.command()
@workspace_option
@click.option(
    "--every",
    "--interval",
    default="1h",
    show_default=True,
    callback=parse_interval,
    help="The time between runs: 90s, 15m, 6h, 1d.",
)
@click.option("--cron", help="A cron schedule in UTC, in place of --every.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=4200,
    show_default=True,
    help="Of Prefect's UI, when no server is configured.",
)
def serve(workspace: Path, every: timedelta, cron: str | None, port: int) -> None:
    """Run now, and then on a schedule."""
    needs_full_install("topolocate serve")
    from topolocate.flows.wiring import launch
    from topolocate.tasks.workspace import Workspace

    launch.serve(Workspace.open(workspace), every=every, cron=cron, port=port)


@click.command()
@workspace_option
@click.option("--dry-run", is_flag=True, help="Say how much would go, and drop nothing.")
def clean(workspace: Path, dry_run: bool) -> None:
    """Drop the cache entries that no result uses."""
    needs_full_install("topolocate clean")
    from topolocate.flows import update
    from topolocate.tasks.workspace import Workspace

    entries, size = update.clean(Workspace.open(workspace), dry_run=dry_run)
    say(f"{'Would drop' if dry_run else 'Dropped'} {entries} cache entries, {size / 1e6:.1f} MB.")


COMMANDS = (init, fetch, run, status, serve, clean)
