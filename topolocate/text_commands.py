"""The commands that work on texts and predictions, and need no workspace."""

import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TextIO

import click

from topolocate import api
from topolocate.console import say
from topolocate.options import answer_options, model_options, stacked, workspace_option
from topolocate.schemas.errors import InputError, needs
from topolocate.schemas.formats import BINARY_FORMATS, FORMATS, ROW_FORMATS, format_of
from topolocate.schemas.records import Document

if TYPE_CHECKING:
    from topolocate.models.gazetteer.lookup import Gazetteer
    from topolocate.schemas.resolve import ResolveSettings

_STANDARD = Path("-")
_OUTPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_EXISTING = click.Path(exists=True, path_type=Path)
_files = click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
_ignore_case = click.option("--ignore-case", is_flag=True, help="Match names in any letter case.")


def _output_options(formats: tuple[str, ...]) -> Any:
    return stacked(
        click.option(
            "-o", "--output", type=_OUTPUT, default="-", help="[default: standard output]"
        ),
        click.option(
            "--format",
            type=click.Choice(formats, case_sensitive=False),
            help="[default: by the ending of -o, else jsonl]",
        ),
    )


def _regular(path: Path, standard: TextIO) -> tuple[int, int] | None:
    """What tells a regular file from all others, under any name. "-" is the stream's file."""
    with suppress(OSError, ValueError):
        found = os.fstat(standard.fileno()) if path == _STANDARD else path.stat()
        if stat.S_ISREG(found.st_mode):
            return found.st_dev, found.st_ino
    return None


def _keep_apart(files: tuple[Path, ...], output: Path) -> None:
    from topolocate.tasks.io.files import files_in

    if target := _regular(output, sys.stdout):
        for file in (file for source in files for file in files_in(source)):
            if _regular(file, sys.stdin) == target:
                name = output if file == _STANDARD else file
                raise click.UsageError(
                    f"{name} is both an input and the output. "
                    "Write to another file, outside any folder that is read."
                )


@contextmanager
def _reading(
    files: tuple[Path, ...], output: Path | None = None, settings: "ResolveSettings | None" = None
) -> Iterator[tuple[Iterator[Document], api.OnError]]:
    """Yield the documents, and what reports a bad one. That is left out, and the status is 1."""
    from topolocate.schemas.resolve import ResolveSettings
    from topolocate.tasks.resolve.repeats import counted_warnings
    from topolocate.tasks.resolve.texts import read_all

    if output:
        _keep_apart(files, output)
    failed = False

    def report(error: InputError) -> None:
        nonlocal failed
        failed = True
        say(f"Error: {error}")

    def documents() -> Iterator[Document]:
        document, sources = None, [None if file == _STANDARD else file for file in files]
        for document in read_all(sources, report, settings or ResolveSettings()):
            yield document
        if failed and document is None and output and output.is_file():
            raise InputError(f"No text could be read, so {output} is left as it was.")

    with counted_warnings():
        yield documents(), report
    if failed:
        raise SystemExit(1)


def _format(output: Path, given: str | None) -> str:
    format = given or format_of(output)
    if format in BINARY_FORMATS and output == _STANDARD and sys.stdout.isatty():
        raise click.UsageError(f"{format} is not for a terminal. Add -o FILE.")
    return format


@contextmanager
def _writing(output: Path) -> Iterator[BinaryIO]:
    from topolocate.tasks.io.atomic import replacing

    if output == _STANDARD:
        yield sys.stdout.buffer
    elif output.exists() and not output.is_file():  # a pipe or a device must not be replaced
        with output.open("wb") as stream:
            yield stream
    else:
        with replacing(output.resolve()) as temporary, temporary.open("wb") as stream:
            yield stream


def _gazetteer(workspace: Path) -> "Gazetteer":
    from topolocate.flows.gazetteer import built_index
    from topolocate.models.gazetteer.lookup import Gazetteer

    return Gazetteer.open(built_index(workspace))


def _records(files: tuple[Path, ...]) -> int | None:
    """About how many there are, if each is a line, judging by the start of each file."""
    total = 0
    for path in files:
        if path.suffix.lower() not in (".jsonl", ".ndjson", ".csv", ".tsv") or not path.is_file():
            return None
        with suppress(OSError), path.open("rb") as file:
            head = file.read(2**22)
            total += head.count(b"\n") * path.stat().st_size // (len(head) or 1)
    return total


def _print_json(content: dict[str, Any]) -> None:
    click.echo(json.dumps(content, indent=2, ensure_ascii=False))


@click.command()
@_files
@_output_options(FORMATS)
@answer_options
@model_options
@click.option("--jobs", type=click.IntRange(1, 256), default=1, help="Processes.  [default: 1]")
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
    from topolocate.tasks.resolve.corrections import settings_in
    from topolocate.tasks.resolve.entries import label
    from topolocate.tasks.resolve.pipeline import Pipeline
    from topolocate.tasks.resolve.texts import input_is_idle

    format, settings = _format(output, format), settings_in(workspace, options)
    settings.check_format(format)
    if isinstance(settings.corrections, Path):
        _keep_apart((settings.corrections,), output)
    pipeline = Pipeline.open(model, built_index(workspace, model), ner)
    for option, area in pipeline.areas(settings).items():
        if place := area.place:
            log.info("--%s is %s (%s, %s).", option, label(place), place.feature, place.id)
    idle = input_is_idle if files == (_STANDARD,) else None
    corrections, used = pipeline.corrections(settings), set[Any]()
    with _reading(files, output, settings) as (documents, report):
        results = pipeline.results(
            documents,
            format == "html",
            idle,
            settings=settings,
            on_error=report,
            jobs=jobs,
            used=used,
        )
        with _writing(output) as target:
            if not (idle or target.isatty()):
                results = progress("Resolving", results, total=_records(files), unit="document")
            pipeline.write(results, settings, format, target)
        corrections.report(used)


@click.command()
@click.argument("name")
@_output_options(ROW_FORMATS)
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

    format, gazetteer = _format(output, format), _gazetteer(workspace)
    if format not in ROW_FORMATS:
        raise click.UsageError(f"lookup writes a table: {', '.join(ROW_FORMATS)}.")
    places = entries_within(name, within, gazetteer)
    if not places:
        similar = dict.fromkeys(place.name for place in respelt(name, gazetteer)[:5])
        hint = f" Similar names: {'; '.join(similar)}." if similar and not within else ""
        say(f"No place is called {name!r}{f' within {within}' if within else ''}.{hint}")
    with _writing(output) as target:
        write_table(entry_table(places[:top]), format, target)


@click.command("api")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@model_options
@workspace_option
def serve_api(port: int, host: str, corrections: Path | None, **model: Any) -> None:
    """Answer over HTTP: POST /resolve, GET /lookup, /eupeg, /health, and /docs."""
    with needs("topolocate api", "api"):
        from topolocate.service import serve

    serve(api.load(**model), corrections, host, port)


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
@_files
@click.option("-o", "--output", type=_OUTPUT, required=True, help="Such as corpora/news.jsonl.")
@click.option(
    "--method",
    type=click.Choice(["preference", "discriminators", "combined"]),
    default="preference",
    show_default=True,
    help="Label every name by preference, only those that the text settles, or both.",
)
@click.option("--overrides", type=_EXISTING, help="A table of names and the senses to give them.")
@_ignore_case
@workspace_option
def annotate(
    files: tuple[Path, ...], output: Path, ignore_case: bool, workspace: Path, **options: Any
) -> None:
    """Machine-annotate raw text from the gazetteer, as a corpus."""
    from topolocate.tasks.annotation.annotate import annotate

    if output == _STANDARD:
        raise click.UsageError("The counts go to standard output. Give -o a file for the corpus.")
    gazetteer = _gazetteer(workspace)
    with _reading(files, output) as (documents, _):
        counts = annotate(documents, output, gazetteer, case_sensitive=not ignore_case, **options)
        _print_json(counts)


@click.command()
@_files
@click.option("--window", default=5, show_default=True, help="Words on each side of a name.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@_ignore_case
@workspace_option
def ambiguity(
    files: tuple[Path, ...], window: int, as_json: bool, ignore_case: bool, workspace: Path
) -> None:
    """Measure how ambiguous a collection's toponyms are."""
    from topolocate.tasks.annotation.ambiguity import describe, measure

    gazetteer = _gazetteer(workspace)
    with _reading(files) as (documents, _):
        result = measure(documents, gazetteer, window=window, case_sensitive=not ignore_case)
        if as_json:
            _print_json(result)
        else:
            click.echo(describe(result))


COMMANDS = (resolve, lookup, serve_api, evaluate, annotate, ambiguity)
