"""Turn raw text into a machine-labelled corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from topolocate.models.classes.machine_tags import Annotator, Method
from topolocate.models.classes.namesakes import keep_places
from topolocate.models.classes.scan import scan
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.records import Document, Place, Toponym
from topolocate.tasks.annotation.overrides import read_overrides
from topolocate.tasks.corpora.native import write_jsonl
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.io.atomic import replacing

METHODS: tuple[Method, ...] = get_args(Method)


def annotate(
    documents: Iterable[Document],
    target: Path,
    gazetteer: Gazetteer,
    *,
    method: Method = "preference",
    overrides: Path | None = None,
    case_sensitive: bool = True,
) -> dict[str, Any]:
    """Write `target`, a native JSONL corpus, whole or not at all. Returns counts.

    A document whose toponyms are marked keeps its spans and loses its labels. A toponym that the
    method cannot settle stays, as context, with no place. A corpus's ids are unique, so a repeated
    one gains a number: "a1#2".
    """
    if method not in METHODS:
        raise SettingsError(f"unknown method {method!r}. Choose from {', '.join(METHODS)}.")
    if target.is_dir():
        raise InputError(f"{target}: a folder. Give a file name, such as {target / 'news.jsonl'}.")
    if target.suffix.lower() not in (".jsonl", ".ndjson", ".json"):
        raise SettingsError(
            f"{target}: the corpus is written to a file, as plain JSONL. "
            "Give a name that ends in .jsonl."
        )
    annotator = Annotator(gazetteer)
    chosen = read_overrides(overrides, gazetteer) if overrides else {}
    counts = dict.fromkeys(
        ("documents", "toponyms", "labelled", "overridden", "not_places", "renamed_ids"), 0
    )
    ids: Counter[str] = Counter()
    kinds: Counter[str] = Counter()

    def labelled() -> Iterator[Document]:
        for document in progress("annotate", documents, unit="document"):
            spans = document.unlabelled().toponyms
            if spans is None:
                found = scan(document.text, gazetteer, case_sensitive=case_sensitive)
                spans = tuple(keep_places(document.text, found, annotator, chosen))
                counts["not_places"] += len(found) - len(spans)
            tags = annotator.tag(document.text, spans)
            places = tags.places(method)
            for index, name in enumerate(tags.names):
                if name in chosen and (method == "preference" or not tags.settled[index]):
                    places[index] = chosen[name]
                    counts["overridden"] += 1
            counts["documents"] += 1
            counts["toponyms"] += len(spans)
            kinds.update(place.kind for place in places if place)
            doc_id = _unique(document.id, ids)
            counts["renamed_ids"] += doc_id != document.id
            toponyms = tuple(map(_at, spans, places))
            yield replace(document, id=doc_id, toponyms=toponyms, labels="machine")

    with replacing(target.resolve()) as temporary, temporary.open("wb") as stream:
        write_jsonl(labelled(), stream)
        if not counts["documents"]:
            raise InputError(
                "There is no text to annotate. Give a file with at least one document."
            )
    return {**counts, "labelled": kinds.total(), "kinds": dict(kinds.most_common())}


def _unique(wanted: str, uses: Counter[str]) -> str:
    name = wanted
    while name in uses:
        uses[wanted] += 1
        name = f"{wanted}#{uses[wanted]}"
    uses[name] = 1
    return name


def _at(span: Toponym, place: Place | None) -> Toponym:
    if place is None:
        return span
    return Toponym(span.start, span.end, span.text, place.lat, place.lon, place.kind, place.id)
