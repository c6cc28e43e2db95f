"""Building from batches, two indexes as one table, searches, and old indexes."""

import sqlite3
from contextlib import closing
from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa
import pytest

from topolocate.models.gazetteer import build
from topolocate.models.gazetteer.entries import Name, NamedPlace, WikidataId
from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import great_circle_km, to_vectors
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Place

AYTON = Place("1", "Ayton", 1.5, 2.5, "ppl", "PPL", "GB", "Fife", None, 9000, city="Ayton")
MILL = Place(
    *("post:2", "Old Mill", 1.51, 2.5, "site", "ML", "GB", "Fife", "East", 0, 0.001),
    *("GB-FIF", "GB.1.2", "Q7", "Ayton"),
)


def indexed(folder, *entries):
    build.write_index(folder, entries)
    return Index(folder)


def test_batches_and_records_give_the_same_index(tmp_path):
    rows = [asdict(AYTON) | {"alternates": ["Aye"]}, asdict(MILL) | {"alternates": None}]
    names = pa.table({"place_id": ["1", "none"], "text": ["Aitona", "X"], "language": ["sw"] * 2})
    batches = indexed(tmp_path / "a", pa.Table.from_pylist(rows), names)
    named = NamedPlace(AYTON, ["Aye"]), NamedPlace(MILL), Name("1", "Aitona", "alternate", "sw")
    for index in (batches, indexed(tmp_path / "b", *named)):
        assert list(index.places()) == [AYTON, MILL]
        assert index.table()["city"].to_pylist() == ["Ayton", "Ayton"]
        assert list(index.names()) == [
            ("aitona", "1", "alternate", {"sw"}),
            ("aye", "1", "alternate", set()),
            ("ayton", "1", "name", set()),
            ("old mill", "post:2", "name", set()),
        ]


def test_an_index_built_in_parts_is_the_same(tmp_path, monkeypatch):
    places = [
        replace(AYTON, id=str(n * 7 % 290), name=f"Ay {n % 50}", lat=n / 9) for n in range(300)
    ]
    indexed(tmp_path / "whole", *map(NamedPlace, places))
    monkeypatch.setattr(build, "_PART", 100)
    monkeypatch.setattr(build, "_SAMPLED", 10)
    index = indexed(tmp_path / "parts", *map(NamedPlace, places))
    assert len(index) == 290 and next(index.places()).lat == pytest.approx(290 / 9)
    for file in (tmp_path / "whole").glob("*.bin"):
        assert file.read_bytes() == (tmp_path / "parts" / file.name).read_bytes(), file.name


def test_the_same_place_is_one_row(tmp_path):
    base = indexed(tmp_path / "a", NamedPlace(AYTON), NamedPlace(MILL))
    amended = NamedPlace(replace(AYTON, name="Aitoun", lat=9, wikidata="Q5"), amends=True)
    twin = NamedPlace(Place("0", "Auld Mill", 1.52, 2.5, "site", "MLWND"), replaces=MILL.id)
    farm = Place("user:1", "Ayton", 3, 4, "site", "FRM", "GB", "Fife", "East")
    gazetteer = Gazetteer(base, indexed(tmp_path / "b", amended, twin, NamedPlace(farm)))
    rows = gazetteer.rows(["1", "post:2", "user:1"])
    assert gazetteer.rows(["0", "none"]).tolist() == [rows[1], -1]
    expected = [
        replace(AYTON, wikidata="Q5"),
        replace(MILL, id="0", lat=1.52, feature="MLWND"),
        replace(farm, admin1_code="GB-FIF", admin2_code="GB.1.2"),
    ]
    assert gazetteer.places(rows) == expected and gazetteer.ids(rows) == ["1", "0", "user:1"]
    assert [m.place for name in ("Old Mill", "Auld Mill") for m in gazetteer.exact(name)] == [
        expected[1]
    ] * 2
    columns, same = gazetteer.columns(rows), gazetteer.columns_of(expected)
    for name in ("lat", "radius_km", "population", "country", "admin1", "admin2", "city", "own"):
        assert getattr(columns, name).tolist() == getattr(same, name).tolist(), name
    assert columns.added.tolist() == [False, False, True]


def test_names_and_ids_may_be_given_for_embedded_places(tmp_path):
    paris = Gazetteer.open().place("4717560")
    indexed(tmp_path, Name(paris.id, "Zzyrgleton", "alternate", "en"), WikidataId(paris.id, "Q1"))
    [match] = Gazetteer.open(tmp_path).exact("Zzyrgleton")
    assert match.place == replace(paris, wikidata=paris.wikidata or "Q1")


def test_near_agrees_with_measuring_every_place(tmp_path):
    random = np.random.default_rng(0)
    centres = np.array([[0, 0], [-17, 180], [89.6, 40], [50, -70]], float)
    points = centres.repeat(200, axis=0) + random.uniform(-0.4, 0.4, (800, 2)) * (1, 3)
    lat, lon = points[:, 0].round(5), ((points[:, 1] + 180) % 360 - 180).round(5)
    columns = {"id": [f"{n:03}" for n in range(800)], "name": ["A"] * 800, "lat": lat, "lon": lon}
    gazetteer = Gazetteer(indexed(tmp_path, pa.table(columns)))
    which, rows, km = gazetteer.near(*centres.T, 45)
    apart = great_circle_km(to_vectors(*centres.T)[:, None], to_vectors(lat, lon))
    assert sorted(zip(which, rows, strict=True)) == list(zip(*np.nonzero(apart <= 45), strict=True))
    assert set(which) == {0, 1, 2, 3} and (np.diff(km[which == 0]) >= 0).all()


def test_a_search_by_the_start_of_any_name(tmp_path):
    gazetteer = Gazetteer(indexed(tmp_path, NamedPlace(MILL, ["Áyr (mill)"]), NamedPlace(AYTON)))
    assert gazetteer.starting("AY") == [AYTON, MILL]
    assert gazetteer.starting("old m") == [MILL] and not gazetteer.starting(".*")


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_index_opens_and_its_folder_stays(tmp_path, monkeypatch, version):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    (folder := tmp_path / "old #1?").mkdir()
    with closing(sqlite3.connect(folder / "index.sqlite")) as database:
        database.executescript(f"""PRAGMA user_version = {version};
            CREATE TABLE places AS SELECT 'user:1' id, 'Zarnow' name, 150000 lat, 250000 lon,
                0 type, 0 division, 7 population, NULL area
                {", 3 prominence, 9 wikidata" * (version - 1)};
            CREATE TABLE types AS SELECT 0 type, 'site' kind, 'CMP' feature;
            CREATE TABLE divisions AS SELECT 0 division, 'KE' country, NULL admin1, NULL admin2
                {", NULL code1, NULL code2" * (version - 1)};
            CREATE TABLE names AS SELECT 'zrnw' key, 'user:1' id, 2 how
                {", 3 languages" * (version - 1)};""")
    before = (folder / "index.sqlite").read_bytes()
    place = Place("user:1", "Zarnow", 1.5, 2.5, "site", "CMP", "KE", population=7)
    for _ in range(2):
        [match] = Gazetteer.open(folder).exact("ZRNW")
        assert match.place == replace(place, wikidata="Q9" if version == 2 else None)
        assert (match.how, match.languages) == (
            "abbreviation",
            {"en", "de"} if version == 2 else set(),
        )
    assert [file.read_bytes() for file in folder.iterdir()] == [before]
    assert len(list((tmp_path / "cache" / "indexes").iterdir())) == 1

    (folder / "index.sqlite").write_bytes(before[:150])
    with pytest.raises(InputError, match="missing or damaged"):
        Gazetteer.open(folder)
