import gzip
import io
import os
import select
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import COMMAND

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.io.files import MAX_DOCUMENT
from topolocate.tasks.resolve.texts import from_record, read_all, read_texts


def read(source):
    errors = []
    return list(read_texts(source, errors.append)), [str(error) for error in errors]


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "text",
    ["One\r\ntwo\r\n", "[Wire] Oslo", "<b>Oslo</b>", "{sic} Oslo", "A text, they said, in Oslo"]
    + ['<doc id="1">\nOslo\n</doc>'],
)
def test_plain_text_is_kept_as_it_is(tmp_path, text):
    path = saved(tmp_path / "a.txt", text.encode("utf-8-sig"))
    assert read(path) == ([Document("a.txt", text)], [])


def test_a_folder_goes_on_past_bad_files(tmp_path):
    saved(tmp_path / "a.txt", "Zürich".encode("cp1252"))
    saved(tmp_path / "b.txt.gz", gzip.compress(b"Oslo")[:-6])
    saved(tmp_path / "c.pdf", b"%PDF-1.4")
    saved(tmp_path / "d" / "e.txt.gz", gzip.compress(b"Oslo"))
    saved(tmp_path / "README.md", b"About")
    documents, errors = read(tmp_path)
    assert documents == [Document("d/e.txt.gz", "Oslo")]
    causes = ["a.txt: not UTF-8", "b.txt.gz: cut short", "c.pdf: cut short or damaged"]
    assert all(cause in error for cause, error in zip(causes, errors, strict=True))


def test_jsonl_goes_on_past_bad_lines_which_keep_their_positions(tmp_path):
    content = (
        b"{broken\n"
        b'{"text": "Oslo", "split": "any", "labels": [1], "places": ["norway"]}\n'
        b'{"text": "Oslo", "toponyms": [{"start": 0, "end": 9}]}\n'
        b'{"text": "Z\xfcrich"}\n'
        b'{"text": "Oslo", "toponyms": []}\n'
        b'{"id": 0, "text": "Oslo", "toponyms": [{"start": 0, "end": 4}]}\n'
    )
    documents, errors = read(saved(tmp_path / "a.jsonl", content))
    assert documents == [
        Document("1", "Oslo", None, numbered=True),
        Document("4", "Oslo", (), numbered=True),
        Document("0", "Oslo", (Toponym(0, 4, "Oslo"),)),
    ]
    assert all(f"line {n}" in error for n, error in zip((1, 3, 4), errors, strict=True))


def test_a_table_of_texts(tmp_path):
    content = b'id,text\r\n007," In\r\nOslo"\r\nb,Oslo, Norway\r\nc,Rome\r\n'
    documents, [error] = read(saved(tmp_path / "a.csv", content))
    assert documents == [Document("007", " In\r\nOslo"), Document("c", "Rome")]
    assert "row 3" in error


@pytest.mark.parametrize(
    "row", [b'b,"Go," he said\n', b'b,"Never closed\n', b'b,"One\n"two" and\nthree"\n']
)
def test_a_stray_quotation_mark_loses_its_own_row_only(tmp_path, row):
    content = b"id,text\na,Oslo\n" + row + b'c,Rome\nd,"Bern,\nBasel"\n'
    documents, errors = read(saved(tmp_path / "a.csv", content))
    assert [d.text for d in documents] == ["Oslo", "Rome", "Bern,\nBasel"]
    assert "row 3: a quotation mark" in errors[0]


def test_a_table_of_nothing_but_stray_quotation_marks_is_given_up(tmp_path):
    _, errors = read(saved(tmp_path / "a.csv", b"id,text\n" + b'a","x\n' * 5000))
    assert len(errors) < 20 and "The rows after it were not read" in errors[-1]


def test_a_stray_nul_is_not_taken_for_another_encoding(tmp_path):
    text = "Floods closed the port of Mombasa.\0"
    saved(tmp_path / "a.txt", text.encode())
    saved(tmp_path / "b.csv", f"```\nid,text\nb,{text}\n```\n".encode())
    saved(tmp_path / "c.txt", text.encode("utf-16-le"))
    documents, [error] = read(tmp_path)
    assert documents == [Document("a.txt", text), Document("b", text)]
    assert "c.txt" in error


def test_several_sources_give_distinct_ids(tmp_path, caplog):
    names = ["x/a.txt", "y/a.txt", "b.jsonl", "c.jsonl"]
    paths = [saved(tmp_path / n, b'{"text": "A"}' if "json" in n else b"A") for n in names]
    errors = []
    sources = [tmp_path / "x", *paths[1:], tmp_path / "gone", saved(tmp_path / "empty.csv", b"")]
    ids = [document.id for document in read_all(sources, errors.append)]
    assert ids == [str(paths[0]), str(paths[1]), "2", "3"]
    assert len(errors) == 1 and "empty.csv holds no text" in caplog.text


def test_a_live_pipe_is_answered_line_by_line():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "resolve", "-"], **pipes, bufsize=0) as process:
        for name in (b"Oslo", b"Nairobi"):
            process.stdin.write(b'{"text": "In %s", "toponyms": ["%s"]}\n' % (name, name))
            assert select.select([process.stdout], [], [], 120)[0]
            assert name in process.stdout.readline()


def test_one_bad_row_loses_its_own_document_only(tmp_path):
    content = b"id,text,start,end\na,Oslo,x,4\nb,Rome,0,4\na,Oslo,0,4\n"
    documents, [error] = read(saved(tmp_path / "a.csv", content))
    assert [document.id for document in documents] == ["b"]
    assert "row 2: start" in error


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"In Oslo.\r\n\r\nAgain.", [Document("0", "In Oslo.\r\n\r\nAgain.", numbered=True)]),
        (
            b'\xef\xbb\xbf{"text": "A"}\n{"text": "B"}',
            [Document("0", "A", numbered=True), Document("1", "B", numbered=True)],
        ),
        (b'\n{"text": "A"}\n', [Document("0", "A", numbered=True)]),
        (gzip.compress(b'[{"id": "a", "text": "A"}]', mtime=0), [Document("a", "A")]),
        (b"id,text\na,A\n", [Document("a", "A")]),
        (b"", []),
    ],
)
def test_standard_input(monkeypatch, content, expected):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(content)))
    assert read(None) == (expected, [])


def test_a_piped_document_comes_before_the_pipe_ends(monkeypatch):
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with os.fdopen(reader, "rb") as stream, os.fdopen(writer, "wb", 0) as pipe:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream))
        documents = read_texts(None, pytest.fail)
        for text in "AB":
            pipe.write(b'{"text": "%s"}\n' % text.encode())
            assert next(documents).text == text


def test_the_longest_document(tmp_path):
    path = saved(tmp_path / "a.txt", b"word " * (MAX_DOCUMENT // 5))
    assert len(read(path)[0][0].text) == MAX_DOCUMENT
    documents, [error] = read(saved(path, b"word " * (MAX_DOCUMENT // 5 + 1)))
    assert not documents
    assert "over the limit of 20,000,000 characters" in error


def test_a_missing_file_raises(tmp_path):
    with pytest.raises(InputError, match="nowhere.txt: No such file"):
        read(tmp_path / "nowhere.txt")


def test_records_given_in_python():
    record = {"text": "In Oslo", "toponyms": ({"start": np.int64(3), "end": np.int32(7)},)}
    assert from_record(record, 5) == Document(
        "5", "In Oslo", (Toponym(3, 7, "Oslo"),), numbered=True
    )
    with pytest.raises(InputError, match="text 5, toponym 1: .* outside its text"):
        from_record(record | {"text": "In"}, 5)


PIECES = [
    *b'{ } [ ] , ; " \\ : < > 1 -1 null \xff \x00 "text": "toponyms": "start": "end":'.split(),
    *[b"\n", b"\r", b'"Oslo"', b'{"text":"Oslo",', b"id,text,start,end\n", b"<articles>"],
]


@given(st.lists(st.sampled_from(PIECES)), st.sampled_from(["txt", "csv", "jsonl", "xml"]))
def test_any_bytes_give_documents_or_messages(tmp_path_factory, pieces, suffix):
    path = saved(tmp_path_factory.getbasetemp() / f"any.{suffix}", b"".join(pieces))
    documents, errors = read(path)
    assert all(error.startswith(str(path)) for error in errors)
    assert all(d.text[t.start : t.end] == t.text for d in documents for t in d.toponyms or ())


@pytest.mark.parametrize("around", ["```json\n{}\n```", "// saved\r\n{}", "# [1]\n{}\n# end\n"])
def test_a_json_array_between_notes(tmp_path, around):
    content = around.format('[\n{"text": "# Oslo"}\n]').encode()
    assert read(saved(tmp_path / "a.json", content)) == (
        [Document("0", "# Oslo", numbered=True)],
        [],
    )
