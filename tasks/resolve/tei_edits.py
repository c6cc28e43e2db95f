"""Changes to a TEI file's bytes that leave it valid: a new placeName, and ids that are unique."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from xml.parsers import expat

from topolocate.tasks.corpora.tei import Markup, Transcript

#: Elements that a placeName may be put around, where the name fills them.
_INLINE = {"w", "m", "c", "pc", "g", "hi", "seg"}
#: Elements with text whose content model has no placeName.
_CLOSED = {
    *("w", "m", "c", "pc", "g", "am", "ex", "idno", "postCode", "postBox", "formula", "locus"),
    *("att", "gi", "tag", "val", "code", "ident", "egXML", "string", "f", "binaryObject"),
    *("height", "width", "depth", "dim", "xenoData", "zone", "line"),
}
_TEI_NAMESPACE = "http://www.tei-c.org/ns/1.0"


@dataclass
class _Element:
    name: str  # empty if it is of another vocabulary, such as MathML
    parent: int | None
    end: int = 0


class Outline:
    """The elements of a document, each by the byte at which it starts."""

    def __init__(self, markup: Markup, transcript: Transcript) -> None:
        self._transcript, self._encoding = transcript, markup.encoding
        self._elements: dict[int, _Element] = {}
        parser = expat.ParserCreate(markup.encoding)
        opened: list[tuple[int | None, dict[str, str]]] = [(None, markup.namespaces)]

        def start(tag: str, attributes: dict[str, str]) -> None:
            parent, namespaces = opened[-1]
            namespaces = namespaces | {k: v for k, v in attributes.items() if k.startswith("xmlns")}
            prefix, _, name = tag.rpartition(":")
            own = namespaces.get(f"xmlns:{prefix}".removesuffix(":")) in (None, _TEI_NAMESPACE)
            self._elements[parser.CurrentByteIndex] = _Element(name * own, parent)
            opened.append((parser.CurrentByteIndex, namespaces))

        def end(_: str) -> None:
            if (at := opened.pop()[0]) is not None:
                self._elements[at].end = markup.element.find(b">", parser.CurrentByteIndex) + 1

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.Parse(markup.element, True)

    def _edges(self, character: int, opening: bool) -> Iterator[tuple[int, int]]:
        """Each element in which a tag could stand next to a character, and the byte, inside out."""
        runs, text = self._transcript.runs, self._transcript.text
        number = bisect_right(runs, character, key=lambda run: run.start) - 1
        run, other = runs[number], number - 1 if opening else number + 1
        if run.parent is None or character >= run.end:
            return
        rest = text[run.start : character] if opening else text[character + 1 : run.end]
        size = len(rest.encode(self._encoding))
        yield run.parent, run.byte_start + size if opening else run.byte_end - size
        neighbour = runs[other].byte_start if 0 <= other < len(runs) else -1
        at, element = run.parent, self._elements[run.parent]
        while not rest and element.name in _INLINE and not at <= neighbour < element.end:
            if element.parent is None:
                return
            yield element.parent, at if opening else element.end
            at, element = element.parent, self._elements[element.parent]

    def around(self, start: int, end: int) -> tuple[int, int] | None:
        """The bytes at which a placeName for this span may open and close, if there are any."""
        closings = dict(self._edges(end - 1, False))
        for parent, opening in self._edges(start, True):
            name = self._elements[parent].name
            if parent in closings and name and name not in _CLOSED:
                return opening, closings[parent]
        return None


_ATTRIBUTE = r"""(\s+([^\s=<>]+)\s*=\s*)("[^"]*"|'[^']*')"""
_MARKUP = re.compile(
    rf"<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|(?P<tag><[^\s<>]++(?:{_ATTRIBUTE})++)", re.DOTALL
)


class UniqueIds:
    """Files that are joined may share an xml:id. The later is renamed, and what points to it."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._names: dict[str, str] = {}
        self._files = 0

    def next_file(self) -> None:
        self._names = {}
        self._files += 1

    def _name(self, id: str) -> str:
        if id not in self._names:
            options = (f"{id}-{n}" for n in count(self._files))
            free = id if id not in self._taken else next(o for o in options if o not in self._taken)
            self._taken.add(self._names.setdefault(id, free))
        return self._names[id]

    def _attribute(self, match: re.Match[str]) -> str:
        before, name, quoted = match.groups()
        value = quoted[1:-1]
        if name == "xml:id":
            value = self._name(value.strip())
        elif name not in ("n", "rend", "style"):  # which are no pointers, and may hold "#"
            value = re.sub(r"(?<!\S)#([\w.-]+)(?!\S)", lambda m: f"#{self._name(m[1])}", value)
        return f"{before}{quoted[0]}{value}{quoted[0]}"

    def apply(self, xml: str) -> str:
        return _MARKUP.sub(
            lambda m: re.sub(_ATTRIBUTE, self._attribute, m[0]) if m["tag"] else m[0], xml
        )
