"""The commands that work on texts and predictions, and need no workspace."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from topolocate import api
from topolocate.console import say
from topolocate.options import (
    answer_options,
    areas_option,
    encoding_option,
    jobs_option,
    model_options,
    workspace_option,
)
from topolocate.schemas.errors import needs
from topolocate.schemas.formats import FORMATS, ROW_FORMATS
from topolocate.streams import (
    OUTPUT,
    STANDARD,
    count_records,
    files_argument,
    keep_apart,
    output_format,
    output_options,
    reading,
    writing,
)

if TYPE_CHECKING:
    from topolocate.models.gazetteer.lookup import Gazetteer
    from topolocate.schemas.resolve import ResolveSettings

_EXISTING = click.Path(exists=True, path_type=Path)
_ignore_case = click.option("--ignore-case", is_flag=True, help="Match names in any letter case.")


def _encoded(encoding: str | None) -> "ResolveSettings":
    from topolocate.schemas.resolve import ResolveSettings
    from topolocate.schemas.settings import validate

    return validate(ResolveSettings, {"encoding": encoding}, "--encoding")


def _gazetteer(workspace: Path) -> "Gazetteer":
    from topolocate.flows.gazetteer import built_index
    from topolocate.models.gazetteer.lookup import Gazetteer

    return Gazetteer.open(built_index(workspace))


def _print_json(content: dict[str, Any]) -> None:
    click.echo(json.dumps(content, indent=2, ensure_ascii=False))


@click.command()
@files_argument
@output_options(FORMATS)
@answer_options
@model_options
@jobs_option
@workspace_option
def resolve(
    files: tuple[Path, ...],
    model: Path | None,
    format: str | None,
    output: Path,
    ner: str | None,
    jobs: int,
    workspace: Path,
    **options: Any,
) -> None:
    """Locate the toponyms in texts: files, folders, tables, or - for standard input."""
    from topolocate.flows.gazetteer import built_index
    from topolocate.tasks.engine.progress import log, progress
    from topolocate.tasks.resolve.corrections import files_of, settings_in
    from topolocate.tasks.resolve.entries import label
    from topolocate.tasks.resolve.pipeline import Pipeline
    from topolocate.tasks.resolve.texts import input_is_idle

    format, settings = output_format(output, format), settings_in(workspace, options)
    settings.check_format(format)
    keep_apart(tuple(files_of(settings.corrections)), output)
    pipeline = Pipeline.open(model, built_index(workspace, model), ner)
    for option, area in pipeline.areas(settings).items():
        if place := area.place:
            log.info("--%s is %s (%s, %s).", option, label(place), place.feature, place.id)
    idle = input_is_idle if files == (STANDARD,) else None
    corrections, used = pipeline.corrections(settings), set[Any]()
    with reading(files, output, settings) as (documents, report):
        results = pipeline.results(
            documents,
            format == "html",
            idle,
            settings=settings,
            on_error=report,
            jobs=jobs,
            used=used,
        )
        with writing(output) as target:
            if not (idle or target.isatty()):
                results = progress(
                    "Resolving", results, total=count_records(files), unit="document"
                )
            pipeline.write(results, settings, format, target)
        corrections.report(used)


@click.command()
@click.argument("name")
@output_options(ROW_FORMATS)
@click.option("--within", metavar="AREA", help="List only the places inside this.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="List only the first N.")
@workspace_option
def lookup(
    name: str,
    format: str | None,
    output: Path,
    within: str | None,
    top: int | None,
    workspace: Path,
) -> None:
    """List the gazetteer's entries for a name, likeliest first, with their ids."""
    from topolocate.tasks.resolve.areas import entries_within
    from topolocate.tasks.resolve.entries import respelt
    from topolocate.tasks.resolve.outputs import write_table
    from topolocate.tasks.resolve.rows import entry_table

    format, gazetteer = output_format(output, format), _gazetteer(workspace)
    if format not in ROW_FORMATS:
        raise click.UsageError(f"lookup writes a table: {', '.join(ROW_FORMATS)}.")
    places = entries_within(name, within, gazetteer)
    if not places:
        similar = dict.fromkeys(place.name for place in respelt(name, gazetteer)[:5])
        hint = f" Similar names: {'; '.join(similar)}." if similar and not within else ""
        say(f"No place is called {name!r}{f' within {within}' if within else ''}.{hint}")
    with writing(output) as target:
        write_table(entry_table(places[:top]), format, target)


@click.command("api")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@areas_option
@model_options
@workspace_option
def serve_api(
    port: int, host: str, corrections: Path | None, areas: Path | None, **model: Any
) -> None:
    """Answer over HTTP: POST /resolve, GET /lookup, /eupeg, /health, and /docs."""
    with needs("topolocate api", "api"):
        from topolocate.service import serve

    serve(api.load(**model), corrections, host, port, areas)


@click.command()
@click.argument("predictions", type=_EXISTING)
@click.option("--gold", required=True, metavar="CORPUS", help="A corpus's path, or its name.")
@click.option(
    "--split",
    type=click.Choice(["test", "all"]),
    help="[default: the corpus's own test part, unless the predictions go beyond it]",
)
@click.option("--fold", type=click.IntRange(0, 9), help="Score this one of the ten folds.")
@workspace_option
def evaluate(
    predictions: Path, gold: str, split: str | None, fold: int | None, workspace: Path
) -> None:
    """Score any system's predictions. A gold toponym with no answer is a miss."""
    from topolocate.tasks.workspace import Workspace, only_file

    source = Path(gold)
    if not source.exists() and source.name == gold:
        opened = Workspace.open(workspace)
        source = only_file(gold, opened.corpora[opened.corpus_name(gold)])
    metrics = api.evaluate(predictions, source, split=split, fold=fold)
    _print_json(metrics)
    for note in metrics["notes"]:
        say(f"Note: {note}")


@click.command()
@files_argument
@click.option("-o", "--output", type=OUTPUT, required=True, help="Such as corpora/news.jsonl.")
@click.option(
    "--method",
    type=click.Choice(["preference", "discriminators", "combined"]),
    default="preference",
    show_default=True,
    help="Label every name by preference, only those that the text settles, or both.",
)
@click.option("--overrides", type=_EXISTING, help="A table of names and the senses to give them.")
@_ignore_case
@encoding_option
@workspace_option
def annotate(
    files: tuple[Path, ...],
    output: Path,
    ignore_case: bool,
    encoding: str | None,
    workspace: Path,
    **options: Any,
) -> None:
    """Machine-annotate raw text from the gazetteer, as a corpus."""
    from topolocate.tasks.annotation.annotate import annotate

    if output == STANDARD:
        raise click.UsageError("The counts go to standard output. Give -o a file for the corpus.")
    gazetteer = _gazetteer(workspace)
    with reading(files, output, _encoded(encoding)) as (documents, _):
        counts = annotate(documents, output, gazetteer, case_sensitive=not ignore_case, **options)
        _print_json(counts)


@click.command()
@files_argument
@click.option("--window", default=5, show_default=True, help="Words on each side of a name.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@_ignore_case
@encoding_option
@workspace_option
def ambiguity(
    files: tuple[Path, ...],
    window: int,
    as_json: bool,
    ignore_case: bool,
    encoding: str | None,
    workspace: Path,
) -> None:
    """Measure how ambiguous a collection's toponyms are."""
    from topolocate.tasks.annotation.ambiguity import describe, measure

    gazetteer = _gazetteer(workspace)
    with reading(files, None, _encoded(encoding)) as (documents, _):
        result = measure(documents, gazetteer, window=window, case_sensitive=not ignore_case)
        if as_json:
            _print_json(result)
        else:
            click.echo(describe(result))


COMMANDS = (resolve, lookup, serve_api, evaluate, annotate, ambiguity)
