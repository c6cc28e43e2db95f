"""Cut a stream of documents into shards by their content, and store a shard's records.

A shard is a pickle of each record's fields, by position. It needs no format version: the records'
definitions are in the key of each step that writes or reads one, so no other version opens it.
"""

import gzip
import pickle
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

from topolocate.schemas import records
from topolocate.schemas.errors import InputError
from topolocate.tasks.corpora.tei import Markup
from topolocate.tasks.io.store import batched

#: A document costs as much as this many characters, however short it is.
OVERHEAD = 100


class Cutter:
    """Gives each text the number of its shard.

    Whether a shard ends depends on its last text's hash, not on a count from the file's start. So
    the shards after an inserted, edited or removed text end where they did.
    """

    def __init__(self, characters: float) -> None:
        self.characters, self.number, self.size = characters, 0, 0

    def shard_of(self, text: str) -> int:
        number, weight, half = self.number, len(text) + OVERHEAD, self.characters / 2
        self.size += weight
        chosen = zlib.crc32(text.encode(errors="replace")) / 2**32 < weight / half
        if self.size > (half if chosen else 5 * half):
            self.number, self.size = number + 1, 0
        return number


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


_FIELDS: dict[Any, Any] = {
    record: attrgetter(*(field.name for field in fields(record)))
    for record in filter(is_dataclass, vars(records).values())
}


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if values := _FIELDS.get(type(value)):  # faster than a frozen dataclass's own way
            return type(value), values(value)
        # Each library has its own classes of time zones.
        return (_moment, (value.isoformat(),)) if isinstance(value, datetime) else NotImplemented


_CALLABLES: tuple[Any, ...] = (date, _moment, Markup, *_FIELDS)
_ALLOWED = {(item.__module__, item.__name__): item for item in _CALLABLES}


class _Unpickler(pickle.Unpickler):
    """A cache may come from someone else, so it can hold records and no code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise InputError(f"A cached shard names {module}.{name}. Delete the cache folder.")
        return _ALLOWED[module, name]


def write_shard(path: Path, items: Iterable[Any]) -> None:
    """Equal records give equal bytes, since the bytes are the key of what reads them."""
    with path.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        pickler = _Pickler(stream, protocol=5)
        pickler.fast = True  # or else it notes which strings are the same object
        for batch in batched(items, 64):
            pickler.dump(batch)


def read_shard(path: Path) -> Iterator[Any]:
    with gzip.open(path) as stream:
        while stream.peek(1):
            yield from _Unpickler(stream).load()
