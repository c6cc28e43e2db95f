"""Tables of texts as users have them, and the columns that they name."""

import csv
import io
import json
import logging
import sys
from datetime import date, datetime
from types import SimpleNamespace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Toponym
from topolocate.schemas.resolve import ResolveSettings
from topolocate.tasks.corpora.read import iter_corpus
from topolocate.tasks.resolve.texts import from_record, read_texts

STORIES = [
    {"Ref": "007", "Headline": "Oslo floods", "Story": "Rain fell\non Bergen.", "Desk": "North"},
    {"Ref": "008", "Headline": None, "Story": "=Rome is dry.", "Desk": None},
]
TABLES = pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx", "parquet"])


def saved(folder, format, rows):
    path = folder / f"a.{format}"
    grid = [list(rows[0]), *(list(row.values()) for row in rows)]
    if format == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(grid)
    elif format == "jsonl":
        path.write_text("\n".join(json.dumps(row) for row in rows))
    elif format == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    else:
        workbook(path, Sheet=grid)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, grid in sheets.items():
        sheet = book.create_sheet(title)
        for row in grid:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path


def read(source, **settings):
    errors = []
    documents = list(read_texts(source, errors.append, ResolveSettings(**settings)))
    return documents, [str(error) for error in errors]


def sheet(folder, content):
    (folder / "a.csv").write_text(content)
    return read(folder / "a.csv")


@TABLES
def test_named_columns(tmp_path, format):
    path = saved(tmp_path, format, STORIES)
    assert read(path, text_column=["headline", "Story"], id_column="ref", keep="desk") == (
        [
            Document("007", "Oslo floods\n\nRain fell\non Bergen.", columns={"desk": "North"}),
            Document("008", "\n\n=Rome is dry.", columns={"desk": None}),
        ],
        [],
    )


@TABLES
def test_all_is_every_column_but_the_text_and_the_id(tmp_path, format):
    path = saved(tmp_path, format, [row | {"Near": "NO"} for row in STORIES])
    documents, _ = read(path, text_column="Story", id_column="Ref", keep="all")
    assert documents[0].columns == {"Headline": "Oslo floods", "Desk": "North", "near": "NO"}
    documents, _ = read(path, text_column="Story", context="desk")
    assert documents[0].columns == {"desk": "North", "near": "NO"}


@TABLES
@pytest.mark.parametrize("setting", ["text_column", "id_column", "keep", "context"])
def test_an_unknown_column_lists_those_there_are(tmp_path, format, setting):
    path = saved(tmp_path, format, STORIES)
    documents, [error] = read(path, **{"text_column": "Story", setting: "Tale"})
    assert not documents
    assert "no column named Tale. The columns are 'Ref', 'Headline', 'Story', 'Desk'." in error


@TABLES
def test_with_no_text_column_the_message_says_how_to_name_one(tmp_path, format):
    _, [error, *_] = read(saved(tmp_path, format, STORIES))
    assert "'Ref', 'Headline', 'Story', 'Desk'" in error and "--text-column" in error


@TABLES
def test_a_headline_is_not_ignored_in_silence(tmp_path, caplog, format):
    path = saved(tmp_path, format, [{"Title": "Oslo", "body": "Rain."}] * 3)
    assert read(path, text_column="body")[0][0].text == "Rain."
    assert not caplog.text
    assert read(path)[0][0].text == "Rain."
    assert caplog.text.count("--text-column 'Title' --text-column 'body'") == 1


def test_an_exact_header_comes_before_one_spelled_like_it(tmp_path):
    path = saved(tmp_path, "csv", [{"text (en)": "Munich", "text (de)": "München", "id": "a"}])
    documents, _ = read(path, text_column="text (de)", keep="all,id")
    assert documents == [Document("a", "München", columns={"text (en)": "Munich", "id": "a"})]


def test_json_records_need_not_share_their_keys(tmp_path):
    path = saved(tmp_path, "jsonl", [{"text": "A"}, {"text": "B", "n": [float("nan"), "\ud83d"]}])
    for keep in ("n", "all"):
        documents, _ = read(path, keep=keep)
        assert [d.columns for d in documents] == [{"n": None}, {"n": [None, "\ufffd"]}]


def test_all_says_when_a_later_file_has_more_columns(tmp_path, caplog):
    saved(tmp_path, "csv", [{"text": "A", "desk": "x"}])
    saved(tmp_path, "jsonl", [{"text": "B", "desk": "y", "day": 1}] * 2)
    assert len(read(tmp_path, keep="all")[0]) == 3
    assert caplog.text.count("by itself: 'day'") == 1


def test_a_record_in_python():
    settings = ResolveSettings(text_column=["Headline", "Story"], keep="Desk")
    record = STORIES[0] | {"Headline": float("nan"), "Story": ["One.", "Two."], "lang": "pt-BR"}
    expected = Document(
        "0", "\n\nOne.\n\nTwo.", lang="pt", columns={"Desk": "North"}, numbered=True
    )
    assert from_record(record, 0, settings) == expected
    with pytest.raises(InputError, match="text 0: no column named Desk. The columns are 'Head"):
        from_record({"Headline": "A", "Story": "B"}, 0, settings)


@TABLES
def test_a_table_on_standard_input(tmp_path, monkeypatch, format):
    content = saved(tmp_path, format, STORIES).read_bytes()
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(content)))
    assert [d.id for d in read(None, text_column="story", id_column="ref")[0]] == ["007", "008"]


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2024-01-05", "2024-01-09"),
        ("05/01/2024", ""),
        ("20240105", "20240109"),
        ("45296", "45300"),
        ("1861", "1865"),
        ("1861", "1861"),
        ("09:00", "10:30"),
        ("", ""),
    ],
)
def test_a_sheet_with_dates_is_texts(tmp_path, caplog, start, end):
    caplog.set_level(logging.INFO, "topolocate")
    text = "We left Oslo and so on. " * 100
    content = f"id,text,start,end\na,{text},{start},{end}\n"
    assert sheet(tmp_path, content) == ([Document("a", text)], [])
    assert "'start', 'end'" in caplog.text


@pytest.mark.parametrize("rest", ["Oslo,,", "Norway,,", "Norway,60,10", ",,"])
def test_a_sheet_with_a_place_name_is_texts(tmp_path, rest):
    content = f"id,text,place_name,lat,lon\na,Oslo and Bergen,{rest}\n"
    assert sheet(tmp_path, content) == ([Document("a", "Oslo and Bergen")], [])


@pytest.mark.parametrize(
    "content",
    [
        "id,text,start,end\na,In Oslo,3,7\n",
        "id,text,start,place_name\na,In Oslo,3,Oslo\n",
        "id,text,toponym\na,In Oslo,Oslo\n",
        "id,text,toponym,start,end\na,In Oslo,Oslo,2024-01-05,2024-01-09\n",
        "id,text,place_name,lat,lon\na,In Oslo,Oslo,60,11\n",
        "id,text,place_name\na,In Oslo,\na,,Oslo\n",
    ],
)
def test_a_table_that_marks_toponyms_is_still_read_so(tmp_path, content):
    assert sheet(tmp_path, content) == ([Document("a", "In Oslo", (Toponym(3, 7, "Oslo"),))], [])


def test_a_workbook_as_people_keep_it(tmp_path, caplog):
    day, moment = datetime(2024, 1, 5), datetime(2024, 1, 9, 8, 30)
    grid = [
        ["Reports"],
        [],
        [None, "ID", "Text", "Start", "End"],
        [None, 7, "A_x000D_\nB", day, moment],
        [],
    ]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=grid, Empty=[])
    columns = {"Start": date(2024, 1, 5), "End": moment}
    assert read(path, keep="all") == ([Document("7", "A\r\nB", columns=columns)], [])
    assert caplog.text.count("only the sheet 'Data' is read, and not 'Notes'.") == 1


def test_parquet_keeps_its_types_and_may_list_toponyms(tmp_path):
    at = pa.array([1_000_000_001], pa.timestamp("ns"))
    table = {"text": [b"In Oslo"], "toponyms": [[{"start": 3, "end": 7}]], "at": at, "n": [1.5]}
    pq.write_table(pa.table(table), tmp_path / "a.parquet")
    [document], _ = read(tmp_path / "a.parquet", keep="all")
    assert document.toponyms == (Toponym(3, 7, "Oslo"),)
    assert document.columns == {"at": datetime(1970, 1, 1, 0, 0, 1), "n": 1.5}


@pytest.mark.parametrize("format", ["xlsx", "parquet"])
def test_a_cut_file_is_reported(tmp_path, format):
    path = saved(tmp_path, format, STORIES)
    path.write_bytes(path.read_bytes()[:-40])
    documents, [error] = read(path, text_column="Story")
    assert not documents and error.startswith(str(path)) and "damaged" in error


@pytest.mark.parametrize(("lang", "code"), [("Spanish", "es"), ("FINNISH ", "fi"), ("und", None)])
def test_a_language_may_be_named(tmp_path, lang, code):
    toponym = {"start": 3, "end": 7, "lat": 59.5, "lon": 11}
    path = saved(tmp_path, "csv", [{"id": 1, "text": "In Oslo", "lang": lang} | toponym])
    assert [document.lang for document in iter_corpus(path)] == [code]


@TABLES
def test_a_corpus_in_any_table(tmp_path, format):
    toponym = {"start": 3, "end": 7, "lat": 59.5, "lon": 11}
    row = {"id": 1, "text": "In Oslo", "lang": "NO"}
    row |= {"toponyms": [toponym]} if format == "jsonl" else toponym
    expected = Document("1", "In Oslo", (Toponym(3, 7, "Oslo", 59.5, 11),), lang="no")
    assert list(iter_corpus(saved(tmp_path, format, [row]))) == [expected]


def test_in_a_corpus_folder_the_workbook_beside_its_export_is_left_out(tmp_path):
    for format in ("xlsx", "csv"):
        saved(tmp_path, format, [{"id": "a", "text": "Oslo", "toponym": "Oslo"}])
    assert len(list(iter_corpus(tmp_path))) == 1


def test_an_articles_own_elements_are_its_columns(tmp_path):
    path = tmp_path / "a.xml"
    path.write_text("<articles><article><feedid> 7 </feedid><text>A</text></article></articles>")
    assert read(path, context="feedid")[0][0].columns == {"feedid": "7"}
    assert "no column named feed. The columns are 'feedid'" in read(path, context="feed")[1][0]


@pytest.mark.parametrize("keep", ["start", "End", "Start,End"])
def test_a_column_that_is_kept_by_name_is_not_offsets(tmp_path, keep):
    path = saved(tmp_path, "csv", [{"text": "In Oslo", "start": 3, "end": 7}])
    [document], _ = read(path, keep=keep)
    assert document.toponyms is None and list(document.columns) == keep.split(",")
    assert read(path, keep="all")[0][0].toponyms == (Toponym(3, 7, "Oslo"),)


def test_coordinates_in_full_width_digits(tmp_path):
    row = {"text": "Lima", "toponym": "Lima", "lat": "－１２．０５", "lon": "７７．０４ W"}
    [document] = iter_corpus(saved(tmp_path, "csv", [row]))
    assert document.toponyms == (Toponym(0, 4, "Lima", -12.05, -77.04),)


def test_one_span_that_cuts_a_word_does_not_show_offsets_from_1(tmp_path, caplog):
    odd = {"text": "XWien.", "toponyms": [{"start": 1, "end": 6}]}
    good = {"text": "In Oslo", "toponyms": [{"start": 3, "end": 7}]}
    documents, errors = read(saved(tmp_path, "jsonl", [good, odd]))
    assert not errors and documents[1].toponyms == (Toponym(1, 6, "Wien."),)
    assert "cuts a word" in caplog.text
    assert "seem to count from 1" in read(saved(tmp_path, "jsonl", [odd]))[1][0]


def test_a_corpus_folder_of_parquet(tmp_path):
    for split in ("train", "test"):
        row = {"id": split, "text": "Oslo", "toponym": "Oslo"}
        saved(tmp_path, "parquet", [row]).rename(tmp_path / f"{split}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert [(d.id, d.split) for d in iter_corpus(tmp_path)] == [("test",) * 2, ("train",) * 2]


def test_the_commas_of_a_single_column_are_its_text(tmp_path):
    (path := tmp_path / "a.csv").write_text('story\nIn Paris, and Oslo\n"Lima; ""Rome"""\n')
    documents, errors = read(path, text_column="story")
    assert [d.text for d in documents] == ["In Paris, and Oslo", 'Lima; "Rome"'] and not errors
