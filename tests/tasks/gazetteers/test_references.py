"""Public gazetteers: they compete with their namesakes, and each place is one candidate."""

import json

import osmium
import pytest
import shapely
from osmium.osm.mutable import Node, Relation, Way

from topolocate.flows.gazetteer import built_index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.tasks.gazetteers import geonames, table

PARIS, LONDON = "2988507", "2643743"
GEOTAGS = "title,lat,lon,category,page_length\n"


@pytest.fixture
def dropped_in(tmp_path, monkeypatch):
    """Here a table of more than 100 rows is large."""
    for module in (table, geonames):
        monkeypatch.setattr(module, "LARGE", 100)
    (tmp_path / "gazetteers").mkdir()

    def index(files, settings=""):
        (tmp_path / "topolocate.toml").write_text(settings)
        for name, content in files.items():
            (tmp_path / "gazetteers" / name).write_text(content)
        folder = built_index(tmp_path)
        index.counts = json.loads((folder / "counts.json").read_text())
        return Gazetteer.open(folder)

    return index


def large(header, *rows):
    blanks = "," * (header.count(",") - 2)
    return "\n".join([header, *rows, *(f"Filler{n},0,{n / 10}{blanks}" for n in range(200))])


def places(gazetteer, name):
    return [match.place for match in gazetteer.exact(name)]


def ids(gazetteer, name):
    return [place.id for place in places(gazetteer, name)]


def geoname(id, name, lat, lon, feature="P\tPPL", country="FR"):
    return f"{id}\t{name}\t{name}\t\t{lat}\t{lon}\t{feature}\t{country}\t\t\t\t\t\t0\t\t0\tUTC\t\n"


def test_size_tells_whose_a_table_is_unless_the_settings_do(dropped_in):
    files = {
        "big.csv": large("name,lat,lon,id", "Zzyrg,1,2,7"),
        "few.csv": "id,name,lat,lon\n8,Qqorf,3,4",
    }
    gazetteer = dropped_in(files)
    assert ids(gazetteer, "Zzyrg") + ids(gazetteer, "Qqorf") == ["big:7", "user:8"]
    gazetteer = dropped_in(files, "[gazetteers.big]\nown = true\n[gazetteers.few]\nown = false")
    assert ids(gazetteer, "Zzyrg") + ids(gazetteer, "Qqorf") == ["user:7", "few:8"]
    with pytest.raises(SettingsError, match=r"\[gazetteers.big\].*own"):
        dropped_in(files, "[gazetteers.big]\nowned = true")


def test_a_users_large_table_keeps_its_names_and_says_what_it_became(dropped_in, caplog):
    names = "Qqorf Dispensary (Main)", "Zzyrg A/B Clinic", "Unnamed Well 3"
    rows = (f"{name},1,{36 + n},Zone C,event" for n, name in enumerate(names))
    files = {"my clinics.csv": large("name,lat,lon,admin1,kind", *rows)}
    gazetteer = dropped_in(files)
    found = [(place.name, place.admin1) for name in names for place in places(gazetteer, name)]
    assert found == [(name, "Zone C") for name in names] and not ids(gazetteer, "B Clinic")
    setting = '[gazetteers."my clinics.csv"] own = true'
    assert setting in caplog.text
    gazetteer = dropped_in(files, setting.replace("] ", "]\n"))
    assert ids(gazetteer, names[0])[0].startswith("user:")


def test_a_few_impossible_rows_are_dropped_and_many_are_refused(dropped_in):
    dump = "".join(geoname(99000000 + n, f"Qqorf{n}", 95 if n == 5 else 1, 2) for n in range(200))
    gazetteer = dropped_in(
        {"a.csv": large("name,lat,lon", "Zzyrg,122,2", "A,1,2,3"), "b.txt": dump}
    )
    assert dropped_in.counts["dropped"] == {"impossible value": 3}
    assert not ids(gazetteer, "Zzyrg") + ids(gazetteer, "Qqorf5") and ids(gazetteer, "Qqorf6")
    with pytest.raises(InputError, match="a.csv, row 2.*swapped.* 50 of the 250 rows"):
        dropped_in({"a.csv": large("name,lat,lon", *["Zzyrg,122,2"] * 50)})


def test_a_place_of_three_sources_is_one_candidate_and_its_namesake_another(dropped_in):
    gazetteer = dropped_in(
        {
            "FR.txt": geoname(99000001, "Zzyrg", 45, 2),
            "a.csv": large(
                "name,lat,lon,kind,alternates", "Zzyrg,45.01,2,town,Zzyrgum", "Qqorf,46,2,,"
            ),
            "b.csv": GEOTAGS + '"Zzyrg, Cantal",45,2.01,,50000\nZzyrg (Peru),-10,-75,city,10\n'
            "Qqorf,46,2.001,,10\nZzyrg (river),45,2,river,10\n",
        }
    )
    found = {match.place.id: match for match in gazetteer.exact("Zzyrg")}
    assert set(found) == {"99000001", "wikipedia:Zzyrg_(Peru)", "wikipedia:Zzyrg_(river)"}
    assert (found["99000001"].place.lat, found["99000001"].prominence) == (45, 20)
    assert found["wikipedia:Zzyrg_(Peru)"].place.country == "PE"
    assert ids(gazetteer, "Zzyrgum") == ["99000001"] and len(ids(gazetteer, "Qqorf")) == 1


def test_an_embedded_place_keeps_its_point_and_gains_no_twin(dropped_in):
    pages = "Paris,48.86,2.34,city,300000\nItaly,41.9,12.5,,300000\n2010 Paris flood,48.8,2.3,,9\n"
    gazetteer, embedded = dropped_in({"w.csv": GEOTAGS + pages}), Gazetteer.open()
    for name in ("Paris", "Italy"):
        assert places(gazetteer, name) == places(embedded, name)
    assert dropped_in.counts["dropped"] == {"not a place": 1}


def test_a_geonames_row_takes_over_from_an_embedded_place_without_its_id(dropped_in):
    [old] = places(Gazetteer.open(), "London Heathrow Airport")
    row = geoname(99000001, old.name, old.lat + 0.01, old.lon, "S\tAIRP", "GB")
    gazetteer = dropped_in({"GB.txt": row, "w.csv": f"{GEOTAGS}{old.name},{old.lat},{old.lon},,9"})
    assert ids(gazetteer, old.name) == ["99000001"]
    assert gazetteer.place(old.id).id == "99000001"


def test_a_village_loses_the_names_and_the_fame_of_its_namesake(dropped_in):
    names = "Лондон|Lontoo|Londres|Londra|Londyn|Luân Đôn|倫敦|ロンドン|Llundain"
    rows = f"London,8,124,town,{names},,99000001", f"Paris,48.85,2.35,town,Zzyrg,,{PARIS}"
    gazetteer = dropped_in(
        {"a.csv": large("name,lat,lon,kind,alternates,population,geonames_id", *rows)}
    )
    assert "99000001" in ids(gazetteer, "Лондон") and "99000001" not in ids(gazetteer, "Llundain")
    assert gazetteer.prominence("99000001") == 1 and ids(gazetteer, "London")[0] == LONDON
    assert places(gazetteer, "Zzyrg") == [Gazetteer.open().place(PARIS)]


def test_a_geonames_id_of_a_far_place_is_not_believed(dropped_in):
    gazetteer = dropped_in(
        {"a.csv": large("name,lat,lon,id,geonames_id", f"Zzyrg,8,124,7,{PARIS}")}
    )
    assert ids(gazetteer, "Zzyrg") == ["a:7"]


def test_the_titles_of_ancient_places(dropped_in):
    rows = (
        "*Zzyrg(u)m?/Qqorf (fort),40,30,fort-2|villa,rough,300",
        "Untitled,40,31,villa,precise,300",
        "Zzyrgi,40,32,people,rough,300",
        "Zzyrgia,40,33,settlement,precise,300",
    )
    gazetteer = dropped_in({"p.csv": large("title,lat,lon,type,precision,end_year", *rows)})
    [fort], [town] = places(gazetteer, "Qqorf"), places(gazetteer, "Zzyrgia")
    assert (fort.name, fort.feature, fort.radius_km, town.feature) == ("Zzyrgum", "FT", 50, "PPLH")
    assert dropped_in.counts["dropped"] == {"no name or id": 1, "not a place": 1}


def test_postal_codes_give_each_village_once(dropped_in):
    row = "FR\t{}\t{}\tOccitanie\t\t\t\t\t\t44\t2\t{}\n".format
    text = row(1, "Zzyrg", 4) + row(2, "Zzyrg", 4) + row(3, "Qqorf", 1)
    gazetteer = dropped_in({"FR.txt": text})
    [village] = places(gazetteer, "Zzyrg")
    assert (village.id, village.kind, village.city) == ("post:FR1-zzyrg", "ppl", "Zzyrg")
    assert not ids(gazetteer, "Qqorf")


def test_an_official_file_of_districts(dropped_in):
    def district(name, code, west, other=None):
        columns = {"ADM2_EN": name, "ADM2_PCODE": code, "ADM2ALT1EN": other, "ADM1_EN": "Awdal"}
        shape = shapely.box(west, 10.4, west + 0.1, 10.5).__geo_interface__
        return {"type": "Feature", "properties": columns, "geometry": shape}

    features = [district("Zzyrg", "SO1", 43.3, "Qqorf"), district("Zzyrg", "SO2", 43.4)]
    gazetteer = dropped_in(
        {"som.geojson": json.dumps({"type": "FeatureCollection", "features": features})}
    )
    [found] = places(gazetteer, "Zzyrg")
    assert (found.id, found.division) == ("som:SO1", ("SO", "Awdal", "Zzyrg"))
    assert (found.lon, found.area_km2) == pytest.approx((43.4, 243), rel=0.01)
    assert places(gazetteer, "Qqorf") == [found]


def test_an_extract_has_each_street_once_and_no_chain(dropped_in, tmp_path):
    street, shop = {"highway": "primary", "name": "Rue Zzyrg"}, {"shop": "tea", "name": "Qqorf"}
    with osmium.SimpleWriter(str(tmp_path / "gazetteers/a.osm.pbf")) as file:
        for n in range(1, 10):
            file.add_node(Node(id=n, location=(2.3 + n / 100, 48.85), tags=shop if n < 4 else {}))
        hall = {"amenity": "theatre", "name": "Salle Zzyrg", "name:en": "Zzyrg Hall"}
        file.add_node(Node(id=10, location=(2.35, 48.86), tags=hall))
        for id, nodes in ((1, [1, 2]), (2, [3, 4, 99]), (3, [2, 3]), (4, [8, 9]), (5, [98, 99])):
            file.add_way(Way(id=id, nodes=nodes, tags=street))
        park = {"type": "multipolygon", "leisure": "park", "name": "Parc Zzyrg"}
        file.add_relation(Relation(id=1, members=[("w", 77, "outer")], tags=park))
    gazetteer = dropped_in({})
    long, short = sorted(places(gazetteer, "Rue Zzyrg"), key=lambda place: place.lon)
    assert (long.id, long.feature, long.city, short.id) == ("osm:w1", "ST", "Paris", "osm:w4")
    assert long.radius_km == 1.1 and 2.315 < long.lon < 2.335
    [found] = places(gazetteer, "Zzyrg Hall")
    assert (found.name, found.feature, found.country) == ("Salle Zzyrg", "THTR", "FR")
    assert dropped_in.counts["dropped"] == {"a branch of a chain": 3, "not whole in the extract": 2}
    whole = (tmp_path / "gazetteers/a.osm.pbf").read_bytes()
    (tmp_path / "gazetteers/a.osm.pbf").write_bytes(whole[:-30])
    with pytest.raises(InputError, match="a.osm.pbf: cut short"):
        dropped_in({})


def test_real_boundaries_and_extracts_work_as_they_are(data, tmp_path):
    (tmp_path / "gazetteers").mkdir()
    for name in ("boundaries", "geonames-postal", "osm/helsinki.osm.pbf"):
        (tmp_path / "gazetteers" / name.split("/")[-1]).symlink_to(data / "places" / name)
    gazetteer = Gazetteer.open(built_index(tmp_path))
    assert [p.city for p in places(gazetteer, "Aleksanterinkatu")] == ["Helsinki"]
    assert "AT" in [p.country for p in places(gazetteer, "Landstraße") if p.id.startswith("user:")]
    assert [p.radius_km > 40 for p in places(gazetteer, "Ndian") if p.kind == "civil"] == [True]
