"""Read the texts that a Python caller gives: strings, records and missing values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.corpora.columns import USUAL
from topolocate.tasks.io.fields import match_headers
from topolocate.tasks.resolve.texts import from_record


def many(texts: Any) -> Iterable[Any]:
    """One text as a list of it."""
    if isinstance(texts, str | Mapping | Document):
        return [texts]
    # Iterating over a data frame gives the names of its columns, which would pass for texts.
    if hasattr(texts, "columns"):
        raise InputError(
            'texts is a table. Use Resolver.frame, or give its rows: frame.to_dict("records").'
        )
    if isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise InputError(
            f"texts is of type {type(texts).__name__}. Give a string, a record, or a list of them."
        )
    return texts


def is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ == "NAType"


def document_of(
    text: Any, position: int, settings: AnswerSettings, label: object = None
) -> Document:
    """A missing value is an empty text. One with no id is known by its label, else its position."""
    if isinstance(text, Document):
        return text
    text = "" if is_missing(text) else text
    record = {"text": text} if isinstance(text, str) else text
    document = from_record(record, position, settings)
    has_id = settings.id_column or "id" in match_headers(list(map(str, record)), USUAL)
    return document if label is None or has_id else replace(document, id=str(label))
