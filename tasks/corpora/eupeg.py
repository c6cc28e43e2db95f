"""EUPEG's own format, whose footprints give longitude first."""

from collections.abc import Iterator

from topolocate.schemas.records import class_of
from topolocate.tasks.corpora.draft import Draft, Ledger, Mark
from topolocate.tasks.corpora.markup import body, details, elements, offsets, root_tag, value
from topolocate.tasks.io.archives import InputFile


def recognises(source: InputFile) -> bool:
    return root_tag(source) == "entries"


def read(source: InputFile, ledger: Ledger) -> Iterator[Draft]:
    for where, entry in elements(source, "entry"):
        marks = []
        for toponym in entry.iter("toponym"):
            footprint = (value(toponym, "place/footprint") or "").replace(",", " ")
            lon, _, lat = " ".join(footprint.split()).partition(" ")
            marks.append(
                Mark(
                    where,
                    *offsets(toponym),
                    toponym.findtext("phrase"),
                    ledger.published_point(lat, lon),
                    class_of(value(toponym, "place/placetype")),
                )
            )
        yield Draft(where, entry.get("id"), body(where, entry), marks, cells=details(entry))
