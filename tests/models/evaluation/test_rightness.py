import pytest

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Document, Prediction, Toponym
from topolocate.tasks.evaluation.scoring import scored_rows

MOSCOW, RUSSIA, TEXAS, PARIS_TX, NEW_YORK_STATE, NEW_YORK = (
    *("524901", "2017370", "4736286", "4717560", "5128638", "5128581"),
)


def is_place(text, point, id, method="gazetteer", gold_id=None):
    gazetteer, gold = Gazetteer.open(), Toponym(0, len(text), text, *point, place_id=gold_id)
    answer = Prediction.of("d", gold, gazetteer.place(id), 1.0, method)
    (row,) = scored_rows(Document("d", text, (gold,)), [answer], gazetteer)
    return row["is_place"]


@pytest.mark.parametrize(
    ("text", "point", "id", "expected"),
    [
        ("Russia", (55.75, 37.62), RUSSIA, True),
        ("Russian Embassy", (55.75, 37.62), RUSSIA, False),
        ("Texas", (30.0, -97.0), TEXAS, True),
        ("Texas", (36.0, -97.0), TEXAS, False),
        ("Paris", (33.70, -95.50), PARIS_TX, True),
        ("Paris", (33.0, -95.5), PARIS_TX, False),
        ("Paris High School", (33.63, -95.52), PARIS_TX, False),
        ("Red Square", (55.754, 37.620), MOSCOW, False),
        ("New York", (40.71, -74.0), NEW_YORK, True),
        ("New York", (40.71, -74.0), NEW_YORK_STATE, False),
        ("New York", (43.0, -75.0), NEW_YORK_STATE, True),
    ],
)
def test_the_place_is_the_one_named(text, point, id, expected):
    assert is_place(text, point, id) is expected


def test_the_golds_own_entry_counts_anywhere_and_an_estimate_never():
    assert is_place("the capital", (50.0, 30.0), MOSCOW, gold_id=MOSCOW)
    assert not is_place("Moscow", (55.75, 37.62), MOSCOW, method="context")
