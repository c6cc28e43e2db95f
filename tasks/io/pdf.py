"""The text layer of a PDF, in reading order."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import groupby
from typing import Any

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import (
    LAParams,
    LTChar,
    LTContainer,
    LTPage,
    LTTextLine,
    LTTextLineHorizontal,
)
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.utils import decode_text

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import check_length, failures, read_whole

log = logging.getLogger("topolocate")
logging.getLogger("pdfminer").setLevel(logging.ERROR)  # it warns of colours and font boxes

_LAYOUT = LAParams(detect_vertical=True)
#: A block with fewer words to a line is the column of a table, which is read by rows.
_PROSE_WORDS = 3
_UNKNOWN = "\ufffd"
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
#: Ligatures, and the shapes that an Arabic letter takes in a word.
_PRESENTATION_FORMS = re.compile("[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]+")
_UNSPACED = "\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
#: A heading with gaps between its letters.
_SPACED_OUT = re.compile(r"\s*(\S\s+){3,}\S?")
#: TeX draws an accent as a glyph of its own, just before its letter.
_ACCENTS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c",
        strict=True,
    )
)


class _Resources(PDFResourceManager):
    def get_font(self, objid: object, spec: Any) -> Any:
        font = super().get_font(objid, spec)
        if not any(font.widths.values()):  # each letter would be taken for a line
            font.widths, font.default_width = {}, font.default_width or 500
        return font


class _Device(PDFPageAggregator):
    """Takes a span's ActualText for its glyphs, as scripts that reorder their letters need."""

    def begin_page(self, page: PDFPage, ctm: Any) -> None:
        super().begin_page(page, ctm)
        self._spans: list[tuple[Any, int, object]] = []

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        actual = props.get("ActualText") if isinstance(props, dict) else None
        self._spans.append((self.cur_item, len(self.cur_item), actual))

    def end_tag(self) -> None:
        if not self._spans:
            return
        container, start, actual = self._spans.pop()
        if isinstance(actual, bytes) and (glyphs := list(_glyphs(container._objs[start:]))):
            for glyph in glyphs:
                glyph._text = ""
            max(glyphs, key=lambda glyph: glyph.width)._text = decode_text(actual)

    def handle_undefined_char(self, font: Any, cid: int) -> str:
        return _UNKNOWN

    def paint_path(self, *_: Any, **__: Any) -> None:
        """Drawings hold no text."""


def _glyphs(items: Iterable[Any]) -> Iterator[LTChar]:
    for item in items:
        if isinstance(item, LTChar):
            yield item
        elif isinstance(item, LTContainer):
            yield from _glyphs(item)


def _direction(glyph: str) -> str | None:
    """Digits run from left to right in every script."""
    kinds = set(map(unicodedata.bidirectional, glyph))
    return "R" if kinds & {"R", "AL"} else "L" if kinds & {"L", "EN", "AN"} else None


def _logical(line: LTTextLine) -> str:
    """Reverse glyphs, and not characters: the letters of a ligature are in order already."""
    drawn: list[str] = []
    edge = line.x0
    for glyph in sorted(_glyphs(line), key=lambda glyph: glyph.x0 + glyph.x1):
        if all(map(unicodedata.combining, text := glyph.get_text())):
            edge = max(edge, glyph.x1)  # a vowel point may be drawn on either side of its letter
            continue
        if glyph.x0 - edge > _LAYOUT.word_margin * glyph.height:
            drawn.append(" ")
        drawn.append(text)
        edge = max(edge, glyph.x1)
    directions = list(map(_direction, drawn))
    main, other = "RL" if directions.count("R") >= directions.count("L") else "LR"
    # Spaces and punctuation run against the line only between two glyphs that do.
    marks = "".join(direction or "-" for direction in directions)
    marks = re.sub(f"(?<={other})-+(?={other})", lambda gap: other * len(gap[0]), marks)
    runs = [
        (mark, [glyph for _, glyph in run])
        for mark, run in groupby(zip(marks.replace("-", main), drawn, strict=True), lambda p: p[0])
    ]
    runs = runs[::-1] if main == "R" else runs
    return "".join("".join(run[::-1] if mark == "R" else run) for mark, run in runs)


def _line(line: LTTextLine) -> str:
    text = line.get_text()
    if isinstance(line, LTTextLineHorizontal) and _RIGHT_TO_LEFT.search(text):
        text = _logical(line)
    elif _SPACED_OUT.fullmatch(text) and " " in (drawn := [g.get_text() for g in _glyphs(line)]):
        text = "".join(drawn)  # the line has spaces of its own, so its other gaps are none
    return " ".join(text.split())


def _accented(glyphs: Iterable[LTChar]) -> list[LTChar]:
    kept: list[LTChar] = []
    for glyph in glyphs:
        accent = _ACCENTS.get(kept[-1].get_text()) if kept else None
        if accent and glyph.get_text().isalpha() and glyph.hoverlap(kept[-1]) > glyph.width / 3:
            glyph._text = unicodedata.normalize("NFC", glyph._text.replace("ı", "i") + accent)
            kept.pop()
        kept.append(glyph)
    return kept


def _page(page: LTPage) -> str:
    """Lines come as they are drawn, but a paragraph is kept whole where columns alternate."""
    if not (glyphs := _accented(_glyphs(page))):
        return ""
    lines = [line for line in page.group_objects(_LAYOUT, glyphs) if line.get_text().strip()]
    drawn = {line: number for number, line in enumerate(lines)}
    order = dict(drawn)
    for block in page.group_textlines(_LAYOUT, lines):
        texts = [line.get_text() for line in block]
        words = sum(len(text.split()) + len(_UNSPACED_LETTER.findall(text)) / 2 for text in texts)
        if words >= _PROSE_WORDS * len(texts):
            order |= dict.fromkeys(block, min(map(drawn.__getitem__, block)))
    return "\n".join(map(_line, sorted(lines, key=order.__getitem__)))


def _pages(file: InputFile) -> Iterator[str]:
    device = _Device(resources := _Resources())
    interpreter = PDFPageInterpreter(resources, device)
    content = read_whole(file.path, file.name)
    with failures(file.name):
        try:
            for page in PDFPage.get_pages(BytesIO(content[content.find(b"%PDF-") :])):
                interpreter.process_page(page)
                yield _page(device.get_result())
        except PDFEncryptionError as error:
            raise InputError(f"{file.name}: needs a password. Save a copy without one.") from error


def pdf_text(file: InputFile) -> str:
    pages, length = [], 0
    for page in _pages(file):
        check_length(file.name, length := length + len(page))
        pages.append(page if page.count(_UNKNOWN) < len("".join(page.split())) / 2 else "")
    if not any(pages):
        raise InputError(
            f"{file.name}: the PDF has no text that can be read, as when its pages are scanned "
            "images. Give it a text layer by OCR, such as with ocrmypdf."
        )
    if blank := pages.count(""):
        log.warning(
            "%s: %d of %d pages have no text. Scans need OCR.", file.name, blank, len(pages)
        )
    text = "\n\n".join(filter(None, pages))
    text = _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    text = re.sub(f"(?<=[{_UNSPACED}])\n(?=[{_UNSPACED}])|\xad\n?", "", text)
    # A hyphen that ends a line belongs to the name if a capital follows.
    return re.sub(r"(?<=\w)[-‐]\n(?=(\w))", lambda after: "" if after[1].islower() else "-", text)
