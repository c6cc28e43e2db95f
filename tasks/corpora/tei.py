"""TEI: the text and placeNames of each document, and where they are among the file's bytes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers import expat

from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.corpora.markup import elements, root_tag
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import language_code
from topolocate.tasks.io.files import check_length, not_utf8, read_whole

SOURCE = "<TEI>"

_DOCUMENTS = ("TEI", "TEI.2")
_BLOCKS = re.compile(
    r"p|ab|div\d?|head|lg|item|label|cell|note|opener|closer|dateline|byline|salute|signed"
    r"|postscript|trailer|titlePart|speaker|stage|u|figDesc|front|body|back"
)
_LINES = ("l", "addrLine")
_BREAKS = ("lb", "pb", "cb")
_LEFT_OUT = ("teiHeader", "standOff", "facsimile", "del", "fw")
#: In a <choice> the corrected, expanded or regular reading is the text. A note is no name.
_LEFT_OUT_OF = (("choice", "sic"), ("choice", "abbr"), ("choice", "orig"), ("placeName", "note"))


class Markup(NamedTuple):
    """A document's share of its file. Those of all its documents, joined, are the file."""

    before: bytes
    element: bytes  # <TEI>
    after: bytes
    encoding: str
    position: tuple[int, int]  # which of how many
    namespaces: dict[str, str]  # the declarations that it has from the elements around it


class _Run(NamedTuple):
    """Characters of the text that follow one another in the file too."""

    start: int
    end: int
    byte_start: int
    byte_end: int
    parent: int | None  # the byte at which its element begins; None inside CDATA


@dataclass
class Transcript:
    """The text of a <TEI> element. White space is collapsed, and a blank line parts paragraphs."""

    tag: str
    attributes: dict[str, str]
    byte_start: int
    byte_end: int = 0
    text: str = ""
    #: For each placeName, the byte at which a `ref` would go. None if it has one.
    names: dict[tuple[int, int], int | None] = field(default_factory=dict)
    runs: list[_Run] = field(default_factory=list)


class Transcriber:
    """Reads XML that is known to be well formed, and to declare no entities."""

    def __init__(self, data: bytes, encoding: str | None = None) -> None:
        self.data, self.encoding = data, encoding or "utf-8"
        self.transcripts: list[Transcript] = []
        self.namespaces: dict[str, str] = {}  # declared outside the documents
        self._open: list[tuple[str, int, int, int | None]] = []  # tag, byte, run, byte for `ref`
        self._pieces: list[str] = []
        self._length, self._gap = 0, ""
        self._documents = self._left_out = 0  # how many such elements are open
        self._cdata = self._joined = False
        self._parser = parser = expat.ParserCreate(encoding)
        parser.XmlDeclHandler = lambda _, name, __: setattr(self, "encoding", name or self.encoding)
        parser.StartCdataSectionHandler = lambda: setattr(self, "_cdata", True)
        parser.EndCdataSectionHandler = lambda: setattr(self, "_cdata", False)
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.Parse(data, True)

    def _part(self, tag: str) -> None:
        gap = "\n\n" if _BLOCKS.fullmatch(tag) else "\n" if tag in _LINES else " " * (tag == "rdg")
        self._gap = max(self._gap, gap, key=("", " ", "\n", "\n\n").index)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, at = name.rpartition(":")[2], self._parser.CurrentByteIndex
        if tag in _DOCUMENTS:
            if not self._documents:
                self.transcripts.append(Transcript(name, attributes, at))
                self._pieces, self._length = [], 0
            self._documents += 1
        elif tag == "teiCorpus":
            self.namespaces |= {k: v for k, v in attributes.items() if k.startswith("xmlns")}
        aside = self._open and (self._open[-1][0], tag) in _LEFT_OUT_OF
        self._left_out += bool(self._left_out or tag in _LEFT_OUT or aside)
        ref = None if "ref" in attributes else at + 1 + len(name.encode(self.encoding))
        self._open.append((tag, at, len(self.transcripts[-1].runs) if self._documents else 0, ref))
        if not self._left_out:
            self._part(tag)
            if tag in _BREAKS:
                self._joined = attributes.get("break") == "no"
                self._gap = "" if self._joined else self._gap or " "

    def _end(self, _: str) -> None:
        tag, _start, run, ref = self._open.pop()
        if self._left_out:
            self._left_out -= 1
        elif self._documents:
            transcript = self.transcripts[-1]
            self._part(tag)
            if tag == "placeName" and run < len(transcript.runs):
                transcript.names[transcript.runs[run].start, self._length] = ref
            self._documents -= tag in _DOCUMENTS
            if not self._documents:
                transcript.text = "".join(self._pieces)
                transcript.byte_end = self.data.find(b">", self._parser.CurrentByteIndex) + 1

    def _characters(self, chunk: str) -> None:
        """Expat gives a reference such as &amp; as a chunk of its own."""
        if self._left_out or not self._documents or self._open[-1][0] == "choice":
            return
        at = self._parser.CurrentByteIndex
        reference = not self._cdata and self.data.startswith(b"&", at)
        for piece in re.findall(r"[ \t\r\n]+|[^ \t\r\n]+(?: [^ \t\r\n]+)*+", chunk):
            end = (
                self.data.index(b";", at) + 1
                if reference
                else at + len(piece.encode(self.encoding))
            )
            if piece[0] in " \t\r\n":
                self._gap = self._gap or ("" if self._joined else " ")
            else:
                self._pieces += self._gap if self._length else "", piece
                start = self._length + len(self._pieces[-2])
                self._length, self._gap, self._joined = start + len(piece), "", False
                parent = None if self._cdata else self._open[-1][1]
                self.transcripts[-1].runs.append(_Run(start, self._length, at, end, parent))
            at = end


def recognises(file: InputFile) -> bool:
    return (root_tag(file) or "").rpartition(":")[2] in (*_DOCUMENTS, "teiCorpus")


def read(file: InputFile, name: str) -> Iterator[Document]:
    """A document for each <TEI>. If the file marks no place at all, they are to be recognised."""
    next(elements(file, ""), None)  # refuses what is broken, too big or has entities
    data = read_whole(file.path, file.name)
    if b"\x00" in data[:8]:  # UTF-16, in which the markup could not be kept byte for byte
        raise not_utf8(file.name)
    parsed = Transcriber(data)
    marked, count, done = any(t.names for t in parsed.transcripts), len(parsed.transcripts), 0
    for index, t in enumerate(parsed.transcripts):
        check_length(file.name, len(t.text))
        after = data[t.byte_end :] if index == count - 1 else b""
        shares = data[done : t.byte_start], data[t.byte_start : t.byte_end], after
        namespaces = {k: v for k, v in parsed.namespaces.items() if k not in t.attributes}
        markup, done = Markup(*shares, parsed.encoding, (index, count), namespaces), t.byte_end
        yield Document(
            name if count == 1 else f"{name}#{t.attributes.get('xml:id', index + 1)}",
            t.text,
            tuple(Toponym(a, b, t.text[a:b]) for a, b in sorted(t.names)) if marked else None,
            lang=language_code(t.attributes.get("xml:lang")),
            columns={SOURCE: markup},
        )
