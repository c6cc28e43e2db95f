"""A dump in wikipedia/ adds its geotagged pages to the gazetteer."""

import json

import pytest
from samples import records, write_corpus

import topolocate
from topolocate.flows import gazetteer as flow
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.tasks import workspace
from topolocate.tasks.wikipedia import shards

PAGES = {
    "Paris": "{{coord|48.857|2.352|display=title}}",
    "Zzyrg Tower": "{{coord|48.86|2.29|display=title}}",
    "Zzyrg Tower (Texas)": "{{coord|33.64|-95.52|display=title}}",
    "Tour Zzyrg": "#REDIRECT [[Zzyrg Tower]]",
    "Odd": "He saw [[Zzyrg Tower (Texas)|Zzyrgopolis]].",
} | {f"Trip {n}": "We saw [[Tour Zzyrg|Old Zzyrg]] in [[Paris|Zzyrgopolis]]." for n in range(30)}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "MAX_WORKERS", 1)
    (tmp_path / "wikipedia").mkdir()
    pages = "".join(
        f"<page><title>{title}</title><ns>0</ns><id>{number}</id>"
        f"<revision><text>{text}</text></revision></page>\n"
        for number, (title, text) in enumerate(PAGES.items(), 1)
    )
    (tmp_path / "wikipedia/dump.xml").write_text(f"<mediawiki>\n{pages}</mediawiki>\n")
    return tmp_path


def test_pages_become_places_with_links_as_names_and_prominence(root):
    gazetteer = Gazetteer.open(flow.built_index(root))
    towers = {match.place.id: match for match in gazetteer.lookup("Zzyrg Tower")}
    linked, copy = towers["wikipedia:Zzyrg_Tower"], towers["wikipedia:Zzyrg_Tower_(Texas)"]
    assert linked.prominence > copy.prominence
    assert (copy.place.admin1_code, copy.place.lat) == ("US-TX", 33.64)
    for name in ("Tour Zzyrg", "Old Zzyrg"):
        assert [match.place for match in gazetteer.lookup(name)] == [linked.place]
    # An embedded place gains names and stays as it is. One link in 31 makes no name.
    paris = Gazetteer.open().place("2988507")
    assert [match.place for match in gazetteer.lookup("Zzyrgopolis")] == [paris]
    assert gazetteer.lookup("Paris") == Gazetteer.open().lookup("Paris")

    [row] = topolocate.load(workspace=root).resolve(
        [{"text": "Tourists climbed Zzyrg Tower.", "toponyms": ["Zzyrg Tower"]}]
    )
    assert row["place_id"] == linked.place.id


RECORDS = [{"text": f"At {name}.", "toponyms": [name]} for name in ("Old Farm", "Old Zzyrg")]
FARM, TOWER = "user:1", "wikipedia:Zzyrg_Tower"


@pytest.fixture
def busy(root):
    """With an experiment, an inbox and places of its own, none of which needs the dump."""
    for folder in ("corpora", "gazetteers", "inbox"):
        (root / folder).mkdir()
    write_corpus(root, "roads", records())
    (root / "gazetteers/farms.csv").write_text("id,name,lat,lon\n1,Old Farm,1,2\n")
    (root / "inbox/new.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    settings = '[run]\nexperiments = ["population"]\nsettle_seconds = 0\n'
    (root / "topolocate.toml").write_text(settings)
    return root


def run(root, **flags):
    return topolocate.run(root, prefect=False, **flags)


def inbox_places(root):
    lines = (root / "results/inbox/new.jsonl").read_text().splitlines()
    return [json.loads(line)["place_id"] for line in lines]


def test_a_large_dump_is_read_only_when_asked_for(busy, monkeypatch, caplog):
    monkeypatch.setattr(flow, "_QUICK_BYTES", 10)
    assert not Gazetteer.open(flow.built_index(busy)).lookup("Old Zzyrg")
    assert "run --until links" in caplog.text
    summary = run(busy)
    assert summary.ok and summary.results and "run --until links" in summary.notes[0]
    assert not (busy / "cache/coordinates").exists()
    assert inbox_places(busy) == [FARM, None]

    assert run(busy, until="links").ok
    assert Gazetteer.open(flow.built_index(busy)).lookup("Old Zzyrg")
    (busy / "gazetteers/more.csv").write_text("name,lat,lon\nNew Farm,3,4\n")
    assert run(busy).notes == [] and inbox_places(busy) == [FARM, TOWER]
    assert run(busy, dry_run=True).pending == []


@pytest.mark.parametrize("fault", ["damaged", "a broken link"])
def test_a_broken_dump_fails_only_what_asks_for_it(busy, caplog, fault):
    if fault == "damaged":
        (busy / "wikipedia/more.xml").write_text("<html>Not found</html>")
    else:
        (busy / "wikipedia/more.xml").symlink_to("nowhere")
    summary = run(busy)
    assert summary.ok and summary.results and "more.xml" in summary.notes[0]
    assert inbox_places(busy) == [FARM, None]
    assert topolocate.load(workspace=busy).resolve(RECORDS)[0]["place_id"] == FARM
    assert "more.xml: " in caplog.text
    for flags in ({"until": "links"}, {"experiments": "fast+wiki", "until": "select"}):
        [failure] = run(busy, **flags).failures
        assert "more.xml" in failure


def test_a_dump_that_is_arriving_holds_nothing_up(busy, monkeypatch):
    monkeypatch.setattr(workspace, "arriving", lambda *_: {busy / "wikipedia/dump.xml"})
    summary = run(busy)
    assert summary.ok and summary.results and inbox_places(busy) == [FARM, None]


def test_a_dump_does_not_displace_the_places_saved_with_a_model(busy):
    assert run(busy, until="evaluate").ok
    model = (busy / "results/roads/population/model").rename(busy / "saved")
    (busy / "gazetteers/farms.csv").unlink()
    (busy / "topolocate.toml").write_text('[run]\nsettle_seconds = 0\n[inbox]\nmodel = "saved"\n')
    assert topolocate.load(model, workspace=busy).resolve(RECORDS)[0]["place_id"] == FARM
    assert run(busy, experiments="population").ok and inbox_places(busy)[0] == FARM
