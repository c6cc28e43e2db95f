"""A user's own corpus, in JSONL and CSV."""

import io
import json
import shutil
import unicodedata
from collections import Counter
from importlib.resources import files
from pathlib import Path

import pytest
from geopy.distance import great_circle
from hypothesis import given
from hypothesis import strategies as st

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.corpora.native import write_jsonl
from topolocate.tasks.corpora.read import iter_corpus, read_corpus
from topolocate.tasks.io.store import read_documents, read_json

TEXT = "Flooding in Paris, Texas."
PARIS = {"start": 12, "end": 17, "lat": 33.5, "lon": -95.5}
CLEAN = [
    Document("a", TEXT, (Toponym(12, 17, "Paris", 33.5, -95.5), Toponym(19, 24, "Texas"))),
    Document("b", "Nothing.", ()),
]


def line(*toponyms, **keys):
    return json.dumps({"text": TEXT, "toponyms": toponyms, **keys}) + "\n"


RECORDS = [
    json.loads(line(PARIS, {"start": 19, "end": 24}, id="a")),
    {"id": "b", "text": "Nothing."},
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="corpus"):
        source = content
        if isinstance(content, str):
            source = tmp_path / name
            source.write_bytes(content.encode())
        read_corpus(tmp_path / "out", source=source)
        return list(read_documents(tmp_path / "out")), read_json(tmp_path / "out" / "counts.json")

    return read


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, RECORDS)),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)) + "\r\n",
        "\r".join(map(json.dumps, RECORDS)),
        "\ufeff".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        line("Texas", {"text": "Paris", "Latitude": "33,5", "lng": -95.5}, ID="a", more=[1])
        + json.dumps(RECORDS[1]),
        f'id,text,start,end,lat,lon\na,"{TEXT}",12,17,33.5,-95.5\n'
        f'b,Nothing.,,,,\na,"{TEXT}",19.0,24.0,,\n',
        f"\ufeffMy corpus\r\n\r\nID;Text;Toponym;Latitude;lng\r\na;{TEXT};Paris;33,5;-95,5\r\n"
        ";;;;\r\na;;Texas;;\r\nb;Nothing.;;;\r\n",
    ],
)
def test_forms_of_one_corpus(read, content):
    documents, counts = read(content)
    assert documents == CLEAN
    assert [counts[key] for key in ("documents", "toponyms", "located", "words")] == [2, 2, 1, 5]


def test_a_table_without_ids_groups_rows_by_text(read):
    documents, _ = read("text,toponym,lat,lon\nA or B,A,1,1\nC,C,1,1\nA or B,B,1,1\n")
    assert [(d.id, len(d.toponyms)) for d in documents] == [("0", 2), ("1", 1)]


def test_names_take_whole_free_words_in_order(read):
    text = "Yorkshire, New York, York and York; 在北京见"
    names = [{"text": name, "lat": n, "lon": 0} for n, name in enumerate(["York", "New York"])]
    [document], counts = read(line(*names, "北京", text=text))
    assert [(t.start, t.lat) for t in document.toponyms] == [(11, 1), (21, 0), (37, None)]
    assert sum(counts["repaired"].values()) == 1


@pytest.mark.parametrize(
    ("text", "start", "end", "name", "reason"),
    [
        ("Hi\r\nall\r\nin Paris\r\n", 12, 17, "Paris", None),
        ("Hi\r\nall\r\nin Paris\r\n", 10, 15, "Paris", "CRLF"),
        ("  in Paris now", 3, 8, "Paris", "leading spaces"),
        (unicodedata.normalize("NFD", "Un café à Bogotá."), 10, 16, "Bogota\u0301", "accents"),
        ("🌧🌧 in Paris now", 6, 11, "Paris", None),
        ("🌧🌧 in Paris now", 8, 13, "Paris", "UTF-16"),
        ("Él llegó a Bogotá hoy", 13, 20, "Bogotá", "UTF-8 bytes"),
    ],
)
def test_offsets_counted_another_way(read, text, start, end, name, reason):
    [document], counts = read(line(PARIS | {"start": start, "end": end}, text=text))
    assert document.toponyms[0].text == name
    assert [reason in key for key in counts["repaired"]] == ([True] if reason else [])


@pytest.mark.parametrize("text", ["Hi\r\nthe Parisians", "éééééé: Parisians"])
def test_a_span_inside_a_word_stays_and_is_doubted_unless_it_is_named(read, caplog, text):
    inside = PARIS | {"start": 8, "end": 13}
    read(line(inside | {"text": "Paris"}, text=text))
    assert not caplog.text
    documents, counts = read(line(inside, text=text) + line(PARIS))
    assert (documents[0].toponyms[0].start, counts["repaired"]) == (8, {})
    assert "line 1, toponym 1: the span 8..13 is 'Paris', which cuts a word" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the corpus is empty"),
        ("[]", "the corpus is empty"),
        (line(PARIS) + "{broken\n", "line 2: not valid JSON"),
        (json.dumps(RECORDS)[:-1], "cut short"),
        ('[\n{"text": "a"},\n{"text": nope}]', "line 3: not valid JSON"),
        ('{"text": ' + "[" * 100_000, "nested too deeply"),
        ('{"id": 1}', 'line 1: there is no "text"'),
        (line(PARIS | {"end": 99}), r"line 1, toponym 1: the span 12\.\.99 is outside its text"),
        (line(PARIS | {"start": -1}), "outside its text"),
        (line(PARIS | {"end": 12}), "holds no text"),
        (line(PARIS | {"start": 13, "end": 18}), "count from 1"),
        (line(PARIS | {"end": 16}), r"1 of 1 spans cut a word.* toponym 1: .* is 'Pari'"),
        (line(PARIS | {"text": "Texas"}), r"is 'Paris', not 'Texas'\. The name is at 19\.\.24"),
        (line("Rome"), "'Rome' is not in the text"),
        (line("Paris", "Paris"), "toponym 2: 'Paris' is listed more than"),
        (line(PARIS | {"lat": -95.5, "lon": 33.5}), "swapped"),
        (line(PARIS | {"lon": 400}), "longitude 400 is outside"),
        (line(PARIS, PARIS | {"lat": 1}), "listed twice"),
        (line(PARIS, id=7) * 2, "line 2: the id '7' is a duplicate: .*line 1"),
        ("id,text,toponym\na,A,A\na,B,B\n", "row 3: the id 'a' is a duplicate: .*row 2"),
        ("id,text,toponym\na,A B,A\na,A  B,B\n", "From character 2 it has 'B', and this row ' B'"),
        ("id,text\na,In Paris\n", "topolocate annotate"),
        (line(PARIS, split="tset"), "split is 'tset'"),
        (line(PARIS, labels="robot"), "labels is 'robot'"),
        (line(PARIS, split="test") + line(PARIS), "'1' is in no part"),
        (line(PARIS, split="train") + line(PARIS), "'1' is in no part"),
        (
            "id,text,toponym,lat,lon,split\na,Oslo Rome,Oslo,1,1,train\na,,Rome,2,2,test\n",
            "row 3: split is test, and an earlier row",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_messages(read, content, message):
    with pytest.raises(InputError, match=f"mine.*{message}"):
        read(content, "mine.csv" if content.startswith("id") else "mine.jsonl")


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_folders_give_the_split(read, tmp_path, packing):
    source = tmp_path / "test"  # the corpus's own name says nothing of the split
    members = {
        "train/a.jsonl": line(PARIS, labels="machine"),
        "test/b.csv": "text,toponym,lat,lon\nOslo,Oslo,60,11\n",
        "train/convert.py": "print(1)",
        "train/.DS_Store": "\0",
        "README.md": "About",
    }
    for name, content in members.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(content)
    if packing:
        source = Path(shutil.make_archive(str(source), packing, source))
    documents, counts = read(source)
    assert [(d.id, d.split) for d in documents] == [("0", "test"), ("1", "train")]
    assert (counts["has_split"], counts["labels"]) == (True, "machine")
    assert counts["dropped"] == {"file in no corpus format": 1}


def test_half_an_emoji_keeps_its_place(read):
    [document], counts = read(line(PARIS, text="\ud83d" + TEXT[1:]))
    assert (document.text[0], document.toponyms[0].text) == ("\ufffd", "Paris")
    assert counts["repaired"] == {"broken character replaced": 1}


@pytest.mark.parametrize("wrap", [lambda text: text, lambda text: f"[{text}]"])
def test_a_book(read, wrap):
    sentence = "We left Paris. " + "And so on. " * 90
    starts = range(8, 4000 * len(sentence), len(sentence))
    marks = [PARIS | {"start": start, "end": start + 5} for start in starts]
    [document], _ = read(wrap(line(*marks, text=sentence * 4000)))
    assert len(document.text) > 4_000_000
    assert Counter(toponym.text for toponym in document.toponyms) == {"Paris": 4000}


def test_a_long_array_is_read_across_buffers(read):
    records = [{"text": "é" * (n % 50 + 1), "x": [True, None, -1.5e-9]} for n in range(3000)]
    documents, _ = read(json.dumps([*records, RECORDS[0]], indent=1))
    assert [d.text for d in documents[:-1]] == [record["text"] for record in records]


@given(
    before=st.text(),
    name=st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=1),
    lat=st.floats(-90, 90),
    lon=st.floats(-180, 180),
)
def test_what_is_written_comes_back(tmp_path_factory, before, name, lat, lon):
    toponym = Toponym(len(before), len(before + name), name, lat, lon, "ppl", "7")
    documents = [Document("a", before + name, (toponym,), "test", "machine"), Document("b", name)]
    binary, text = io.BytesIO(), io.StringIO()
    write_jsonl(documents, binary)
    write_jsonl(documents, text)
    assert text.getvalue().encode() == binary.getvalue()
    path = tmp_path_factory.getbasetemp() / "written.jsonl"
    path.write_bytes(binary.getvalue())
    assert list(iter_corpus(path)) == documents


def test_the_starter_corpus_agrees_with_the_gazetteer(read):
    documents, counts = read(Path(str(files("topolocate"))) / "starter" / "corpora" / "tour.jsonl")
    assert (counts["labels"], counts["dropped"], counts["repaired"]) == ("model", {}, {})
    places = {(t.text.title(), t.lat, t.lon) for d in documents for t in d.toponyms}
    assert sum(count > 1 for count in Counter(name for name, *_ in places).values()) >= 12
    gazetteer = Gazetteer.open()
    for name, *point in places:
        matches = [*gazetteer.lookup(name), *gazetteer.lookup(f"{name} de Cuba")]
        assert min(great_circle(point, (m.place.lat, m.place.lon)).km for m in matches) < 161, name


def test_any_row_gives_its_documents_split_and_labels(read):
    documents, _ = read(
        "id,text,toponym,lat,lon,split,labels\n"
        "a,Oslo Rome Bonn,Oslo,1,1,,human\na,,Rome,2,2,test,machine\na,,Bonn,3,3,,\n"
    )
    assert [(d.split, d.labels) for d in documents] == [("test", "machine")]
