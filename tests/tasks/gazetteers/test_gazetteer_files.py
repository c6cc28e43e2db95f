"""The files that a user drops into gazetteers/."""

import gzip
import json
import zipfile
from dataclasses import replace

import pytest

import topolocate
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import InputError
from topolocate.tasks.gazetteers.index import index_gazetteers

CLEAN = "name,lat,lon\nZzyrgleton,10.5,-20.25\n"
GNIS = (
    "feature_id|feature_name|feature_class|state_name|county_name|prim_lat_dec|prim_long_dec\n"
    "7|Zzyrg Ferry (historical)|Populated Place|Virginia|Bath|38.1|-79.8\n"
    "8|Lost Zzyrg|Stream|Virginia|Bath|0|0\n"
)


def geoname(id, name, others="", lat="10.5", feature="P\tPPL", admin1="01", population="12"):
    point = f"{lat}\t-20.25"
    codes = f"NL\t\t{admin1}\t\t\t"
    return (
        f"{id}\t{name}\t{name}\t{others}\t{point}\t{feature}\t{codes}\t{population}\t\t0\tUTC\t\n"
    )


@pytest.fixture
def opened(tmp_path):
    """Index files, given by name and content, and open them with the embedded gazetteer."""

    def open_(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        index_gazetteers(tmp_path / "index", files=[tmp_path / name for name in files])
        return Gazetteer.open(tmp_path / "index")

    return open_


def only(gazetteer, name):
    [match] = gazetteer.lookup(name)
    return match.place


def counts(tmp_path):
    return json.loads((tmp_path / "index" / "counts.json").read_text())


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffName;Latitude;Longitude\r\nZzyrgleton;10,5;-20,25\r\n",
        "Our sites\n\nlng,lat,Place\n\n-20.25,10.5, Zzyrgleton \n,,\n",
        "name\tlat\tlon\tnotes\nZzyrgleton\t10.5\t-20.25\tdamp, cold\n",
    ],
)
def test_a_table_as_people_save_it(opened, content):
    place = only(opened({"mine.csv": content}), "zzyrgleton")
    assert (place.name, place.lat, place.lon, place.kind) == ("Zzyrgleton", 10.5, -20.25, "site")


def test_the_optional_columns(opened):
    table = (
        "id,name,lat,lon,type,country,state,population,aliases\n"
        "7,Zzyrgleton,31,-99,Village,United States,TX,120,Zzyrg; Old Zzyrg\n"
    )
    place = only(opened({"mine.csv": table}), "Old Zzyrg")
    about = place.id, place.kind, place.country, place.admin1, place.population
    assert about == ("user:7", "ppl", "US", "Texas", 120)


@pytest.mark.parametrize(
    ("given", "code"), [("NA", "NA"), ("uk", "GB"), ("Spain", "ES"), ("?", None)]
)
def test_countries(opened, given, code):
    table = f"id,name,lat,lon,country,kind\n3.0,Zzyrg,1,2,{given},Town.\n"
    place = only(opened({"mine.csv": table}), "Zzyrg")
    assert (place.id, place.country, place.kind) == ("user:3", code, "ppl")


def test_a_row_moves_an_embedded_place_only_if_id_and_name_agree(opened):
    gazetteer = opened({"a.csv": "id,name,lat,lon\n2988507,Paris,1,2\n2643743,Zzyrg,3,4\n"})
    assert (gazetteer.place("2988507").lat, gazetteer.place("2988507").country) == (1, "FR")
    assert gazetteer.place("2643743").lat == pytest.approx(51.5, abs=0.1)


def test_two_tables_that_number_their_rows_alike_stay_apart(opened):
    files = {"a.csv": "id,name,lat,lon\n1,Zzyrg,1,2\n", "b.csv": "id,name,lat,lon\n1,Qqorf,3,4\n"}
    gazetteer = opened(files)
    assert (only(gazetteer, "Zzyrg").lat, only(gazetteer, "Qqorf").lat) == (1, 3)


def test_rows_left_out_are_counted(opened, tmp_path):
    opened({"mine.csv": CLEAN + "Nowhere,,\n,1,2\n"})
    assert counts(tmp_path)["dropped"] == {"no coordinates": 1, "no name or id": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,lat,lon\nZzyrg,122.4,37.8\n", r"row 2.*swapped"),
        ("name,lat\nZzyrg,1\n", "lon"),
        ("name,lat,lon,population\nZzyrg,1,2,-5\n", r"row 2.*population"),
        (f"name,lat,lon\n{'z' * 501},1,2\n", "limit of 500"),
        (geoname(1, "A") + geoname(2, "B")[:20], "line 2.*cut short"),
        (geoname(1, "A") + geoname(2, "B", lat="95"), "line 2.*not a latitude"),
        (geoname(1, "A", population="many"), "line 1.*population"),
        (geoname(1, "Zürich").encode("latin-1"), "UTF-8"),
        ("feature_id|feature_name|date\n1|A|x\n", "no column feature_class"),
    ],
)
def test_a_bad_file_is_named_with_the_place_and_cause(opened, content, message):
    with pytest.raises(InputError, match=f"(?s)bad.txt.*{message}"):
        opened({"bad.txt": content})


def test_a_geonames_dump_with_its_side_table(opened):
    dump = geoname(99000001, "Zzyrgleton", "Zzyrgdam,ZZY", admin1="99")
    gazetteer = opened({"NL.txt": dump, "codes.txt": "NL.99\tZzyrgland\tZzyrgland\t99000002\n"})
    place = only(gazetteer, "Zzyrgdam")
    about = place.id, place.kind, place.country, place.admin1, place.population
    assert about == ("99000001", "ppl", "NL", "Zzyrgland", 12)
    assert not gazetteer.exact("ZZY")


def test_archives_are_read_and_stray_files_are_not(opened, tmp_path):
    with zipfile.ZipFile(tmp_path / "made.zip", "w") as archive:
        archive.writestr("readme.txt", "Read me.")
        archive.writestr("XX.txt", geoname(99000001, "Qqorf"))
    files = {"XX.zip": (tmp_path / "made.zip").read_bytes(), ".DS_Store": b"\0\1"}
    gazetteer = opened({**files, "mine.csv.gz": gzip.compress(CLEAN.encode()), "README.md": "Hi"})
    assert gazetteer.lookup("Qqorf") and gazetteer.lookup("Zzyrgleton")


def test_gnis(opened, tmp_path):
    place = only(opened({"DomesticNames.txt": GNIS}), "Zzyrg Ferry")
    about = place.id, place.feature, place.admin1, place.admin2
    assert about == ("gnis:7", "PPLH", "Virginia", "Bath County")
    assert counts(tmp_path)["dropped"] == {"no coordinates": 1}


def test_the_real_files(data, tmp_path):
    files = [path for path in (data / "gazetteers").iterdir() if path.name != "SOURCES.md"]
    index_gazetteers(tmp_path / "index", files=files)
    found = counts(tmp_path)
    assert found["rows"] + sum(found["dropped"].values()) == 32_847 + 22_823 + 6_643 + 520
    gazetteer = Gazetteer.open(tmp_path / "index")
    assert gazetteer.lookup("Amsterdam Airport Schiphol")
    assert (
        gazetteer.lookup("Keukenhof")[0].place.admin1 == gazetteer.lookup("Leiden")[0].place.admin1
    )
    assert "Bath County" in [match.place.admin2 for match in gazetteer.lookup("Warm Springs Run")]


def test_a_users_place_wins_over_an_embedded_namesake(tmp_path):
    (tmp_path / "gazetteers").mkdir()
    (tmp_path / "gazetteers" / "farms.csv").write_text("name,lat,lon\nSpringfield,-1.5,36.5\n")
    text = {"text": "The rains reached Springfield.", "toponyms": ["Springfield"]}
    [row] = topolocate.load(workspace=tmp_path).resolve(text)
    assert (row["lat"], row["lon"]) == (-1.5, 36.5)


def alternate_names(*rows, dates="\t\t"):
    return "".join(f"{n}\t{row}\t\t\t\t{dates}\n" for n, row in enumerate(rows, 1))


@pytest.mark.parametrize("dates", ["\t\t", ""], ids=["V2", "V1"])
def test_alternate_names_add_names_languages_and_wikidata_ids(opened, tmp_path, dates):
    rows = ["fi\tZzyrgrecht", "abbr\tZZYU", "wkdt\tQ803", "post\t3511", "link\thttp://zzyrg.nl"]
    rows = [f"2745912\t{row}" for row in rows] + ["99000001\tzh-CN\tZzyrg", "99000002\t\tZzyrgo"]
    with zipfile.ZipFile(tmp_path / "packed", "w") as archive:
        archive.writestr(
            "iso-languagecodes.txt", "ISO 639-3\tISO 639-2\tISO 639-1\tLanguage Name\n"
        )
        archive.writestr("alternateNamesV2.txt", alternate_names(*rows, dates=dates))
    files = {"alternateNamesV2.zip": (tmp_path / "packed").read_bytes()}
    gazetteer = opened(files | {"NL.txt": geoname(99000001, "Zzyrgleton")})
    [match] = gazetteer.lookup("Zzyrgrecht")
    assert match.place == replace(Gazetteer.open().place("2745912"), wikidata="Q803")
    assert match.languages == {"fi"} and gazetteer.lookup("ZZYU")[0].how == "abbreviation"
    assert gazetteer.lookup("Zzyrg")[0].languages == {"zh"}
    assert not any(map(gazetteer.lookup, ["Zzyrgo", "3511", "Q803", "http://zzyrg.nl"]))
    assert not counts(tmp_path)["repaired"]


def test_alternate_names_cut_short_are_refused(opened):
    with pytest.raises(InputError, match="line 2: 3 columns"):
        opened({"names.txt": alternate_names("2745912\tfi\tZzyrg") + "2\t2745912\tf"})


def test_a_wikipedia_dump_is_told_where_to_go(opened):
    with pytest.raises(InputError, match="Move it to the workspace's wikipedia/"):
        opened({"enwiki.xml": '<mediawiki version="0.11">\n</mediawiki>'})
