"""The native corpus: JSONL, with a document on each line."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import IO, Any

import numpy as np

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Labels, Split, class_of
from topolocate.tasks.corpora.draft import Draft, Ledger, Mark, Source
from topolocate.tasks.io.fields import Columns, Record, quote
from topolocate.tasks.io.files import open_binary, suffix
from topolocate.tasks.io.json_records import Records, read_json_records

DOCUMENT: Columns = {
    "id": ("doc_id", "document_id"),
    "text": ("document_text", "full_text", "body", "content"),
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


def recognises(source: Source) -> bool:
    return starts_as_json(source.head) or suffix(source.path) in (".jsonl", ".ndjson", ".json")


def kind_of(record: Record) -> str | None:
    """A kind in any case, or the class of a GeoNames feature code."""
    kind = record.text("kind")
    return class_of(kind) or kind.lower() or None


def language_of(record: Record) -> str | None:
    """The "pt" of "pt", "PT" or "pt-BR". Anything else, such as Twitter's "und", is unknown."""
    code = re.fullmatch(r"([a-z]{2})([-_].*)?", str(record.values.get("lang")).strip().lower())
    return code[1] if code else None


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
    draft.lang = language_of(record)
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


def _draft(where: str, content: object, ledger: Ledger) -> Draft:
    record = Record.of_object(where, content, _JSON_DOCUMENT)
    if record.values.get("text") is None:
        raise record.error('there is no "text". A record looks like {"id": "a1", "text": "..."}.')
    items = record.values.get("toponyms")
    if items is None:
        return draft_of(record, None, ledger)
    if not isinstance(items, list | tuple | np.ndarray):
        raise record.error(f'"toponyms" should be a list, and is {quote(items)}.')
    marks = []
    for number, item in enumerate(items, 1):
        fields = {"text": item} if isinstance(item, str) else item
        toponym = Record.of_object(f"{where}, toponym {number}", fields, _JSON_TOPONYM)
        marks.append(mark_of(toponym, ledger))
    return draft_of(record, marks, ledger)


def drafts(records: Records, ledger: Ledger) -> Iterator[Draft]:
    for where, content in records:
        try:
            yield _draft(where, content, ledger)
        except InputError as error:
            ledger.refuse(error)


def read(source: Source, ledger: Ledger) -> Iterator[Draft]:
    with open_binary(source.path, source.name) as stream:
        yield from drafts(
            read_json_records(stream, source.name, source.head, ledger.refuse), ledger
        )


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
                {key: value for key, value in asdict(toponym).items() if value is not None}
                for toponym in document.toponyms
            ]
        line = json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n"
        stream.write(line if isinstance(stream, io.TextIOBase) else line.encode())
