"""Users' slips, and what their tools do to a file, are either understood or pointed out."""

import json

import numpy as np
import pandas
import pytest

import topolocate

TEXAS, FRANCE = "4717560", "2988507"
LETTERS = [{"id": id, "text": "From Paris.", "toponyms": ["Paris"]} for id in ("1", "007")]


@pytest.fixture(scope="module")
def resolver():
    return topolocate.load()


@pytest.fixture
def resolve(command, tmp_path):
    """Resolve a folder of letters. Gives the ids of those that were corrected, and the messages."""
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "letters.jsonl").write_text("\n".join(map(json.dumps, LETTERS)))

    def run(corrections, *flags, name="corrections.csv", workspace=""):
        (tmp_path / name).write_text(corrections)
        result = command("resolve", tmp_path / "in", "-w", tmp_path / workspace, *flags)
        rows = list(map(json.loads, result.stdout.splitlines()))
        assert result.exit_code == 0 and [row["doc_id"] for row in rows] == ["1", "007"]
        return [row["doc_id"] for row in rows if row["method"] == "correction"], result.stderr

    return run


@pytest.mark.parametrize(
    "corrections, corrected",
    [
        (f"text,place_id,Document ID\nParis,{TEXAS},1\n", ["1"]),
        (f"text,place_id\nParis,https://www.geonames.org/{TEXAS}/paris.html\n", ["1", "007"]),
        ("text,place_id,lat,lon,doc_id,start\nParis,NA,33.6,-95.5,NA,NA\n", ["1", "007"]),
        ("\ufeffChecked;;\r\nText;Lat;Lon\r\nparis;33,66;-95,56\r\n", ["1", "007"]),
    ],
)
def test_corrections_as_other_tools_write_them(resolve, corrections, corrected):
    found, messages = resolve(corrections)
    assert found == corrected and "all 1 of" in messages


@pytest.mark.parametrize(
    "row, message",
    [
        (f"Pairs,{TEXAS},,,,", "row 3: 'Pairs'"),
        (f"Paris,{TEXAS},,,7,", "row 3: 'Paris' in document '7'"),
        ("Paris,,33,66,-95,56", "row 3: 'Paris' in document '-95'"),
        ("Paris,none,,,007,6", "row 3: document '007' has no toponym 'Paris' at 6"),
    ],
)
@pytest.mark.parametrize("flags", [(), ("--context", "id")])
def test_a_row_that_matches_nothing_is_named(resolve, row, message, flags):
    rows = f"text,place_id,lat,lon,doc_id,start\nParis,{TEXAS},,,1,5\n{row}\n"
    found, messages = resolve(rows, *flags)
    assert found == ["1"] and "1 of 2 match no toponym" in messages
    assert message in messages and "more warnings" not in messages


@pytest.mark.parametrize("name", ["corrections.csv", "corrections (1).csv"])
def test_corrections_among_the_texts_are_not_texts(resolve, name):
    found, messages = resolve(f"text,place_id\nParis,{TEXAS}\n", name=f"in/{name}")
    assert found == [] and f"{name} holds corrections" in messages


def test_the_corrections_in_force_may_lie_among_the_texts(resolve):
    rows = f"text,place_id\nParis,{TEXAS}\n"
    found, messages = resolve(rows, name="in/corrections.csv", workspace="in")
    assert found == ["1", "007"] and "holds corrections" not in messages


def test_a_newspapers_corrections_are_texts(command, tmp_path):
    (tmp_path / "corrections.csv").write_text("id,text,toponym\nc1,We misspelt Oslo.,Oslo\n")
    assert json.loads(command("resolve", tmp_path).stdout)["doc_id"] == "c1"


def test_ids_that_pandas_made_floats_still_match(resolver):
    frame = pandas.DataFrame({"text": ["Paris", "Oslo"], "place_id": TEXAS, "doc_id": [1, None]})
    rows = resolver.resolve(LETTERS, corrections=frame)
    assert [row["method"] == "correction" for row in rows] == [True, False]
    assert resolver.resolve(LETTERS[0] | {"id": 12.0})[0]["doc_id"] == "12"


def test_a_null_text_has_a_row(command):
    result = command("resolve", "-", "--by", "document", input='{"id": "a", "text": null}\n')
    assert result.exit_code == 0 and json.loads(result.stdout)["toponyms"] == 0


def test_a_code_does_not_hide_a_name(resolver):
    def countries(*names):
        return [resolver.lookup(name)[0]["country"] for name in names]

    assert countries("Bo", "BO", "bo") == ["SL", "BO", "BO"]


def test_columns_that_differ_in_brackets_are_told_apart(resolver):
    record = LETTERS[0] | {"Price (EUR)": 1, "Price (USD)": 2, "Year (AD)": 3}
    [row] = resolver.resolve(record, keep="price (usd),year")
    assert (row["price (usd)"], row["year"]) == (2, 3)
    for wrong in ({"keep": "price"}, {"id_column": "all"}):
        with pytest.raises(topolocate.InputError, match=r"no column named .*'Price \(EUR\)'"):
            resolver.resolve(record, **wrong)


def test_options_as_programs_give_them(resolver):
    box = np.array([1e-5, 40, 10, 50])
    [row] = resolver.resolve(LETTERS[0], within=box, by="Place", mention="Name")
    assert (row["place_id"], row["mentions"]) == (FRANCE, 1)
    with pytest.raises(topolocate.SettingsError, match="jobs = 0"):
        resolver.resolve(LETTERS, jobs=0)
    with pytest.raises(topolocate.SettingsError, match="top = -1"):
        resolver.lookup("Paris", top=-1)


def test_a_format_with_no_columns_says_that_it_keeps_none(command):
    result = command("resolve", "-", "--keep", "id", "--format", "tei", input=json.dumps(LETTERS))
    assert "tei has no columns" in result.stderr and FRANCE in result.stdout
