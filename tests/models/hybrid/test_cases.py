"""Kinds of fault that users of geoparsers report, from raw text with the shipped resolver."""

import json
from pathlib import Path

import pytest
from geopy.distance import geodesic

import topolocate

CASES = Path(__file__).parents[4] / "shared" / "cases"


def cases(name):
    if not CASES.exists():
        pytest.skip("the cases (../shared/cases) are not here")
    return list(map(json.loads, (CASES / name).read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def resolver():
    return topolocate.load()


def is_near(row, point):
    return row["lat"] is not None and geodesic((row["lat"], row["lon"]), point).km <= 161


def covers(row, gold):
    shared = min(row["end"], gold["end"]) - max(row["start"], gold["start"])
    near = is_near(row, (gold["lat"], gold["lon"]))
    return near and shared >= 0.75 * (gold["end"] - gold["start"])


def passes(case, rows):
    found = all(any(covers(row, gold) for row in rows) for gold in case["expect"])
    return found and not any(word in r["text"] for word in case.get("not_places", ()) for r in rows)


@pytest.mark.parametrize(("name", "allowed"), [("cases.jsonl", 0), ("hard.jsonl", 4)])
def test_shared_cases(resolver, name, allowed):
    failed = [c["text"] for c in cases(name) if not passes(c, resolver.resolve(c["text"]))]
    assert len(failed) <= allowed, failed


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
