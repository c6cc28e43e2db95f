"""SpatialML: one document a file, with PLACE elements inline."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from topolocate.tasks.corpora.draft import Draft, Ledger, Mark
from topolocate.tasks.corpora.markup import elements, root_tag
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import parse_degrees
from topolocate.tasks.io.files import stem

_PAIR = re.compile(r"(.+?[NS])[\s,;]*(.+[EW])|([^\s,;]+)[\s,;]+([^\s,;]+)")
#: Whatever a wrong encoding has left of a degree sign.
_DEGREE_SIGN = re.compile(r"(?<=\d)[^\x00-\x7f′″’”]+|(?<=\d)\?+")


def recognises(source: InputFile) -> bool:
    root = root_tag(source)
    return root is not None and (root.lower() == "spatialml" or "<PLACE " in source.head)


def _point(text: str, ledger: Ledger) -> tuple[float, float] | None:
    """Read "36.000°N 138.000°E" or "11.000, -12.130". The attribute may hold any string."""
    if not text:
        return None
    text = _DEGREE_SIGN.sub("°", text[:200])
    if len(text) < 100 and (pair := _PAIR.fullmatch(text)):
        lat = parse_degrees(pair[1] or pair[3], "NS")
        lon = parse_degrees(pair[2] or pair[4], "EW")
        if lat is not None and lon is not None:
            return ledger.published_point(lat, lon)
    ledger.dropped["unreadable coordinates"] += 1
    return None


def _places(element: Element, start: int, found: list[tuple[int, int, Element]]) -> int:
    """Collect the spans of the PLACE elements in an element, and return where it ends."""
    end = start + len(element.text or "")
    for child in element:
        end = _places(child, end, found) + len(child.tail or "")
    if element.tag == "PLACE":
        found.append((start, end, element))
    return end


def read(source: InputFile, ledger: Ledger) -> Iterator[Draft]:
    for where, root in elements(source, root_tag(source) or ""):
        text = "".join(root.itertext())
        found: list[tuple[int, int, Element]] = []
        _places(root, 0, found)
        marks = []
        for start, end, place in found:
            point = _point(place.get("latLong", "").strip(), ledger)
            # A nominal, such as "the city", is scored where it has coordinates.
            if point is None and place.get("form") == "NOM":
                ledger.dropped["marked as not a toponym"] += 1
            else:
                marks.append(Mark(where, start, end, text[start:end], point))
        yield Draft(where, stem(source.path), text, marks)
