"""Read the texts to resolve: text files, folders, archives, any corpus format, standard input."""

import io
import select
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document
from topolocate.tasks.corpora import native
from topolocate.tasks.corpora.draft import Draft, Ledger, Source
from topolocate.tasks.corpora.formats import finish, format_of, source_of
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.archives import InputFile, is_archive, walk
from topolocate.tasks.io.files import MAX_DOCUMENT, MAX_RECORD, is_binary, not_utf8, open_binary
from topolocate.tasks.io.json_records import is_indented, read_lines


def _plain_text(source: Source, doc_id: str | None) -> Iterator[Draft]:
    if is_binary(source.head) or source.head.startswith(("%PDF-", "{\\rtf", "PK\x03\x04")):
        raise InputError(f"{source.name}: not a text file. Save it as plain text, CSV or JSONL.")
    # Line ends stay as they are, so that offsets point into the user's own file.
    stream = open_binary(source.path, source.name)
    with io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as file:
        try:
            yield Draft(source.name, doc_id, file.read(MAX_DOCUMENT + 1), None)
        except UnicodeDecodeError as error:
            raise not_utf8(source.name) from error


def _read_file(file: InputFile, doc_id: str | None, ledger: Ledger) -> Iterator[Document]:
    try:
        source = source_of(file)
        if not source.head.strip():
            return
        format = format_of(source)
        drafts = format.read(source, ledger) if format else _plain_text(source, doc_id)
        for _, document in finish(drafts, ledger, published=bool(format and format.published)):
            yield document
    except InputError as error:
        ledger.refuse(error)


def _read_stream(stream: BinaryIO, name: str, ledger: Ledger) -> Iterator[Document]:
    """JSONL is passed on line by line. Anything else is read whole, and then as a file is."""
    first = stream.readline(MAX_RECORD)
    head = first[:1024].decode("utf-8-sig", errors="replace")
    if native.starts_as_json(head) and not is_indented(head):
        drafts = native.drafts(read_lines(stream, name, ledger.refuse, first), ledger)
        yield from (document for _, document in finish(drafts, ledger, published=False))
        return
    with TemporaryDirectory(prefix="topolocate-") as folder:
        path = Path(folder, "input")
        with path.open("wb") as copy:
            copy.write(first)
            shutil.copyfileobj(stream, copy)
        if is_archive(path, name):
            raise InputError(f"{name}: an archive cannot be piped in. Give its path.")
        yield from _read_file(InputFile(path, name, ""), None, ledger)


def from_record(record: Mapping[str, Any], position: int) -> Document:
    """One native record given in Python, checked as a line of JSONL is."""
    ledger = Ledger(corpus=False, position=position)
    drafts = native.drafts(iter([(f"text {position}", record)]), ledger)
    return next(finish(drafts, ledger, published=False))[1]


def _read_source(source: Path | None, prefix: bool, ledger: Ledger) -> Iterator[Document]:
    before = ledger.position
    if source is None:
        yield from _read_stream(sys.stdin.buffer, "standard input", ledger)
    elif source.is_fifo():
        with source.open("rb") as pipe:
            yield from _read_stream(pipe, str(source), ledger)
    else:
        for file in walk(source, ledger.refuse):
            name = Path(source, file.inner).as_posix() if prefix else file.inner or source.name
            yield from _read_file(file, name, ledger)
    if ledger.position == before:
        log.warning("%s holds no text.", source or "standard input")


def read_texts(source: Path | None, on_error: Callable[[InputError], None]) -> Iterator[Document]:
    """Stream the documents of a file, a folder, an archive or, for None, standard input.

    A document or file that cannot be read goes to `on_error`, and the rest follow. A source that
    cannot be opened at all raises.
    """
    return _read_source(source, False, Ledger(on_error, corpus=False))


def read_all(
    sources: Sequence[Path | None], on_error: Callable[[InputError], None]
) -> Iterator[Document]:
    """`read_texts` of several. Positions run on, and a text file's id is its path as given."""
    ledger, several = Ledger(on_error, corpus=False), len(sources) > 1
    for source in sources:
        try:
            yield from _read_source(source, several, ledger)
        except InputError as error:
            if not several:
                raise
            ledger.refuse(error)


def input_is_idle() -> bool:
    """Whether standard input is a pipe or terminal that has sent nothing more for a moment."""
    try:
        return not select.select([sys.stdin.buffer], [], [], 0.002)[0]
    except (OSError, ValueError):  # not a real file, or Windows
        return False
