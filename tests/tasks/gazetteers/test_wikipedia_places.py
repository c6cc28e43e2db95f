"""A dump in wikipedia/ adds its geotagged pages to the gazetteer."""

import pytest

import topolocate
from topolocate.flows import gazetteer as flow
from topolocate.models.gazetteer.lookup import Gazetteer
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


def test_a_large_dump_waits_for_a_run(root, monkeypatch, caplog):
    monkeypatch.setattr(flow, "_QUICK_BYTES", 10)
    assert flow.built_index(root) is None
    assert "until `topolocate run`" in caplog.text
    assert topolocate.run(root, prefect=False).ok
    assert Gazetteer.open(flow.built_index(root)).lookup("Old Zzyrg")


@pytest.mark.parametrize("fault", ["damaged", "a broken link"])
def test_a_dump_that_cannot_be_read_does_not_cost_the_gazetteers(root, caplog, fault):
    (root / "gazetteers").mkdir()
    (root / "gazetteers/own.csv").write_text("name,lat,lon\nZzyrgville,1,2\n")
    if fault == "damaged":
        (root / "wikipedia/dump.xml").write_text("not a dump")
    else:
        (root / "wikipedia/more.xml").symlink_to("nowhere")
    assert Gazetteer.open(flow.built_index(root)).lookup("Zzyrgville")
    assert "until `topolocate run`" in caplog.text
