"""The table of formats, and the checks that every document of any format passes."""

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
    native_table,
    spatialml,
    wotr_json,
    wotr_xml,
)
from topolocate.tasks.corpora.columns import carried
from topolocate.tasks.corpora.draft import Draft, Ledger
from topolocate.tasks.corpora.markup import elements, root_tag
from topolocate.tasks.corpora.spans import settle
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import plain
from topolocate.tasks.io.files import check_length, suffix


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[InputFile], bool]
    read: Callable[[InputFile, Ledger], Iterator[Draft]]
    published: bool = True  # its defects are repaired or dropped, where a user's are reported


TABLE = Format("CSV", native_table.recognises, native_table.read, published=False)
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
    TABLE,
)


def format_of(source: InputFile) -> Format | None:
    """The file's format. A file that is named as XML has to be in one."""
    found = next((format for format in FORMATS if format.recognises(source)), None)
    if found is None and suffix(source.path) == ".xml":
        next(elements(source, ""), None)  # broken XML is the likelier cause, so say that first
        raise unknown_format(source, f"XML that starts with <{root_tag(source)}>")
    return found


def unknown_format(source: InputFile, what: str) -> InputError:
    names = ", ".join(format.name for format in FORMATS)
    return InputError(f"{source.name}: {what} is in no known format. Convert it to one of {names}.")


def _encodable(text: str, ledger: Ledger) -> str:
    if (whole := plain(text)) != text:
        ledger.repaired["broken character replaced"] += 1
    return str(whole)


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
            columns = {} if ledger.corpus else carried(draft.cells, ledger.settings, draft.where)
        except InputError as error:
            ledger.refuse(error.about(draft.cells or {"id": draft.id, "text": draft.text}))
            continue
        doc_id = _encodable(draft.id or str(ledger.position), ledger)
        ledger.position, ledger.refusals = ledger.position + 1, 0
        document = Document(
            *(doc_id, text, toponyms, draft.split, draft.labels, draft.lang),
            columns=columns,
            numbered=not draft.id and not ledger.corpus,
        )
        yield draft.where, document
