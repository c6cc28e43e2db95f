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
from topolocate.tasks.corpora import draft
from topolocate.tasks.io import files, office
from topolocate.tasks.resolve.texts import read_texts


def read(path, content=None):
    if content is not None:
        path.write_bytes(content)
    errors = []
    return [d.text for d in read_texts(path, errors.append)], [str(error) for error in errors]


def pdf(*pages):
    """Each page is a list of lines."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b""]
    for lines in pages:
        stream = b"BT /F 12 Tf 14 TL 72 700 Td %s ET" % b"".join(b"(%s) Tj T* " % x for x in lines)
        objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(stream), stream))
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R/Resources<</Font<</F"
            b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>>>"
            % len(objects)
        )
    kids = b" ".join(b"%d 0 R" % n for n in range(4, len(objects) + 1, 2))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids)
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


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
    text = "Zürich\n\nFloods\n\nIn New York and Łódź\ntoday\n\nOslo\n\nBern\n\nLima"
    assert read(tmp_path / "saved", page.encode()) == ([text], [])
    assert read(tmp_path / "source.txt", page.encode()) == ([page], [])


@pytest.mark.parametrize(
    ("name", "declared", "encoding"),
    [
        ("Zürich", "", "utf-8-sig"),
        ("Zürich", '<meta charset="iso-8859-1">', "utf-8"),
        ("Zürich", "", "cp1252"),
        ("Москва", '<meta charset="windows-1251">', "cp1251"),
    ],
)
def test_a_web_pages_encoding(tmp_path, name, declared, encoding):
    assert read(tmp_path / "a.html", f"{declared}<p>{name}".encode(encoding)) == ([name], [])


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
        "<w:r {}><w:pict><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></w:pict></w:r>",
    ):
        paragraph._p.append(parse_xml(tracked.format(nsdecls("w"))))
    made.add_table(1, 1).cell(0, 0).text = "Oslo"
    made.save(tmp_path / "letter")
    text = "Floods\n\nIn Zürich\tand Rome\n\nBoxed\n\nOslo"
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
    [("pypdfium2", "pdf"), ("lxml", "html"), ("docx", "docx"), ("openpyxl", "xlsx")],
)
def test_a_missing_library_says_what_to_install(tmp_path, monkeypatch, module, name):
    path = tmp_path / f"a.{name}"
    if name.endswith("x"):
        office_file(path, bytes)
    else:
        path.write_bytes(pdf([b"Oslo"]) if name == "pdf" else b"Oslo")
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
