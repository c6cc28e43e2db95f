"""Turn a corpus that marks its toponyms into training examples."""

from collections.abc import Sequence
from functools import cache

import regex

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.examples import Example, Span, segments
from topolocate.schemas.records import Document, Toponym

_CAPITAL_AFTER = regex.compile(r"(?:['’]s)? \p{Lu}\p{Ll}")
_CAPITAL_BEFORE = regex.compile(r"(?r)\p{Ll} \p{Lu}\p{Ll}+ (?:of (?:the )?)?")


def from_documents(
    documents: Sequence[Document], gazetteer: Gazetteer, unmarked: str = ""
) -> list[Example]:
    """An example for each document. `unmarked` has the labels that the corpus is known to omit.

    Where a toponym does not say what kind of mention it is, the gazetteer tells demonyms, and a
    name with a capitalised word beside it may be embedded. A corpus with next to no demonyms is
    taken not to mark them, nor embedded names.
    """

    @cache
    def kinds(name: str) -> str:
        matches = gazetteer.exact(name) or gazetteer.exact(name.removesuffix("s"))
        if not matches or matches[0].place.kind == "site":
            return "nf"
        return "d" if matches[0].how == "demonym" else "n"

    def labels(text: str, toponym: Toponym) -> str:
        if toponym.mention not in (None, "name"):
            return "d" if toponym.mention == "demonym" else "eg"
        touches = _CAPITAL_AFTER.match(text, toponym.end) or _CAPITAL_BEFORE.match(
            text, 0, toponym.start
        )
        return "nf" if toponym.mention else kinds(toponym.text) + "eg" * bool(touches)

    spans = [[Span(t.start, t.end, labels(d.text, t)) for t in d.toponyms or ()] for d in documents]
    firsts = [span.labels[0] for own in spans for span in own]
    outside = ("o" if firsts.count("d") > len(firsts) / 100 else "ode") + unmarked
    return [
        segments(document.text, own, outside)
        for document, own in zip(documents, spans, strict=True)
        if document.text
    ]
