"""The command `geocode`."""

from itertools import chain
from pathlib import Path
from typing import Any

import click

from topolocate.options import answer_options, jobs_option, model_options, workspace_option
from topolocate.schemas.formats import ROW_FORMATS
from topolocate.streams import (
    STANDARD,
    count_records,
    files_argument,
    keep_apart,
    output_format,
    output_options,
    reporting,
    writing,
)

_FORMATS = (*ROW_FORMATS, "html")


@click.command()
@files_argument
@output_options(_FORMATS)
@answer_options
@model_options
@jobs_option
@workspace_option
def geocode(
    files: tuple[Path, ...],
    model: Path | None,
    format: str | None,
    output: Path,
    ner: str | None,
    jobs: int,
    workspace: Path,
    **options: Any,
) -> None:
    """Give one spot for each line or row: addresses, affiliations, specimen labels, profiles."""
    from topolocate.flows.gazetteer import built_index
    from topolocate.tasks.engine.progress import progress
    from topolocate.tasks.resolve.corrections import files_of, settings_in
    from topolocate.tasks.resolve.lines import read_rows
    from topolocate.tasks.resolve.outputs import write_table
    from topolocate.tasks.resolve.pipeline import Pipeline
    from topolocate.tasks.resolve.strings import COLUMNS, documents_of, geocode_table, geocoded
    from topolocate.tasks.resolve.texts import input_is_idle

    format, settings = output_format(output, format), settings_in(workspace, options)
    if format not in _FORMATS:
        raise click.UsageError(f"geocode writes a table or a map: {', '.join(_FORMATS)}.")
    keep_apart((*files, *files_of(settings.corrections)), output)
    pipeline = Pipeline.open(model, built_index(workspace, model), ner)
    used = set[Any]()
    sources = [None if file == STANDARD else file for file in files]
    idle = input_is_idle if files == (STANDARD,) else None
    with reporting() as report:
        records = read_rows(sources, report, settings, COLUMNS)
        documents = documents_of(records, settings, report, public=format == "html")
        results = geocoded(pipeline, documents, settings, report, jobs, idle, used)
        first = next(results, None)
        if report.failed and first is None:
            raise SystemExit(1)  # and an earlier output stays as it was
        results = chain(filter(None, [first]), results)
        with writing(output) as target:
            if not (idle or target.isatty()):
                results = progress("Geocoding", results, total=count_records(files), unit="row")
            write_table(geocode_table(results, settings), format, target, pipeline.gazetteer)
        pipeline.corrections(settings).report(used)
