"""Kills, races, full disks and damaged files."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest
from samples import COMMAND, configure, predictions, records, stages, write_corpus
from samples import topolocate as run_command
from tiny import tiny_bert

import topolocate
from topolocate.api import STARTER
from topolocate.schemas.request import STAGES
from topolocate.tasks.engine import publish, sources
from topolocate.tasks.io import store

# Runs a workspace, and kills itself inside the first step of a stage that it has not yet died in,
# after the step has written its files and before they count as whole.
DYING_RUN = """
import os, signal, sys
from pathlib import Path
import topolocate
from topolocate.tasks.engine import cache

workspace, deaths, finished = map(Path, sys.argv[1:])
run_step = cache._run

def dying(call, out):
    run_step(call, out)
    if call.step.stage not in deaths.read_text().split():
        deaths.write_text(f"{deaths.read_text()} {call.step.stage}")
        os.kill(os.getpid(), signal.SIGKILL)
    finished.write_text(f"{finished.read_text()} {call.folder.name}")

cache._run = dying
summary = topolocate.run(workspace, prefect=False)
sys.exit(str(summary.failures) if summary.failures else 0)
"""


def run(workspace, **flags):
    return topolocate.run(workspace, prefect=False, **flags)


def test_a_kill_in_every_step_loses_only_the_job_in_hand(workspace, tmp_path):
    table = f'[experiments.fast]\nencoder = "{tiny_bert(tmp_path / "bert")}"\nunits = 8\nepochs = 2'
    configure(workspace, 'experiments = ["fast+wiki+geo"]', table)
    shutil.copytree(STARTER / "wikipedia", workspace / "wikipedia")
    for folder in ("rasters", "gazetteers", "inbox"):
        (workspace / folder).mkdir()
    shutil.copy(STARTER / "rasters/elevation.tif", workspace / "rasters")
    (workspace / "gazetteers/farms.csv").write_text("name,lat,lon\nOld Farm,1,2\n")
    (workspace / "inbox/new.jsonl").write_text(json.dumps(records()[0]))
    clean = shutil.copytree(workspace, tmp_path / "clean")
    deaths, finished = tmp_path / "deaths", tmp_path / "finished"
    deaths.touch()
    finished.touch()

    for _ in range(len(STAGES) + 1):
        status = subprocess.run([sys.executable, "-c", DYING_RUN, workspace, deaths, finished])
        if status.returncode != -signal.SIGKILL:
            break

    assert status.returncode == 0
    assert set(deaths.read_text().split()) == set(STAGES)
    jobs = finished.read_text().split()
    assert len(jobs) == len(set(jobs)) == len(run(clean).computed)
    result = "roads/fast+wiki+geo"
    assert predictions(workspace, result) == predictions(clean, result)
    name = "results/inbox/new.jsonl"
    assert (workspace / name).read_text() == (clean / name).read_text()


def test_two_runs_at_once_agree_with_one(workspace, tmp_path):
    alone = shutil.copytree(workspace, tmp_path / "alone")
    arguments = [*COMMAND, "run", "-w", workspace, "--folds", "5"]
    runs = [subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    for process in runs:
        _, errors = process.communicate(timeout=600)
        assert process.returncode == 0, errors
    run(alone, folds=5)
    assert predictions(workspace) == predictions(alone)
    assert run(workspace, folds=5).computed == []


@pytest.mark.parametrize(
    "module, name", [(store.pq.ParquetWriter, "write_table"), (publish.shutil, "copy2")]
)
def test_a_full_disk_is_one_message_and_keeps_the_last_results(
    workspace, monkeypatch, module, name
):
    run(workspace)
    before = predictions(workspace)
    write_corpus(workspace, "roads", records(60))
    real, calls = getattr(module, name), []

    def filling(*arguments, **options):
        calls.append(name)
        if len(calls) > 4:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(module, name, filling)
        summary = run(workspace)
    assert summary.failures and all("no space left" in text for text in summary.failures)
    assert predictions(workspace) == before
    assert not [*workspace.rglob("*.partial"), *workspace.rglob("*.tmp")]
    assert run(workspace).ok and len(predictions(workspace)) == 30


@pytest.mark.parametrize("name", ["names.parquet", ".entry.json"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:40]),
        lambda path: path.write_bytes(bytes(path.stat().st_size)),
    ],
    ids=["deleted", "truncated", "zeroed"],
)
def test_a_damaged_cache_file_is_made_again(workspace, name, damage):
    run(workspace, until="evaluate")
    before = predictions(workspace)
    [path] = workspace.glob(f"cache/train/*/{name}")
    damage(path)
    assert stages(run(workspace, until="evaluate")) == {"train"}
    assert predictions(workspace) == before


def test_a_bad_corpus_fails_alone_and_its_last_results_stay(workspace, command):
    path = write_corpus(workspace, "other", records(seed=1))
    run(workspace)
    before = predictions(workspace, "other/lookup")
    path.write_text('{"id": "a", "text": "Hi", "toponyms": [{"start": 0, "end": 9}]}\n')
    write_corpus(workspace, "roads", records(60))
    result = command("run", "-w", workspace, "--no-prefect")
    assert result.exit_code == 1
    assert result.stderr.count("Error:") == 1 and "other.jsonl" in result.stderr
    assert len(predictions(workspace)) == 30
    assert predictions(workspace, "other/lookup") == before


def test_a_bad_raster_loses_only_its_own_column(workspace):
    (workspace / "rasters").mkdir()
    shutil.copy(STARTER / "rasters/elevation.tif", workspace / "rasters")
    (workspace / "rasters/rain.tif").write_bytes(b"not a raster")
    summary = run(workspace)
    assert len(summary.failures) == 1 and "rain.tif" in summary.failures[0]
    assert len(summary.results) == 1
    table = store.read_table(workspace / "results/roads/cells.parquet")
    assert table.column_names == ["cell", "lat", "lon", "elevation"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells how a file was opened")
def test_a_stalled_copy_waits_for_the_next_run(workspace):
    lines = [json.dumps(record) + "\n" for record in records(seed=1)]
    with (workspace / "corpora/new.jsonl").open("w") as copy:
        copy.writelines(lines[:20])
        copy.flush()
        summary = run(workspace)
        assert summary.ok and "new.jsonl is still being written" in summary.notes[0]
        assert not (workspace / "results/new").exists()
        copy.writelines(lines[20:])
    assert run(workspace).ok and len(predictions(workspace, "new/lookup")) == 20


def test_a_growing_file_waits_for_the_next_run(workspace):
    (workspace / "topolocate.toml").write_text('[run]\nexperiments = ["lookup"]\n')
    path = write_corpus(workspace, "new", records(seed=1))
    stop = threading.Event()

    def grow():
        while not stop.is_set():
            with path.open("a") as file:
                file.write("\n")
            time.sleep(0.05)

    writer = threading.Thread(target=grow)
    writer.start()
    try:
        summary = run(workspace)
    finally:
        stop.set()
        writer.join()
    assert [metrics["corpus"] for metrics in summary.results] == ["roads"]


def test_a_file_that_changes_while_it_is_read_is_not_cached(workspace, monkeypatch):
    from topolocate.tasks.corpora import read

    def and_change(*arguments):
        store.write_json(*arguments)
        write_corpus(workspace, "roads", records(60))

    monkeypatch.setattr(read, "write_json", and_change)
    assert "changed while it was being read" in run(workspace).failures[0]
    assert not list(workspace.glob("cache/read/*/counts.json"))


def test_a_model_that_cannot_be_downloaded_is_one_message(workspace, tmp_path):
    flags = ["--experiment", "fast,lookup", "--set", "encoder=nobody/nothing", "--no-prefect"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    done = run_command("run", "-w", workspace, *flags, env=offline)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.count("Error:") == 1 and "nobody/nothing" in done.stderr
    assert len(predictions(workspace)) == 20


def test_open_files_are_asked_for_only_on_linux(workspace, monkeypatch):
    monkeypatch.setattr(sources.sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "psutil", None)
    assert sources.arriving([workspace / "corpora"], 0) == set()


@pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's permissions and folders")
def test_a_read_only_workspace_can_be_read_from(workspace, tmp_path):
    (workspace / "gazetteers").mkdir()
    (workspace / "gazetteers/farms.csv").write_text("name,lat,lon\nOld Farm,1,2\n")
    workspace.chmod(0o555)
    # Root writes anywhere unless it gives up that right.
    plain = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    record = json.dumps({"text": "At Old Farm.", "toponyms": ["Old Farm"]})

    def command(*arguments):
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "own")}
        line = [*plain, *COMMAND, *arguments, "-w", workspace]
        return subprocess.run(line, input=record, env=env, capture_output=True, text=True)

    first, second = command("resolve", "-"), command("resolve", "-")
    assert json.loads(first.stdout)["lat"] == 1 and second.stdout == first.stdout
    assert "index gazetteers" in first.stderr and not second.stderr
    assert command("status").returncode == 0
    refused = command("run", "--no-prefect")
    assert refused.returncode == 1 and refused.stderr.count("\n") == 1
    assert "Permission denied" in refused.stderr and not (workspace / "cache").exists()


def test_a_path_beyond_ascii_works_in_the_c_locale(workspace):
    moved = workspace.rename(workspace.with_name("Zürich 東京"))
    write_corpus(moved, "año", records())
    ascii = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    done = run_command("run", "-w", moved, "--no-prefect", env=ascii)
    assert done.returncode == 0, done.stderr
    assert len(predictions(moved, "año/lookup")) == 20


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_path_that_python_cannot_decode_is_one_message(workspace):
    moved = workspace.rename(workspace.with_name(os.fsdecode(b"caf\xe9")))
    for call in (run, lambda path: topolocate.load(workspace=path)):
        with pytest.raises(topolocate.InputError, match=r"caf\?: .* not UTF-8"):
            call(moved)
