"""JATS, the XML of scholarly articles: the title, abstracts and body of each."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from topolocate.tasks.corpora.markup import elements, root_tag
from topolocate.tasks.io.archives import InputFile

_PARTS = (
    "front/article-meta/title-group/article-title",
    "front/article-meta/title-group/subtitle",
    "front/article-meta/abstract",
    "body",
    "floats-group",  # the body's figures and tables, where a publisher keeps them apart
)
_BLOCKS = re.compile(
    r"p|sec|title|label|td|th|term|def|list-item|attrib|verse-line|break|fn|preformat|code|speaker"
    r"|alt-text|long-desc"
)
_LEFT_OUT = re.compile(
    r"ref-list|ack|contrib-group|aff|address|sig-block|sec-meta|permissions|object-id|tex-math"
    r"|(mixed-|element-|nlm-)?citation|(inline|disp)-formula|\{.*\}math"
)
_COLUMNS = {
    "doi": "front/article-meta/article-id[@pub-id-type='doi']",
    "title": _PARTS[0],
    "journal": "front/journal-meta//journal-title",
    "year": "front/article-meta/pub-date/year",
}


def recognises(file: InputFile) -> bool:
    return root_tag(file) in ("article", "pmc-articleset") and "<front" in file.head


def _pieces(element: Element) -> Iterator[str]:
    # A citation names authors, such as "Jordan" and "London", and the mark of a note is no word.
    is_mark = element.tag == "xref" and element.get("ref-type") in ("bibr", "fn", "table-fn")
    if is_mark or _LEFT_OUT.fullmatch(element.tag):
        return
    yield (gap := "\n" if _BLOCKS.fullmatch(element.tag) else "")
    yield re.sub(r"\s+", " ", element.text or "")
    for child in element:
        yield from _pieces(child)
        yield re.sub(r"\s+", " ", child.tail or "")
    yield gap


def _text(parts: list[Element]) -> str:
    lines = (line for part in parts for line in "".join(_pieces(part)).split("\n"))
    return "\n\n".join(" ".join(line.split()) for line in lines if line.strip())


def read(file: InputFile) -> Iterator[tuple[str, dict[str, str | None]]]:
    """The text of each article, and what it says of itself as columns."""
    declared = re.search(r"""<article\s[^<>]*?\bxmlns=["']([^"']+)""", file.head)
    namespace = f"{{{declared[1]}}}" if declared else ""  # as PubMed Central's OAI service has it
    for _, article in elements(file, f"{namespace}article", characters=True):
        for element in article.iter():
            element.tag = element.tag.removeprefix(namespace)
        cells = {name: _text(article.findall(path)[:1]) or None for name, path in _COLUMNS.items()}
        parts = [part for path in _PARTS for part in article.findall(path)]
        yield _text(parts), cells
