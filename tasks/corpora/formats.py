"""The table of formats, and the checks that every document of any format passes."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document
from topolocate.tasks.corpora import (
    eupeg,
    geovirus,
    geowebnews,
    lgl,
    native,
    native_csv,
    spatialml,
    wotr_json,
    wotr_xml,
)
from topolocate.tasks.corpora.draft import Draft, Ledger, Source
from topolocate.tasks.corpora.markup import elements, root_tag
from topolocate.tasks.corpora.spans import settle
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import MAX_DOCUMENT, not_utf8, read_head, suffix


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source, Ledger], Iterator[Draft]]
    published: bool = True  # its defects are repaired or dropped, where a user's are reported


#: The first that recognises a file reads it.
FORMATS = (
    Format("SpatialML", spatialml.recognises, spatialml.read),
    Format("WOTR XML", wotr_xml.recognises, wotr_xml.read),
    Format("GeoWebNews", geowebnews.recognises, geowebnews.read),
    Format("GeoVirus", geovirus.recognises, geovirus.read),
    Format("LGL/TR-News", lgl.recognises, lgl.read),
    Format("EUPEG", eupeg.recognises, eupeg.read),
    Format("WOTR JSON", wotr_json.recognises, wotr_json.read),
    Format("JSONL", native.recognises, native.read, published=False),
    Format("CSV", native_csv.recognises, native_csv.read, published=False),
)

_SURROGATE = re.compile("[\ud800-\udfff]")


def source_of(file: InputFile) -> Source:
    head = read_head(file.path, file.name)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise not_utf8(file.name)
    return Source(file.path, file.name, head.decode("utf-8-sig", errors="replace"))


def format_of(source: Source) -> Format | None:
    """The file's format. A file that is named as XML has to be in one."""
    found = next((format for format in FORMATS if format.recognises(source)), None)
    if found is None and suffix(source.path) == ".xml":
        next(elements(source, ""), None)  # broken XML is the likelier cause, so say that first
        raise unknown_format(source, f"XML that starts with <{root_tag(source)}>")
    return found


def unknown_format(source: Source, what: str) -> InputError:
    names = ", ".join(format.name for format in FORMATS)
    return InputError(f"{source.name}: {what} is in no known format. Convert it to one of {names}.")


def check_length(where: str, length: int) -> None:
    if length > MAX_DOCUMENT:
        raise InputError(
            f"{where}: the text is over the limit of {MAX_DOCUMENT:,} characters. "
            "Split it into several documents."
        )


def _encodable(text: str, ledger: Ledger) -> str:
    """JSON can hold half of an emoji, as in a cut tweet. UTF-8, and so Parquet, cannot."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    ledger.repaired["broken character replaced"] += 1
    return _SURROGATE.sub("\ufffd", text)


def finish(
    drafts: Iterable[Draft], ledger: Ledger, *, published: bool
) -> Iterator[tuple[str, Document]]:
    """Checked documents, and where each is. One with no id takes its position from 0."""
    for draft in drafts:
        try:
            check_length(draft.where, len(draft.text))
            text, toponyms = _encodable(draft.text, ledger), None
            if draft.marks is not None:
                for mark in draft.marks:
                    mark.kind = mark.kind and _encodable(mark.kind, ledger)
                    mark.place_id = mark.place_id and _encodable(mark.place_id, ledger)
                toponyms = settle(text, draft.marks, ledger, published=published)
        except InputError as error:
            ledger.refuse(error)
            continue
        doc_id = _encodable(draft.id or str(ledger.position), ledger)
        ledger.position += 1
        yield draft.where, Document(doc_id, text, toponyms, draft.split, draft.labels, draft.lang)
