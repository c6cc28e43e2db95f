"""War of the Rebellion in TR-CoNLL XML, which holds tokens and no text."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from topolocate.tasks.corpora.draft import Draft, Ledger, Mark
from topolocate.tasks.corpora.markup import elements, root_tag
from topolocate.tasks.io.archives import InputFile

_CLOSING = re.compile(r"[,.;:?!%)\]}]+|'(s|d|m|ll|re|ve)?|n't", re.IGNORECASE)
_OPENING = ("(", "[", "{", "$")


def recognises(source: InputFile) -> bool:
    if root_tag(source) not in ("doc", "corpus") or "<PLACE " in source.head:
        return False
    # Its words are all in attributes. Other formats put prose inside the same elements.
    return "tok=" in source.head or not re.search(r">\s*+[^<]", source.head)


def _gold(toponym: Element, ledger: Ledger) -> tuple[float, float] | None:
    for candidate in toponym.iter("cand"):
        if candidate.get("selected", "no").lower() not in ("no", "false"):
            return ledger.published_point(candidate.get("lat"), candidate.get("long"))
    return None


def _join(where: str, document: Element, ledger: Ledger) -> Draft:
    """Write the tokens as prose, with no space before a comma or after an opening bracket."""
    pieces: list[str] = []
    marks = []
    length, glued, quoting = 0, True, False
    for element in document.iter():
        if element.tag not in ("w", "toponym"):
            continue
        token = " ".join(element.get("tok" if element.tag == "w" else "term", "").split())
        if token == '"':
            quoting = not quoting
        closing = _CLOSING.fullmatch(token) or (token == '"' and not quoting)
        space = "" if glued or closing or not token else " "
        start = length + len(space)
        length = start + len(token)
        pieces += space, token
        if token:
            glued = token in _OPENING or (token == '"' and quoting)
        if element.tag == "toponym":
            marks.append(Mark(where, start, length, token, _gold(element, ledger)))
    return Draft(where, document.get("id"), "".join(pieces), marks)


def read(source: InputFile, ledger: Ledger) -> Iterator[Draft]:
    for where, document in elements(source, "doc"):
        yield _join(where, document, ledger)
