"""GeoWebNews, which also marks expressions that are not names, and some spans twice."""

from collections.abc import Iterator

from topolocate.tasks.corpora.draft import Draft, Ledger, Mark
from topolocate.tasks.corpora.markup import body, details, elements, offsets, root_tag, value
from topolocate.tasks.io.archives import InputFile

#: Types for phrases such as "the plantation", and for the unlocated twin of a coerced name.
_NOT_TOPONYMS = ("Literal_Expression", "Non_Lit_Expression", "Non_Toponym")


def recognises(source: InputFile) -> bool:
    signed = "<extractedName" in source.head or "<article file=" in source.head
    return root_tag(source) == "articles" and signed


def read(source: InputFile, ledger: Ledger) -> Iterator[Draft]:
    for where, article in elements(source, "article"):
        marks = []
        for toponym in article.iter("toponym"):
            point = ledger.published_point(value(toponym, "latitude"), value(toponym, "longitude"))
            if point is None and value(toponym, "type") in _NOT_TOPONYMS:
                ledger.dropped["marked as not a toponym"] += 1
                continue
            span, name = offsets(toponym), toponym.findtext("extractedName")
            marks.append(Mark(where, *span, name, point, place_id=value(toponym, "geonamesID")))
        yield Draft(where, article.get("file"), body(where, article), marks, cells=details(article))
