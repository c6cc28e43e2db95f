"""Which fold a document falls in."""

import hashlib
from collections.abc import Iterable

from topolocate.schemas.records import Document


def text_digest(text: str) -> bytes:
    """Equal for copies of a text, whatever their white space."""
    return hashlib.sha256(" ".join(text.split()).encode()).digest()


def assign_folds(documents: Iterable[Document], folds: int, salt: str = "") -> list[int]:
    """Each document's fold, by a hash of its id. Copies of a text follow the first of them.

    A `salt` gives folds that are independent of the unsalted ones, for cross-fitting within them.
    """
    by_text: dict[bytes, int] = {}
    return [
        by_text.setdefault(
            text_digest(document.text),
            int(hashlib.sha256((salt + document.id).encode()).hexdigest(), 16) % folds,
        )
        for document in documents
    ]
