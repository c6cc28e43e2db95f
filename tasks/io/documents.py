"""The text of a file that is one document: plain text, HTML, PDF or docx."""

import io
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from topolocate.schemas.errors import InputError, needs
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io import office
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import (
    MAX_DOCUMENT,
    check_elements,
    check_length,
    damaged,
    is_binary,
    not_utf8,
    open_binary,
    read_whole,
    suffix,
)

_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)*+<(!doctype\s+)?html\b", re.IGNORECASE)
_BLOCKS = """address article aside blockquote body caption dd details div dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main ol p pre section summary table td
    th title ul""".split()  # noqa: SIM905
#: What a browser does not show, and what a site puts around every article.
_NOT_TEXT = (
    "//script | //style | //template | //noscript | //svg | //select | //nav | //rt"
    " | //aside[not(ancestor::article)] | //footer[not(ancestor::article)]"
)
#: Word keeps a text box twice, and a tracked move at both its ends.
_SHOWN = "not(ancestor::*[local-name() = 'Fallback' or local-name() = 'moveFrom'])"
_PDFIUM = threading.Lock()  # it is not thread-safe


def plain_text(file: InputFile) -> str:
    if file.head.startswith("PK\x03\x04") or file.start.startswith(b"\xd0\xcf\x11\xe0"):
        raise office.unreadable(file.name)
    if is_binary(file.head) or file.head.startswith("{\\rtf"):
        raise InputError(f"{file.name}: not a text file. Save it as plain text, CSV or JSONL.")
    # Line ends stay as they are, so that offsets point into the user's own file.
    stream = open_binary(file.path, file.name)
    with io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as text:
        try:
            return text.read(MAX_DOCUMENT + 1)
        except UnicodeDecodeError as error:
            raise not_utf8(file.name) from error


def _html(file: InputFile) -> str:
    with needs("Reading HTML", "html"):
        from lxml import etree, html

    content, encoding = read_whole(file.path, file.name), None
    check_elements(file.name, content.count(b"<") // 2)
    with suppress(UnicodeDecodeError):  # other bytes are read as the page declares
        content.decode()
        encoding = "utf-8"
    parser = html.HTMLParser(encoding=encoding, huge_tree=True, remove_comments=True)
    root = etree.fromstring(content, parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise InputError(f"{file.name}: {fatal[0].message.strip()}. Save it as plain text.")
    if root is None:
        return ""
    root.extend(list(root.itersiblings()))  # what follows an early </html>
    for element in root.xpath(_NOT_TEXT):
        element.clear(keep_tail=True)
    pieces = []
    for event, element in etree.iterwalk(root, ("start", "end")):
        text = element.text if event == "start" else element.tail
        pieces.append("\n\n" if element.tag in _BLOCKS else "")
        pieces.append("\n" if (element.tag, event) == ("br", "end") else "")
        pieces.append(re.sub(r"\s+", " ", text or ""))
    lines = (" ".join(line.split()) for line in "".join(pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _pdf(file: InputFile) -> str:
    with needs("Reading PDF", "pdf"):
        import pypdfium2 as pdfium

    pages, length = [], 0
    try:
        with _PDFIUM, open_binary(file.path, file.name) as stream:
            whole = stream if stream.seekable() else read_whole(file.path, file.name)
            with pdfium.PdfDocument(whole) as pdf:
                for page in pdf:
                    pages.append(page.get_textpage().get_text_range().strip())
                    page.close()
                    check_length(file.name, length := length + len(pages[-1]))
    except pdfium.PdfiumError as error:
        if "password" in str(error):
            raise InputError(f"{file.name}: needs a password. Save a copy without one.") from error
        raise damaged(file.name, error) from error
    if not length:
        raise InputError(
            f"{file.name}: the PDF has no text, as when its pages are scanned images. "
            "Give it a text layer by OCR, such as with ocrmypdf."
        )
    if blank := pages.count(""):
        log.warning(
            "%s: %d of %d pages have no text. Scans need OCR.", file.name, blank, len(pages)
        )
    text = re.sub("\r\n?", "\n", "\n\n".join(filter(None, pages)))
    # PDFium writes U+FFFE for a hyphen that ends a line. Before a capital it belongs to the name.
    return re.sub("\ufffe(.?)", lambda rest: rest[1] if rest[1].islower() else f"-{rest[1]}", text)


def _docx(file: InputFile) -> str:
    with needs("Reading docx", "docx"):
        import docx
        from docx.oxml import parse_xml
        from docx.oxml.ns import nsmap
        from lxml import etree

    paragraphs = etree.XPath(f".//w:p[{_SHOWN}]", namespaces=nsmap)
    runs = etree.XPath(f".//w:r[{_SHOWN}]", namespaces=nsmap)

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
