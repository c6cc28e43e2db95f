"""The `review` command."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from topolocate.options import answer_options, model_options, workspace_option
from topolocate.streams import files_argument, reading

#: The options of `resolve` that shape its rows. The page has its own.
_OF_ROWS = ("by", "keep", "top", "count", "areas")


@click.command()
@files_argument
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--open/--no-open", "launch", default=True, help="Open the page in a browser.")
@answer_options
@model_options
@workspace_option
def review(
    files: tuple[Path, ...],
    port: int,
    launch: bool,
    model: Path | None,
    ner: str | None,
    workspace: Path,
    **options: Any,
) -> None:
    """Check and correct the answers in a browser. Each correction is saved at once."""
    import sys
    import webbrowser

    from topolocate.console import say
    from topolocate.flows.gazetteer import built_index
    from topolocate.review_server import ReviewServer
    from topolocate.schemas.errors import SettingsError
    from topolocate.tasks.engine.progress import progress
    from topolocate.tasks.resolve.corrections import settings_in
    from topolocate.tasks.resolve.pipeline import Pipeline
    from topolocate.tasks.resolve.review_session import Session

    settings = settings_in(workspace, options)
    file = options["corrections"] or workspace / "corrections.csv"
    if file.suffix.lower() != ".csv":
        raise SettingsError(f"{file}: `review` saves corrections as CSV. Save this file as one.")
    try:
        server = ReviewServer(port)
    except OSError as error:
        raise SettingsError(f"--port {port}: {error.strerror}. Give another, or none.") from error
    with server:
        pipeline = Pipeline.open(model, built_index(workspace, model), ner)
        # A text that cannot be read has been reported, and the others are still reviewed.
        with suppress(SystemExit), reading(files, None, settings) as (documents, report):
            counted = progress("Reading", documents, unit="document")
            server.session = Session(counted, pipeline, settings, file, report)
        if not server.session.documents:
            raise click.ClickException("There is no text to review.")
        say(f"Corrections are saved to {file}. Ctrl-C stops. The page is at")
        click.echo(server.url)
        if launch and sys.stdout.isatty():
            webbrowser.open(server.url)
        try:
            server.serve_forever()
        except KeyboardInterrupt:
            server.lock.acquire()  # a correction that is being saved gets to the disk


review.params = [param for param in review.params if param.name not in _OF_ROWS]
