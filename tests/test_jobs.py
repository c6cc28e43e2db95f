"""The manual's pages for jobs give what they say. test_docs.py runs their other examples."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import topolocate

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def follow(command, tmp_path, monkeypatch):
    topolocate.init(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(page):
        for code in blocks(page, "sh"):
            result = command(*shlex.split(code.replace("\\\n", ""))[1:])
            assert result.exit_code == 0, result.stderr

    return run


def test_stories_are_mapped_by_their_focus(follow):
    follow("map-stories.md")
    stories = [f["properties"] for f in json.loads(Path("stories.geojson").read_text())["features"]]
    assert [(s["doc_id"], s["country"]) for s in stories] == [
        ("s1", "KE"),
        ("s2", "BR"),
        ("s3", None),
    ]
    assert stories[0]["date"] == "2024-05-02"
    assert {"KE", "BR", "UG"} < {row["country"] for row in rows("countries.csv")}


def test_letters_stay_in_their_region_and_are_corrected(follow):
    Path("corrections.csv").write_text(blocks("correct-letters.md", "text")[0])
    follow("correct-letters.md")
    places = {row["text"]: row for row in rows("places.csv")}
    for name in ("Salem", "Bristol", "Quarles Mill"):
        assert (places[name]["admin1_code"], places[name]["year"]) == ("US-VA", "1862")
    assert places["Bristol"]["method"] == "correction"


def test_the_inbox_counts_a_feed_as_the_command_does(follow, command):
    follow("count-feed.md")
    Path("feed/inbox/reports").mkdir(parents=True)
    settings = blocks("count-feed.md", "toml")[0]
    Path("feed/topolocate.toml").write_text(f"{settings}\n[run]\nsettle_seconds = 0\n")

    def madurai(after):
        shutil.copy("examples/reports.jsonl", f"feed/inbox/reports/{after}.jsonl")
        assert command("run", "-w", "feed", "--no-prefect").exit_code == 0
        return rows("feed/results/inbox/reports.csv")[0]

    first = madurai("monday")
    assert first == rows("districts.csv")[0]
    assert (first["admin2"], first["documents"]) == ("Madurai", "2")
    assert madurai("tuesday")["documents"] == "4"
