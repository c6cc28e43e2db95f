"""Tables, encodings, ids and folders: nothing is lost or misread in silence."""

import io
import json
import sys
import zipfile
from datetime import date
from types import SimpleNamespace

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.resolve.ids import Ids
from topolocate.tasks.resolve.lines import read_rows
from topolocate.tasks.resolve.texts import read_texts


def read(path, content=None, **settings):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    errors = []
    documents = list(read_texts(path, errors.append, AnswerSettings(**settings)))
    return [(d.id, d.text) for d in documents], [str(error) for error in errors]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16", "utf-16-be", "shift_jis"])
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.txt", "%s"),
        ("a.csv", "id;text\r\na;%s\r\n"),
        ("a.jsonl", '{"text": "%s"}\n'),
        ("a.json", '[{"text": "%s"}]'),
        ("a.html", "<html><p>%s"),
    ],
)
def test_an_encoding_is_named_and_never_guessed(tmp_path, monkeypatch, encoding, name, form):
    content = (form % "In the town of Тула").encode(encoding)
    found, errors = read(tmp_path / name, content)
    assert not found and "--encoding" in errors[0]
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(content)))
    for source in (tmp_path / name, None):
        [(_, text)], errors = read(source, encoding=encoding)
        assert (text, errors) == ("In the town of Тула", [])


def test_the_wrong_encoding_is_not_used_in_silence(tmp_path, caplog):
    assert "not shift_jis text" in read(tmp_path / "a.txt", b"Z\xfc", encoding="sjis")[1][0]
    read(tmp_path / "a.txt", "Zürich", encoding="cp1252")
    assert "a.txt is read as cp1252, but seems to be UTF-8" in caplog.text


def test_a_corpus_in_another_encoding(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("text,toponym\nIn Köln,Köln\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"row 2: not UTF-8.*`encoding` under \[corpora"):
        list(iter_corpus(path))
    assert [d.text for d in iter_corpus(path, encoding="cp1252")] == ["In Köln"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# To Oslo\n\n| ID | Text |\n|---|---|\n| 1 | Tent |\n"),
        ("a.md", "| ID | Text |\n|---|---|\n| 1 | Tent |\n\nOslo\n"),
        ("a.txt", "We left Oslo.\n\nid\tcontent\n1\tTent\n"),
        ("notes", "id;body\n1;Tent\n\nThen on to Oslo\n"),
    ],
)
def test_prose_that_holds_a_table_is_prose(tmp_path, name, text):
    assert read(tmp_path / name, text) == ([(name, text)], [])


def test_a_table_by_another_name_is_a_table(tmp_path, caplog):
    assert read(tmp_path / "a.md", "|id|text|\n|:---|---|\n|a|Oslo|\n") == ([("a", "Oslo")], [])
    assert read(tmp_path / "a.txt", "Log\t\nid\ttext\na\tOslo\n") == ([("a", "Oslo")], [])
    assert "without the title 'Log'" in caplog.text


@pytest.mark.parametrize(
    ("other", "value", "warned"),
    [
        ("content", "In Bern", True),
        ("story", "The river rose over its banks in the old town of Bern", True),
        ("content", "Oslo", False),
        ("desk", "Northern Europe", False),
    ],
)
def test_a_second_column_of_text_is_named(tmp_path, caplog, other, value, warned):
    records = [{"text": "Oslo"}] + [{"text": "Oslo", other: value}] * 2
    read(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))
    read(tmp_path / "a.csv", f"text,{other}\nOslo,\nOslo,{value}\nOslo,{value}\n")
    assert caplog.text.count(f"--text-column 'text' --text-column '{other}'") == 2 * warned


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["1", "", "5"], ["1", "#1", "5"]),
        (["", "0"], ["0", "0#2"]),
        (["a", "a", "a#2", ""], ["a", "a#2", "a#2#2", "3"]),
    ],
)
def test_ids_tell_documents_apart(tmp_path, caplog, given, expected):
    rows = "".join(f"{doc_id},Text {n}\n" for n, doc_id in enumerate(given))
    found, errors = read(tmp_path / "a.csv", "id,text\n" + rows)
    assert ([doc_id for doc_id, _ in found], errors) == (expected, [])
    assert caplog.text.count("is called") == 1


def test_ids_are_kept_apart_across_files_only_where_they_meet(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,Oslo\n3,Bern\n")
    (tmp_path / "b.csv").write_text("text\nLima\nRome\n")
    (tmp_path / "c.csv").write_text("id,text\n1,Oslo\n3,Graz\n")
    assert [doc_id for doc_id, _ in read(tmp_path)[0]] == ["1", "3", "2", "#3", "1", "3#2"]


@given(st.lists(st.text("012#", max_size=3)))
def test_no_two_texts_share_an_id(given):
    ids = Ids()
    documents = [Document(i or str(n), str(n), numbered=not i) for n, i in enumerate(given)]
    assert len({ids.distinct(document, "here").id for document in documents}) == len(given)


@pytest.mark.parametrize("delimiter", "\t,;")
def test_two_stray_quotation_marks_swallow_no_rows(tmp_path, caplog, delimiter):
    content = 'id,text\nr9,"Oslo\nr10,Bern\nr11,Lima 5"\nr12,"Rome,\nItaly"\n'
    found, errors = read(tmp_path / "a.csv", content.replace(",", delimiter))
    texts = ['"Oslo', "Bern", 'Lima 5"', f"Rome{delimiter}\nItaly"]
    assert ([text for _, text in found], errors) == (texts, [])
    assert "row 2: the quotation marks around 3 lines are taken as text" in caplog.text


@pytest.mark.parametrize(
    ("header", "row", "warned"),
    [
        ("name,text", 'Ann,"Oslo\nBob,Bern\nCid,Lima 5"', True),
        ("name;text", 'Ann;"Oslo\nBob;Bern; or Graz\nCid;Lima 5"', True),
        ("text", '"Oslo\nBern 5"', True),
        ("id,text", '1,"Floods\n12,500 fled Goma"', True),
        ("id,text", '1,"Floods\n2, 3 and 4 May"', False),
        ("name,text", 'Ann,"Floods\nIn Paris, Texas"', False),
        ("text", '"Floods\n\nIn Oslo"', False),
    ],
)
def test_a_cell_that_may_be_rows_is_kept_and_named_once(tmp_path, caplog, header, row, warned):
    found, errors = read(tmp_path / "a.csv", f"{header}\n{row}\n{row}\n")
    assert ([text for _, text in found], errors) == ([row.split('"')[1]] * 2, [])
    assert caplog.text.count("quotation marks make one cell") == warned


def test_tabs_need_no_quoting(tmp_path, caplog):
    content = 'id\ttext\na\t"Go" to Oslo\nb\t"Bern\nc\tLima\n'
    assert read(tmp_path / "a.tsv", content) == (
        [("a", '"Go" to Oslo'), ("b", '"Bern'), ("c", "Lima")],
        [],
    )
    read(tmp_path / "a.tsv", content.replace("Lima", 'Lima"'))
    assert "row 3: quotation marks make one cell of 2 lines" in caplog.text


def formulas(path, saved):
    book = openpyxl.Workbook()
    for row in (["id", "text", "n"], ["a", "Oslo", "=1+1"], ["b", '="Be"&"rn"'], ["c", "Lima"]):
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as made, zipfile.ZipFile(path, "w") as package:
        for name in made.namelist():
            start, cell, rest = made.read(name).partition(b'<c r="B3"')
            package.writestr(name, start + cell + (cell and saved + rest[rest.index(b"</c>") :]))
    return path


@pytest.mark.parametrize("settings", [{}, {"text_column": "text"}])
@pytest.mark.parametrize("value", [b"", b"<v></v>", b"<v>0</v>"])
def test_a_formula_with_no_value_is_refused_where_it_is_used(tmp_path, settings, value):
    path = formulas(tmp_path / "a.xlsx", b"><f>D1</f>" + value)
    found, [error] = read(path, **settings)
    assert found == [("a", "Oslo"), ("c", "Lima")]
    assert "row 3: the formula in B3 has no saved value" in error
    assert "the formula in C2" in read(path, keep="n")[1][0]


@pytest.mark.parametrize("value", ["Bern", ""])
def test_a_formula_gives_its_saved_value(tmp_path, value):
    path = formulas(tmp_path / "a.xlsx", f' t="str"><f>D1</f><v>{value}</v>'.encode())
    assert read(path) == ([("a", "Oslo"), ("b", value), ("c", "Lima")], [])


def xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for column, value in enumerate(["ID", "Text", "Day"], 1):
        sheet.write(2, column, value)
    sheet.write(3, 1, 7)
    sheet.write(3, 2, "In Łódź")
    sheet.write(3, 3, date(2024, 1, 5), xlwt.easyxf(num_format_str="yyyy-mm-dd"))
    book.save(path)


def ods(path, last='<table:table-cell office:value-type="date" office:date-value="2024-01-05"/>'):
    text = '<table:table-cell office:value-type="string"><text:p>%s</text:p></table:table-cell>'
    seven = '<table:table-cell office:value-type="float" office:value="7"/>'
    rows = "".join(text % t for t in ("ID", "Text", "Day")), seven + text % "In Łódź" + last
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest/>")
        package.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            '<table:table table:name="Data">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )


@pytest.mark.parametrize("make", [xls, ods])
def test_other_workbooks(tmp_path, make):
    make(path := tmp_path / "saved")
    documents = list(read_texts(path, pytest.fail, AnswerSettings(keep="all")))
    assert documents == [Document("7", "In Łódź", columns={"Day": date(2024, 1, 5)})]
    found, [error] = read(tmp_path / f"a.{make.__name__}", path.read_bytes()[:700])
    assert not found and "damaged" in error


def test_a_formula_with_no_value_in_ods(tmp_path):
    ods(tmp_path / "a.ods", '<table:table-cell table:formula="of:=1+1"/>')
    assert "has no saved value" in read(tmp_path / "a.ods")[1][0]


def test_a_folders_skipped_files_are_named(tmp_path, caplog):
    for name in ("a.txt", "README.md", "old/b.txt.bak", ".drafts/c.txt", ".DS_Store"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Oslo")
    assert read(tmp_path) == ([("a.txt", "Oslo")], [])
    assert ": '.drafts', 'README.md', 'old/b.txt.bak'." in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "faults"),
    [
        ("a.txt", "\r\nOslo, Norway\r\n\r\nBern\r\n", 0),
        ("a.csv", "locality\n\nOslo, Norway\n\nBern\n\n", 0),
        ("a.csv", 'n,locality\n,\n2,"Oslo, Norway"\n3,a,b\n4,Bern\n,\n', 1),
        ("occurrence.txt", "n\tlocality\n1\t\n2\tOslo, Norway\n\t\n4\tBern\n", 0),
        ("a.jsonl", '{"text": null}\n{"locality": "Oslo, Norway"}\n{"a\n{"text": "Bern"}', 1),
        ("a.json", '[null, "Oslo, Norway", {"a": 1}, "Bern"]', 1),
    ],
)
def test_every_row_is_kept(tmp_path, name, content, faults):
    (tmp_path / name).write_bytes(content.encode())
    errors = []
    rows = read_rows([tmp_path / name], errors.append, AnswerSettings(), {"text": ("locality",)})
    assert [row.text("text") for row in rows] == ["", "Oslo, Norway", "", "Bern"]
    assert len(errors) == faults
