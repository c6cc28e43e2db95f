"""The native corpus as a table, a row for each toponym. With no span columns it is raw text."""

import hashlib
import re
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from os.path import commonprefix

from topolocate.schemas.errors import InputError
from topolocate.tasks.corpora import columns
from topolocate.tasks.corpora.draft import Draft, Ledger
from topolocate.tasks.corpora.native import DOCUMENT, TOPONYM, draft_of, mark_of, marks_of
from topolocate.tasks.corpora.offsets import is_whole
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import Record, listed, quote, spelling
from topolocate.tasks.io.files import suffix
from topolocate.tasks.io.tabular import (
    Header,
    OnError,
    check_header,
    find_header,
    is_all_table,
    open_table,
)

_COLUMNS = {**DOCUMENT, **TOPONYM}
_SPAN = ("start", "end", "toponym")
#: Headers that sheets of texts have too, for an event's dates and its place.
_AMBIGUOUS = ("start", "begin", "end", "placename", "mention")
#: How many rows tell what such a column holds.
_SAMPLE = 200


def recognises(source: InputFile, text_columns: Sequence[str] = ()) -> bool:
    if suffix(source.path) in (".csv", ".tsv"):
        return True
    texts = text_columns or ["text"]
    head, names = source.head[:8192], text_columns or ("text", *DOCUMENT["text"])
    letters = re.sub(r"[\W_]+", "", head.casefold())
    if not any(spelling(name) in letters for name in names):  # most prose need not be parsed
        return False
    header = find_header(head, dict.fromkeys(texts, ()) | _COLUMNS, texts)
    if not header.columns.keys() & texts:
        return False
    # Prose may have "text" between two commas. A header has little besides column names.
    known = len(header.columns) >= 2 or bool(text_columns)
    if not known or any(len(cell.split()) > 3 for cell in header.cells):
        return False
    return bool(text_columns) or is_all_table(source, header)


def _open(source: InputFile, ledger: Ledger, on_error: OnError) -> tuple[Header, Iterator[Record]]:
    settings = ledger.settings
    # The columns that the user names show where the header is, as the usual ones do.
    named = dict.fromkeys(columns.named(settings), ())
    texts = list(settings.text_column) or ["text"]
    header, records = open_table(source, _COLUMNS, texts, on_error, hints=named)
    return header, (columns.selected(record, settings) for record in records)


def _is_span(record: Record) -> bool:
    """Whether its start and end could be offsets. Dates, years and times of day are not."""
    try:
        start, end, text = record.integer("start"), record.integer("end"), record.text("text")
    except InputError:
        return False
    if start is None or (text and start >= len(text)) or (end is not None and end <= start):
        return False
    if end is None:
        return bool(record.values.get("toponym"))
    name = record.text("text", strip=False)[start:end]
    is_name = name[:1].isalnum() and not name[0].islower() and name == name.strip()
    return not 1000 <= start < end <= 2100 or (is_name and is_whole(text, start, end))


def _span_columns(header: Header, records: Iterator[Record], keep: Sequence[str]) -> set[str]:
    """Which of start, end and toponym mark toponyms, in a table of texts to resolve."""
    headers = {c: header.names[header.columns[c][0]] for c in _SPAN if c in header.columns}
    marking = {c for c, name in headers.items() if spelling(name) not in _AMBIGUOUS}
    # To keep a doubtful column by name says that it is the user's own data.
    kept = {columns.find(name, header.names) for name in keep}
    headers = {c: name for c, name in headers.items() if c in marking or name not in kept}
    if marking == headers.keys():
        return marking
    sample: list[Record] = []
    with suppress(InputError):  # the reading proper reports it
        sample.extend(islice(records, _SAMPLE))
    offsets = header.columns.keys() & {"start", "end"}
    dated = [r for r in sample if any(r.values.get(c) not in (None, "") for c in offsets)]
    if offsets <= headers.keys() and sum(map(_is_span, dated)) > len(dated) / 2:
        return set(headers)
    # A column of place names marks toponyms if each is in its text, and the table is otherwise
    # like a corpus: with coordinates, or with several rows to a document.
    with suppress(InputError):
        texts = {_key(r): r.text("text") for r in reversed(sample) if r.text("text")}
        spelled = all(r.text("toponym") in texts.get(_key(r), "") for r in sample)
        like_corpus = len(texts) < len(sample) or any(r.text("lat") for r in sample)
        if spelled and like_corpus and any(r.text("toponym") for r in sample):
            marking |= headers.keys() & {"toponym"}
    if others := [name for column, name in headers.items() if column not in marking]:
        log.info("%s: not taken as marking toponyms in the text.", listed(others))
    return marking


def _key(record: Record) -> str | bytes:
    """Rows belong to one document by their id, or without one by their text."""
    return record.text("id") or hashlib.sha256(record.text("text", strip=False).encode()).digest()


def _count_rows(records: Iterator[Record]) -> Counter[str | bytes]:
    """A first pass, so that each document can leave memory as soon as its last row is read."""
    counts: Counter[str | bytes] = Counter()
    with suppress(InputError):  # the second pass reports it, after the rows that come before
        counts.update(map(_key, records))
    return counts


def _merge(draft: Draft, record: Record, ledger: Ledger) -> None:
    """Any row may give the document's split, and its labels are the least trusted of any row's."""
    row = draft_of(record, None, ledger)
    if draft.split and row.split and draft.split != row.split:
        raise record.error(
            f"split is {row.split}, and an earlier row of the same document ({draft.where}) has "
            f"{draft.split}. A document is never divided: put all its rows in one part."
        )
    draft.split, draft.lang = draft.split or row.split, draft.lang or row.lang
    draft.labels = max(draft.labels, row.labels, key=("human", "model", "machine").index)


def _add_row(draft: Draft | None, record: Record, ledger: Ledger) -> Draft:
    text = record.text("text", strip=False)
    if draft is None:
        draft = draft_of(record, [], ledger)
    elif not draft.text:
        draft.text = text
    elif text and text != draft.text:
        at = len(commonprefix([text, draft.text]))
        raise record.error(
            f"the id {quote(draft.id)} is a duplicate: {draft.where} has it with another text. "
            f"From character {at} it has {draft.text[at : at + 20]!r}, and this row "
            f"{text[at : at + 20]!r}. Make them the same, or give each document an id of its own."
        )
    _merge(draft, record, ledger)
    mark = mark_of(record, ledger)
    if draft.marks is not None and (mark.start, mark.end, mark.text, mark.point) != (None,) * 4:
        draft.marks.append(mark)
    return draft


def _grouped(
    records: Iterator[Record], remaining: Counter[str | bytes], ledger: Ledger
) -> Iterator[Draft]:
    # In order of first appearance. A sorted sheet scatters the rows of a document.
    pending: OrderedDict[str | bytes, Draft | InputError] = OrderedDict()
    for record in records:
        key = _key(record)
        remaining[key] -= 1
        if not isinstance(draft := pending.get(key), InputError):
            try:
                pending[key] = _add_row(draft, record, ledger)
            except InputError as error:
                pending[key] = error.about(record.cells)
        while pending and remaining[first := next(iter(pending))] <= 0:
            if isinstance(done := pending.pop(first), InputError):
                ledger.refuse(done)
            else:
                yield done


def read(source: InputFile, ledger: Ledger) -> Iterator[Draft]:
    def preview() -> Iterator[Record]:
        yield from _open(source, ledger, lambda error: None)[1]

    settings = ledger.settings
    header, records = _open(source, ledger, ledger.refuse)
    columns.check(source.name, header.names, settings)
    if not settings.text_column and "text" not in header.columns:
        raise InputError(
            f"{source.name}: no column named text. The columns are {listed(header.names)}. "
            + ("Rename the one with the text." if ledger.corpus else "Give --text-column NAME.")
        )
    marking = header.columns.keys() & _SPAN
    if not ledger.corpus:
        marking = _span_columns(header, preview(), settings.keep)
    usual = {"text": settings.text_column, "id": settings.id_column}
    read = {*marking, *(column for column, named in usual.items() if not named)}
    check_header(source.name, header, header.columns if ledger.corpus else read)
    if marking:
        other = dict.fromkeys(set(_SPAN) - marking)
        marked = (replace(record, values={**record.values, **other}) for record in records)
        yield from _grouped(marked, _count_rows(preview()), ledger)
        return
    unread = columns.Unread(settings)
    for record in records:
        if not ledger.corpus and "toponyms" not in header.names:
            unread.check(source.name, record.cells)
        try:
            items = record.cells.get("toponyms")  # Parquet can hold a list, as JSON does
            marks = marks_of(record, items, ledger) if isinstance(items, list) else None
            draft = draft_of(record, marks, ledger)
        except InputError as error:
            ledger.refuse(error.about(record.cells))
        else:
            yield draft
