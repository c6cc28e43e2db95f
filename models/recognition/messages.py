"""Short messages made from a corpus's sentences, cased as people type them."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from topolocate.schemas.records import Document

#: A sentence ends after a word in lower case, so never at "St." or "U.S.".
_END = re.compile(r"[a-z]{4}[.!?][\"”]?\s+(?=[\"“]?[A-Z])|\n\s*\n|\Z")
_SHORTEST, _LONGEST = 20, 280


def _headline(text: str) -> str:
    return re.sub(r"(?<!\S)[a-z](?=[a-z]{3})", lambda letter: letter[0].upper(), text)


STYLES: dict[str, Callable[[str], str]] = {
    "as written": str,
    "lower case": str.lower,
    "first capital only": str.capitalize,
    "upper case": str.upper,
    "title case": _headline,
}


def sentences(document: Document) -> Iterator[Document]:
    """Each sentence of the length of a message, as a document with its toponyms."""
    start = 0
    for end in (match.end() for match in _END.finditer(document.text)):
        text = document.text[start:end].rstrip()
        toponyms = tuple(
            replace(toponym, start=toponym.start - start, end=toponym.end - start)
            for toponym in document.toponyms or ()
            if start <= toponym.start and toponym.end <= start + len(text)
        )
        if _SHORTEST <= len(text) <= _LONGEST:
            yield replace(document, id=f"{document.id}:{start}", text=text, toponyms=toponyms)
        start = end


def restyled(document: Document, style: str) -> Document:
    text = STYLES[style](document.text)
    if len(text) != len(document.text):  # "ß" and "İ" change length with case
        return document
    toponyms = tuple(replace(t, text=text[t.start : t.end]) for t in document.toponyms or ())
    return replace(document, text=text, toponyms=toponyms)


def messages(documents: Iterable[Document]) -> Iterator[tuple[str, Document]]:
    """Half of the sentences, each with the style that it was given. The draw is seeded by id."""
    for document in documents:
        for sentence in sentences(document):
            draw = random.Random(sentence.id)
            if draw.random() < 0.5:
                style = draw.choice(list(STYLES))
                yield style, restyled(sentence, style)
