"""How commands read their files or standard input, and write their output."""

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
from topolocate.options import stacked
from topolocate.schemas.errors import InputError
from topolocate.schemas.formats import BINARY_FORMATS, format_of
from topolocate.schemas.records import Document

if TYPE_CHECKING:
    from topolocate.schemas.resolve import ResolveSettings

STANDARD = Path("-")
OUTPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
files_argument = click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)


def output_options(formats: tuple[str, ...]) -> Any:
    return stacked(
        click.option("-o", "--output", type=OUTPUT, default="-", help="[default: standard output]"),
        click.option(
            "--format",
            type=click.Choice(formats, case_sensitive=False),
            help="[default: by the ending of -o, else jsonl]",
        ),
    )


def _regular(path: Path, standard: TextIO) -> tuple[int, int] | None:
    """What tells a regular file from all others, under any name. "-" is the stream's file."""
    with suppress(OSError, ValueError):
        found = os.fstat(standard.fileno()) if path == STANDARD else path.stat()
        if stat.S_ISREG(found.st_mode):
            return found.st_dev, found.st_ino
    return None


def keep_apart(files: tuple[Path, ...], output: Path) -> None:
    from topolocate.tasks.io.files import files_in

    if target := _regular(output, sys.stdout):
        for file in (file for source in files for file in files_in(source)):
            if _regular(file, sys.stdin) == target:
                name = output if file == STANDARD else file
                raise click.UsageError(
                    f"{name} is both an input and the output. "
                    "Write to another file, outside any folder that is read."
                )


class ErrorReport:
    """Prints the error of each bad record that it is called with."""

    failed = False

    def __call__(self, error: InputError) -> None:
        self.failed = True
        say(f"Error: {error}")


@contextmanager
def reporting() -> Iterator[ErrorReport]:
    """The command goes on after a bad record, and ends with status 1."""
    from topolocate.tasks.resolve.repeats import counted_warnings

    report = ErrorReport()
    with counted_warnings():
        yield report
    if report.failed:
        raise SystemExit(1)


@contextmanager
def reading(
    files: tuple[Path, ...], output: Path | None, settings: "ResolveSettings"
) -> Iterator[tuple[Iterator[Document], api.OnError]]:
    """Yield the documents, and what reports a bad one. That is left out, and the status is 1."""
    from topolocate.tasks.resolve.texts import read_all

    if output:
        keep_apart(files, output)

    def documents() -> Iterator[Document]:
        document, sources = None, [None if file == STANDARD else file for file in files]
        for document in read_all(sources, report, settings):
            yield document
        if report.failed and document is None and output and output.is_file():
            raise InputError(f"No text could be read, so {output} is left as it was.")

    with reporting() as report:
        yield documents(), report


def output_format(output: Path, given: str | None) -> str:
    format = given or format_of(output)
    if format in BINARY_FORMATS and output == STANDARD and sys.stdout.isatty():
        raise click.UsageError(f"{format} is not for a terminal. Add -o FILE.")
    return format


@contextmanager
def writing(output: Path) -> Iterator[BinaryIO]:
    from topolocate.tasks.io.atomic import replacing

    if output == STANDARD:
        yield sys.stdout.buffer
    elif output.exists() and not output.is_file():  # a pipe or a device must not be replaced
        with output.open("wb") as stream:
            yield stream
    else:
        with replacing(output.resolve()) as temporary, temporary.open("wb") as stream:
            yield stream


def count_records(files: tuple[Path, ...]) -> int | None:
    """About how many there are, if each is a line, judging by the start of each file."""
    total = 0
    for path in files:
        if path.suffix.lower() not in (".jsonl", ".ndjson", ".csv", ".tsv") or not path.is_file():
            return None
        with suppress(OSError), path.open("rb") as file:
            head = file.read(2**22)
            total += head.count(b"\n") * path.stat().st_size // (len(head) or 1)
    return total
