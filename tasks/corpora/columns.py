"""The columns that a user names: which hold the text and the id, and which go along with them."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from topolocate.schemas.errors import InputError
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.corpora.draft import Draft
from topolocate.tasks.io.fields import (
    Columns,
    Record,
    Unsaved,
    listed,
    match_headers,
    plain,
    spelling,
)

log = logging.getLogger("topolocate")

#: Where the id and the text are, unless the user names their columns.
USUAL: Columns = {
    "id": ("doc_id", "document_id"),
    "text": ("document_text", "full_text", "body", "content"),
}
_TEXTS = {spelling(name) for name in ("text", *USUAL["text"])}
_TEXTS |= {"headline", "title", "heading", "subject", "summary", "abstract"}
#: How many records are looked at for a second column of text, and how many words make one.
_SAMPLE, _PROSE_WORDS = 200, 8


def named(settings: AnswerSettings) -> list[str]:
    kept = (name for name in settings.keep if name != "all")
    return list(filter(None, (*settings.text_column, settings.id_column, settings.context, *kept)))


@lru_cache(maxsize=1024)
def _letters(header: object) -> str:
    return "".join(filter(str.isalnum, str(header)[:200].casefold()))


def find(name: str, headers: Collection[Any]) -> Any | None:
    """The header that is this name, or is spelled like it, or alone has it before brackets."""
    if name in headers:
        return name
    whole = _letters(name)
    alike = [header for header in headers if whole and _letters(header) == whole][:1]
    alike = alike or [header for header in headers if whole and spelling(str(header)) == whole]
    return alike[0] if len(alike) == 1 else None


def check(where: str, headers: Collection[Any], settings: AnswerSettings) -> None:
    """Refuse a name that no column has."""
    if missing := [name for name in named(settings) if find(name, headers) is None]:
        raise InputError(
            f"{where}: no column named {' or '.join(missing)}. The columns are {listed(headers)}."
        )


class Unread:
    """Warns once of each column that holds text and is not read, unless the user has chosen."""

    def __init__(self, settings: AnswerSettings) -> None:
        self._settings, self._left = settings, 0 if settings.text_column else _SAMPLE
        self._told: set[str] = set()

    def check(self, where: str, cells: Mapping[Any, Any]) -> None:
        if not self._left:
            return
        self._left -= 1
        texts = {str(key): value for key, value in cells.items()}
        if not (at := match_headers(list(texts), USUAL).get("text")):
            return
        read = list(texts)[at[0]]
        text = str(texts.pop(read) or "")
        for name, value in texts.items():
            if not isinstance(value, str) or name in self._told or value.strip() in text:
                continue
            if spelling(name) not in _TEXTS:
                if find(name, named(self._settings)) or len(value) <= len(text):
                    continue
                if len(value.split()) < _PROSE_WORDS:
                    continue
            if name != self._settings.id_column:
                self._told.add(name)
                log.warning(
                    "%s: there are two columns of text, and the column %s is not searched for "
                    "places. To read it too, give --text-column %r --text-column %r.",
                    *(where, name, *(n for n in map(str, cells) if n in (name, read))),
                )


def _prose(value: Any) -> str:
    """A list in a text column is its paragraphs."""
    return "\n\n".join(map(_prose, value)) if isinstance(value, list) else str(value)


def selected(record: Record, settings: AnswerSettings) -> Record:
    """The record, with its text and id taken from the named columns."""
    if not settings.id_column and not settings.text_column:
        return record
    values, cells = dict(record.values), record.cells
    if settings.id_column:
        values["id"] = cells.get(find(settings.id_column, cells))
    if settings.text_column:
        headers = [find(name, cells) for name in settings.text_column]
        found = [cells.get(header) for header in headers]
        if unsaved := [part for part in found if isinstance(part, Unsaved)]:
            values["text"] = unsaved[0]  # it is refused with its own row, when the text is taken
        else:
            parts = [plain(part, record.where) for part in found]
            values["text"] = "\n\n".join("" if part is None else _prose(part) for part in parts)
        if all(header is None for header in headers):
            del values["text"]
    return replace(record, values=values)


@lru_cache(maxsize=64)
def _sources(headers: tuple[Any, ...], settings: AnswerSettings) -> dict[str, Any]:
    names = [name for name in (*settings.keep, settings.context) if name and name != "all"]
    sources = {name: find(name, headers) for name in names}
    sources |= {name: at for name in ("near", "within") if (at := find(name, headers))}
    if "all" not in settings.keep:
        return sources
    usual = {k: headers[at[0]] for k, at in match_headers(list(map(str, headers)), USUAL).items()}
    texts = [find(name, headers) for name in settings.text_column] or [usual.get("text")]
    doc_id = find(settings.id_column, headers) if settings.id_column else usual.get("id")
    typed = {header: name for name, header in sources.items()}
    rest = (h for h in headers if h in typed or h not in (*texts, doc_id, "toponyms"))
    return {typed.get(header, str(header)): header for header in rest} | sources


def carried(cells: Mapping[Any, Any], settings: AnswerSettings, where: str = "") -> dict[str, Any]:
    """The values that `keep` and `context` name, and the record's own `near` and `within`."""
    sources = _sources(tuple(cells), settings)
    values = {name: plain(cells.get(at), where) for name, at in sources.items()}
    return {name: None if value == "" else value for name, value in values.items()}


def checked(drafts: Iterable[Draft], settings: AnswerSettings) -> Iterator[Draft]:
    """A published corpus has its own texts and ids. Its first document shows its other columns."""
    others = settings.model_copy(update={"text_column": (), "id_column": None})
    for number, draft in enumerate(drafts):
        if not number:
            check(draft.where, draft.cells, others)
        yield draft
