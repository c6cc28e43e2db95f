import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import write_corpus

from topolocate.models.evaluation.recognition import score_spans
from topolocate.tasks.evaluation.compare import compare

TEXT = "From Lima to Oslo, and on by the night train."
GOLD = [
    {"start": 5, "end": 9, "lat": -12, "lon": -77},
    {"start": 13, "end": 17, "lat": 60, "lon": 11},
]
CANADA, TEXAS = "6251999", "4736286"


def scores(tmp_path, rows, gold=GOLD, form=list):
    corpus = write_corpus(tmp_path, "g", [{"id": "a", "text": TEXT, "toponyms": gold}])
    return compare(form([{"doc_id": "a", **row} for row in rows]), corpus, split=None, fold=None)


@pytest.mark.parametrize("form", [list, iter, pd.DataFrame, pa.Table.from_pylist])
def test_junk_spans_cost_precision(tmp_path, form):
    junk = [{"start": s, "end": s + 2, "lat": None, "lon": None} for s in (19, 23, 26, 29)]
    metrics = scores(tmp_path, GOLD + junk, form=form)
    exact = {"precision": pytest.approx(100 / 3), "recall": 100, "f1": 50}
    assert metrics["recognition"] == {"exact": exact, "overlap": exact, "found_and_right": 100}


def test_a_corpus_with_no_points_is_scored_on_recognition(tmp_path):
    gold = [{"start": 5, "end": 9}, {"start": 13, "end": 17}]
    metrics = scores(tmp_path, [GOLD[0] | {"end": 12}], gold)
    found = metrics["recognition"]
    assert (metrics["n"], found["exact"]["recall"], found["overlap"]["recall"]) == (0, 0, 50)


@pytest.mark.parametrize(
    ("place_id", "gold", "right"),
    [
        (CANADA, {"lat": 52, "lon": -110}, True),
        (CANADA, {"lat": 52, "lon": -110, "kind": "civil"}, True),
        (CANADA, {"lat": 52, "lon": -110, "kind": "ppl"}, False),
        (CANADA, {"lat": 40, "lon": -110}, False),
        (None, {"lat": 52, "lon": -110}, False),
        (TEXAS, {"lat": 35, "lon": -102}, False),
        (TEXAS, {"lat": 35, "lon": -102, "kind": "civil"}, True),
        (
            CANADA,
            {"lat": 52, "lon": -114, "kind": "civil", "place_id": "5883102"},
            False,
        ),  # Alberta
    ],
)
def test_an_area_is_right_unless_the_gold_is_a_smaller_place(tmp_path, place_id, gold, right):
    answer = GOLD[0] | {"lat": 60, "lon": -95, "place_id": place_id, "confidence": 1}
    metrics = scores(tmp_path, [answer], [GOLD[0] | gold])
    assert (metrics["accuracy_161"], metrics["accuracy_area"]) == (0, 100 * right)
    # The gold names no country or state, so none is the place, however sure the answer was.
    assert (metrics["accuracy_place"], metrics["calibration_error"]) == (0, 1)


SPANS = st.sets(
    st.tuples(st.integers(0, 12), st.integers(1, 5)).map(lambda s: (s[0], sum(s))), max_size=5
)


def most_pairs(gold, found):
    if not gold:
        return 0
    (start, end), *rest = gold
    taken = (1 + most_pairs(rest, found - {f}) for f in found if f[0] < end and start < f[1])
    return max([most_pairs(rest, found), *taken])


@given(SPANS, SPANS)
def test_overlap_pairs_as_many_spans_as_can_be_paired(gold, found):
    recall = score_spans([(gold, found)])["overlap"]["recall"]
    assert recall == 100 * most_pairs(list(gold), found) / max(len(gold), 1)
