"""A user's own texts with their toponyms marked, beside a map."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, BinaryIO

from topolocate.schemas.records import Document, Prediction
from topolocate.tasks.reports.page import write_page


@dataclass(frozen=True)
class Piece:
    """A stretch of a text, and its answer if it is a toponym."""

    text: str
    answer: dict[str, Any] | None = None
    repeated: bool = False  # it overlaps the toponym before it, so it is set apart after that one


def pieces(text: str, predictions: list[Prediction]) -> Iterator[Piece]:
    """Cut here and not in the page: JavaScript counts an emoji as two characters."""
    done = 0
    for prediction in sorted(predictions, key=lambda p: (p.start, -p.end)):
        start, end = prediction.start, prediction.end
        yield Piece(text[done:start])
        yield Piece(text[start:end], asdict(prediction), repeated=start < done)
        if start >= done:
            done = end
    yield Piece(text[done:])


def write_marked(results: Iterable[tuple[Document, list[Prediction]]], target: BinaryIO) -> None:
    documents = ((document.id, pieces(document.text, found)) for document, found in results)
    write_page("marked.html", target, documents=documents)
