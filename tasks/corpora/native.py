"""The native corpus: JSONL, with a document on each line."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO, Any

import numpy as np

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Labels, Split, class_of
from topolocate.tasks.corpora import columns
from topolocate.tasks.corpora.draft import Draft, Ledger, Mark
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import Columns, Record, language_code, listed, quote
from topolocate.tasks.io.files import suffix
from topolocate.tasks.io.json_records import Records, read_json

DOCUMENT: Columns = {
    **columns.USUAL,
    "split": (),
    "labels": (),
    "lang": ("language",),
}
TOPONYM: Columns = {
    "start": ("start_offset", "start_char", "char_start", "begin"),
    "end": ("end_offset", "end_char", "char_end"),
    "toponym": ("phrase", "mention", "place_name"),
    "lat": (),
    "lon": (),
    "kind": (),
    "place_id": ("geonameid", "geonames_id"),
}
_JSON_DOCUMENT: Columns = {**DOCUMENT, "toponyms": ()}
_JSON_TOPONYM: Columns = {**TOPONYM, "toponym": ("text", *TOPONYM["toponym"], "name")}
_WRITTEN = ("start", "end", "text", "lat", "lon", "kind", "place_id")

#: Nothing here is tuned on a separate part, so a development part trains.
SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "dev": "train",
    "val": "train",
    "valid": "train",
    "validation": "train",
    "test": "test",
    "testing": "test",
}
_LABELS: dict[str, Labels] = {"human": "human", "model": "model", "machine": "machine"}


def starts_as_json(head: str) -> bool:
    return re.match(r'\s*(\[\s*)?\{\s*"', head) is not None


def recognises(source: InputFile) -> bool:
    return starts_as_json(source.head) or suffix(source.path) in (".jsonl", ".ndjson", ".json")


def kind_of(record: Record) -> str | None:
    """A kind in any case, or the class of a GeoNames feature code."""
    kind = record.text("kind")
    return class_of(kind) or kind.lower() or None


def mark_of(record: Record, ledger: Ledger) -> Mark:
    return Mark(
        record.where,
        record.integer("start"),
        record.integer("end"),
        record.text("toponym") or None,
        record.point() if ledger.corpus else None,
        kind_of(record),
        record.text("place_id") or None,
    )


def draft_of(record: Record, marks: list[Mark] | None, ledger: Ledger) -> Draft:
    draft = Draft(record.where, record.text("id"), record.text("text", strip=False), marks)
    draft.lang, draft.cells = language_code(record.values.get("lang")), record.cells
    # In a text to resolve these keys mean nothing, and other datasets use them for other things.
    if not ledger.corpus:
        return draft
    split, labels = record.text("split").lower(), record.text("labels").lower() or "human"
    if split and split not in SPLITS:
        raise record.error(f"split is {quote(split)}. Write train or test, or leave it out.")
    if labels not in _LABELS:
        raise record.error(
            f"labels is {quote(labels)}. Say who gave the coordinates: human, model or machine."
        )
    draft.split, draft.labels = SPLITS.get(split), _LABELS[labels]
    return draft


def marks_of(record: Record, items: object, ledger: Ledger) -> list[Mark] | None:
    """From a record's list of toponyms, if it has one."""
    if items is None:
        return None
    if not isinstance(items, list | tuple | np.ndarray):
        raise record.error(f'"toponyms" should be a list, and is {quote(items)}.')
    marks = []
    for number, item in enumerate(items, 1):
        fields = {"text": item} if isinstance(item, str) else item
        toponym = Record.of_object(f"{record.where}, toponym {number}", fields, _JSON_TOPONYM)
        marks.append(mark_of(toponym, ledger))
    return marks


def _draft(where: str, content: object, ledger: Ledger) -> Draft:
    record = columns.selected(Record.of_object(where, content, _JSON_DOCUMENT), ledger.settings)
    # pandas writes a missing text as null. In a corpus that is a fault.
    if not record.has("text") or (ledger.corpus and record.values["text"] is None):
        wanted = " or ".join(ledger.settings.text_column) or "text"
        raise record.error(
            f'there is no "{wanted}". The keys are {listed(record.cells)}. A record looks like '
            '{"id": "a1", "text": "..."}' + ("." if ledger.corpus else ", or give --text-column.")
        )
    return draft_of(record, marks_of(record, record.values.get("toponyms"), ledger), ledger)


def drafts(
    records: Records, ledger: Ledger, keys: Mapping[str, None] | None = None
) -> Iterator[Draft]:
    """`keys` are those of all the records. Without them, the very first has the named columns."""
    unread = columns.Unread(ledger.settings)
    warn = not ledger.corpus and (keys is not None or not ledger.position)
    for where, content in records:
        if keys is None and not ledger.position and isinstance(content, Mapping):
            columns.check(where, content, ledger.settings)
        try:
            draft = _draft(where, content, ledger)
        except InputError as error:
            ledger.refuse(error.about(content))
            continue
        if warn and draft.marks is None:
            unread.check(where, draft.cells)
        draft.cells = {**(keys or {}), **draft.cells}
        yield draft


def _keys(source: InputFile, ledger: Ledger) -> dict[str, None]:
    """A first pass, as far as is needed: a key that the user names may be absent at first."""
    keys: dict[str, None] = {}
    missing, every = columns.named(ledger.settings), "all" in ledger.settings.keep
    if missing or every:
        quiet = Ledger(lambda error: None)
        with suppress(InputError):
            for _, content in read_json(source, quiet.refuse):
                if not isinstance(content, dict):
                    quiet.refuse(InputError())
                    continue
                quiet.refusals = 0
                keys |= dict.fromkeys(content)
                missing = [name for name in missing if columns.find(name, content) is None]
                if not missing and not every:
                    break
    if keys:  # if there are none, the second pass says why
        columns.check(source.name, keys, ledger.settings)
    return keys if every else {}


def read(source: InputFile, ledger: Ledger) -> Iterator[Draft]:
    keys = _keys(source, ledger)
    yield from drafts(read_json(source, ledger.refuse), ledger, keys)


def write_jsonl(documents: Iterable[Document], stream: IO[Any]) -> None:
    """Write documents as a native corpus, to a binary stream or a UTF-8 text one."""
    for document in documents:
        record: dict[str, Any] = {"id": document.id, "text": document.text}
        if document.split:
            record["split"] = document.split
        if document.labels != "human":
            record["labels"] = document.labels
        if document.lang:
            record["lang"] = document.lang
        if document.toponyms is not None:
            record["toponyms"] = [
                {key: value for key in _WRITTEN if (value := getattr(toponym, key)) is not None}
                for toponym in document.toponyms
            ]
        line = json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n"
        stream.write(line if isinstance(stream, io.TextIOBase) else line.encode())
