"""Kinds of fault that users of geoparsers report, from raw text with the shipped resolver."""

import json
from pathlib import Path

import pytest
from geopy.distance import geodesic

import topolocate

CASES = Path(__file__).parents[4] / "shared" / "cases"
#: The cases that are known to fail, and why. One that comes to pass must be taken off.
FAILING = {
    "nylist7": "among American cities, Berlin is taken for an American town",
    "bare3": "New York alone is often taken for the state, as most corpora have it",
    "noun3": "the recogniser takes the noun for a country",
    "noun5": "the recogniser takes the noun for a town",
    "landmark1": "the embedded gazetteer lacks the landmark",
    "landmark7": "the same",
    "Nakuruu": "it is read as a misspelling of Nakuru, which is near the text's other places",
    "Atlantis": "the gazetteer has towns of this name",
}


def cases(*names):
    if not CASES.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="../shared/cases is not here"))]
    lines = (line for name in names for line in (CASES / name).read_text("utf-8").splitlines())
    return [
        pytest.param(case, id=case["id"], marks=known_failure(case["id"]))
        for case in map(json.loads, lines)
    ]


def known_failure(id):
    if id not in FAILING:
        return ()
    return pytest.mark.xfail(reason=FAILING[id], strict=True, raises=AssertionError)


@pytest.fixture(scope="module")
def resolver():
    return topolocate.load()


def is_near(row, point, km=161):
    return row["lat"] is not None and geodesic((row["lat"], row["lon"]), point).km <= km


def covers(row, gold):
    shared = min(row["end"], gold["end"]) - max(row["start"], gold["start"])
    near = is_near(row, (gold["lat"], gold["lon"]), gold.get("km", 161))
    return near and shared >= 0.75 * (gold["end"] - gold["start"])


@pytest.mark.parametrize("case", cases("cases.jsonl", "hard.jsonl"))
def test_shared_cases(resolver, case):
    rows = resolver.resolve(case["text"])
    assert all(any(covers(row, gold) for row in rows) for gold in case["expect"]), rows
    assert [r for r in rows for word in case.get("not_places", ()) if word in r["text"]] == []


@pytest.mark.parametrize("case", cases("files/made-up-names.jsonl"))
def test_a_name_in_no_gazetteer_has_no_point(resolver, case):
    name = case["id"]
    start, marked = case["text"].index(name), ["Nairobi", "Mombasa", "Kenya", name]
    for record in (case, case | {"toponyms": marked}):
        rows = resolver.resolve(record)
        assert [row["country"] for row in rows[:3]] == ["KE"] * 3
        assert [r for r in rows if r["start"] >= start and r["lat"] is not None] == []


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
        ("Macon lies in the middle of Georgia.", "Georgia", (32.75, -83.5)),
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
        "Mobile phones are banned.",
        pytest.param(
            "Mobile phones are banned. Bath towels are provided.",
            marks=pytest.mark.xfail(reason="the recogniser takes Bath for a city", strict=True),
        ),
        "Split the bill, please. Nice try.",
        pytest.param(
            "so tired of reading in the bath",
            marks=pytest.mark.xfail(reason="the recogniser takes a noun for a town", strict=True),
        ),
    ],
)
def test_people_and_words_are_not_places(resolver, text):
    assert resolver.resolve(text) == []
