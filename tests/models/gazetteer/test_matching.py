"""Names as they are written, codes and borders, in the embedded gazetteer."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topolocate.models.gazetteer.build import write_index
from topolocate.models.gazetteer.entries import NamedPlace
from topolocate.models.gazetteer.index import VARIANTS, Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Place


@pytest.fixture(scope="module")
def gazetteer():
    return Gazetteer.open()


@pytest.mark.parametrize(
    ("name", "lang", "place", "variant"),
    [
        ("Helsingissä", "fi", "Helsinki", "inflected"),
        ("Helsingissä", None, "Helsinki", "inflected"),
        ("Ranskan", "fi", "France", "inflected"),
        ("Твери", "ru", "Tver", "inflected"),
        ("Лондона", "ru", "London", "inflected"),
        ("Нижнем Новгороде", "ru", "Nizhniy Novgorod", "inflected"),
        ("بالسودان", "ar", "Sudan", "clitic"),
        ("İzmir'de", "tr", "İzmir", "clitic"),
        ("l'Italie", "fr", "Italy", "clitic"),
        ("Hamburger", "de", "Hamburg", "derived"),
        ("Liver¬ pool", "en", "Liverpool", "rejoined"),
        ("Kuo-piosta", "fi", "Kuopio", "inflected"),
        ("staden Malmö", "sv", "Malmö", "shortened"),
        ("Tampereen kaupungissa", "fi", "Tampere", "qualified"),
        ("東京都三鷹市", "ja", "Mitaka", "qualified"),
        ("Poonah", "en", "Pune", "respelt"),
        ("Manchefter", "en", "Manchester", "respelt"),
        ("Wiipurissa", "fi", "Vyborg", "respelt"),
        ("Даневирке", "ru", "Dannevirke", "transliterated"),
    ],
)
def test_variants(gazetteer, name, lang, place, variant):
    found = gazetteer.variants(name, lang)[:3]
    assert variant in [match.variant for match in found if match.place.name.startswith(place)]


def test_without_respelling_only_regular_forms_are_found(gazetteer):
    assert gazetteer.variants("Helsingissä", "fi", respelt=False)
    assert not gazetteer.variants("Manchefter", "en", respelt=False)


def test_a_made_up_name_is_close_to_nothing(gazetteer):
    assert all(match.similarity < 0.8 for match in gazetteer.variants("Quarnvik", "en"))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.sampled_from("Parisnt -=¬'’:#_&;.ßİوبال東京都州ия\u0301\ud800"), max_size=12))
def test_any_name_has_variants_that_are_distinct_and_not_its_own(gazetteer, name):
    found = gazetteer.variants(name)
    ids = [match.place.id for match in (*found, *gazetteer.exact(name))]
    assert len(ids) == len(set(ids))
    assert all(match.variant in VARIANTS and 0 < match.similarity <= 1 for match in found)


def test_a_users_place_has_variants_too(tmp_path):
    write_index(tmp_path, [NamedPlace(Place("user:1", "Zzyrgleton", 1, 2, "site", ""))])
    gazetteer = Gazetteer(Index(tmp_path))
    for name, lang in (("Zzyrgletonissa", "fi"), ("Zzyrgelton", "en")):
        assert [match.place.id for match in gazetteer.variants(name, lang)] == ["user:1"]


@pytest.mark.parametrize(
    ("name", "lang", "place"),
    [("США", "ru", "United States"), ("Donau", "de", "Danube River"), ("Preußen", "de", "Prussia")],
)
def test_names_are_tagged_by_language(gazetteer, name, lang, place):
    assert place in [m.place.name for m in gazetteer.lookup(name) if lang in m.languages]


def test_codes(gazetteer):
    [state] = gazetteer.coded("br-pr")
    assert (state.name, state.admin1_code) == ("Paraná", "BR-PR")
    assert gazetteer.coded("BRA") == gazetteer.coded("BR")[:1] != []
    assert gazetteer.coded("PR")[0].name == "Puerto Rico" and state in gazetteer.coded("PR")
    paris = gazetteer.place("2988507")
    assert (paris.admin1_code, paris.admin2_code, paris.wikidata) == ("FR-IDF", "FR.11.75", "Q90")


@pytest.mark.parametrize(
    ("lat", "lon", "names"),
    [
        (31.76, -106.4, ["Texas", "United States", "North America"]),  # El Paso
        (65.0, -175.0, ["Chukotka", "Russia", "Asia"]),  # past the antimeridian
        (0.0, -30.0, []),
    ],
)
def test_what_contains_a_point(gazetteer, lat, lon, names):
    areas = gazetteer.containing(lat, lon)
    assert [area.name for area in areas] == names
    assert all(gazetteer.contains(area, lat, lon) for area in areas)


def test_borders_count_and_not_distance(gazetteer):
    [chile] = [place for place in gazetteer.coded("CL") if place.is_country]
    assert gazetteer.contains(chile, -53.16, -70.91)  # Punta Arenas
    assert not gazetteer.contains(chile, -32.89, -68.83)  # Mendoza


def test_a_country_is_not_its_own_demonym_nor_a_past_state(gazetteer):
    assert {m.how for m in gazetteer.exact("Congo") if m.place.is_country} == {"alternate"}
    assert [match.place.feature for match in gazetteer.exact("Soviet Union")] == ["PCLH"]


def test_a_division_is_found_without_its_generic_character(gazetteer):
    assert [match.place.admin1_code for match in gazetteer.exact("テキサス")] == ["US-TX"]
