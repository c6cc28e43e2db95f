"""What passes between a format's reader and the checks that all formats share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Labels, Split


@dataclass(frozen=True)
class Source:
    """A file for a reader."""

    path: Path
    name: str  # what messages call it
    head: str  # its beginning, by which its format is recognised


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


@dataclass
class Ledger:
    """What became of the input: rows dropped and repaired, by reason, and documents refused."""

    on_error: Callable[[InputError], None] | None = None
    corpus: bool = True  # or else texts to resolve
    dropped: Counter[str] = field(default_factory=Counter)
    repaired: Counter[str] = field(default_factory=Counter)
    readers: set[str] = field(default_factory=set)
    doubts: int = 0  # spans that begin or end inside a word, with no name to confirm them
    first_doubt: str = ""
    position: int = 0  # of the next document. A refused one keeps its place.

    def refuse(self, error: InputError) -> None:
        """Give up on one document. With no `on_error`, that ends the reading."""
        if self.on_error is None:
            raise error
        self.position += 1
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
