"""`near` and `within`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import topolocate
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Area, Prediction
from topolocate.tasks.resolve.areas import is_inside, read_area

GAZETTEER = Gazetteer.open()
VIRGINIA = "6254928"


def marked(text, *names, **columns):
    return {"text": text, "toponyms": list(names), **columns}


@pytest.fixture(scope="module")
def resolver():
    return topolocate.load()


@pytest.mark.parametrize(
    "text, id",
    [
        *[(text, VIRGINIA) for text in ("Virginia", " virginia ", "US-VA", "us-va", VIRGINIA)],
        ("IN", "1269750"),
        ("IND", "1269750"),
        ("India", "1269750"),
        ("Paris", "2988507"),
        ("London", "2643743"),
        ("New York", "5128638"),
        ("Paris, Texas", "4717560"),
        ("Paris, TX, US", "4717560"),
        ("Georgia, US", "4197000"),
        ("Europe", "6255148"),
        ("Africa", "6255146"),
        ("Boston", "4930956"),
        ("Quebec", "6115047"),
    ],
)
def test_a_name_an_id_or_a_code(text, id):
    assert read_area(text, "near", GAZETTEER).place.id == id


@pytest.mark.parametrize("name", ["Georgia", "Springfield", "Punjab", "Salem"])
def test_an_ambiguous_name_lists_its_readings(name):
    with pytest.raises(topolocate.SettingsError, match="several places") as error:
        read_area(name, "near", GAZETTEER)
    ids = [line.split()[0] for line in str(error.value).splitlines()[1:3]]
    assert len({read_area(id, "near", GAZETTEER).place.id for id in ids}) == 2


@pytest.mark.parametrize(
    "text", ["-33.9,151.2", "(-33.9, 151.2)", "33.9 S, 151.2 E", "-33,9; 151,2"]
)
def test_a_point_as_people_write_it(text):
    assert read_area(text, "near", GAZETTEER).box == (151.2, -33.9, 151.2, -33.9)


@pytest.mark.parametrize(
    "text, option, message",
    [
        ("151.2,-33.9", "near", "latitude"),
        ("37,-77", "within", "west,south,east,north"),
        ("1,2,3", "near", "3 numbers"),
        ("0,50,10,40", "within", "south is above north"),
        ("0,0,200,1", "within", "longitude"),
        ("Qqqzzx", "near", "no place"),
        ("Paris, Japan", "near", "no place"),
        ("a," * 500, "near", "characters"),
    ],
)
def test_a_bad_area_says_why(text, option, message):
    with pytest.raises(topolocate.SettingsError, match=message):
        read_area(text, option, GAZETTEER)


@given(st.integers(-180, 179), st.integers(0, 359), st.integers(0, 359))
def test_a_box_may_cross_the_antimeridian(west, width, offset):
    east, lon = ((west + step + 180) % 360 - 180 for step in (width, offset))
    point = Prediction("", 0, 1, "x", 0.0, lon)
    assert is_inside(Area(box=(west, -1, east, 1)), point, GAZETTEER) == (offset <= width)


def test_near_is_a_prior_that_the_text_overrules(resolver):
    letter = marked("We reached Salem on Tuesday.", "Salem")
    assert resolver.resolve(letter, near="India")[0]["country"] == "IN"
    assert resolver.resolve(letter, near="Virginia")[0]["admin1"] == "Virginia"
    rows = resolver.resolve(marked("She flew to Paris, France.", "Paris", "France"), near="Texas")
    assert [row["country"] for row in rows] == ["FR", "FR"]


def test_within_is_a_limit_and_a_records_own_wins(resolver):
    text = "From Paris to Mombasa."
    texts = [marked(text, "Paris", "Mombasa"), marked(text, "Paris", "Mombasa", within="KE")]
    rows = resolver.resolve(texts, within="Texas", top=5)
    assert [row["admin1_code"] for row in rows[:2]] == ["US-TX", None]
    assert [row["country"] for row in rows[2:]] == [None, "KE"]
    assert all(other["admin1"] == "Texas" for other in rows[0]["alternatives"])


def test_a_records_bad_area_loses_only_that_record(resolver):
    errors, good = [], marked("In Oslo.", "Oslo")
    rows = resolver.resolve([good | {"near": "Georgia"}, good], on_error=errors.append)
    assert [row["doc_id"] for row in rows] == ["1"] and "document '0'" in str(errors[0])


@pytest.mark.parametrize("family", ["lookup", "population"])
def test_other_families_obey_within_and_corrections(workspace, family):
    assert topolocate.run(workspace, experiments=family, prefect=False, until="evaluate").ok
    resolver = topolocate.load(workspace / f"results/roads/{family}/model")
    text = marked("From Paris to Mombasa.", "Paris", "Mombasa")
    rows = resolver.resolve(text, within="US-KY")
    assert [row["admin1"] for row in rows] == ["Kentucky", None]
    rows = resolver.resolve(text, corrections=[{"text": "Paris", "place_id": 4717560}])
    assert (rows[0]["admin1"], rows[0]["method"]) == ("Texas", "correction")


def test_a_groups_documents_inform_each_other_in_any_order(resolver):
    towns = ["Chennai", "Madurai", "Coimbatore", "Portland", "Eugene", "Corvallis"]
    feeds = ["south"] * 3 + ["west"] * 3
    texts = [marked("Rain in Salem.", "Salem", feed=feed) for feed in ("south", "west", None)]
    texts += [marked(f"Rain in {t}.", t, feed=f) for t, f in zip(towns, feeds, strict=True)]
    rows = resolver.resolve(texts, context="feed")
    assert [row["admin1"] for row in rows[:2]] == ["Tamil Nadu", "Oregon"]
    assert rows[2] == resolver.resolve(texts)[2]
    backwards = resolver.resolve(texts[::-1], context="feed")[::-1]
    assert [row["confidence"] for row in backwards] == [row["confidence"] for row in rows]


def test_a_document_does_not_inform_itself(resolver):
    text = marked("Rain in Salem.", "Salem", feed="alone")
    assert resolver.resolve(text, context="feed") == resolver.resolve(text)


def test_a_column_with_no_values_is_pointed_out(resolver, caplog):
    resolver.resolve(marked("Rain in Salem.", "Salem", feed=None), context="feed")
    assert "no document has a value" in caplog.text


def test_the_command_says_how_it_read_an_area(command):
    assert "--near is Canada" in command("resolve", "-", "--near", "CA", input="").stderr
