"""What a user knows of a text: where it is near or within, its group's places, pinned names."""

from dataclasses import replace

import pytest
from atlas import marked

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Area
from topolocate.tasks.families import hybrid
from topolocate.tasks.families.table import SHIPPED


@pytest.fixture(scope="module")
def shipped():
    return hybrid.load(SHIPPED, Gazetteer.open())


def place(name, admin1=None):
    matches = Gazetteer.open().lookup(name)
    return next(m.place for m in matches if admin1 in (None, m.place.admin1))


def first(model, markup, **hints):
    return model.predict([replace(marked(markup), **hints)], explain=True)[0]


def test_near_is_a_prior_that_the_text_outranks(shipped):
    texas = Area(place("Texas"))
    assert first(shipped, "The fair opens in [Paris] today.", near=texas).admin1 == "Texas"
    assert first(shipped, "The fair opens in [Paris], France.", near=texas).country == "FR"
    assert first(shipped, "The fair opens in [Tokyo] today.", near=texas).country == "JP"
    assert first(shipped, "Rain at [Salem].", near=Area(place("India"))).country == "IN"
    assert first(shipped, "Rain at [Salem].", near=Area(box=(-71, 42.4, -71, 42.4))).lon > -72


def test_within_is_a_limit(shipped):
    texas = Area(place("Texas"))
    assert first(shipped, "The fair opens in [Paris].", within=texas).admin1 == "Texas"
    answer = first(shipped, "[Paris], France", within=texas)
    assert answer.lat is None or shipped.gazetteer.contains(texas.place, answer.lat, answer.lon)
    assert {a.place.admin1 for a in answer.alternatives} <= {"Texas"}
    assert first(shipped, "[Nairobi] and [Dallas]", within=texas).lat is None
    across_the_antimeridian = Area(box=(170, -25, -170, -10))
    assert first(shipped, "[Suva]", within=across_the_antimeridian).country == "FJ"


def test_related_documents_inform_a_name(shipped):
    related = tuple((place(name, "Ohio"), 3.0) for name in ("Columbus", "Westerville", "Hilliard"))
    assert first(shipped, "The council met in [Dublin].").country == "IE"
    assert first(shipped, "The council met in [Dublin].", related=related).admin1 == "Ohio"


def test_a_pinned_place_is_certain_and_helps_its_neighbours(shipped):
    document = marked("From [Zzv Farm] to [Salem].")
    farm, salem = document.toponyms
    pinned = replace(document, toponyms=(replace(farm, pinned=place("Roanoke", "Virginia")), salem))
    own, neighbour = shipped.predict([pinned])
    assert (own.method, own.confidence, neighbour.admin1) == ("correction", 1.0, "Virginia")


def test_alternatives_are_places_in_falling_order(shipped):
    answer = first(shipped, "[Springfield]")
    shares = [a.probability for a in answer.alternatives]
    assert len(shares) > 4 and all(a.place.id != answer.place_id for a in answer.alternatives)
    assert shares == sorted(shares, reverse=True)
