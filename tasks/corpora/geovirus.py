"""GeoVirus: articles without ids, whose offsets count from 1."""

from collections.abc import Iterator

from topolocate.tasks.corpora.draft import Draft, Ledger, Mark
from topolocate.tasks.corpora.markup import body, details, elements, offsets, root_tag, value
from topolocate.tasks.io.archives import InputFile


def recognises(source: InputFile) -> bool:
    head = source.head
    signed = "<locations" in head or "<source>" in head
    return root_tag(source) == "articles" and signed and "<toponyms" not in head


def read(source: InputFile, ledger: Ledger) -> Iterator[Draft]:
    for where, article in elements(source, "article"):
        # At any depth: the published file has three locations inside others.
        marks = [
            Mark(
                where,
                *offsets(location, first=1),
                location.findtext("name"),
                ledger.published_point(value(location, "lat"), value(location, "lon")),
            )
            for location in article.iter("location")
        ]
        yield Draft(where, None, body(where, article), marks, cells=details(article))
