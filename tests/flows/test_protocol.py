"""Splits, leaks and scoring, through whole runs."""

import hashlib
import json

import pytest
from samples import predictions, records, write_corpus

import topolocate
from topolocate.tasks.io.store import read_documents


def run(workspace, **flags):
    summary = topolocate.run(workspace, prefect=False, until="evaluate", **flags)
    assert summary.ok, summary.failures
    return summary


def fold_of(doc_id):
    return int(hashlib.sha256(doc_id.encode()).hexdigest(), 16) % 10


def test_a_corpus_with_its_own_split_is_tested_on_it(workspace):
    [metrics] = run(workspace).results
    assert {row["doc_id"] for row in predictions(workspace)} == {f"d{i}" for i in range(0, 40, 4)}
    assert (metrics["n"], metrics["protocol"]["name"]) == (20, "own split")


def test_otherwise_fold_0_is_the_test(workspace):
    write_corpus(workspace, "roads", records(80, split=False))
    run(workspace)
    expected = {f"d{i}" for i in range(80) if fold_of(f"d{i}") == 0}
    assert {row["doc_id"] for row in predictions(workspace)} == expected


def test_ten_folds_test_every_toponym_once_and_keep_copies_together(workspace):
    documents = records(split=False)
    documents.append(documents[0] | {"id": "copy"})
    assert fold_of("copy") != fold_of("d0")
    write_corpus(workspace, "roads", documents)
    run(workspace, folds=10)
    rows = predictions(workspace)
    assert len({(row["doc_id"], row["start"]) for row in rows}) == len(rows) == 82
    assert all(row["fold"] == fold_of(row["doc_id"].replace("copy", "d0")) for row in rows)


def test_after_folds_the_saved_model_has_seen_every_document(workspace):
    spot = {"start": 0, "end": 5, "lat": 10.0, "lon": 20.0}
    rare = [{"id": f"r{i}", "text": f"Rare{i}.", "toponyms": [spot]} for i in range(10)]
    write_corpus(workspace, "roads", records(split=False) + rare)
    run(workspace, folds=3)
    assert not any(row["seen"] for row in predictions(workspace) if row["doc_id"][0] == "r")
    rows = topolocate.load(workspace / "results/roads/lookup/model").resolve(rare)
    assert [(row["lat"], row["lon"]) for row in rows] == [(10, 20)] * 10


def test_a_training_copy_of_a_test_text_is_not_trained_on(workspace):
    only = {"text": "Zed.", "toponyms": [{"start": 0, "end": 3, "lat": 1, "lon": 2}]}
    twins = [only | {"id": "a", "split": "train"}, only | {"id": "b", "split": "test"}]
    write_corpus(workspace, "roads", records() + twins)
    run(workspace)
    [row] = [row for row in predictions(workspace) if row["doc_id"] == "b"]
    assert not row["seen"] and row["error_km"] > 161


def test_a_test_part_holds_no_label(workspace):
    run(workspace)
    [folder] = workspace.glob("cache/split/*/test")
    toponyms = [t for document in read_documents(folder) for t in document.toponyms]
    assert len(toponyms) == 20 and not any(t.located for t in toponyms)


@pytest.mark.parametrize("experiment", ["lookup", "hybrid"])
def test_changing_test_labels_changes_no_prediction(workspace, experiment):
    run(workspace, experiments=experiment)
    before = predictions(workspace, f"roads/{experiment}")
    documents = records()
    for document in documents[::4]:
        for toponym in document["toponyms"]:
            toponym.update(lat=-60, lon=100)
    write_corpus(workspace, "roads", documents)
    run(workspace, experiments=experiment, force="train,predict")
    after = predictions(workspace, f"roads/{experiment}")
    assert [(r["lat"], r["lon"]) for r in after] == [(r["lat"], r["lon"]) for r in before]
    assert all(row["error_km"] > 161 for row in after)


def test_train_on_tests_the_whole_corpus_and_drops_shared_texts(workspace):
    only = {"id": "z", "text": "Zed.", "toponyms": [{"start": 0, "end": 3, "lat": 1, "lon": 2}]}
    write_corpus(workspace, "roads", [*records(split=False), only])
    write_corpus(workspace, "other", [*records(seed=1, split=False), only])
    [metrics] = run(workspace, corpora="roads", train_on="other").results
    assert (metrics["n"], metrics["unseen"]["n"]) == (81, 1)
    assert metrics["protocol"]["name"] == "trained on other"


def test_train_on_tests_only_the_own_test_part(workspace):
    write_corpus(workspace, "other", records(seed=1))
    [metrics] = run(workspace, train_on="other").results
    assert (metrics["corpus"], metrics["n"]) == ("roads", 20)


def test_scores_against_machine_labels_say_so(workspace, command):
    write_corpus(workspace, "roads", [record | {"labels": "machine"} for record in records()])
    result = command("run", "-w", workspace, "--no-prefect", "--until", "evaluate")
    assert "against machine labels" in result.stdout


def test_evaluate_agrees_with_the_run(workspace, command):
    [metrics] = run(workspace).results
    path = workspace / "results/roads/lookup/predictions.parquet"
    scored = json.loads(command("evaluate", path, "--gold", "roads", "-w", workspace).stdout)
    keys = ("n", "mean_km", "median_km", "accuracy_161", "auc")
    assert [scored[key] for key in keys] == [metrics[key] for key in keys]


def test_evaluate_counts_what_is_unanswered_and_matches_near_spans(tmp_path):
    spans = [{"start": s, "end": s + 4, "lat": 0, "lon": 0} for s in (0, 30, 60, 90)]
    gold = write_corpus(tmp_path, "g", [{"id": "a", "text": f"{'Lima':30}" * 4, "toponyms": spans}])
    rows = [
        {"start": 0, "end": 4, "lat": 0, "lon": 0},
        {"start": 39, "end": 43, "text": "LIMA", "lat": 0, "lon": 0},
        {"start": 70, "end": 74, "text": "Lima", "lat": 0, "lon": 0},
        {"start": 90, "end": 94, "lat": None, "lon": None},
    ]
    path = tmp_path / "system.jsonl"
    path.write_text("".join(json.dumps({"doc_id": "a", **row}) + "\n" for row in rows))
    metrics = topolocate.evaluate(path, gold)
    assert (metrics["n"], metrics["accuracy_161"], metrics["mean_km"]) == (4, 50, 20039 / 2)


def test_evaluate_refuses_ids_of_another_corpus(workspace, tmp_path):
    path = tmp_path / "system.jsonl"
    path.write_text('{"doc_id": "x", "start": 0, "end": 4, "lat": 0, "lon": 0}\n')
    with pytest.raises(topolocate.InputError, match="corpus's own ids"):
        topolocate.evaluate(path, workspace / "corpora/roads.jsonl")
