"""Keep the ids of one run's documents apart, so that no row is taken for another document's."""

import logging
from collections import Counter
from dataclasses import replace

from topolocate.schemas.records import Document
from topolocate.tasks.io.fields import quote

log = logging.getLogger("topolocate")


class Ids:
    """An id that another text has already becomes "7#2", "7#3" and so on."""

    def __init__(self) -> None:
        self._texts: dict[str, int] = {}  # the hash of each id's text
        self._positions = bytearray()  # which are ids: a million documents take a megabyte
        self._repeats = Counter[str]()
        self._with_numbers: str | None = None  # the last file that had whole numbers as ids
        self._told: str | None = None

    def _is_position(self, doc_id: str) -> bool:
        at = int(doc_id) if doc_id.isdecimal() and len(doc_id) < 19 else -1
        return str(at) == doc_id and 0 <= at < len(self._positions) and bool(self._positions[at])

    def distinct(self, document: Document, where: str) -> Document:
        doc_id = given = document.id
        if not document.numbered:
            self._with_numbers = where if given.isdecimal() else self._with_numbers
        elif self._with_numbers == where or given in self._texts:  # it would pass for such an id
            doc_id = f"#{given}"
        else:
            self._positions.extend(bytes(int(given) - len(self._positions)) + b"\x01")
            return document
        text, base = hash(document.text), doc_id
        while self._is_position(doc_id) or self._texts.setdefault(doc_id, text) != text:
            self._repeats[base] += 1
            doc_id = f"{base}#{self._repeats[base] + 1}"
        if doc_id == given:
            return document
        if self._told != where:
            self._told = where
            problem = "has no id" if document.numbered else f"repeats the id {quote(given)}"
            log.warning(
                "%s: a document %s, and is called %s. Any others are told apart in the same way.",
                *(where, problem, quote(doc_id)),
            )
        return replace(document, id=doc_id)
