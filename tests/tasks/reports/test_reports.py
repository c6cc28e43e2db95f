"""What the pages say as files, with no script run."""

import io
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import CLASSED, LEARNER, cells, index, protocol, report, result
from samples import records, write_corpus

from topolocate.models.geo.geodesy import MISS_KM
from topolocate.schemas.records import Document, Prediction
from topolocate.tasks.reports.curves import (
    calibration_bins,
    class_interval,
    error_curves,
    telling_names,
)
from topolocate.tasks.reports.marked import pieces
from topolocate.tasks.reports.published import published_resolvers
from topolocate.tasks.resolve.outputs import write_results


def words(path):
    """What a page says with no script run."""
    body = path.read_text("utf-8").partition("<main>")[2].partition("</main>")[0]
    return " ".join(re.sub(r"<[^>]*>", " ", body).split())


def test_the_error_curve_counts_161_km_as_within_and_the_unanswered_as_never():
    curves = error_curves(np.array([0, 161, 161.004, MISS_KM]), np.array([1, 1, 0, 0], bool))
    at = curves["km"].index(161)
    assert {name: y[at] for name, y in curves["within"].items()} == {
        "all": 50,
        "seen": 100,
        "unseen": 0,
    }
    assert curves["within"]["all"][-1] == 75


def test_calibration_bins_hold_full_confidence_and_leave_out_none():
    errors, confidence = np.array([0, 500, 0, 0.0]), np.array([1.0, 0.9, 0.15, np.nan])
    assert calibration_bins(errors, confidence) == [
        {"confidence": 15, "right": 100, "n": 1},
        {"confidence": 95, "right": 50, "n": 2},
    ]


def test_telling_names_are_distinct_and_the_unanswered_have_no_highest_error():
    names = telling_names(["a", "b", "a", "c", "a"], np.array([1, 5, 900, MISS_KM, 400]))
    assert names == {
        "lowest": [("a", 1), ("b", 5)],
        "highest": [("a", 900), ("b", 5)],
        "missed": [("a", 2), ("c", 1)],
    }


@given(st.text(min_size=1, max_size=30), st.data())
def test_pieces_give_back_the_text_and_every_toponym_however_they_overlap(text, data):
    ends = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = data.draw(st.lists(ends, max_size=6))
    cut = list(pieces(text, [Prediction("d", a, b, text[a:b]) for a, b in spans]))
    assert "".join(piece.text for piece in cut if not piece.repeated) == text
    assert sorted(p.text for p in cut if p.answer) == sorted(text[a:b] for a, b in spans)


def whole(documents, **changes):
    """The counts of a public corpus."""
    counts = {"documents": documents, "located": 9, "words": 9, "has_split": False}
    return counts | {"labels": "human"} | changes


def published(corpus, counts, folds=1, train_on=()):
    protocol = {"folds": folds, "train_on": list(train_on)}
    found = published_resolvers([{"corpus": corpus, "counts": counts, "protocol": protocol}])
    return [row["name"] for row in found["rows"]]


def test_published_figures_need_the_whole_corpus_under_its_own_name_and_labels():
    assert published("TR-News", whole(118)) == published("trnews", whole(118)) == ["Mordecai 3"]
    assert published("trnews-sample", whole(118)) == []
    assert published("trnews", whole(20)) == []
    assert published("trnews", whole(118, labels="machine")) == []


def test_published_figures_stand_only_beside_a_like_protocol():
    wotr = whole(1644, has_split=True)
    assert {"BERT", "GeoSem"} <= set(published("wotr", wotr))
    assert published("wotr", wotr, folds=10) == published("wotr", whole(1644)) == []
    assert published("wotr", wotr, train_on=["lgl"]) == ["TopoClusterGaz", "GeoSem", "TopoCluster"]
    assert "BERT" in published("wotr", wotr, train_on=["lgl", "wotr"])


def test_a_report_gives_others_with_their_protocols_and_the_published_figures(tmp_path):
    other = result(tmp_path / "other", experiment="lookup", protocol=protocol("10 folds", 10))
    said = words(report(tmp_path, others=[other], corpus="LGL", counts=whole(588)))
    assert "lookup baseline other protocol 10 folds 25.0" in said
    assert "Published, and not measured here" in said
    assert "BERT + Wikipedia Cardoso et al. 2022; a random 10% of documents 90.6 226 11.5" in said


@pytest.mark.parametrize(
    ("labels", "warning"), [("model", "no benchmark"), ("machine", "agreement with them")]
)
def test_a_run_on_labels_that_no_person_made_says_so_before_its_scores(
    workspace, command, labels, warning
):
    write_corpus(workspace, "roads", [record | {"labels": labels} for record in records()])
    assert command("run", "-w", workspace, "--no-prefect").exit_code == 0
    said = words(workspace / "results/roads/lookup/report.html")
    assert said.index(warning) < said.index("Within 161 km")
    assert warning in words(workspace / "results/index.html")


def test_garbin_and_mani_stand_only_beside_a_learner_trained_on_machine_labels(tmp_path):
    assert "Garbin and Mani (2005)" not in words(report(tmp_path, CLASSED, **LEARNER))
    said = words(report(tmp_path, CLASSED, **LEARNER, notes=["Trained on machine labels."]))
    assert "tested on human ones 78.3" in said and "88.4" not in said


def test_a_class_learner_is_not_ranked_among_the_resolvers(tmp_path):
    other = result(tmp_path / "other", CLASSED, experiment="ripper", **LEARNER)
    assert "ripper" not in words(report(tmp_path, others=[other]))


def test_pages_are_the_same_bytes_in_another_folder_and_process(tmp_path):
    here = tmp_path / "here"
    metrics = [result(tmp_path / name, experiment=name) for name in "ab"]
    report(here, others=metrics)
    index(here, metrics)
    code = (
        "import sys; from pathlib import Path; from topolocate.tasks.reports import index, result;"
        "assert not {'jinja2', 'plotly', 'pandas'} & set(sys.modules);"
        "out, here, *others = map(Path, sys.argv[1:]);"
        "result.report_result(out, predictions=here / 'predictions.parquet',"
        " metrics=here / 'metrics.json', others=others);"
        "index.report_index(out, metrics=others, cells={}, outdated=[])"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path, here, *metrics[::-1]], check=True)
    for name in ("report.html", "index.html"):
        assert (tmp_path / name).read_bytes() == (here / name).read_bytes()


def test_the_index_gives_statistics_and_marks_outdated_results(tmp_path):
    old = result(tmp_path / "old", experiment="aged", counts={"documents": 999})
    grid = {"letters": cells(tmp_path / "cells.parquet")}
    said = words(index(tmp_path, [old, result(tmp_path / "new")], grid, ["letters/aged"]))
    assert "aged outdated fold 0 25.0" in said and "fast outdated" not in said
    assert "Documents 2 " in said and "Words a document 45 " in said and "Cells 3 " in said
    assert "impossible longitude: 17" in said


def test_the_index_counts_sentences_and_distinct_words(workspace, command):
    text = 'Rome fell. "Did ROME fall?" It did, etc. and more.'
    toponyms = [{"start": 0, "end": 4, "lat": 41.9, "lon": 12.5}]
    documents = [{"id": f"{i}", "text": f"{text} {i}", "toponyms": toponyms} for i in range(40)]
    write_corpus(workspace, "roads", documents)
    assert command("run", "-w", workspace, "--no-prefect").exit_code == 0
    said = words(workspace / "results/index.html")
    assert "Sentences a document, roughly 4.0 Distinct words 48 " in said


def test_the_overview_of_several_corpora_warns_before_its_scores(tmp_path):
    metrics = [result(tmp_path / "a"), result(tmp_path / "b", corpus="tour", labels="model")]
    said = words(index(tmp_path, metrics))
    assert said.index("tour: scores against labels made by a model") < said.index("25.0")


def test_the_class_interval_resamples_documents_and_skips_toponyms_with_no_class():
    rows = {
        "doc_id": ["a"] * 50 + ["b"] * 50 + ["c"],
        "gold_kind": ["ppl"] * 100 + [None],
        "kind": ["ppl"] * 50 + ["civil"] * 51,
    }
    assert class_interval(rows) == [0, 100]
    assert class_interval(rows | {"kind": ["ppl"] * 101}) == [100, 100]


def test_marked_texts_are_written_as_they_come():
    target = io.BytesIO()

    def results():
        yield Document("first", "Some words."), []
        assert b"Some words." in target.getvalue()

    write_results(results(), "html", target)
    assert target.getvalue().endswith(b"</html>")
