"""Names, the index and lookups."""

import json
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from atlas import small_gazetteer
from hypothesis import given, settings
from hypothesis import strategies as st

from topolocate.models.gazetteer.build import write_index
from topolocate.models.gazetteer.entries import NamedPlace
from topolocate.models.gazetteer.index import MANIFEST, Index
from topolocate.models.gazetteer.lookup import Gazetteer, normalise
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Place


def place(id, name, lat=1.0, lon=2.0, **more):
    return Place(id, name, lat, lon, "ppl", "PPL", **more)


def indexed(folder, *entries, compress=False):
    write_index(folder, entries, compress=compress)
    return Index(folder)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("São Paulo", "sao paulo"),
        ("ZÜRICH", "zurich"),
        ("Łódź", "lodz"),
        ("İstanbul", "istanbul"),
        ("Gießen", "giessen"),
        ("St. John’s", "saint johns"),
        ("Ft Worth", "fort worth"),
        ("MT", "mt"),
        ("U. S.", "us"),
        ("U.S.A.", "usa"),
        ("Winston–Salem", "winston salem"),
        ("New\u00a0York\n", "new york"),
        ("Hawaiʻi", "hawaii"),
        ("Trinidad & Tobago", "trinidad and tobago"),
        ("Ber\u00adlin", "berlin"),
        ("दिल्ली", "दिल्ली"),
        ("...", ""),
    ],
)
def test_keys(name, key):
    assert normalise(name) == key


@given(st.text("abcdeéñüøßSTÉ .-'’", max_size=24))
def test_a_key_forgets_case_and_the_form_of_accents(name):
    forms = [name.upper(), f" {name}. ", unicodedata.normalize("NFD", name)]
    assert {normalise(form) for form in forms} == {normalise(name)}


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    id=st.one_of(st.text(min_size=1, max_size=8), st.from_regex(r"[0-9]{1,22}", fullmatch=True)),
    lat=st.floats(-90, 90),
    lon=st.floats(-180, 180),
)
def test_a_place_comes_back_as_it_was_written(tmp_path_factory, id, lat, lon):
    index = indexed(tmp_path_factory.mktemp("index"), NamedPlace(place(id, "Ay", lat, lon)))
    [match] = Gazetteer(index).exact("ay")
    found, how = match.place, match.how
    assert (found.id, how) == (id, "name") and Gazetteer(index).place(id) == found
    assert (found.lat, found.lon) == pytest.approx((lat, lon), abs=1e-5)


def test_lookups_are_most_populous_first_and_say_how_they_match(tmp_path):
    gazetteer = small_gazetteer(tmp_path)
    found = [(match.place.id, match.how) for match in gazetteer.lookup("TEXAS")]
    assert found == [("tx", "name"), ("texas-ok", "alternate")]
    assert [match.how for match in gazetteer.lookup("french")] == ["demonym"]
    assert [match.how for match in gazetteer.lookup("U S")] == ["abbreviation"]


@pytest.mark.parametrize("name", ["the United States", "United States’s", "unitedstates"])
def test_second_tries(tmp_path, name):
    gazetteer = small_gazetteer(tmp_path)
    assert not gazetteer.exact(name)
    assert [match.place.id for match in gazetteer.lookup(name)] == ["us"]


@pytest.mark.parametrize("name", ["", " ", "%", "'; DROP TABLE names; --", "\ud800", "x" * 10**5])
def test_odd_names_find_nothing(tmp_path, name):
    gazetteer = small_gazetteer(tmp_path)
    assert not gazetteer.lookup(name)
    assert gazetteer.lookup("Paris")


def test_an_extension_adds_places_and_moves_those_with_the_same_id(tmp_path):
    base = indexed(
        tmp_path / "a", NamedPlace(place("1", "Ayton", admin1="Fife", population=9), ["Aye"])
    )
    moved, added = NamedPlace(place("1", "Aytoun", 5.0, 6.0)), NamedPlace(place("2", "Ayton"))
    gazetteer = Gazetteer(base, indexed(tmp_path / "b", moved, added))
    expected = place("1", "Ayton", 5.0, 6.0, admin1="Fife", population=9)
    assert [match.place for match in gazetteer.lookup("Ayton")] == [expected, added.place]
    for name in ("Aye", "Aytoun"):
        assert [match.place for match in gazetteer.lookup(name)] == [expected]
    assert gazetteer.place("1") == expected


@pytest.mark.parametrize("file", [MANIFEST, "hash.bin", "names.utf8"])
def test_a_damaged_index_is_one_clear_error(tmp_path, file):
    write_index(tmp_path, [NamedPlace(place("1", "Ayton"))])
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:3])
    with pytest.raises(InputError, match="missing or damaged"):
        Index(tmp_path)


def test_an_index_of_a_later_format_asks_for_an_upgrade(tmp_path):
    write_index(tmp_path, [], compress=False)
    (tmp_path / MANIFEST).write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        Index(tmp_path)


def test_an_index_opens_in_a_folder_of_any_name_and_from_any_thread(tmp_path):
    index = indexed(tmp_path / "my maps #1? 100%", NamedPlace(place("1", "Ayton")))
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(Gazetteer(index).exact, ["ayton"] * 50))


@pytest.mark.parametrize(
    ("name", "country", "feature"),
    [
        ("Deutschland", "DE", "PCLI"),
        ("Kenyan", "KE", "PCLI"),
        ("Calif.", "US", "ADM1"),
        ("Cook County", "US", "ADM2"),
        ("bombay", "IN", "PPLA"),
        ("Москва", "RU", "PPLC"),
        ("FtWorth", "US", "PPLA2"),
    ],
)
def test_the_embedded_gazetteer(name, country, feature):
    places = [match.place for match in Gazetteer.open().lookup(name)]
    assert (country, feature) in [(p.country, p.feature) for p in places]
