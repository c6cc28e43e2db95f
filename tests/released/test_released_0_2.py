"""What release 0.2.0 stored still opens, with all that is the user's. See record_0_2.py.

The gazetteer, the ranker and the recogniser may be replaced, so confidences are not compared.
"""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import program
import pytest
from test_released import SELF_CONTAINED, contents, moved, point

import topolocate

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "recorded_0_2.json").read_text("utf-8"))
TEXTS, ANSWERS = RECORDED["texts"], RECORDED["answers"]
RECOGNISER = "results/fields/recogniser/model"
#: The inputs that corrections.csv was made on. The rows of notes.csv have no ids.
CORRECTED = ("letters.csv", "notes.csv", "diary.txt")


@pytest.fixture
def released(tmp_path, command):  # `command` puts the logger back afterwards
    shutil.unpack_archive(HERE / "workspace_0_2.tar.xz", tmp_path, filter="data")
    with chdir(tmp_path / "workspace"):
        yield tmp_path / "workspace"


def stored_rows(name):
    return program.rows_of(Path(f"results/inbox/{Path(name).stem}.jsonl").read_text("utf-8"))


def corrected(rows):
    """Only a point that the user typed is compared: a gazetteer may move its own."""
    typed = ("Quarles Mill", "Lyon", "Top Farm")
    return [
        (r["doc_id"], r["start"], r["text"], r["place_id"], r["text"] in typed and point(r))
        for r in rows
        if r["method"] == "correction"
    ]


def barred(rows):
    return ("letter-3", 17) not in [(row["doc_id"], row["start"]) for row in rows]


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_model_keeps_the_users_names_points_and_places(released, name):
    stored = contents(f"results/tour/{name}/model/**/*")
    then, now = ANSWERS[name], topolocate.load(f"results/tour/{name}/model").resolve(TEXTS)
    if name in SELF_CONTAINED:
        for column in ("lat", "lon"):
            assert [r[column] for r in now] == pytest.approx([r[column] for r in then], abs=0.02)
    # A name that nothing knows had an estimated point, and may now have none.
    known = [n for n, row in enumerate(then) if row["text"] != "Qwxzzyvq"]
    assert moved([then[n] for n in known], [now[n] for n in known]) == []
    for old, new in zip(then, now, strict=True):
        own = (old["place_id"] or "").startswith("user:")
        if own:
            assert new["place_id"] == old["place_id"]
        if own or (name in ("hybrid", "joint") and old["text"] in ("Camp Zarnow", "Naivasha")):
            assert point(new) == pytest.approx(point(old), abs=1e-3), old["text"]
    assert contents(f"results/tour/{name}/model/**/*") == stored


def test_a_fine_tuned_recogniser_finds_what_it_was_taught(released):
    stored = contents(f"{RECOGNISER}/**/*")
    found = topolocate.load(ner=RECOGNISER).resolve(RECORDED["raw"])
    then, now = (
        [(row["doc_id"], row["start"], row["end"]) for row in rows]
        for rows in (RECORDED["found"], found)
    )
    assert now == then and len(then) == len(RECORDED["raw"])
    assert contents(f"{RECOGNISER}/**/*") == stored


@pytest.mark.parametrize("name", CORRECTED)
def test_corrections_hold_on_their_own_documents(released, name):
    stored, then = contents("corrections.csv"), corrected(stored_rows(name))
    rows = program.rows_of(program.command("resolve", f"inbox/{name}"))
    assert then and corrected(rows) == then and barred(rows)
    assert contents("corrections.csv") == stored


def test_stored_predictions_score_as_they_did(released):
    for name in ANSWERS:
        stored = json.loads(Path(f"results/tour/{name}/metrics.json").read_text())
        file = f"results/tour/{name}/predictions.parquet"
        metrics = topolocate.evaluate(file, "corpora/tour.jsonl", fold=0)
        for figure in ("n", "accuracy_161", "mean_km", "median_km", "auc"):
            assert metrics[figure] == pytest.approx(stored[figure]), (name, figure)


def test_the_workspace_runs_over_its_old_cache_and_loses_nothing(released):
    inputs = [f"{name}/*" for name in ("corpora", "gazetteers", "inbox", "rasters", "wikipedia")]
    kept = contents("topolocate.toml", "corrections.csv", *inputs, "results/*/*/runs/**/*")
    kept |= contents("results/tour/joint/**/*", f"{RECOGNISER}/**/*")  # not run again
    then = {name: stored_rows(name) for name in (*CORRECTED, "texts.jsonl")}
    shards = set(Path("cache/resolve").glob("*/answers"))

    program.command("status")
    assert topolocate.run(experiments=list(ANSWERS), dry_run=True).ok
    summary = topolocate.run(prefect=False)
    assert summary.ok, summary.failures
    program.command("clean")

    assert [file for file, content in kept.items() if file.read_bytes() != content] == []
    columns = list(topolocate.load().resolve(TEXTS[0])[0])
    for name, old in then.items():
        new = stored_rows(name)
        assert corrected(new) == corrected(old) and barred(new)
        assert list(new[0]) == columns and columns[: len(old[0])] == list(old[0])
    own = [{r["text"]: point(r) for r in rows} for rows in (then[name], stored_rows(name))]
    for text in ("Kilima", "Orrow Mill", "Camp Zarnow"):
        assert own[1][text] == pytest.approx(own[0][text], abs=1e-3)
    assert shards and not any(shard.exists() for shard in shards)
    index = Path("results/index.html").read_text("utf-8")
    assert [name for name in (*ANSWERS, "recogniser") if name not in index] == []
