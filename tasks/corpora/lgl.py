"""LGL and TR-News, which share a format: articles, offsets, and a GeoNames entry for each."""

from collections.abc import Iterator

from topolocate.schemas.records import class_of
from topolocate.tasks.corpora.draft import Draft, Ledger, Mark
from topolocate.tasks.corpora.markup import body, details, elements, offsets, root_tag, value
from topolocate.tasks.io.archives import InputFile


def recognises(source: InputFile) -> bool:
    return root_tag(source) == "articles"


def read(source: InputFile, ledger: Ledger) -> Iterator[Draft]:
    for where, article in elements(source, "article"):
        marks = []
        for toponym in article.iter("toponym"):
            entry = toponym.find("gaztag")
            marks.append(
                Mark(
                    where,
                    *offsets(toponym),
                    toponym.findtext("phrase"),
                    ledger.published_point(value(toponym, "*/lat"), value(toponym, "*/lon")),
                    class_of(value(toponym, "*/fcode")),
                    None if entry is None else entry.get("geonameid") or None,
                )
            )
        yield Draft(
            where, article.get("docid"), body(where, article), marks, cells=details(article)
        )
