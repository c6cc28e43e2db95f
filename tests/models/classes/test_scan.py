"""The longest-match scan."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolocate.models.classes.scan import scan
from topolocate.models.gazetteer.build import write_index
from topolocate.models.gazetteer.entries import NamedPlace
from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Place

NAMES = {
    **dict.fromkeys(["New York", "New York City", "York", "St. John's", "Queens", "Zürich"], ()),
    **dict.fromkeys(["Stratford-upon-Avon", "Portland", "O'Fallon", "北京", "Of", "1"], ()),
    "United States": ("US", "USA"),
    "California": ("Calif.", "CA"),
    "Oregon": ("OR",),
}


@pytest.fixture(scope="module")
def gazetteer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    places = {Place(name, name, 0, 0, "ppl", "PPL"): short for name, short in NAMES.items()}
    write_index(folder, (NamedPlace(place, abbreviations=short) for place, short in places.items()))
    return Gazetteer(Index(folder))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("New York City, New York and York.", ["New York City", "New York", "York"]),
        ("Yorkshire and NewYork", []),
        ("New\r\nYork", ["New\r\nYork"]),
        ("New\n\nYork", ["York"]),
        ("Something New. York is old.", ["York"]),
        ("York's walls", ["York"]),
        ("Saint John’s, the Queen's town", ["Saint John’s"]),
        ("Stratford upon Avon", ["Stratford upon Avon"]),
        ("O’Fallon", ["O’Fallon"]),
        ("The U.S. and the USA.", ["U.S.", "USA"]),
        ("Tell us, US.", ["US"]),
        ("In Calif. today", ["Calif."]),
        ("Portland, OR", ["Portland", "OR"]),
        ("C'a, C-A", []),
        ("NOW OR NEVER", []),
        ("Of 1 thing", []),
        ("🌧️ Zu\u0308rich", ["Zu\u0308rich"]),
        ("我在北京工作", ["北京"]),
        ("new york", []),
    ],
)
def test_names_found(gazetteer, text, names):
    assert [toponym.text for toponym in scan(text, gazetteer)] == names


def test_without_case(gazetteer):
    found = scan("tell us of new york", gazetteer, case_sensitive=False)
    assert [toponym.text for toponym in found] == ["new york"]


PIECES = [*NAMES, "U.S", "New", " ", ", ", ".", "'s", "-", "\n", "é", "\u0301", "😀"]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), st.booleans())
def test_spans_are_exact_ordered_and_listed(gazetteer, text, case_sensitive):
    end = 0
    for toponym in scan(text, gazetteer, case_sensitive=case_sensitive):
        assert end <= toponym.start < toponym.end
        assert text[toponym.start : toponym.end] == toponym.text
        assert gazetteer.exact(toponym.text)
        end = toponym.end
