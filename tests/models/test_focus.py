import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolocate.models.focus import focus
from topolocate.schemas.records import Place, Prediction, Toponym

PLACES = {
    place.name: place
    for place in (
        Place("1", "London", 51.5, 0, "capital", "PPLC", "GB", "England"),
        Place("2", "Kenya", 1, 38, "civil", "PCLI", "KE", area_km2=580_000),
        Place("3", "Mombasa", -4, 39.7, "ppl", "PPLA", "KE", "Mombasa"),
        Place("4", "Kisumu", 0, 34.8, "ppl", "PPLA", "KE", "Kisumu"),
        Place("5", "Nakuru", -0.3, 36, "ppl", "PPLA", "KE", "Nakuru"),
        Place("6", "Garissa", -0.5, 39.6, "ppl", "PPLA", "KE", "Garissa"),
        Place("7", "Uganda", 1, 32, "civil", "PCLI", "UG", area_km2=240_000),
        Place("8", "Europe", 48, 9, "region", "CONT"),
    )
}


def ranked(text):
    found = sorted(
        (at, name) for name in PLACES for at in range(len(text)) if text.startswith(name, at)
    )
    spans = [Toponym(at, at + len(name), name) for at, name in found]
    return focus(text, [Prediction.of("a", span, PLACES[span.text], 0.9) for span in spans])


def about(text):
    _, answer, depth = ranked(text)[0]
    return answer.country if depth == 1 else answer.text


@pytest.mark.parametrize(
    "dateline",
    ["London, March 3 - ", "London (Reuters) — ", "Floods\n\nLondon--", "London, June 15, 1864.\n"],
)
def test_a_dateline_decides_only_if_it_stands_alone(dateline):
    assert about(f"{dateline}Floods closed the port of Mombasa.") == "Mombasa"
    assert about(f"{dateline}Floods closed the port.") == "London"


def test_a_subject_at_the_start_of_a_line_is_no_dateline():
    assert about("London has flooded - as the port of Mombasa did last year.") == "London"


def test_a_town_is_preferred_to_the_country_that_qualifies_it():
    assert about("Floods closed the port of Mombasa, Kenya.") == "Mombasa"


def test_towns_add_up_to_a_country_that_is_never_named():
    text = "Aid from Uganda came to Mombasa and to Kisumu and to Nakuru and to Garissa."
    assert about(text) == "KE"


@given(st.lists(st.sampled_from(list(PLACES)), max_size=12))
def test_the_focus_is_likeliest_and_no_place_comes_twice(names):
    found = ranked(" and ".join(names))
    shares = [f.probability for f in found]
    assert bool(found) == bool(names) and all(0 < share <= 1 for share in shares)
    assert shares == sorted(shares, reverse=True)
    assert len({(f.answer.text, f.depth) for f in found}) == len(found)
