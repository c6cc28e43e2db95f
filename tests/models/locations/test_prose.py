"""Locations in prose, from answers that are given: their parts, spots, sites and the focus."""

import re

import pytest
from geopy.distance import geodesic
from hypothesis import given, settings
from hypothesis import strategies as st

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.locations.joint import resolve_together
from topolocate.models.locations.site import dateline
from topolocate.models.locations.spots import destination
from topolocate.schemas.records import Document, Place, Prediction, Toponym
from topolocate.tasks.resolve.locations import focus_of, locations_of

quick = settings(max_examples=60, derandomize=True, deadline=None)


def town(name, lat, lon, country, admin1, population=200_000, kind="ppl"):
    return Place(name, name, lat, lon, kind, "PPL", country, admin1, population=population)


def area(name, lat, lon, country, admin1, km2):
    feature = "ADM1" if admin1 else "PCLI"
    return Place(name, name, lat, lon, "civil", feature, country, admin1, area_km2=km2)


PLACES = {
    place.name: place
    for place in (
        town("London", 51.5, 0, "GB", "England", 8_000_000, "capital"),
        town("Lyon", 45.75, 4.85, "FR", "Rhône"),
        town("Mombasa", -4, 39.7, "KE", "Coast"),
        town("Kilifi", -3.6, 39.85, "KE", "Coast", 40_000),
        town("Kisumu", 0, 34.8, "KE", "Nyanza"),
        town("Nakuru", -0.3, 36, "KE", "Rift"),
        town("Garissa", -0.5, 39.6, "KE", "Garissa"),
        town("蒙巴萨", -4, 39.7, "KE", "Coast"),
        area("肯尼亚", 1, 38, "KE", None, 580_000),
        area("Coast", -3, 39.5, "KE", "Coast", 80_000),
        area("Kenya", 1, 38, "KE", None, 580_000),
        area("Uganda", 1, 32, "UG", None, 240_000),
        area("Peru", -10, -76, "PE", None, 1_280_000),
        Place("8", "Europe", 48, 9, "region", "CONT"),
    )
}


@pytest.fixture(scope="module")
def gazetteer():
    return Gazetteer.open()


def answers_in(text):
    """Zorblax has no entry, Guess has an estimate, and Ugandan is a demonym."""
    found = []
    for match in re.finditer("|".join(["Ugandan", *PLACES, "Zorblax", "Guess"]), text):
        name = match[0]
        span = Toponym(*match.span(), name, mention="demonym" if name == "Ugandan" else "name")
        if place := PLACES.get(name.removesuffix("n") if name == "Ugandan" else name):
            found.append(Prediction.of("a", span, place, 0.95))
        else:
            guess = {"lat": 5.0, "lon": 5.0, "method": "context"} if name == "Guess" else {}
            found.append(Prediction("a", *match.span(), name, **guess))
    return found


def read(text, gazetteer):
    return locations_of(Document("a", text), answers_in(text), gazetteer)


def about(text, gazetteer):
    (found,) = focus_of(Document("a", text), answers_in(text), gazetteer)
    return found.place.place_name


@pytest.mark.parametrize(
    ("phrase", "place", "relation"),
    [
        ("Mombasa, Coast, Kenya", "Mombasa", "at"),
        ("Kenya: Coast Province, Mombasa", "Mombasa", "at"),
        ("Mombasa (Kenya)", "Mombasa", "at"),
        ("Kenya's port city of Mombasa", "Mombasa", "at"),
        ("肯尼亚蒙巴萨", "蒙巴萨", "at"),
        ("Zorblax (Coast, Kenya)", "Coast", "in"),
        ("Zorblax (Guess, Coast)", "Coast", "in"),
        ("Guess village in Kilifi", "Kilifi", "in"),
        ("near the town of Kilifi", "Kilifi", "near"),
        ("cerca de Kilifi", "Kilifi", "near"),
        ("north of Kilifi", "Kilifi", "near"),
        ("Zorblax near Kilifi", "Kilifi", "near"),
        ("20 km from Kilifi", "Kilifi", "near"),
        ("150 km north of Mombasa, Kenya", "Mombasa", "offset"),
        ("Zorblax, about 30 km west of Mombasa", "Mombasa", "offset"),
        ("Mombasa, 30 km W", "Mombasa", "offset"),
        ("Kilifi, 50 km north of Mombasa", "Kilifi", "at"),
        ("between Mombasa and Kilifi, Kenya", "Mombasa", "between"),
        ("entre Mombasa et Kilifi", "Mombasa", "between"),
        ("Kilifi (3.61 S, 39.84 E)", "Kilifi", "coordinates"),
    ],
)
def test_a_phrase_is_one_location(phrase, place, relation, gazetteer):
    text = f"It was seen, {phrase}."
    (location,) = read(text, gazetteer)
    assert text[location.start : location.end] == phrase
    assert (location.place.place_name, location.relation) == (place, relation)
    assert location.confidence > 0.5


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Mombasa, Kisumu and Nakuru", 3),
        ("Lyon, Peru and Uganda", 3),
        ("Mombasa, Kenya, Lyon", 2),
        ("talks between Kenya and Uganda", 2),
        ("It reached Mombasa. Kenya was warned.", 2),
    ],
)
def test_a_list_is_not_a_chain(text, count, gazetteer):
    found = read(text, gazetteer)
    assert len(found) == count and not any(one.contradicted for one in found)


def test_an_offset_moves_the_spot_and_a_finer_bearing_is_surer(gazetteer):
    (north,), (finer,) = (read(f"Clashes 150 km {b} of Kisumu", gazetteer) for b in ("N", "NNE"))
    assert (north.lat, north.lon) == pytest.approx((1.349, 34.8), abs=0.01)
    assert read("Clashes in Kisumu", gazetteer)[0].uncertainty_km < north.uncertainty_km
    assert finer.lon > north.lon


def test_between_is_the_midpoint(gazetteer):
    (location,) = read("on the Mombasa-Kilifi road", gazetteer)
    assert (location.lat, location.lon) == pytest.approx((-3.8, 39.775), abs=0.01)


@pytest.mark.parametrize("text", ["Lyon, Peru", "Kilifi (45.10 N, 4.80 E)"])
def test_parts_that_contradict_each_other_have_a_low_confidence(text, gazetteer):
    (location,) = read(text, gazetteer)
    assert location.confidence <= 0.25


def test_bare_coordinates_gain_their_country_and_impossible_ones_give_nothing(gazetteer):
    (location,) = read("Found at 40.0150 N, 105.2705 W.", gazetteer)
    assert (location.lat, location.place.admin1_code) == (40.015, "US-CO")
    assert location.uncertainty_km < 0.1
    assert read("Found at 140.0150 N, 105.2705 W.", gazetteer) == []


def test_an_estimate_is_no_spot_and_no_focus(gazetteer):
    text = "Floods in Guess."
    assert read(text, gazetteer)[0].lat is None
    assert focus_of(Document("a", text), answers_in(text), gazetteer) == []


def test_the_site_is_where_it_happened(gazetteer):
    text = "A sailor from Lyon was arrested in Mombasa, a spokesman in London said."
    origin, site, spokesman = (one.site for one in read(text, gazetteer))
    assert site > 0.5 > max(origin, spokesman)


@pytest.mark.parametrize(
    "opening",
    ["London, March 3 - ", "London (Reuters) — ", "Floods\n\nLondon--", "London, June 15, 1864.\n"],
)
def test_a_dateline_decides_only_if_it_stands_alone(opening, gazetteer):
    assert about(f"{opening}Floods closed the port of Mombasa.", gazetteer) == "Mombasa"
    assert about(f"{opening}Floods closed the port.", gazetteer) == "London"


def test_a_subject_at_the_start_of_a_line_is_no_dateline(gazetteer):
    text = "London has flooded - as the port of Mombasa did last year."
    assert dateline(text, read(text, gazetteer)) is None


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("Floods closed the port of Mombasa, Kenya.", "Mombasa"),
        ("Kenya: Two people drowned in Kilifi on Sunday.", "Kilifi"),
        ("A Ugandan man was murdered in Lyon. The Ugandan embassy was told.", "Lyon"),
        ("Kenya has raised taxes. Kenya needs the money, traders in Mombasa said.", "Kenya"),
        ("Voters queued in Mombasa, Kisumu, Nakuru and Garissa.", "Kenya"),
        ("A man from Peru died in a crash in Lyon. His family in Peru has been told.", "Lyon"),
        ("We enrolled children in Uganda. Kits came from Acme (Lyon), via Lyon.", "Uganda"),
        (
            "University of Lyon, Lyon\nWe surveyed women in Uganda for the University of Lyon.",
            "Uganda",
        ),
        ("The Ugandan shilling fell.", "Uganda"),
    ],
)
def test_the_focus_is_the_finest_place_that_the_text_supports(text, place, gazetteer):
    assert about(text, gazetteer) == place


@quick
@given(
    st.lists(
        st.sampled_from(
            [
                *PLACES,
                "Zorblax",
                ", ",
                " and ",
                " near ",
                " 5 km N of ",
                " (",
                "between ",
                " 1.00 N, 38.00 E",
            ]
        )
    )
)
def test_locations_are_in_order_and_the_focus_is_likeliest(gazetteer, pieces):
    text = "".join(pieces)
    found = read(text, gazetteer)
    edges = [edge for one in found for edge in (one.start, one.end)]
    assert edges == sorted(edges) and all(0 <= one.site <= 1 for one in found)
    ranked = focus_of(Document("a", text), answers_in(text), gazetteer, top=5)
    assert bool(ranked) == any(one.lat is not None for one in found)
    shares = [one.confidence for one in ranked]
    assert shares == sorted(shares, reverse=True)


@quick
@given(st.floats(-89, 89), st.floats(-180, 180), st.floats(0, 360), st.floats(0, 500))
def test_a_destination_agrees_with_the_geodesic(lat, lon, bearing, km):
    reached = destination((lat, lon), bearing, km)
    exact = geodesic(kilometers=km).destination((lat, lon), bearing)
    assert geodesic(reached, exact).km <= 0.007 * km + 0.001 and abs(reached[1]) <= 180


def revised(text, first_answers, gazetteer, found=True):
    """Each name is first answered with its most populous place in the country that is given."""
    toponyms, answers = [], []
    for name, (entry, country) in first_answers.items():
        start = text.index(name)
        toponyms.append(span := Toponym(start, start + len(name), name))
        place = next(m.place for m in gazetteer.lookup(entry) if m.place.country == country)
        answers.append(Prediction.of("a", span, place, 0.9))
    document, answers = resolve_together(
        Document("a", text, tuple(toponyms)), answers, found, gazetteer
    )
    assert [t.text for t in document.toponyms] == [a.text for a in answers]
    return {a.text: a.admin1_code or a.country for a in answers}


def test_names_share_a_word(gazetteer):
    dakota = {"South Dakota": ("South Dakota", "US")}
    assert revised("in North and South Dakota", dakota, gazetteer)["North"] == "US-ND"
    assert "North" not in revised("in North and South Dakota", dakota, gazetteer, found=False)
    korea = {"Corée du Nord": ("North Korea", "KP")}
    assert revised("la Corée du Nord et du Sud", korea, gazetteer)["Sud"] == "KR"
    counties = {
        "Essex": ("Essex", "GB"),
        "Suffolk": ("Suffolk", "GB"),
        "Massachusetts": ("Massachusetts", "US"),
    }
    assert set(
        revised("Essex and Suffolk counties in Massachusetts", counties, gazetteer).values()
    ) == {"US-MA"}


def test_a_label_is_resolved_as_a_whole(gazetteer):
    first = {
        "NE": ("Nebraska", "US"),
        "Athens": ("Athens", "GR"),
        "Clarke": ("Clarke County", "US"),
    }
    first |= {"Co.": ("Colorado", "US"), "Georgia": ("Georgia", "US")}
    text = "2 mi NE Athens, Clarke Co., Georgia"
    assert revised(text, first, gazetteer) == dict.fromkeys(
        ["Athens", "Clarke Co.", "Georgia"], "US-GA"
    )
    given = revised(text, first, gazetteer, found=False)
    assert (given["NE"], given["Co."], given["Clarke"]) == (None, None, "US-GA")


def test_a_county_that_was_missed_is_found_by_its_state(gazetteer):
    found = revised("Collected In Clarke Co., Iowa.", {"Iowa": ("Iowa", "US")}, gazetteer)
    assert found == {"Clarke Co.": "US-IA", "Iowa": "US-IA"}


def test_a_distance_is_measured_from_the_town_and_not_its_province(gazetteer):
    text, span = "30 km al sur de Mendoza", Toponym(16, 23, "Mendoza")
    province = next(m.place for m in gazetteer.lookup("Mendoza") if m.place.is_admin1)
    document, first = Document("a", text, (span,)), Prediction.of("a", span, province, 0.9)
    _, (answer,) = resolve_together(document, [first], True, gazetteer)
    assert (answer.kind, answer.country) == ("ppl", "AR")
