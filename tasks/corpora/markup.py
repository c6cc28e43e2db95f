"""Stream the documents of an XML file, with entities refused and size and depth bounded."""

import re
from collections.abc import Iterator
from html.entities import html5
from typing import BinaryIO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, iterparse

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import (
    MAX_DEPTH,
    MAX_RECORD,
    check_elements,
    has_entities,
    open_binary,
)

#: A DTD is never fetched, but that of JATS defines these characters.
_CHARACTERS = {name.removesuffix(";"): character for name, character in html5.items()}
_BODY = ("text", "toponyms", "locations")

_PROLOG = re.compile(
    r"\s*+(?:(?><\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)\s*+)*+", re.S
)


def root_tag(source: InputFile) -> str | None:
    """The name of the first element, if the file starts as XML does."""
    prolog = _PROLOG.match(source.head)
    root = re.match(r"<([A-Za-z_][\w.:-]*)", source.head[prolog.end() if prolog else 0 :])
    return root[1] if root else None


class _Metered:
    """Counts the bytes that the parser has taken for the document in hand."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream, self._name = stream, name
        self.taken = 0

    def read(self, size: int) -> bytes:
        # Expat starts an unfinished token again at each feed, so feeds grow with the document.
        data = self._stream.read(min(max(size, self.taken // 4), 2**23))
        self.taken += len(data)
        if self.taken > MAX_RECORD:
            raise InputError(
                f"{self._name}: a document is over the limit of {MAX_RECORD >> 20} MB. Split it."
            )
        return data


def elements(
    source: InputFile, tag: str, characters: bool = False
) -> Iterator[tuple[str, Element]]:
    """Each complete `tag` element and where it is. It is let go when the next is asked for."""
    parents: list[Element] = []
    count = size = 0
    with open_binary(source.path, source.name) as stream:
        metered = _Metered(stream, source.name)
        parser = DefusedXMLParser(target=TreeBuilder())
        parser.entity.update(_CHARACTERS if characters else {})
        try:
            for event, element in iterparse(metered, ("start", "end"), parser):
                if event == "start":
                    parents.append(element)
                    check_elements(source.name, size := size + 1)
                    if len(parents) > MAX_DEPTH:
                        raise InputError(
                            f"{source.name}: elements are nested more than {MAX_DEPTH} deep, "
                            "which is the limit. Check that they are closed."
                        )
                    continue
                parents.pop()
                if element.tag == tag:
                    count, metered.taken, size = count + 1, 0, 0
                    yield f"{source.name}, {tag} {count}" if parents else source.name, element
                    if parents:
                        parents[-1].remove(element)
        except ParseError as error:
            line, column = error.position
            raise InputError(
                f"{source.name}, line {line}, column {column + 1}: broken XML "
                f"({ErrorString(error.code)}). Mend it there, or copy the file again."
            ) from error
        except DefusedXmlException as error:
            raise has_entities(source.name) from error
        except (LookupError, ValueError) as error:
            raise InputError(f"{source.name}: {error}. Save the XML as UTF-8.") from error


def body(where: str, element: Element) -> str:
    text = element.findtext("text")
    if text is None:
        raise InputError(f"{where}: there is no <text> element. Add the document's text.")
    return text


def offsets(element: Element, first: int = 0) -> tuple[int | None, int | None]:
    """The <start> and <end> of a toponym, in a format whose first character is `first`."""
    try:
        return int(element.findtext("start", "")) - first, int(element.findtext("end", "")) - first
    except ValueError:
        return None, None


def details(element: Element) -> dict[str, str | None]:
    """What an article says of itself, such as its feed and title, as the columns of a table."""
    return {e.tag: e.text and e.text.strip() for e in element if not len(e) and e.tag not in _BODY}


def value(element: Element, path: str) -> str | None:
    """The trimmed text of a child. None if it is missing or empty."""
    return (element.findtext(path) or "").strip() or None
