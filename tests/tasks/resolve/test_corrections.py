"""corrections.csv."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import topolocate
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.resolve.corrections import Corrections

TEXAS, KENTUCKY, FRANCE = "4717560", "4303602", "2988507"
TWICE = {
    "text": "Paris, then Paris.",
    "toponyms": [{"start": 0, "end": 5}, {"start": 12, "end": 17}],
}


@pytest.fixture
def resolve(tmp_path):
    resolver = topolocate.load(workspace=tmp_path)

    def corrected(content, texts=TWICE, encoding="utf-8"):
        (tmp_path / "corrections.csv").write_text(content, encoding)
        return resolver.resolve(texts)

    return corrected


def test_a_mention_wins_over_a_document_and_that_over_a_name(resolve):
    content = (
        f"text,place_id,doc_id,start\nParis,{KENTUCKY},b,12\nParis,none,c,\nParis,{FRANCE},b,\n"
        f"Paris,{KENTUCKY},,\nPARIS,{TEXAS},,\n"
    )
    rows = resolve(content, [TWICE | {"id": id} for id in "abc"])
    assert [row["place_id"] for row in rows] == [TEXAS, TEXAS, FRANCE, KENTUCKY]
    assert {(row["method"], row["confidence"]) for row in rows} == {("correction", 1.0)}


def test_a_point_gains_its_divisions_and_a_changed_file_is_read_again(resolve):
    row = resolve("text,lat,lon\nParis,38.5,-79.0\n")[0]
    assert (row["lat"], row["lon"], row["place_id"]) == (38.5, -79.0, None)
    assert row["admin1_code"] == "US-VA"
    assert resolve("text,place_id\nParis,None\n") == []


@pytest.mark.parametrize(
    "content",
    [
        f"\ufefftext,place_id,lat,lon,doc_id,start,note\r\nParis,{TEXAS},,,,,Paris TX\r\n",
        f"Text;Place ID\nParis ;{TEXAS}.0\n\n",
        'text,place_id,checked by\nparis,"4,717,560",me\n',
        f"text,place_id,lat,lon\nParis,{TEXAS},33.66,-95.56\n",
    ],
)
def test_a_file_as_it_is_saved(resolve, content):
    assert resolve(content)[0]["place_id"] == TEXAS


@pytest.mark.parametrize(
    "row, message",
    [
        ("Paris,999999999999,,,,", "no place has the place_id"),
        ("Paris,,,,,", "has no place"),
        ("Paris,,122.4,37.8,,", "swapped"),
        (f"Paris,{TEXAS},48.8,2.3,,", "km from"),
        (f"Paris,{TEXAS},,,,4", "needs a doc_id"),
        (f",{TEXAS},,,,", "text is empty"),
    ],
)
def test_a_bad_correction_names_its_row(resolve, row, message):
    with pytest.raises(topolocate.InputError, match=f"corrections.csv, row 3: .*{message}"):
        resolve(f"text,place_id,lat,lon,doc_id,start\nOslo,none,,,,\n{row}\n")


def test_a_pinned_place_helps_its_neighbours(resolve):
    text = {"text": "They rode from Quillfeather to Paris.", "toponyms": ["Quillfeather", "Paris"]}
    assert resolve("text,lat,lon\nQuillfeather,38.2,-84.3\n", text)[1]["place_id"] == KENTUCKY


def found(text, recognised, *names, **scope):
    rows = [{"text": name, "place_id": TEXAS, **scope} for name in names]
    spans = tuple(Toponym(text.index(n), text.index(n) + len(n), n) for n in recognised)
    document = Corrections(rows, Gazetteer.open()).apply(Document("a", text, spans), raw=True)
    return [(t.text, bool(t.pinned)) for t in document.toponyms]


def test_a_pinned_name_is_found_where_the_recogniser_missed_it():
    assert found("A bath at BATH, in Bathgate.", [], "Bath") == [("BATH", True)]
    assert found("Lee, by Gen. Lee", ["Lee"], "Lee", find="No") == [("Lee", True)]
    assert found("In Gary IN", [], "IN") == [("IN", True)]
    assert found("On the James\nRiver.", ["James"], "James River") == [("James\nRiver", True)]
    assert found("New York, York", ["New York"], "York") == [("New York", False), ("York", True)]
    assert found("他住在石桥村里", [], "石桥村") == [("石桥村", True)]
    assert found("Oak and Oak", [], "Oak", doc_id="a", start=8) == [("Oak", True)]
    assert found("Oak", [], "Oak", doc_id="b") == []
    assert found("At -Oak-", [], "'-Oak") == [("-Oak", True)]


@given(st.lists(st.sampled_from(["Oak", "Hill", "Elm", ",", "oak"]), max_size=12), st.data())
def test_found_spans_never_overlap(words, data):
    text = " ".join(words)
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, len(text)))
    spans = (Toponym(start, end, text[start:end]),) if end > start else ()
    rows = [{"text": name, "place_id": TEXAS} for name in ("Oak", "Oak Hill", "Hill Elm")]
    after = Corrections(rows, Gazetteer.open()).apply(Document("a", text, spans), raw=True).toponyms
    assert all(t.text == text[t.start : t.end] for t in after)
    assert all(a.end <= b.start for a, b in zip(after, after[1:], strict=False))


def test_given_spans_are_not_added_to(resolve):
    assert resolve(f"text,place_id\nParis,{TEXAS}\n", {"text": "Paris", "toponyms": []}) == []


def test_rows_that_miss_their_mention_are_counted_in_one_warning(resolve, caplog):
    rows = "".join(f"Paris,{TEXAS},0,{start}\n" for start in (1, 2, 3))
    resolve(f"text,place_id,doc_id,start\n{rows}")
    assert len(caplog.messages) == 2 and caplog.messages[1].startswith("2 more warnings")


def test_the_command_reads_the_workspaces_file_and_never_overwrites_it(command, tmp_path):
    file = tmp_path / "corrections.csv"
    file.write_text(f"text,place_id\nParis,{TEXAS}\n")
    result = command("resolve", "-", "-w", tmp_path, input=json.dumps(TWICE))
    assert json.loads(result.stdout.splitlines()[0])["place_id"] == TEXAS
    assert command("resolve", "-", "-w", tmp_path, "-o", file, input="").exit_code == 2


def test_rows_for_documents_that_never_come_are_pointed_out(command, tmp_path):
    (tmp_path / "corrections.csv").write_text(f"text,place_id,doc_id\nParis,{TEXAS},a\n")
    for id, warned in (("a", False), ("b", True)):
        result = command("resolve", "-", "-w", tmp_path, input=json.dumps(TWICE | {"id": id}))
        assert ("--id-column" in result.stderr) == warned


def test_lookup_gives_the_id_to_use(command):
    def ids(*arguments):
        lines = command("lookup", *arguments).stdout.splitlines()
        return [json.loads(line)["place_id"] for line in lines]

    assert ids("Paris")[0] == FRANCE and {TEXAS, KENTUCKY} < set(ids("Paris"))
    assert ids("Paris, Texas")[0] == ids("Paris", "--within", "US-TX")[0] == TEXAS
    assert ids("Paris", "--top", 1) == ids(FRANCE) == [FRANCE]
    assert (
        command("lookup", "Oslo", "--format", "csv").stdout.lstrip("\ufeff").startswith("lat,lon,")
    )
    for lake in ("Lake Ontario", "Lake Michigan", "Lake Victoria"):
        assert json.loads(command("lookup", lake).stdout.splitlines()[0])["kind"] == "water"
    assert "No place" in command("lookup", "Qqqzzx").stderr
