"""The text of a file that is one document: plain text, HTML, PDF or docx."""

import re
from collections.abc import Callable, Iterator

from topolocate.schemas.errors import InputError, needs
from topolocate.tasks.io import office
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import MAX_DOCUMENT, is_binary, suffix

_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)*+<(!doctype\s+)?html\b", re.IGNORECASE)
#: Word keeps a text box twice, and a tracked move at both its ends. `rt` is a ruby's reading.
_SHOWN = "not(ancestor::*[local-name() = 'Fallback'] or ancestor::w:moveFrom or ancestor::w:rt)"
_HIDDEN = "w:rPr/w:vanish[not(@w:val = '0' or @w:val = 'false' or @w:val = 'off')]"


def check_plain(file: InputFile) -> None:
    """Refuse what is no text at all."""
    if file.start.startswith((b"PK\x03\x04", office.OLE)):
        raise office.unreadable(file.name)
    if is_binary(file.head) or file.head.startswith("{\\rtf"):
        raise InputError(
            f"{file.name}: not a text file. Save it as plain text, CSV or JSONL. "
            "If it is UTF-16 text, give --encoding utf-16-le."
        )


def plain_text(file: InputFile) -> str:
    check_plain(file)
    # Line ends stay as they are, so that offsets point into the user's own file.
    with file.open_text() as text:
        return text.read(MAX_DOCUMENT + 1)


def _html(file: InputFile) -> str:
    with needs("Reading HTML", "html"):
        from topolocate.tasks.io.web_page import page_text
    return page_text(file)


def _pdf(file: InputFile) -> str:
    with needs("Reading PDF", "pdf"):
        from topolocate.tasks.io.pdf import pdf_text
    return pdf_text(file)


def _docx(file: InputFile) -> str:
    with needs("Reading docx", "docx"):
        import docx
        from docx.oxml import parse_xml
        from docx.oxml.ns import nsmap
        from lxml import etree

    paragraphs = etree.XPath(f".//w:p[{_SHOWN}]", namespaces=nsmap)
    runs = etree.XPath(f".//w:r[{_SHOWN} and not({_HIDDEN})]", namespaces=nsmap)

    def texts(root: etree._Element) -> Iterator[str]:
        for paragraph in paragraphs(root):
            # Those of a text box inside it come with their own paragraphs.
            own = (r for r in runs(paragraph) if next(r.iterancestors(paragraph.tag)) is paragraph)
            yield "".join(run.text for run in own)

    with office.opened(file.path, file.name, whole=True) as stream:
        main = docx.Document(stream).part
        notes = (r.target_part for r in main.rels.values() if r.reltype.endswith("notes"))
        roots = main.element, *(parse_xml(part.blob) for part in notes)
        return "\n\n".join(text for root in roots for text in texts(root) if text.strip())


def reader_of(file: InputFile) -> Callable[[InputFile], str] | None:
    """How to get the text, if the file is a PDF, a Word document or a web page."""
    ending = suffix(file.path)
    if file.start.startswith(b"%PDF-") or (ending == ".pdf" and b"%PDF-" in file.start[:1024]):
        return _pdf
    if file.start.startswith(b"PK") and office.office_kind(file.path) == "docx":
        return _docx
    if ending in (".html", ".htm", ".xhtml") or (ending != ".txt" and _PAGE.match(file.head)):
        return _html
    return None
