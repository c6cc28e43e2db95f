"""The native corpus as a table, a row for each toponym. With no span columns it is raw text."""

import hashlib
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from os.path import commonprefix

from topolocate.schemas.errors import InputError
from topolocate.tasks.corpora.draft import Draft, Ledger, Source
from topolocate.tasks.corpora.native import DOCUMENT, TOPONYM, draft_of, mark_of
from topolocate.tasks.io.fields import Record, quote
from topolocate.tasks.io.files import suffix
from topolocate.tasks.io.tabular import find_header, read_records

_COLUMNS = {**DOCUMENT, **TOPONYM}


def recognises(source: Source) -> bool:
    if suffix(source.path) in (".csv", ".tsv"):
        return True
    header = find_header(source.head[:8192], _COLUMNS, ["text"])
    if header is None or "text" not in header.columns:
        return False
    # Prose may have "text" between two commas. A header has little besides column names.
    return len(header.columns) >= 2 and all(len(cell.split()) <= 3 for cell in header.cells)


def _records(source: Source, on_error: Callable[[InputError], None]) -> Iterator[Record]:
    return read_records(source.path, _COLUMNS, ["text"], name=source.name, on_error=on_error)


def _is_marked(record: Record) -> bool:
    return any(map(record.has, ("start", "end", "toponym")))


def _key(record: Record) -> str | bytes:
    """Rows belong to one document by their id, or without one by their text."""
    return record.text("id") or hashlib.sha256(record.text("text", strip=False).encode()).digest()


def _count_rows(source: Source) -> Counter[str | bytes]:
    """A first pass, so that each document can leave memory as soon as its last row is read."""
    counts: Counter[str | bytes] = Counter()
    with suppress(InputError):  # the second pass reports it, after the rows that come before
        counts.update(map(_key, _records(source, lambda error: None)))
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


def read(source: Source, ledger: Ledger) -> Iterator[Draft]:
    remaining: Counter[str | bytes] | None = None
    # In order of first appearance. A sorted sheet scatters the rows of a document.
    pending: OrderedDict[str | bytes, Draft | InputError] = OrderedDict()
    for record in _records(source, ledger.refuse):
        if not _is_marked(record):
            yield draft_of(record, None, ledger)
            continue
        remaining = _count_rows(source) if remaining is None else remaining
        key = _key(record)
        remaining[key] -= 1
        if not isinstance(draft := pending.get(key), InputError):
            try:
                pending[key] = _add_row(draft, record, ledger)
            except InputError as error:
                pending[key] = error
        while pending and remaining[first := next(iter(pending))] <= 0:
            if isinstance(done := pending.pop(first), InputError):
                ledger.refuse(done)
            else:
                yield done
