"""`geocode`: its answers, its rows, its options, and the scoring of spots."""

import csv
import io
import json

import pytest
from geopy.distance import geodesic
from hypothesis import given, settings
from hypothesis import strategies as st

import topolocate
from topolocate.tasks.resolve import strings


@pytest.fixture(scope="module")
def geocode():
    return topolocate.load().geocode


def lines(result):
    return list(map(json.loads, result.stdout.splitlines()))


@pytest.mark.parametrize(
    ("text", "relation", "lat", "lon"),
    [
        ("Omaha, Nebraska, USA", "at", 41.26, -95.94),
        ("Chengdu City, Sichuan Province, China", "at", 30.67, 104.07),
        ("Sao Paulo - SP", "at", -23.55, -46.64),
        ("paris tx", "at", 33.66, -95.56),
        ("Москва, Россия", "at", 55.75, 37.62),
        ("福建省福州市", "at", 26.06, 119.31),
        ("Tbilisi, Georgia", "at", 41.69, 44.83),
        ("Athens, GA", "at", 33.96, -83.38),
        ("Bath", "at", 51.38, -2.36),
        ("Chicgo, IL", "at", 41.85, -87.65),
        ("12 Oslo Street, Glasgow", "in", 55.87, -4.26),
        ("Zorblax Hall, University of Zambia, Lusaka", "in", -15.41, 28.29),
        ("cerca de Arequipa", "near", -16.4, -71.54),
        ("entre Campinas e Jundiaí", "between", -23.05, -46.97),
        ("Kansas: Douglas Co., 9 mi N, 12 mi E Lawrence", "offset", 39.1, -95.01),
        ("à 40 km au nord de Ouagadougou", "offset", 12.73, -1.53),
        ("Flagstaff, 20 mi N; Arizona", "offset", 35.49, -111.65),
        ("-1.5, 36.9", "coordinates", -1.5, 36.9),
    ],
)
def test_a_string_is_one_spot(geocode, text, relation, lat, lon):
    (row,) = geocode(text)
    assert (row["text"], row["relation"]) == (text, relation)
    assert geodesic((row["lat"], row["lon"]), (lat, lon)).km < 10


def test_what_names_no_place_gets_no_point(geocode):
    texts = ["remote", "Earth", "somewhere too cold", "", None, "?", "140.0150 N, 105.2705 W"]
    assert [(row["lat"], row["relation"]) for row in geocode(texts)] == [(None, None)] * len(texts)


def test_an_unknown_name_is_in_what_holds_it_and_a_contradiction_is_doubtful(geocode):
    unknown, contradicted, two = geocode(["Zorblax, Peru", "Lyon, Peru", "Hong Kong, China"])
    assert (unknown["relation"], unknown["place_name"]) == ("in", "Peru")
    assert unknown["uncertainty_km"] >= unknown["radius_km"]
    assert unknown["confidence"] > 0.5 > 0.25 >= contradicted["confidence"]
    assert two["country"] == "HK" and two["confidence"] > 0.5


def test_a_long_country_is_as_uncertain_as_it_is_long(geocode):
    (chile,) = geocode("Chile")
    assert chile["uncertainty_km"] > 1.2 * chile["radius_km"]


def test_columns_are_its_context_each_at_its_own_level(geocode):
    records = [
        {"text": "Salem", "stateProvince": "Tamil Nadu"},
        {"text": "Salem", "admin1": "OR", "country": "US"},
        {"text": "", "country": "Georgia"},
        {"text": "", "admin1": "São Paulo", "countryCode": "BR"},
        {"locality": " ", "verbatimLocality": "Windhoek", "countryCode": "NA"},
    ]
    assert [
        (r["admin1_code"] or r["country"], r["kind"], r["relation"]) for r in geocode(records)
    ] == [
        ("IN-TN", "ppl", "at"),
        ("US-OR", "ppl", "at"),
        ("GE", "civil", "in"),
        ("BR-SP", "civil", "in"),
        ("NA-KH", "capital", "at"),
    ]


def test_it_takes_the_options_of_resolve(geocode):
    def state(text="Salem", **options):
        return geocode(text, **options)[0]["admin1_code"]

    assert state(near="Massachusetts") == "US-MA"
    assert state(within="Virginia") == state(within="-81,37,-79,38") == "US-VA"
    assert state("Mombasa", within="Virginia") is None
    assert state("Lyon, Peru", min_confidence=0.5) is None
    assert state(corrections=[{"text": "Salem", "place_id": "4784112"}]) == "US-VA"
    assert state(corrections=[{"text": "Salem", "place_id": "none"}]) is None
    assert (
        state("Zorblax Mill", corrections=[{"text": "Zorblax Mill", "lat": 37.9, "lon": -77.6}])
        == "US-VA"
    )
    assert state("Salem, OR", corrections=[{"text": "Salem, OR", "place_id": "none"}]) is None
    (row,) = geocode("Springfield", top=3)
    assert len({row["place_id"], *(other["place_id"] for other in row["alternatives"])}) == 3
    feed = [{"text": text, "feed": "a"} for text in ("Cambridge", "Boston, MA", "Lowell, MA")]
    assert geocode(feed, context="feed")[0]["admin1_code"] == "US-MA"
    with pytest.raises(topolocate.SettingsError, match="none by country"):
        geocode("Salem", by="country")


def test_a_repeated_string_is_resolved_once(geocode, monkeypatch):
    asked, real = [], strings.geocode
    monkeypatch.setattr(
        strings, "geocode", lambda queries, *rest: asked.extend(queries) or real(queries, *rest)
    )
    rows = geocode(["Lima", "Quito"] * 1200)
    assert len(asked) == 2 and [row["country"] for row in rows] == ["PE", "EC"] * 1200


PIECES = [
    "Lima",
    "Salem",
    "Georgia",
    "北京",
    "US",
    "the",
    ", ",
    " ",
    ";",
    "\n",
    ".",
    "(",
    "<b",
    ">",
    "#",
]
PIECES += ["5 km N", " of ", "between ", " and ", "1.25, 2.75", "http://a", "🍑", "\u0301", "Co."]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), max_size=5))
def test_a_row_does_not_depend_on_its_neighbours(geocode, texts):
    alone = [geocode(text)[0] | {"doc_id": str(at)} for at, text in enumerate(texts)]
    assert geocode(texts) == alone


def test_every_row_has_a_row_even_a_bad_one(command):
    records = ['{"text": "Lima"}', "{broken", json.dumps({"text": "Quito " * 400})]
    records += ['{"text": "Lima", "near": "Zorblax"}', '{"text": ["Lima"]}', '{"text": "Quito"}']
    result = command("geocode", "-", input="\n".join(records))
    assert [row["country"] for row in lines(result)] == ["PE", None, None, None, None, "EC"]
    assert result.exit_code == 1 and result.stderr.count("Error:") == 4
    assert "line 3" in result.stderr and "over the 2000" in result.stderr


def test_a_sheet_of_addresses_keeps_its_ids_apart_and_its_strings_off_a_map(command, tmp_path):
    (table := tmp_path / "a.csv").write_text(
        "id,address,city,state\n1,12 Secret St,Springfield,Oregon\n,,Salem,Oregon\n"
    )
    rows = lines(command("geocode", table, "--keep", "all"))
    assert [(r["doc_id"], r["place_name"], r["admin1"], r["state"]) for r in rows] == [
        ("1", "Springfield", "Oregon", "Oregon"),
        ("", "Salem", "Oregon", "Oregon"),
    ]
    page = command("geocode", table, "--keep", "all", "--format", "html").stdout
    assert "address" not in rows[0] and "Springfield" in page and "Secret" not in page


@pytest.mark.parametrize("first", ["Place, Texas", "<none>"])
def test_a_list_is_not_taken_for_a_table_or_markup(command, tmp_path, first):
    (path := tmp_path / "a.txt").write_text(f"{first}\nLondon, UK\n")
    assert [row["text"] for row in lines(command("geocode", path))] == [first, "London, UK"]


def test_coordinates_far_from_their_context_are_in_their_own_country(geocode):
    (row,) = geocode({"text": "40.015 N 105.27 W", "countryCode": "KE"})
    assert (row["country"], row["confidence"]) == ("US", 0.25)


def test_a_table_with_no_strings_leaves_the_output_as_it_was(command, tmp_path):
    (table := tmp_path / "a.csv").write_text("name,age\nAda,36\n")
    (output := tmp_path / "out.csv").write_text("earlier")
    result = command("geocode", table, "-o", output)
    assert result.exit_code == 1 and "--text-column" in result.stderr
    assert output.read_text() == "earlier"


def test_darwin_core_goes_in_and_comes_out(command, tmp_path):
    (table := tmp_path / "occurrence.txt").write_text(
        "gbifID\toccurrenceID\tcountryCode\tlocality\tdecimalLatitude\n"
        '1\t=a\tPE\t5 km S of "Lima\t-12\n2\tb\t\t\t\n'
    )
    result = command("geocode", table, "--format", "dwc", "--keep", "decimalLatitude")
    first, second = csv.DictReader(io.StringIO(result.stdout))
    assert (first["occurrenceID"], first["input_decimalLatitude"]) == ("'=a", "-12")
    assert float(first["decimalLatitude"]) == pytest.approx(-12.06, abs=0.05)
    assert int(first["coordinateUncertaintyInMeters"]) > 1000
    assert (second["occurrenceID"], second["geodeticDatum"]) == ("b", "")
    counts = command("resolve", "-", "--by", "country", "--format", "dwc", input="Lima")
    assert counts.exit_code == 2 and "no counts" in counts.stderr


def test_the_geopy_geocoder():
    geocoder = topolocate.Geocoder(user_agent="a test", timeout=4)
    address, (lat, lon) = geocoder.geocode("Mombasa, Kenya", timeout=1)
    assert address.startswith("Mombasa") and (round(lat), round(lon)) == (-4, 40)
    assert geocoder.geocode("remote") is None
    assert len(geocoder.geocode("Springfield", exactly_one=False)) > 2


def test_one_spot_a_document_is_scored(tmp_path):
    (gold := tmp_path / "gold.csv").write_text(
        "id,text,lat,lon\n" + "".join(f"{id},somewhere,0,0\n" for id in "abcd")
    )
    rows = [
        {"doc_id": "a", "lat": 0.005, "lon": 0, "uncertainty_km": 1, "confidence": 0.9},
        {"doc_id": "b", "lat": 50, "lon": 0, "site": 0.1},
        {"doc_id": "b", "lat": 0.05, "lon": 0, "uncertainty_km": 3, "confidence": 0.4, "site": 0.8},
        {"doc_id": "c", "lat": 0.2, "lon": 0, "uncertainty_km": 30, "confidence": 0.6},
    ]
    scores = topolocate.evaluate(rows, gold)
    assert [scores[f"accuracy_{km}"] for km in (1, 10, 25)] == [25, 50, 75]
    assert scores["median_km"] == pytest.approx(13.8, abs=0.1)
    assert scores["coverage"] == pytest.approx(200 / 3)
    assert scores["confident"] == {"n": 2, "coverage": 100, "median_uncertainty_km": 15.5}
    assert "1 of 4" in scores["notes"][0]
    with pytest.raises(topolocate.InputError, match="own ids"):
        topolocate.evaluate([rows[0] | {"doc_id": "z"}], gold)
