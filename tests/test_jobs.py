"""The guides give what they say. test_docs.py runs their other examples."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import topolocate

GUIDES = Path(__file__).parents[1] / "docs" / "guides.md"


def blocks(heading, language):
    (guide,) = (part for part in GUIDES.read_text().split("\n## ") if part.startswith(heading))
    return re.findall(rf"^```{language}\n(.*?)^```", guide, re.M | re.S)


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def follow(command, tmp_path, monkeypatch):
    topolocate.init(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(heading):
        for code in blocks(heading, "sh"):
            result = command(*shlex.split(code.replace("\\\n", ""))[1:])
            assert result.exit_code == 0, result.stderr

    return run


def test_stories_are_mapped_by_their_focus(follow):
    follow("Map a sheet")
    stories = [f["properties"] for f in json.loads(Path("stories.geojson").read_text())["features"]]
    assert [(s["doc_id"], s["country"]) for s in stories] == [
        ("s1", "KE"),
        ("s2", "BR"),
        ("s3", None),
    ]
    assert stories[0]["date"] == "2024-05-02"
    assert {"KE", "BR", "UG"} < {row["country"] for row in rows("countries.csv")}


def test_letters_stay_in_their_region_and_are_corrected(follow):
    Path("corrections.csv").write_text(blocks("Geocode a region's letters", "text")[0])
    follow("Geocode a region's letters")
    places = {row["text"]: row for row in rows("places.csv")}
    for name in ("Salem", "Bristol", "Quarles Mill"):
        assert (places[name]["admin1_code"], places[name]["year"]) == ("US-VA", "1862")
    assert places["Bristol"]["method"] == "correction"


def test_the_inbox_counts_a_feed_as_the_command_does(follow, command):
    follow("Keep a feed")
    Path("feed/inbox/reports").mkdir(parents=True)
    settings = blocks("Keep a feed", "toml")[0]
    Path("feed/topolocate.toml").write_text(f"{settings}\n[run]\nsettle_seconds = 0\n")

    def madurai(after):
        shutil.copy("examples/reports.jsonl", f"feed/inbox/reports/{after}.jsonl")
        assert command("run", "-w", "feed", "--no-prefect").exit_code == 0
        return rows("feed/results/inbox/reports.csv")[0]

    first = madurai("monday")
    assert first == rows("districts.csv")[0]
    assert (first["admin2"], first["documents"]) == ("Madurai", "2")
    assert madurai("tuesday")["documents"] == "4"


def test_events_get_the_codes_of_their_districts(follow):
    follow("Count events")
    assert [row["pcode"] for row in rows("events.csv")] == ["DEMO01", "DEMO01", "DEMO02", ""]
    counts = {row["pcode"]: row["documents"] for row in rows("counts.csv")}
    assert counts == {"DEMO01": "2", "DEMO02": "1"}


def test_specimens_are_georeferenced(follow):
    follow("Georeference specimens")
    *found, blank = rows("georeferences.csv")
    assert [row["occurrenceID"] for row in found] == ["demo:1", "demo:2", "demo:3", "demo:4"]
    points = [(float(row["decimalLatitude"]), float(row["decimalLongitude"])) for row in found]
    expected = [(40.046, -105.311), (10.725, -85.438), (-20.39, -43.51), (31.914, -109.141)]
    assert points == [pytest.approx(point, abs=0.1) for point in expected]
    assert found[2]["georeferenceRemarks"].startswith("No finer place was found")
    assert int(found[3]["coordinateUncertaintyInMeters"]) < 100
    assert (blank["decimalLatitude"], blank["scientificName"]) == ("", "Rana sp.")


def test_a_column_is_cleaned_row_for_row(follow):
    follow("Clean a column")
    assert [(row["doc_id"], row["country"]) for row in rows("members.csv")] == list(
        zip("1234567", ["US", "US", "", "BR", "", "", "ZM"], strict=True)
    )
