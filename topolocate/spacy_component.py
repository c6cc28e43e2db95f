"""The spaCy component `topolocate`.

spaCy imports this for every pipeline, by its entry point, so the import is kept light.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from topolocate.api import load
from topolocate.schemas.errors import SettingsError
from topolocate.schemas.records import Document, Toponym


class Geoparser:
    """Sets `doc.spans["toponyms"]`, `span._.place`, `doc._.toponyms` and `doc._.focus`."""

    def __init__(
        self,
        model: str | None,
        workspace: str | None,
        ner: str | None,
        labels: list[str],
        options: dict[str, Any],
    ) -> None:
        if taken := options.keys() & {"by", "context", "keep", "text_column", "id_column"}:
            raise SettingsError(f"{min(taken)!r} is not an option of the spaCy component.")
        self._resolver = load(model, workspace=workspace, ner=ner)
        self._labels, self._settings = labels, self._resolver._settings(options)
        self._resolver._pipeline.results((), settings=self._settings)  # a bad one raises now
        _set_extensions()

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        from topolocate.tasks.resolve.rows import table

        _set_extensions()  # an unpickled component was not made in this process
        pipeline, settings = self._resolver._pipeline, self._settings
        by_document = settings.model_copy(update={"by": "document"})
        for batch in minibatch(docs, batch_size):
            results = list(pipeline.results(map(self._document, batch), settings=settings))
            toponyms = table(results, settings, pipeline.gazetteer).groups
            foci = table(results, by_document, pipeline.gazetteer).groups
            for doc, rows, (focus,) in zip(batch, toponyms, foci, strict=True):
                doc._.toponyms, doc._.focus = rows, None if focus["lat"] is None else focus
                doc.spans["toponyms"] = [span for row in rows if (span := _span(doc, row))]
                yield doc

    def _document(self, doc: Doc) -> Document:
        given = (e for e in doc.ents if e.label_ in self._labels)
        spans = tuple(Toponym(e.start_char, e.end_char, e.text) for e in given)
        return Document("0", doc.text, spans if self._labels else None)


def _span(doc: Doc, row: dict[str, Any]) -> Span | None:
    id = row["place_id"] or ""
    return doc.char_span(row["start"], row["end"], "TOPONYM", id, alignment_mode="expand")


def _place(span: Span) -> dict[str, Any] | None:
    """The row of the first toponym inside any span, such as one of `doc.ents`."""
    rows = span.doc._.toponyms or ()
    first = bisect_left(rows, span.start_char, key=itemgetter("start"))
    last = bisect_left(rows, span.end_char, key=itemgetter("start"))
    return next((row for row in rows[first:last] if row["end"] <= span.end_char), None)


def _set_extensions() -> None:
    Doc.set_extension("toponyms", default=None, force=True)
    Doc.set_extension("focus", default=None, force=True)
    Span.set_extension("place", getter=_place, force=True)


@Language.factory(
    "topolocate",
    default_config={"model": None, "workspace": None, "ner": None, "labels": [], "options": {}},
    assigns=["doc.spans", "doc._.toponyms", "doc._.focus", "span._.place"],
)
def make(
    nlp: Language,
    name: str,
    model: str | None,
    workspace: str | None,
    ner: str | None,
    labels: list[str],
    options: dict[str, Any],
) -> Geoparser:
    """With `labels`, such as ["GPE", "LOC"], the toponyms are the entities that have them."""
    return Geoparser(model, workspace, ner, labels, options)
