"""What passes between a format's reader and the checks that all formats share."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Labels, Split
from topolocate.schemas.resolve import AnswerSettings

#: A file in which so many documents in a row are refused is given up.
MAX_REFUSALS = 10_000


@dataclass(slots=True)
class Mark:
    """A toponym as the file claims it: by its offsets, its text, or both."""

    where: str
    start: int | None
    end: int | None
    text: str | None
    point: tuple[float, float] | None = None
    kind: str | None = None
    place_id: str | None = None


@dataclass(slots=True)
class Draft:
    """A document as the file claims it."""

    where: str
    id: str | None
    text: str
    marks: list[Mark] | None
    split: Split | None = None
    labels: Labels = "human"
    lang: str | None = None
    cells: Mapping[Any, Any] = field(default_factory=dict)  # of its record


@dataclass
class Ledger:
    """What became of the input: rows dropped and repaired, by reason, and documents refused."""

    on_error: Callable[[InputError], None] | None = None
    corpus: bool = True  # or else texts to resolve
    settings: AnswerSettings = field(default_factory=AnswerSettings)  # they name the columns
    dropped: Counter[str] = field(default_factory=Counter)
    repaired: Counter[str] = field(default_factory=Counter)
    readers: set[str] = field(default_factory=set)
    fitting: int = 0  # documents whose offsets fit as they were given
    doubts: int = 0  # spans that begin or end inside a word, with no name to confirm them
    first_doubt: str = ""
    position: int = 0  # of the next document. A refused one keeps its place.
    refusals: int = 0  # since the last document that was read
    unusable: int = 0  # spans of a published corpus that were dropped, since they fit no text
    first_unusable: str = ""

    def refuse(self, error: InputError) -> None:
        """Give up on one document. With no `on_error`, that ends the reading."""
        if self.on_error is None:
            raise error
        self.position += 1
        self.refusals += 1
        if self.refusals > MAX_REFUSALS:
            self.refusals = 0
            raise InputError(
                f"{error} After {MAX_REFUSALS:,} faults in a row, the rest was not read."
            )
        self.on_error(error)

    def published_point(self, lat: object, lon: object) -> tuple[float, float] | None:
        """A published corpus's coordinates. Where they are impossible, the span stays unlocated."""
        if lat in (None, "") and lon in (None, ""):
            return None
        try:
            point = float(str(lat)), float(str(lon))
        except ValueError:
            self.dropped["unreadable coordinates"] += 1
            return None
        if abs(point[0]) <= 90 and abs(point[1]) <= 180:
            return point
        self.dropped["impossible coordinates"] += 1
        return None
