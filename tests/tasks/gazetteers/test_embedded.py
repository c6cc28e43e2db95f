"""What the embedded gazetteer promises, as scripts/build_gazetteer.py built it."""

import pyarrow.compute as pc
import pytest

from topolocate.models.gazetteer.index import EMBEDDED, Index
from topolocate.models.gazetteer.lookup import Gazetteer


@pytest.fixture(scope="module")
def places():
    return Index(EMBEDDED).table()


def test_a_wikidata_id_belongs_to_one_place(places):
    known = places.filter(pc.is_valid(places["wikidata"]))
    owners = dict(zip(known["wikidata"].to_pylist(), known["name"].to_pylist(), strict=True))
    assert len(owners) == len(known) > 7000
    assert [owners[id] for id in ("Q987", "Q1353", "Q1899")] == ["New Delhi", "Delhi", "Kyiv"]


@pytest.mark.parametrize(
    "country, share", [("SO", 0.95), ("SS", 0.9), ("TR", 0.95), ("RU", 0.75), ("ML", 0.35)]
)
def test_towns_have_their_districts(places, country, share):
    towns = places.filter((pc.field("country") == country) & (pc.field("kind") == "ppl"))
    assert 1 - towns["admin2"].null_count / len(towns) > share


@pytest.mark.parametrize(
    "name, about",
    [
        ("Korea, Dem. People's Rep.", ("PCLI", "KP", None)),
        ("Micronesia, Fed. Sts.", ("PCLI", "FM", None)),
        ("Bolivia (Plurinational State of)", ("PCLI", "BO", None)),
        ("ABD", ("PCLI", "US", None)),
        ("CDG", ("AIRP", "FR", "Paris")),
        ("HKJK", ("AIRP", "KE", "Nairobi")),
        ("Kallio", ("PPLX", "FI", "Helsinki")),
        ("석대동", ("PPLX", "KR", "Busan")),
        ("Karadenan", ("PPL", "ID", "Karadenan")),
        ("Топило", ("PPLL", "UA", "Topylo")),
        ("ঢাকা", ("PPLC", "BD", "Dhaka")),
    ],
)
def test_each_sort_of_name_finds_its_place(name, about):
    found = (match.place for match in Gazetteer.open().exact(name))
    assert about in [(place.feature, place.country, place.city) for place in found]


@pytest.mark.parametrize("name", ["Lake Ontario", "Lake Michigan", "Mount Kilimanjaro"])
def test_a_feature_s_name_is_not_that_of_the_state_beside_it(name):
    features = [match.place.feature for match in Gazetteer.open().exact(name)]
    assert features and "ADM1" not in features
