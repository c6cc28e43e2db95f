"""What a run does again, and what it leaves alone."""

import json
import shutil

import pytest
from samples import configure, predictions, records, stages, write_corpus
from tiny import tiny_bert

import topolocate
from topolocate.api import STARTER
from topolocate.tasks.engine.cache import in_use
from topolocate.tasks.workspace import Workspace

LOOKUP_STEPS = ["read", "split", "cells", "train", "predict", "evaluate", "report"]


def run(workspace, **flags):
    summary = topolocate.run(workspace, prefect=False, **flags)
    assert summary.ok, summary.failures
    return summary


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_a_run_writes_the_promised_files_and_a_rerun_computes_nothing(workspace):
    assert stages(run(workspace)) == set(LOOKUP_STEPS)
    result = workspace / "results/roads/lookup"
    [kept] = (result / "runs").iterdir()
    for folder in (result, kept):
        for name in ("predictions.parquet", "metrics.json", "report.html", "model/model.json"):
            assert (folder / name).exists()
    assert (workspace / "results/index.html").exists()
    assert (workspace / "results/roads/cells.parquet").exists()
    before = snapshot(result)
    (workspace / "corpora/roads.jsonl").touch()
    assert run(workspace).computed == []
    assert snapshot(result) == before


def test_a_moved_workspace_is_still_fresh(workspace):
    run(workspace)
    assert run(workspace.rename(workspace.with_name("moved"))).computed == []


def test_each_step_can_be_forced_alone(workspace):
    run(workspace)
    for stage in LOOKUP_STEPS:
        assert stages(run(workspace, force=stage, only=stage)) == {stage}


def test_until_stops_after_the_step_and_only_runs_no_other(workspace):
    early = topolocate.run(workspace, prefect=False, only="train")
    assert early.computed == [] and "read roads has to run first" in early.failures[0]
    assert stages(run(workspace, until="split")) == {"read", "split"}
    assert stages(run(workspace, only="train")) == {"train"}
    assert not (workspace / "results/roads/lookup").exists()


def test_a_dry_run_says_what_and_why_and_writes_nothing(workspace):
    before = snapshot(workspace)
    assert ("read roads", "not run yet") in run(workspace, dry_run=True).pending
    assert snapshot(workspace) == before
    run(workspace)
    assert run(workspace, dry_run=True).pending == []
    write_corpus(workspace, "roads", records(44))
    pending = dict(run(workspace, dry_run=True).pending)
    assert pending["read roads"] == "source changed"
    assert pending["train roads/lookup"] == "after split roads"


def test_each_set_of_settings_keeps_its_run(workspace):
    run(workspace)
    first = predictions(workspace)
    run(workspace, folds=2)
    assert len(predictions(workspace)) == 80
    assert "train" not in stages(run(workspace))
    assert predictions(workspace) == first
    assert len(list(workspace.glob("results/roads/lookup/runs/*/predictions.parquet"))) == 2


def test_deleted_results_come_back_from_the_cache(workspace):
    run(workspace)
    first = predictions(workspace)
    shutil.rmtree(workspace / "results")
    assert run(workspace).computed == []
    assert predictions(workspace) == first


def test_a_removed_corpus_is_not_shown_as_current(workspace, command):
    path = write_corpus(workspace, "letters1850", records(seed=1))
    run(workspace)
    assert "letters1850" in (workspace / "results/index.html").read_text()
    path.unlink()
    summary = run(workspace)
    assert [metrics["corpus"] for metrics in summary.results] == ["roads"]
    assert "letters1850" not in (workspace / "results/index.html").read_text()
    status = command("status", "-w", workspace)
    assert "letters1850" not in status.stdout and "letters1850 is not current" in status.stderr


def test_a_result_of_an_earlier_corpus_is_marked(workspace):
    run(workspace, experiments="population")
    write_corpus(workspace, "roads", records(44))
    assert run(workspace).notes == [
        "results/roads/population is of an earlier version of its corpus."
    ]


def test_clean_keeps_what_results_use(workspace, command):
    run(workspace)
    write_corpus(workspace, "roads", records(44))
    run(workspace)
    run(workspace, experiments="population", folds=2)
    before = snapshot(workspace / "results")
    assert len(list(workspace.glob("cache/read/*/counts.json"))) == 2
    assert command("clean", "-w", workspace).exit_code == 0
    assert len(list(workspace.glob("cache/read/*/counts.json"))) == 1
    assert snapshot(workspace / "results") == before
    assert (
        run(workspace).computed == run(workspace, experiments="population", folds=2).computed == []
    )


def test_clean_refuses_during_a_run(workspace, command):
    with in_use(workspace / "cache"):
        result = command("clean", "-w", workspace)
    assert result.exit_code == 1 and "a run is using it" in result.stderr


@pytest.fixture
def with_network(workspace, tmp_path):
    encoder = tiny_bert(tmp_path / "encoder")
    table = f'[experiments.fast]\nencoder = "{encoder}"\nunits = 8\nepochs = 2'
    configure(workspace, 'experiments = ["fast"]', table)
    return workspace


def test_a_new_learning_rate_embeds_nothing(with_network):
    run(with_network)
    flags = {"settings": {"learning_rate": 0.01}}
    assert run(with_network, dry_run=True, **flags).pending[0][1] == "learning_rate changed"
    assert stages(run(with_network, **flags)) == {"train", "predict", "evaluate", "report"}


def test_a_dropped_raster_redoes_sampling_geo_training_and_reports(with_network):
    config = with_network / "topolocate.toml"
    config.write_text(config.read_text().replace('experiments = ["fast"]', ""))
    shutil.copytree(STARTER / "wikipedia", with_network / "wikipedia")
    (with_network / "rasters").mkdir()
    shutil.copy(STARTER / "rasters/elevation.tif", with_network / "rasters")
    run(with_network)
    shutil.copy(STARTER / "rasters/vegetation.tif", with_network / "rasters")
    computed = run(with_network).computed
    assert {"sample roads vegetation", "train roads/fast+geo", "report index"} <= set(computed)
    assert {job for job in computed if not job.startswith("report")} == {
        "sample roads vegetation",
        "sample roads table",
        *(f"{stage} roads/fast+geo" for stage in ("train", "predict", "evaluate")),
    }


def test_a_hybrid_with_a_network_is_saved_whole(with_network, tmp_path):
    run(with_network, experiments="hybrid", settings={"network": "fast"}, until="evaluate")
    model = shutil.copytree(with_network / "results/roads/hybrid/model", tmp_path / "copy")
    shutil.rmtree(tmp_path / "encoder")
    rows = topolocate.load(model).resolve(records()[::4])
    expected = predictions(with_network, "roads/hybrid")
    assert [row["lat"] for row in rows] == pytest.approx([row["lat"] for row in expected])


def test_a_bare_run_uses_whatever_was_dropped_in(workspace):
    configure(workspace, run="")
    shutil.copytree(STARTER / "wikipedia", workspace / "wikipedia")
    (workspace / "rasters").mkdir()
    shutil.copy(STARTER / "rasters/elevation.tif", workspace / "rasters")
    jobs = [job for job, _ in run(workspace, dry_run=True).pending]
    names = {job.removeprefix("evaluate roads/") for job in jobs if job.startswith("evaluate")}
    assert names == {"hybrid", "lookup", "population", "fast+geo", "fast+wiki"}


def test_a_run_that_skips_steps_does_not_call_everything_fresh(workspace, command):
    def said(*flags):
        return command("run", "-w", workspace, "--no-prefect", *flags).stderr

    assert "--only embed does nothing" in said("--only", "embed")
    said("--until", "read")
    assert "up to date" not in said("--until", "read")
    assert "does nothing" not in said("--force", "read,report")
    assert "everything is up to date" in said()
    assert "--force embed does nothing" in said("--force", "embed")
    write_corpus(workspace, "other", records(seed=1))
    assert "--folds does not apply to roads" in said("--train-on", "other", "--folds", "3")


def test_a_lost_or_damaged_part_of_a_result_is_noticed_and_put_back(workspace):
    run(workspace)
    result = workspace / "results/roads/lookup"
    record = (result / "run.json").read_text()
    (result / "report.html").unlink()
    assert list(dict(run(workspace, dry_run=True).pending)) == ["publish roads/lookup/report.html"]
    (result / "run.json").write_text("")
    assert run(workspace).computed == []
    assert (result / "report.html").exists() and (result / "run.json").read_text() == record


def test_a_broken_link_in_a_corpus_fails_that_corpus_alone(workspace):
    folder = workspace / "corpora/letters"
    folder.mkdir()
    write_corpus(workspace, "a", records(seed=1)).rename(folder / "a.jsonl")
    run(workspace)
    (folder / "b.jsonl").symlink_to(workspace / "gone")
    summary = topolocate.run(workspace, prefect=False, force="report")
    assert [metrics["corpus"] for metrics in summary.results] == ["roads"]
    assert len(summary.failures) == 1 and "b.jsonl" in summary.failures[0]
    assert "report index" in summary.computed


def test_a_file_renamed_while_the_run_waits_holds_back_no_other(workspace, monkeypatch):
    path = write_corpus(workspace, "early", records(seed=1))
    opened = Workspace.open(workspace)
    monkeypatch.setattr("time.sleep", lambda _: path.exists() and path.rename(f"{path}.part"))
    assert opened.arriving(wait=True) == {path}


def test_a_corpus_is_read_in_the_encoding_that_it_is_given(workspace):
    text = json.dumps(records()[0] | {"id": "Zürich"}, ensure_ascii=False)
    (workspace / "corpora/roads.jsonl").write_bytes(text.encode("cp1252"))
    assert "encoding" in topolocate.run(workspace, until="read", prefect=False).failures[0]
    configure(workspace, tables='[corpora.Roads]\nencoding = "cp1252"')
    assert run(workspace, until="read").ok
