"""Kinds of fault that users of geoparsers report, from raw text with the shipped resolver."""

import json
from pathlib import Path

import pytest
from geopy.distance import geodesic

import topolocate

CASES = Path(__file__).parents[4] / "shared" / "cases" / "cases.jsonl"
SHARED = CASES.read_text("utf-8").splitlines() if CASES.exists() else []


@pytest.fixture(scope="module")
def resolver():
    return topolocate.load()


def is_near(row, point):
    return row["lat"] is not None and geodesic((row["lat"], row["lon"]), point).km <= 161


@pytest.mark.skipif(not SHARED, reason="the cases (../shared/cases) are not here")
@pytest.mark.parametrize("case", list(map(json.loads, SHARED)), ids=lambda case: case["id"])
def test_shared_cases(resolver, case):
    rows = resolver.resolve(case["text"])
    for gold in case["expect"]:
        overlapping = [r for r in rows if r["start"] < gold["end"] and gold["start"] < r["end"]]
        assert any(is_near(row, (gold["lat"], gold["lon"])) for row in overlapping), (gold, rows)
    assert not [word for word in case.get("not_places", ()) for r in rows if word in r["text"]]


@pytest.mark.parametrize(
    ("text", "name", "point"),
    [
        ("The mill in Portland, ME shut last week.", "Portland", (43.66, -70.26)),
        ("He grew up in Salem, OR and never left.", "Salem", (44.94, -123.04)),
        ("A barn burned near Athens, Ohio.", "Athens", (39.33, -82.10)),
        ("MOSCOW, Idaho (AP) - Classes resumed on Monday.", "MOSCOW", (46.73, -117.00)),
        ("DOVER, N.H. — A bridge will close.", "DOVER", (43.20, -70.87)),
        ("Our office in Córdoba (Argentina) is hiring.", "Córdoba", (-31.41, -64.18)),
        ("Sales in the UAE doubled.", "UAE", (24.0, 54.3)),
        (
            "Aid reached the Democratic Republic of the Congo.",
            "Democratic Republic of the Congo",
            (-2.5, 23.5),
        ),
        ("Schools in Hyderabad stayed shut.", "Hyderabad", (17.38, 78.46)),
        ("Hail fell across Kansas overnight.", "Kansas", (38.5, -98.5)),
        ("We sailed from Qwxlbury to Mombasa.", "Mombasa", (-4.05, 39.66)),
        ("stuck in houston on my way to boston", "houston", (29.76, -95.36)),
        ("flooding in springfield, mo right now", "springfield", (37.22, -93.30)),
        ("The ferry from Halifax calls at Sydney, Nova Scotia says.", "Sydney", (46.14, -60.18)),
        ("Batumi is the main port of Georgia.", "Georgia", (42.0, 43.5)),
        ("Atlanta lies in the north of Georgia.", "Georgia", (32.75, -83.5)),
        pytest.param(
            *("Macon lies in the middle of Georgia.", "Georgia", (32.75, -83.5)),
            marks=pytest.mark.xfail(reason="the recogniser misses Macon"),
        ),
        ("🎉🎉 Off to Krakow and Malmö!", "Krakow", (50.06, 19.94)),
        ("He was born in Leningrad in 1950.", "Leningrad", (59.94, 30.31)),
        ("Thinking of you all #PrayForBeirut", "Beirut", (33.89, 35.50)),
    ],
)
def test_other_texts_of_the_same_kinds(resolver, text, name, point):
    rows = resolver.resolve(text)
    assert [is_near(row, point) for row in rows if row["text"] == name] == [True], rows


@pytest.mark.parametrize(
    "text",
    [
        "Whitney Houston sang for Florence Nightingale's heirs.",
        "Mobile phones are banned. Bath towels are provided.",
        "Split the bill, please. Nice try.",
        "so tired of reading in the bath",
    ],
)
def test_people_and_words_are_not_places(resolver, text):
    assert resolver.resolve(text) == []
