"""Web pages, PDFs and Word documents, and files that are far bigger than they look."""

import gzip
import sys
import zipfile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from topolocate.schemas.errors import TopolocateError
from topolocate.schemas.records import Document
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.corpora import draft
from topolocate.tasks.io import files, office
from topolocate.tasks.resolve.texts import read_texts


def read(path, content=None, **settings):
    if content is not None:
        path.write_bytes(content)
    errors = []
    documents = read_texts(path, errors.append, AnswerSettings(**settings))
    return [d.text for d in documents], [str(error) for error in errors]


def pdf(*pages, letters=None):
    """Each page is a list of lines, or its own drawing. `letters` says what a glyph stands for."""
    pairs = (f"<{ord(g):02x}><{t.encode('utf-16-be').hex()}>" for g, t in (letters or {}).items())
    table = f"begincmap {len(letters or ())} beginbfchar {' '.join(pairs)} endbfchar endcmap"
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b""]
    objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(table), table.encode()))
    for page in pages:
        drawing = page if isinstance(page, bytes) else b"".join(b"(%s) Tj T* " % x for x in page)
        stream = b"BT /F 12 Tf 14 TL 72 700 Td %s ET" % drawing
        objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(stream), stream))
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R/Resources<</Font<</F"
            b"<</Type/Font/Subtype/Type1/Encoding/WinAnsiEncoding/ToUnicode 3 0 R/BaseFont/Plain"
            b"/FontDescriptor<</FontBBox[0 0 500 1000]>>>>>>>>>>" % len(objects)
        )
    kids = b" ".join(b"%d 0 R" % n for n in range(5, len(objects) + 1, 2))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids)
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF"


def placed(*pieces):
    return b"".join(b"1 0 0 1 %d %d Tm (%s) Tj " % piece for piece in pieces)


def office_file(path, change):
    """A small file, with one of its parts changed."""
    if path.suffix == ".docx":
        part, made = "word/document.xml", docx.Document()
        made.add_paragraph("Oslo")
    else:
        part, made = "xl/worksheets/sheet1.xml", openpyxl.Workbook()
        made.active.append(["text"])
    made.save(path)
    with zipfile.ZipFile(path) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, change(content.split(b"?>")[-1]) if name == part else content)
    return path


def test_a_web_page_gives_what_a_reader_sees(tmp_path):
    page = """<!DOCTYPE html><html><head><title>Z&uuml;rich</title><style>a {}</style></head><body>
        <nav><a>Africa</a></nav><article><h1>Floods</h1><p>In <b>N</b>ew<!-- Rome -->
        York&nbsp;and<script>"Bonn"</script> Łódź<br>today<table><tr><td>Oslo<td>Bern</table>
        <footer>Lima</footer></article><footer>London office</footer>"""
    text = "Zürich\n\nFloods\n\nIn New York and Łódź\ntoday\n\nOslo\nBern\nLima"
    assert read(tmp_path / "saved", page.encode()) == ([text], [])
    assert read(tmp_path / "source.txt", page.encode()) == ([page], [])


@pytest.mark.parametrize(
    ("name", "declared", "encoding"),
    [
        ("Zürich", "", "utf-8-sig"),
        ("Zürich", '<meta charset="iso-8859-1">', "utf-8"),
        ("“Zürich”", '<meta content="text/html; charset=iso-8859-1">', "cp1252"),
        ("Москва", '<meta charset="windows-1251">', "cp1251"),
        ("東京", '<meta charset="iso-2022-jp">', "iso-2022-jp"),
    ],
)
def test_a_web_pages_encoding(tmp_path, name, declared, encoding):
    assert read(tmp_path / "a.html", f"{declared}<p>{name}".encode(encoding)) == ([name], [])


def test_an_encoding_given_for_other_files_spoils_no_page_in_silence(tmp_path, caplog):
    page = '<meta charset="%s"><p>Тула'
    assert read(tmp_path / "a.html", (page % "utf-8").encode(), encoding="cp1251")[0] == ["Тула"]
    wrong = (page % "koi8-r").encode("cp1251")
    assert read(tmp_path / "a.html", wrong, encoding="cp1251")[0] == ["Тула"]
    assert "a.html is read as cp1251, but declares koi8-r" in caplog.text


def test_a_page_that_declares_no_encoding_is_not_guessed_at(tmp_path):
    texts, [error] = read(tmp_path / "a.html", "<p>Москва".encode("cp1251"))
    assert not texts and "--encoding" in error
    assert read(tmp_path / "a.html", encoding="cp1251") == (["Москва"], [])


@pytest.mark.parametrize(
    "around",
    [
        "<header><ul><li>Peru<li>Chad</ul></header>",
        '<div role="navigation"><a>Peru</a></div>',
        '<ul class="top menu"><li>Peru</ul>',
        '<div id="footer">Made in Peru</div>',
        "<p hidden>Peru</p>",
        '<p style="color: red; DISPLAY : none">Peru</p>',
        '<span style="visibility:hidden">Peru</span>',
        "<form><label>Ship to Peru</label><input></form>",
        "<select><option>Peru</select>",
        '<div class="cookie-banner"><p>We are in Peru.</p></div>',
        "<aside><nav><p hidden>Peru</p></nav>Chad</aside>",
    ],
)
def test_what_is_around_an_article_is_left_out(tmp_path, around):
    page = f"<title>Floods | Lima Post</title>{around}<h1>Floods</h1><p>Rain in Oslo.</p>{around}"
    assert read(tmp_path / "a.html", page.encode()) == (["Floods\n\nRain in Oslo."], [])


@pytest.mark.parametrize(
    "page",
    [
        "<ul><li><a href=a>Oslo</a><li>Bern</ul>",
        "<figure><img><figcaption>Oslo</figcaption></figure>Bern",
        "<details><summary>Oslo</summary>Bern</details>",
        "<form><input type=hidden><div>Oslo</div>Bern</form>",
        "<form><input><h1>Oslo</h1>Bern</form>",
        "<div class=sidebar><main>Oslo</main></div>Bern",
        "<article><header>Oslo</header><p hidden=until-found>Bern</article>",
        "<form><input name=search><table><td>Oslo<br>Bern</table></form>",
        '<article class="tag-cookies">Oslo</article><article>Bern</article>',
        '<h1>Oslo</h1><div class="hidden md:block">Bern</div>',
        "<div><header><h2>Oslo</h2></header><p>Bern</div>",
        "<h3><button>Oslo</button></h3>Bern",
        "<body><div id=app></div><noscript><p>Oslo<p>Bern</noscript>",
        '<div style="visibility: hidden"><h1>Oslo</h1>Bern<p hidden>Peru</div>',
        "<p><ruby>Os<rp>(</rp><rt>oz</rt><rp>)</rp>lo</ruby> Be&shy;rn",
    ],
)
def test_no_part_of_an_article_is_left_out(tmp_path, page):
    [text], _ = read(tmp_path / "a.html", page.encode())
    assert text.split() == ["Oslo", "Bern"]


def test_no_text_is_lost_to_deep_nesting_or_an_early_end(tmp_path):
    assert read(tmp_path / "a.html", b"<font>" * 500 + b"Oslo") == (["Oslo"], [])
    texts, errors = read(tmp_path / "a.html", b"<font>" * 5000 + b"Oslo")
    assert texts == ["Oslo"] or (not texts and "a.html" in errors[0])
    [text], _ = read(tmp_path / "a.html", b"<html><body>Oslo</body></html><p>Rome</p>")
    assert text.split() == ["Oslo", "Rome"]


def test_a_pdf(tmp_path, caplog):
    content = pdf([b"In Z\xfcrich, Spring-", b"field and Baden-", b"Baden"], [], [b"Oslo"])
    text = "In Zürich, Springfield and Baden-Baden\n\nOslo"
    assert read(tmp_path / "a.pdf", content) == ([text], [])
    assert "1 of 3 pages have no text" in caplog.text
    assert read(tmp_path / "a.pdf.gz", gzip.compress(content)) == ([text], [])


LEFT = [b"We sailed from Port", b"Said on to Dar es", b"Salaam in the spring."]
RIGHT = [b"They rode from Addis", b"Ababa down to Lake", b"Turkana in the rain."]


@pytest.mark.parametrize(("by_rows", "leading"), [(True, 14), (False, 14), (False, 30)])
def test_a_pdf_in_two_columns(tmp_path, by_rows, leading):
    columns = ((72, LEFT), (320, RIGHT))
    pieces = [(x, 700 - leading * n, t) for x, lines in columns for n, t in enumerate(lines)]
    pieces.sort(key=lambda piece: -piece[1] * by_rows)
    [text], _ = read(tmp_path / "a.pdf", pdf(placed(*pieces)))
    assert text.encode().split(b"\n") == LEFT + RIGHT


def test_a_table_in_a_pdf_is_read_by_rows(tmp_path):
    cells = (72, 700, b"Paris"), (300, 700, b"Texas"), (72, 686, b"Perth"), (300, 686, b"Scotland")
    assert read(tmp_path / "a.pdf", pdf(placed(*cells)))[0] == ["Paris\nTexas\nPerth\nScotland"]


@pytest.mark.parametrize("ligature", ["لأ", "\ufef7"])
@pytest.mark.parametrize("from_the_right", [False, True])
def test_a_pdf_from_right_to_left(tmp_path, ligature, from_the_right):
    letters = {"a": "ا", "b": ligature, "c": "ق", "d": "ص", "e": "ر"}
    pieces = [(72 + 6 * n, 700, bytes([glyph])) for n, glyph in enumerate(b".12.5 edcba")]
    content = pdf(placed(*(pieces[::-1] if from_the_right else pieces)), letters=letters)
    assert read(tmp_path / "a.pdf", content) == (["الأقصر 12.5."], [])


@pytest.mark.parametrize(
    ("drawing", "text"),
    [
        (b"(Shef#eld) Tj", "Sheffield"),
        (b"[(Z\xa8) 500 (urich)] TJ", "Zürich"),
        (b"(In ) Tj /Span <</ActualText (Oslo)>> BDC (sOlo) Tj EMC", "In Oslo"),
        (b"3 Tc (NEW YORK) Tj", "NEW YORK"),
        (b"(In @) Tj T* (&) Tj", "In 札幌"),
        (b"0 1 -1 0 300 300 Tm (In Oslo) Tj", "In Oslo"),
    ],
)
def test_a_pdfs_glyphs_become_letters(tmp_path, drawing, text):
    content = pdf(drawing, letters={"#": "\ufb01", "@": "札", "&": "幌"})
    assert read(tmp_path / "a.pdf", content) == ([text], [])


def test_a_scanned_pdf_says_that_it_has_no_text(tmp_path):
    texts, [error] = read(tmp_path / "a.pdf", pdf([], []))
    assert not texts and "a.pdf: the PDF has no text" in error and "OCR" in error


def test_a_word_document(tmp_path):
    made = docx.Document()
    made.add_heading("Floods")
    paragraph = made.add_paragraph("In Zü")
    paragraph.add_run("rich\tand ").bold = True
    for tracked in (
        "<w:del {}><w:r><w:delText>Bonn</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>Rome</w:t></w:r></w:ins>",
        "<w:r {}><w:rPr><w:vanish/></w:rPr><w:t>Peru</w:t></w:r>",
        "<w:r {}><w:ruby><w:rt><w:r><w:t>rōma</w:t></w:r></w:rt>"
        "<w:rubyBase><w:r><w:t>!</w:t></w:r></w:rubyBase></w:ruby></w:r>",
        "<w:r {}><w:pict><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></w:pict></w:r>",
    ):
        paragraph._p.append(parse_xml(tracked.format(nsdecls("w"))))
    made.add_table(1, 1).cell(0, 0).text = "Oslo"
    made.save(tmp_path / "letter")
    text = "Floods\n\nIn Zürich\tand Rome!\n\nBoxed\n\nOslo"
    assert list(read_texts(tmp_path, pytest.fail)) == [Document("letter", text)]


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx"])
def test_office_files_that_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(office, "FREE_EXPANSION", 2**20)
    for change, message in [
        (lambda xml: b'<!DOCTYPE a [<!ENTITY e "Oslo">]>' + xml, "declares XML entities"),
        (lambda xml: xml + b" " * 2**24, "expands to more than 200 times"),
        (lambda xml: xml[:-30], "cut short or damaged"),
    ]:
        texts, [error] = read(office_file(tmp_path / name, change))
        assert not texts and f"{name}: {message}" in error


@pytest.mark.parametrize("name", ["a.doc", "a.xls"])
def test_an_old_office_file_says_how_to_save_it(tmp_path, name):
    _, [error] = read(tmp_path / name, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500))
    assert "Save it as .xlsx, .docx" in error


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("pdfminer.converter", "pdf"),
        ("resiliparse.extract.html2text", "html"),
        ("docx", "docx"),
        ("openpyxl", "xlsx"),
        ("python_calamine", "xls"),
    ],
)
def test_a_missing_library_says_what_to_install(tmp_path, monkeypatch, module, name):
    path = tmp_path / f"a.{name}"
    if name.endswith("x"):
        office_file(path, bytes)
    else:
        path.write_bytes({"pdf": pdf([b"Oslo"]), "xls": office.OLE}.get(name, b"Oslo"))
    for reader in ("pdf", "web_page"):
        monkeypatch.delitem(sys.modules, f"topolocate.tasks.io.{reader}", raising=False)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(TopolocateError, match=rf"pip install .*\[{name}\]"):
        read(path)


@pytest.mark.parametrize(
    ("name", "first", "filler"),
    [
        ("a.jsonl", b'{"text": "A"}\n', b'{"text": "A"}\n'),
        ("a.csv", b"id,text\n", b"a,A\n"),
        ("a.xml", b"<articles>", b"<article><text>A</text></article>"),
    ],
)
def test_past_the_limit_of_expansion_little_is_parsed(tmp_path, monkeypatch, name, first, filler):
    monkeypatch.setattr(files, "FREE_EXPANSION", 2**23)
    content = gzip.compress(first + filler.replace(b"A", b"A" * 1000) * 2**14)
    texts, [error] = read(tmp_path / f"{name}.gz", content)
    assert len(texts) < 1000 and "more than 200 times" in error


@pytest.mark.parametrize(
    ("name", "first", "filler", "message"),
    [
        ("a.jsonl", b'{"text": "A"}\n', b"\n", "hold nothing"),
        ("a.jsonl", b'{"text": "A"}\n', b"# note\n", "hold nothing"),
        ("a.jsonl", b'{"text": "A"}\n', b"{}\n", "faults in a row"),
        ("a.jsonl", b'{"text": "A"}\n', b"x\n", "faults in a row"),
        ("a.json", b'[{"text": "A"}', b",0", "faults in a row"),
        ("a.csv", b"id,text\na,A\n", b"\n", "hold nothing"),
        ("a.csv", b"id,text\na,A\n", b" , \r\n", "hold nothing"),
        ("a.csv", b"id,text\na,A\n", b"id,text\n", "hold nothing"),
        ("a.csv", b"id,text\na,A\n", b"a,b,c\n", "faults in a row"),
        ("a.csv", b"id,text,toponym\na,A,A\n", b"\n", "hold nothing"),
        ("a.xml", b"<articles><article><text>A</text></article>", b"<a/>", "elements"),
    ],
)
def test_a_file_of_next_to_nothing_is_given_up(tmp_path, monkeypatch, name, first, filler, message):
    monkeypatch.setattr(files, "MAX_BLANKS", 100)
    monkeypatch.setattr(files, "MAX_ELEMENTS", 100)
    monkeypatch.setattr(draft, "MAX_REFUSALS", 20)
    texts, errors = read(tmp_path / name, first + filler * 1000)
    assert texts == ["A"] and len(errors) <= 21 and message in errors[-1]


def test_text_after_a_long_blank_is_not_lost(tmp_path):
    [text], _ = read(tmp_path / "a.txt", b"\n" * files.HEAD + b"Oslo")
    assert text.endswith("Oslo")
