"""`by`, `top`, `keep` and the filters."""

import json
import subprocess

import pyarrow.parquet as pq
import pytest
from samples import COMMAND

import topolocate
from topolocate.schemas.records import Document, Toponym

TEXTS = [
    {"text": "Hail in Paris, Texas, and Dallas.", "toponyms": ["Paris", "Texas", "Dallas"]},
    {"text": "Nothing here.", "toponyms": []},
    {"text": "From Dallas, Texas, to Kenya.", "toponyms": ["Dallas", "Texas", "Kenya"]},
]
LINES = "".join(json.dumps(text) + "\n" for text in TEXTS)


@pytest.fixture(scope="module")
def resolver():
    return topolocate.load()


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_counts_have_the_areas_own_codes_and_points(resolver):
    countries = resolver.resolve(TEXTS, by="country")
    assert columns(countries, "country", "place_id", "documents", "mentions") == [
        ("US", "6252001", 2, 5),
        ("KE", "192950", 1, 1),
    ]
    (texas,) = resolver.resolve(TEXTS, by="admin1")
    assert (texas["admin1_code"], texas["mentions"]) == ("US-TX", 5)
    assert texas["lat"] == resolver.lookup("US-TX")[0]["lat"]
    assert columns(resolver.resolve(TEXTS, by="admin2"), "admin2_code", "documents") == [
        ("US.TX.113", 2),
        ("US.TX.277", 1),
    ]
    places = columns(resolver.resolve(TEXTS, by="place"), "place_name", "documents")
    assert dict(places) == {"Texas": 2, "Dallas": 2, "Paris": 1, "Kenya": 1}


def test_a_past_state_counts_for_a_country_that_holds_it_whole(resolver):
    text = {"text": "West Germany and Yugoslavia", "toponyms": ["West Germany", "Yugoslavia"]}
    assert columns(resolver.resolve(text, by="country"), "country") == [("DE",)]


def test_every_document_has_a_row(resolver):
    rows = resolver.resolve([*TEXTS, ""], by="document")
    assert columns(rows, "doc_id", "country", "toponyms") == [
        ("0", "US", 3),
        ("1", None, 0),
        ("2", "US", 3),
        ("3", None, 0),
    ]
    unsure = resolver.resolve(TEXTS, by="document", min_confidence=1)
    assert columns(unsure, "lat", "toponyms") == [(None, 3), (None, 0), (None, 3)]
    (row,) = resolver.resolve(TEXTS[2], by="document", top=5)
    assert "KE" in [other["country"] for other in row["alternatives"]]


def test_top_adds_the_next_places(resolver):
    text = {"text": "In Springfield.", "toponyms": ["Springfield"]}
    (plain,), (row,) = resolver.resolve(text), resolver.resolve(text, top=4)
    others = row.pop("alternatives")
    assert row == plain and len({row["place_id"], *(o["place_id"] for o in others)}) == 4
    shares = [row["confidence"], *(other["confidence"] for other in others)]
    assert shares == sorted(shares, reverse=True)


def test_filters(resolver):
    rows = resolver.resolve(TEXTS)
    least = sorted(row["confidence"] for row in rows)[3]
    sure = resolver.resolve(TEXTS, min_confidence=least)
    assert sure == [row for row in rows if row["confidence"] >= least] != rows
    spans = Toponym(0, 6, "Kenyan", mention="demonym"), Toponym(14, 18, "Oslo")
    document = Document("a", "Kenyan tea in Oslo", spans)
    assert columns(resolver.resolve(document, mention="name"), "text") == [("Oslo",)]
    assert columns(resolver.resolve(document, mention="demonym, embedded"), "text") == [("Kenyan",)]


def test_a_kept_column_never_hides_an_answer(resolver):
    text = TEXTS[0] | {"country": "mine", "year": 1987}
    for keep in ("country,year", "all"):
        row = resolver.resolve(text, keep=keep)[0]
        assert (row["country"], row["input_country"], row["year"]) == ("US", "mine", 1987)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--by", "country", "--keep", "a"], "not for counts"),
        (["--by", "document", "--format", "tei"], "no rows by document"),
        (["--min-confidence", "80"], "min_confidence"),
        (["--mention", "person"], "demonym"),
        (["--top", "0"], "top"),
        (["--near", "Georgia"], "several places"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(command, flags, message):
    result = command("resolve", "-", *flags, input=LINES)
    assert result.exit_code == 2 and message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "options", [{"by": "document", "top": 2}, {"by": "admin1"}, {"top": 3}, {"within": "KE"}]
)
def test_the_command_writes_the_rows_of_the_api(command, resolver, tmp_path, options):
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    command("resolve", "-", *flags, "-o", tmp_path / "out.parquet", input=LINES)
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == resolver.resolve(TEXTS, **options)


@pytest.mark.parametrize("flags", [[], ["--context", "feed"]])
def test_a_pipe_gets_each_reply_before_it_sends_the_next_text(flags):
    arguments = [*COMMAND, "resolve", "-", "--by", "document", *flags]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text in TEXTS:
            process.stdin.write(json.dumps(text | {"feed": "a"}).encode() + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["toponyms"] == len(text["toponyms"])


def _rows(command, text, *flags):
    result = command("resolve", "-", *flags, input=text)
    assert result.exit_code == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def test_a_document_counts_where_its_spot_is(command):
    text = "Clashes broke out 130 km northwest of Nairobi, officials in Kampala said."
    assert len(_rows(command, text, "--by", "admin1")) == 2
    (counted,) = _rows(command, text, "--by", "admin1", "--count", "document")
    assert counted["country"] == "KE" and "Nairobi" not in counted["admin1"]


def test_an_estimate_is_no_count_and_no_focus(command):
    spans = [{"start": 0, "end": 7}, {"start": 12, "end": 19}]
    text = json.dumps({"text": "Zorblax and Mombasa", "toponyms": spans})
    assert _rows(command, text, "--estimate")[0]["method"] == "context"
    assert [r["mentions"] for r in _rows(command, text, "--estimate", "--by", "country")] == [1]
    assert _rows(command, text, "--estimate", "--by", "document")[0]["place_name"] == "Mombasa"


def test_rows_gain_the_columns_of_their_polygon(command, tmp_path):
    box = {"type": "Polygon", "coordinates": [[[39, -5], [41, -5], [41, 2], [39, 2], [39, -5]]]}
    feature = {"type": "Feature", "geometry": box, "properties": {"country": "X", "code": 7}}
    (areas := tmp_path / "areas.geojson").write_text(json.dumps(feature))
    text = "Ships sail from Mombasa to Mumbai."
    rows = _rows(command, text, "--areas", areas)
    assert [(r["country"], r["area_country"], r["code"]) for r in rows] == [
        ("KE", "X", 7),
        ("IN", None, None),
    ]
    assert list(rows[0])[20:22] == ["uncertainty_km", "city"]
    (row,) = _rows(command, text, "--areas", areas, "--by", "area")
    assert (row["country"], row["documents"], row["mentions"]) == ("X", 1, 1)
