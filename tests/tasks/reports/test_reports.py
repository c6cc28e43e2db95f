"""What the pages say as files, with no script run."""

import io
import re
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from pages import (
    CLASSED,
    LEARNER,
    ROWS,
    cells,
    index,
    protocol,
    recognised,
    report,
    result,
    review,
    row,
)
from samples import records, write_corpus

from topolocate.schemas.records import Document
from topolocate.tasks.reports.published import published_resolvers
from topolocate.tasks.reports.result import report_result
from topolocate.tasks.reports.summaries import class_interval
from topolocate.tasks.resolve.outputs import write_results


def words(path):
    """What a page says with no script run."""
    body = path.read_text("utf-8").partition("<main>")[2].partition("</main>")[0]
    return " ".join(re.sub(r"<[^>]*>", " ", body).split())


def test_the_best_result_of_each_protocol_is_marked(tmp_path):
    metrics = [
        result(tmp_path / "a", experiment="weak"),
        result(tmp_path / "b", ROWS[:1], experiment="strong"),
        result(tmp_path / "c", ROWS[:1], experiment="alone", protocol=protocol("10 folds", 10)),
    ]
    assert re.findall(r"(\w+) best (?!of)", words(index(tmp_path, metrics))) == ["strong"]


def test_a_report_and_the_index_give_the_area_accuracy(tmp_path):
    said = words(report(tmp_path, [*ROWS, row("Chad", (9, 18), (15, 19), right=True)]))
    assert re.search(r"Within 161 km 20.0 %.* Or in the area 40.0 %", said)
    assert re.search(
        r"fast fold 0 20.0 .* 40.0 ", words(index(tmp_path, [tmp_path / "metrics.json"]))
    )


def test_a_recogniser_is_scored_by_its_spans_and_not_ranked_among_the_resolvers(tmp_path):
    lgl = {"corpus": "lgl", "counts": whole(588)}
    resolver = result(tmp_path / "other", experiment="lookup", **lgl)
    said = words(report(tmp_path, others=[resolver], **lgl, **recognised()))
    assert "F1 of spans 40.0 % 80.0 by overlap Precision 33.3 % 66.7 by overlap Recall 50.0" in said
    assert "Found and the place 25.0 %" in said
    assert "Not found New York 1 × Found, and not in the gold York 1 × Monday 1 ×" in said
    assert "lookup" not in said and "Published" not in said
    metrics = tmp_path / "metrics.json"
    assert "recogniser" not in words(report(tmp_path / "other", others=[metrics]))
    said = words(index(tmp_path, [metrics, resolver]))
    assert "F1 of the spans found in raw text, % Experiment lgl recogniser 40.0" in said
    assert "recogniser fold 0 40.0 80.0 by overlap" in said and "Published, and" not in said


def test_a_result_of_the_first_release_still_has_a_report(tmp_path):
    metrics = result(tmp_path, [row("Lima", (1, 1), (1, 1)), row("Oz", (1, 1), (50, 1))])
    newer = result(tmp_path / "newer", experiment="newer", accuracy_area=62.5)
    old = re.sub("accuracy_(area|place)", "unknown", metrics.read_text())
    metrics.write_text(old)
    table = pq.read_table(tmp_path / "predictions.parquet")
    released = table.select(table.column_names[: table.column_names.index("after") + 1])
    pq.write_table(released, tmp_path / "old.parquet")
    report_result(tmp_path, predictions=tmp_path / "old.parquet", metrics=metrics, others=[newer])
    said = words(tmp_path / "report.html")
    assert "Within 161 km 50.0" in said and "Recognition" not in said
    assert said.count("Or in the area") == 1  # in the table that holds the newer result


def test_a_small_page_is_light(tmp_path):
    grid = {"letters": cells(tmp_path / "cells.parquet", elevation=[1, 2, 3])}
    pages = report(tmp_path), index(tmp_path, [], grid), review(tmp_path, [(Document("", ""), [])])
    assert all(page.stat().st_size < 600_000 for page in pages)


def test_the_index_gives_each_raster_property_its_unit(tmp_path, command):
    assert command("init", tmp_path).exit_code == 0
    with (tmp_path / "topolocate.toml").open("a") as config:
        config.write('[rasters.vegetation]\nunit = "greenness"\n')
    for path in (tmp_path / "inbox").iterdir():
        path.unlink()
    assert command("run", "-w", tmp_path, "--experiment", "lookup", "--no-prefect").exit_code == 0
    page = (tmp_path / "results/index.html").read_text("utf-8")
    assert dict(re.findall(r'"name":"(\w+)","unit":"(.*?)"', page)) == {
        "development": "of the area",
        "elevation": "m",
        "vegetation": "greenness",
        "water_distance": "km",
    }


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
    assert (
        "BERT + Wikipedia Cardoso et al. 2022; a random 10% of documents – 90.6 – 226 11.5" in said
    )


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
        "assert not {'jinja2', 'pandas'} & set(sys.modules);"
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


def test_texts_for_review_are_written_as_they_come():
    target = io.BytesIO()

    def results():
        yield Document("first", "Some words."), []
        assert b"Some words." in target.getvalue()

    write_results(results(), "html", target)
    assert target.getvalue().endswith(b"</html>")
