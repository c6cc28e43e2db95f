"""Write answers onto their texts: as W3C Web Annotations, or as `ref`s in TEI."""

import re
import uuid
from itertools import chain, islice
from typing import Any, BinaryIO
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

from topolocate.schemas.records import Document, Prediction
from topolocate.tasks.corpora.tei import SOURCE, Markup, Transcriber
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.writers import dumps
from topolocate.tasks.resolve.rows import Results
from topolocate.tasks.resolve.tei_edits import Outline, UniqueIds

_CONTEXT = "http://www.w3.org/ns/anno.jsonld"
#: Characters quoted on each side of a toponym.
_AROUND = 32
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TEI = 'xmlns="http://www.tei-c.org/ns/1.0"'
_HEADER = (
    "<teiHeader><fileDesc><titleStmt><title>{}</title></titleStmt><publicationStmt><p/>"
    "</publicationStmt><sourceDesc><p/></sourceDesc></fileDesc></teiHeader>"
)


def _is_placed(answer: Prediction) -> bool:
    """An estimate is not: in an edition or an annotation it would pass for the place."""
    return answer.lat is not None and answer.lon is not None and answer.method != "context"


def _uris(answer: Prediction) -> list[str]:
    """The place in GeoNames and in Wikidata, as far as it is there, and its point (RFC 5870)."""
    if not _is_placed(answer):
        return []
    uris = []
    if re.fullmatch("[0-9]+", answer.place_id or ""):
        uris.append(f"https://sws.geonames.org/{answer.place_id}/")
    if answer.wikidata:
        uris.append(f"http://www.wikidata.org/entity/{quote(answer.wikidata)}")
    return [*uris, f"geo:{answer.lat:.5f},{answer.lon:.5f}"]


def _annotation(document: Document, answer: Prediction) -> dict[str, Any]:
    text, start, end = document.text, answer.start, answer.end
    is_uri = re.fullmatch(r"(https?://|urn:)[!#-;=?-\[\]_a-z~]+", document.id)
    source = document.id if is_uri else f"urn:topolocate:document:{quote(document.id)}"
    quoted = {"prefix": text[max(0, start - _AROUND) : start], "suffix": text[end : end + _AROUND]}
    selectors = [
        {"type": "TextQuoteSelector", "exact": text[start:end], **quoted},
        {"type": "TextPositionSelector", "start": start, "end": end},
    ]
    said: dict[str, str | None] = {"tagging": "place"}
    if answer.method != "context":
        said["describing"] = answer.place_name
        said["assessing"] = None if answer.confidence is None else f"{answer.confidence:.3f}"
    return {
        "@context": _CONTEXT,
        "id": uuid.uuid5(uuid.NAMESPACE_URL, f"{source} {selectors}").urn,
        "type": "Annotation",
        "motivation": "identifying",
        "body": [
            *(
                {"type": "SpecificResource", "purpose": "identifying", "source": uri}
                for uri in _uris(answer)
            ),
            *({"type": "TextualBody", "purpose": k, "value": v} for k, v in said.items() if v),
        ],
        "target": {"type": "SpecificResource", "source": source, "selector": selectors},
    }


def write_web_annotations(results: Results, target: BinaryIO) -> None:
    """An AnnotationCollection with one page. Ids follow from the content, so reruns agree."""
    total, digest = 0, uuid.NAMESPACE_URL
    target.write(b'{"@context": %s, "type": "AnnotationCollection"' % dumps(_CONTEXT))
    for document, answers in results:
        for answer in answers:
            annotation = _annotation(document, answer)
            target.write(b",\n" if total else b', "first": {"type": "AnnotationPage", "items": [\n')
            target.write(dumps(annotation))
            total, digest = total + 1, uuid.uuid5(digest, annotation["id"])
    if total:  # a page must have items
        target.write(b'\n], "startIndex": 0, "id": %s}' % dumps(uuid.uuid5(digest, "page").urn))
    target.write(b', "total": %d, "id": %s}\n' % (total, dumps(digest.urn)))


def _ref(answer: Prediction) -> str:
    return "".join(f' ref="{uri}"' for uri in _uris(answer)[:1])


def _with_refs(markup: Markup, answers: list[Prediction], name: str) -> bytes:
    """The <TEI> element's own bytes, with insertions and no other change."""
    [transcript] = Transcriber(markup.element, markup.encoding).transcripts
    tag = transcript.tag[: transcript.tag.rfind(":") + 1] + "placeName"
    outline, insertions, done, unmarked = Outline(markup, transcript), [], 0, 0
    for answer in answers:
        if (span := (answer.start, answer.end)) in transcript.names:
            if (at := transcript.names[span]) is not None:
                insertions.append((at, _ref(answer)))
        elif (found := outline.around(*span)) and found[0] >= done:
            done = found[1]
            insertions += (found[0], f"<{tag}{_ref(answer)}>"), (done, f"</{tag}>")
        else:
            unmarked += 1
    if unmarked:
        log.warning("%s: %d names cross or cut the markup, and are left unmarked.", name, unmarked)
    pieces: list[bytes] = []
    done = 0
    for at, text in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += markup.element[done:at], text.encode(markup.encoding)
        done = at
    return b"".join(pieces) + markup.element[done:]


def _escaped(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text), {"\r": "&#13;"})


def _new_tei(document: Document, answers: list[Prediction]) -> bytes:
    pieces: list[str] = []
    done, text = 0, document.text
    for answer in answers:
        if answer.start >= done:
            name = _escaped(text[answer.start : answer.end])
            pieces += (
                _escaped(text[done : answer.start]),
                f"<placeName{_ref(answer)}>{name}</placeName>",
            )
            done = answer.end
    header, body = _HEADER.format(_escaped(document.id)), "".join(pieces) + _escaped(text[done:])
    return f"<TEI {_TEI}>{header}<text><body><p>{body}</p></body></text></TEI>".encode()


def write_tei(results: Results, target: BinaryIO) -> None:
    """One TEI file comes back as it was, with `ref`s. Several inputs make a teiCorpus."""
    results = iter(results)
    head = list(islice(results, 1))
    first: Markup | None = head[0][0].columns.get(SOURCE) if head else None
    count = first.position[1] if first else 1
    head += islice(results, count)  # all of the first file, and a document of any next one
    markups: list[Markup] = [d.columns[SOURCE] for d, _ in head if SOURCE in d.columns]
    if len(head) == count and [m.position for m in markups] == [(i, count) for i in range(count)]:
        for markup, (document, answers) in zip(markups, head, strict=True):
            target.write(markup.before + _with_refs(markup, answers, document.id) + markup.after)
        return
    several = len(head) != 1
    target.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
    target.write(f"<teiCorpus {_TEI}>{_HEADER.format('')}\n".encode() if several else b"")
    ids = UniqueIds()
    for document, answers in chain(head, results):
        if own := document.columns.get(SOURCE):
            if own.position[0] == 0:
                ids.next_file()
            xml = ids.apply(_with_refs(own, answers, document.id).decode(own.encoding))
            at = len(re.split(r"[\s/>]", xml, maxsplit=1)[0])
            declared = "".join(f" {key}={quoteattr(uri)}" for key, uri in own.namespaces.items())
            target.write(f"{xml[:at]}{declared}{xml[at:]}\n".encode())
        else:
            target.write(_new_tei(document, answers) + b"\n")
    target.write(b"</teiCorpus>\n" if several else b"")
