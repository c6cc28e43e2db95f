"""Read the texts to resolve: documents, tables, any corpus format, folders, archives, pipes."""

import logging
import select
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.corpora import columns, jats, native, native_table, tei
from topolocate.tasks.corpora.draft import Draft, Ledger
from topolocate.tasks.corpora.formats import TABLE, finish, format_of
from topolocate.tasks.corpora.markup import root_tag
from topolocate.tasks.io import mail
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.documents import plain_text, reader_of
from topolocate.tasks.io.fields import listed
from topolocate.tasks.io.files import check_length, printable, suffix
from topolocate.tasks.io.tabular import OnError, is_typed
from topolocate.tasks.resolve.corrections import holds_corrections
from topolocate.tasks.resolve.ids import Ids
from topolocate.tasks.resolve.sources import files_of

log = logging.getLogger("topolocate")

#: The key of `Document.columns` under which a TEI document carries its own markup.
SOURCE = tei.SOURCE
_DEFAULTS = AnswerSettings()


def _checked(
    drafts: Iterable[Draft], ledger: Ledger, published: bool = False
) -> Iterator[Document]:
    return (document for _, document in finish(drafts, ledger, published=published))


def _numbered(document: Document, ledger: Ledger) -> Document:
    """A document that is no row of a table has no values in the named columns."""
    doc_id = printable(document.id) or str(ledger.position)
    ledger.position, ledger.refusals = ledger.position + 1, 0
    blanks = columns.carried({}, ledger.settings)
    return replace(
        document, id=doc_id, columns=blanks | dict(document.columns), numbered=not document.id
    )


def _mail(file: InputFile, doc_id: str, ledger: Ledger) -> Iterator[Draft]:
    is_mailbox = mail.is_mailbox(file)
    for number, content in enumerate(mail.messages(file), 1):
        where = f"{file.name}, message {number}" if is_mailbox else file.name
        try:
            text, cells = mail.read_message(content, file, where)
        except InputError as error:
            ledger.refuse(error)
        else:
            name = f"{doc_id}#{number}" if is_mailbox else doc_id
            yield Draft(where, printable(name), text, None, cells=cells)


def _articles(file: InputFile, doc_id: str) -> Iterator[Draft]:
    is_set = root_tag(file) != "article"
    for number, (text, cells) in enumerate(jats.read(file), 1):
        name = f"{doc_id}#{number}" if is_set else doc_id
        yield Draft(file.name, printable(name), text, None, cells=cells)


def _documents(file: InputFile, doc_id: str, ledger: Ledger) -> Iterator[Document]:
    if file.is_empty:
        return
    if holds_corrections(file):
        applied = getattr(ledger.settings, "corrections", None)
        if not (isinstance(applied, Path) and applied.samefile(file.path)):
            log.warning(
                "%s holds corrections, so it is not read as texts. To apply them, move it to the "
                "workspace, or give it to --corrections.",
                file.name,
            )
        return
    read: Callable[[InputFile], str] | None = reader_of(file)
    if not read and tei.recognises(file):
        yield from (_numbered(document, ledger) for document in tei.read(file, doc_id))
        return
    if not read and jats.recognises(file):
        yield from _checked(_articles(file, doc_id), ledger)
        return
    if not read and suffix(file.path) != ".txt" and mail.is_mail(file):
        yield from _checked(_mail(file, doc_id, ledger), ledger)
        return
    if not read:
        format = TABLE if is_typed(file) else format_of(file)
        named = ledger.settings.text_column
        if format := format or (TABLE if named and native_table.recognises(file, named) else None):
            drafts = format.read(file, ledger)
            if format.published:
                drafts = columns.checked(drafts, ledger.settings)
            yield from _checked(drafts, ledger, format.published)
            return
    text = (read or plain_text)(file)
    check_length(file.name, len(text))
    if not text:
        log.warning("%s holds no text.", file.name)
    yield _numbered(Document(doc_id, text), ledger)


def _read_file(file: InputFile, doc_id: str, ledger: Ledger) -> Iterator[Document]:
    try:
        yield from _documents(file, doc_id, ledger)
    except InputError as error:
        ledger.refusals = 0
        ledger.refuse(error)


def from_record(
    record: Mapping[str, Any], position: int, settings: AnswerSettings = _DEFAULTS
) -> Document:
    """One record given in Python, checked as a line of JSONL is."""
    ledger = Ledger(corpus=False, settings=settings, position=position)
    return next(_checked(native.drafts(iter([(f"text {position}", record)]), ledger), ledger))


def _read_source(
    source: Path | None, several: bool, ledger: Ledger, ids: Ids
) -> Iterator[Document]:
    before = ledger.position
    for name, file in files_of(source, several, ledger):
        if isinstance(file, InputFile):
            where, documents = file.name, _read_file(file, name, ledger)
        else:
            where = str(source or "standard input")
            documents = _checked(native.drafts(file, ledger), ledger)
        yield from (ids.distinct(document, where) for document in documents)
    if ledger.position == before:
        log.warning("%s holds no text.", source or "standard input")


def read_texts(
    source: Path | None, on_error: OnError, settings: AnswerSettings = _DEFAULTS
) -> Iterator[Document]:
    """Stream the documents of a file, a folder, an archive or, for None, standard input.

    A document or file that cannot be read goes to `on_error`, and the rest follow. A source that
    cannot be opened at all raises.
    """
    return read_all([source], on_error, settings)


def read_all(
    sources: Sequence[Path | None], on_error: OnError, settings: AnswerSettings = _DEFAULTS
) -> Iterator[Document]:
    """`read_texts` of several. Positions run on, and a text file's id is its path as given."""
    ledger, several = Ledger(on_error, corpus=False, settings=settings), len(sources) > 1
    known: set[str] | None = None
    ids = Ids()
    for source in sources:
        try:
            for document in _read_source(source, several, ledger, ids):
                known = {SOURCE, *document.columns} if known is None else known
                if "all" in settings.keep and (
                    new := [c for c in document.columns if c not in known]
                ):
                    log.warning(
                        "The first file lacks columns that a later one has. Only JSONL and GeoJSON "
                        "keep them. For another format, resolve that file by itself: %s.",
                        listed(new),
                    )
                    known.update(new)
                yield document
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
