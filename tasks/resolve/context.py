"""Let the documents of one group inform each other. What is remembered of them lies on disk."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from tempfile import TemporaryFile

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Place, Prediction
from topolocate.tasks.engine.progress import log

_RELATED = 50  # places
_LEAST_WEIGHT = 1e-6


def _votes(answers: list[Prediction]) -> dict[str, float]:
    """A document votes once for each of its places, with its confidence."""
    votes: dict[str, float] = {}
    for answer in answers:
        if answer.place_id and answer.method != "context":
            votes[answer.place_id] = max(votes.get(answer.place_id, 0), answer.confidence or 0)
    return votes


class Groups:
    """The places named by the documents that have each value of a column."""

    def __init__(self, column: str, gazetteer: Gazetteer) -> None:
        self._column = column
        self._named: set[bool] = set()  # whether there were documents with a group, and without
        self._place = lru_cache(maxsize=2**14)(gazetteer.place)
        # With no name, SQLite makes a temporary file once its page cache is full.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute(
            "CREATE TABLE votes (name BLOB, place, weight, PRIMARY KEY (name, place)) WITHOUT ROWID"
        )
        self._database.execute("CREATE INDEX heaviest ON votes (name, weight DESC, place)")

    def close(self) -> None:
        if self._named == {False}:
            log.warning("context: no document has a value in the column %r.", self._column)
        self._database.close()

    def _name(self, document: Document) -> bytes:
        """Empty for a document of no group."""
        value = document.columns.get(self._column)
        return b"" if value is None else str(value).strip().encode(errors="backslashreplace")

    def _related(self, name: bytes, own: dict[str, float]) -> Iterator[tuple[Place, float]]:
        query = "SELECT place, weight FROM votes WHERE name = ? ORDER BY weight DESC, place LIMIT ?"
        for id, total in self._database.execute(query, (name, _RELATED)).fetchall():
            weight = round(total - own.get(id, 0), 6)
            if weight >= _LEAST_WEIGHT and (place := self._place(id)):
                yield place, weight

    def inform(self, results: Iterable[tuple[Document, list[Prediction]]]) -> Iterator[Document]:
        """Count first answers, then give each document the places of the others in its group."""
        with closing(TemporaryFile()) as spool:
            count = 0
            for document, answers in results:
                name = self._name(document)
                self._named.add(bool(name))
                votes = _votes(answers) if name else {}
                self._database.executemany(
                    "INSERT INTO votes VALUES (?, ?, ?) "
                    "ON CONFLICT DO UPDATE SET weight = round(weight + excluded.weight, 6)",
                    [(name, id, weight) for id, weight in votes.items()],
                )
                pickle.dump((document, name, votes), spool)
                count += 1
            spool.seek(0)
            for _ in range(count):
                document, name, votes = pickle.load(spool)
                yield replace(document, related=tuple(self._related(name, votes)))
