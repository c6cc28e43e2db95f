"""Real Prefect servers, workers and Dask clusters, all on localhost."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
import yaml
from filelock import FileLock
from samples import (
    COMMAND,
    configure,
    feed,
    predictions,
    records,
    topolocate,
    wait_for,
    write_corpus,
    write_feed,
)
from tiny import tiny_bert

from topolocate.schemas.request import STAGES

PREFECT = [sys.executable, "-m", "prefect", "--no-prompt"]
DEPLOYMENTS = Path(__file__).parents[2] / "prefect.yaml"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def background(command, env=None, **options):
    process = subprocess.Popen(
        list(map(str, command)),
        env=os.environ | (env or {}),
        start_new_session=True,
        # A shell's background job ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def alive(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            running += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return running


@pytest.fixture(scope="module")
def api():
    port = free_port()
    address = f"http://127.0.0.1:{port}/api"

    def healthy():
        with suppress(httpx.TransportError):
            return httpx.get(f"{address}/health").is_success

    start = ["server", "start", "--host", "127.0.0.1", "--port", port, "--analytics-off", "--no-ui"]
    with background([*PREFECT, *start], {"PREFECT_API_URL": address}):
        wait_for(healthy, "the server")
        yield address


def query(api, kind, **filters):
    return httpx.post(f"{api}/{kind}/filter", json=filters, timeout=60).json()


def test_there_is_a_deployment_for_each_step():
    deployments = yaml.safe_load(DEPLOYMENTS.read_text())["deployments"]
    assert deployments[0]["schedules"] and "concurrency_limit" not in deployments[0]
    assert [(d["name"], d["parameters"]["until"]) for d in deployments[1:]] == [
        (stage, stage) for stage in STAGES
    ]


def test_a_worker_picks_up_a_dropped_corpus(api, tmp_path):
    configure(tmp_path)
    env = {"PREFECT_API_URL": api, "PWD": str(tmp_path)}

    def prefect(*arguments):
        command = [*PREFECT, *map(str, arguments)]
        subprocess.run(command, env=os.environ | env, cwd=tmp_path, check=True, timeout=600)

    with background([*PREFECT, "worker", "start", "--pool", "local", "--type", "process"], env):
        wait_for(lambda: query(api, "work_pools"), "the worker's pool")
        prefect("deploy", "--all", "--prefect-file", DEPLOYMENTS)
        assert {d["name"] for d in query(api, "deployments")} == {"pipeline", *STAGES}
        write_corpus(tmp_path, "dropped", records())
        prefect("deployment", "run", "topolocate/pipeline")
        wait_for((tmp_path / "results/index.html").exists, "the results")
    assert len(predictions(tmp_path, "dropped/lookup")) == 20


def test_the_ui_shows_names_cache_hits_and_metrics_as_text(api, workspace):
    write_corpus(workspace, "a|<b>[c](d)", records(seed=1))
    for _ in range(2):
        done = topolocate("run", "-w", workspace, env={"PREFECT_API_URL": api})
        assert done.returncode == 0, done.stderr

    # Other tests' runs are in the same database.
    flows = query(api, "flow_runs")
    own = [run["id"] for run in flows if run["parameters"].get("workspace") == str(workspace)]
    mine = {"flow_runs": {"id": {"any_": own}}}

    def states():
        runs = query(api, "task_runs", **mine)
        return {run["state_name"] for run in runs if run["name"] == "train roads/lookup"}

    wait_for(lambda: states() == {"Completed", "Cached"}, "the task runs")
    tables = [artifact["data"] for artifact in query(api, "artifacts", **mine)]
    assert len(tables) == 2
    assert all("| a&#124;&#60;b&#62;&#91;c&#93;&#40;d&#41; |" in table for table in tables)


# The first attempt to train fails as a download does.
FLAKY_RUN = """
import sys, topolocate
from topolocate.schemas.errors import TransientError
from topolocate.tasks.engine import cache

run_step, failures = cache._run, [TransientError("no connection")]

def flaky(call, out):
    if call.step.stage == "train" and failures:
        raise failures.pop()
    run_step(call, out)

cache._run = flaky
print(topolocate.run(sys.argv[1], corpora="roads,bad").failures)
"""


def flow_runs(api, workspace):
    runs = query(api, "flow_runs", sort="START_TIME_ASC")
    return [run for run in runs if run["parameters"].get("workspace") == str(workspace)]


def graph(api, workspace, last):
    """The task runs of the workspace's flow run by name, each with the names of its inputs."""
    [flow] = flow_runs(api, workspace)

    def tasks():
        runs = query(api, "task_runs", flow_runs={"id": {"any_": [flow["id"]]}})
        return any(r["name"] == last and r["state_type"] == "COMPLETED" for r in runs) and runs

    runs = {run["id"]: run for run in wait_for(tasks, "the task runs")}
    for node in httpx.get(f"{api}/flow_runs/{flow['id']}/graph").json():
        parents = node["upstream_dependencies"]
        runs[node["id"]]["inputs"] = {runs[parent["id"]]["name"] for parent in parents}
    return {run["name"]: run for run in runs.values()}


def test_prefect_has_each_edge_and_retries_only_what_is_transient(api, workspace):
    (workspace / "corpora/bad.jsonl").write_text("{oops")
    env = os.environ | {"PREFECT_API_URL": api}
    printed = subprocess.check_output([sys.executable, "-c", FLAKY_RUN, workspace], env=env)
    assert b"bad.jsonl" in printed and b"no connection" not in printed
    tasks = graph(api, workspace, "report index")
    train, predict, evaluate = (f"{s} roads/lookup" for s in ("train", "predict", "evaluate"))
    assert {name: run["inputs"] for name, run in tasks.items() if "bad" not in name} == {
        "read roads": set(),
        "split roads": {"read roads"},
        "cells roads": {"read roads"},
        train: {"split roads"},
        predict: {train, "split roads"},
        evaluate: {"read roads", "split roads", train, predict},
        "report roads/lookup": {evaluate},
        "report index": {evaluate, "cells roads"},
    }
    states = {name: (run["state_name"], run["run_count"]) for name, run in tasks.items()}
    assert states[train] == ("Completed", 2) and states["read bad"] == ("Failed", 1)
    assert [states[name] for name in states if "split bad" in name] == [("NotReady", 0)]


def test_each_shard_is_a_task_until_it_is_cached(api, tmp_path):
    configure(tmp_path, tables="[inbox]\nshard_characters = 1500")
    rows = "resolve inbox/feed.jsonl rows"

    def run(documents):
        for old in flow_runs(api, tmp_path):
            httpx.delete(f"{api}/flow_runs/{old['id']}")
        write_feed(tmp_path, feed(documents))
        assert topolocate("run", "-w", tmp_path, env={"PREFECT_API_URL": api}).returncode == 0
        tasks = graph(api, tmp_path, rows)
        return tasks, [name for name in tasks if " shard " in name]

    tasks, shards = run(80)
    parts = [shard.replace(" shard ", " part ") for shard in shards]
    assert len(shards) > 5 and tasks[rows]["inputs"] > set(parts)
    assert all(shard in tasks[part]["inputs"] for shard, part in zip(shards, parts, strict=True))
    assert len(run(81)[1]) == 1


def test_a_dead_prefect_address_is_one_message(workspace):
    address = f"http://127.0.0.1:{free_port()}/api"
    done = topolocate("run", "-w", workspace, env={"PREFECT_API_URL": address})
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1 and address in done.stderr


def test_an_unchanged_run_starts_no_server(workspace):
    assert "Prefect server" in topolocate("run", "-w", workspace).stderr
    again = topolocate("run", "-w", workspace)
    assert "Prefect" not in again.stderr and "up to date" in again.stderr


@pytest.mark.parametrize(
    "stop, dask", [(signal.SIGINT, ""), (signal.SIGINT, 'dask = "local"'), (signal.SIGKILL, "")]
)
def test_a_stopped_run_leaves_no_process(workspace, tmp_path, stop, dask):
    configure(workspace, f'experiments = ["lookup"]\nfolds = 100\n{dask}')
    with (
        (tmp_path / "log").open("w") as log,
        background([*COMMAND, "run", "-w", workspace], stderr=log) as process,
    ):
        wait_for(lambda: any(workspace.glob("cache/split/*/test")) or process.poll(), "a first job")
        assert process.poll() is None, (tmp_path / "log").read_text()
        children = psutil.Process(process.pid).children(recursive=True)
        assert children
        os.killpg(process.pid, stop)
        assert process.wait(120) != 0
        wait_for(lambda: not alive(children), "every child to end", 60)
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert topolocate("run", "-w", workspace, "--folds", 2, "--no-prefect").returncode == 0


def test_serve_goes_on_after_a_kill_in_mid_run(workspace):
    port = free_port()
    command = [*COMMAND, "serve", "-w", workspace, "--every", "15s", "--port", port]
    api, gate = f"http://127.0.0.1:{port}/api", FileLock(workspace / "cache/gate.lock")

    def states():
        with suppress(httpx.TransportError):
            return {run["state_name"] for run in flow_runs(api, workspace)}
        return set()

    # The gate holds the first run, so that the next one finds it at work.
    with gate, background(command) as process:
        wait_for(lambda: {"Running", "Cancelled"} <= states(), "a run, and a cancelled one")
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        wait_for(lambda: not alive(children), "every child to end", 60)
    (workspace / "inbox").mkdir()
    (workspace / "inbox/new.jsonl").write_text(json.dumps(records()[0]))
    with background(command) as process:
        wait_for((workspace / "results/inbox/new.jsonl").exists, "a run after the kill")
        assert "Crashed" in states()
        write_corpus(workspace, "later", records(seed=1))
        wait_for((workspace / "results/later/lookup/report.html").exists, "a later run")
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        process.wait(120)
        wait_for(lambda: not alive(children), "every child to end", 60)


def test_dask_gives_the_same_results(api, workspace, tmp_path):
    table = f'[experiments.fast]\nencoder = "{tiny_bert(tmp_path / "bert")}"\nunits = 8\nepochs = 2'
    settings = 'experiments = ["lookup", "hybrid", "fast"]\nfolds = 2'
    configure(workspace, settings, table)
    direct = shutil.copytree(workspace, tmp_path / "direct")
    configure(workspace, f'{settings}\ndask = "local"', table)
    done = topolocate("run", "-w", workspace, env={"PREFECT_API_URL": api})
    assert done.returncode == 0, done.stderr
    assert topolocate("run", "-w", direct, "--no-prefect").returncode == 0
    for result in ("roads/lookup", "roads/hybrid", "roads/fast"):
        pairs = zip(predictions(workspace, result), predictions(direct, result), strict=True)
        for row, expected in pairs:
            assert row == pytest.approx(expected, abs=1e-3)


def test_a_killed_dask_worker_loses_no_row(api, tmp_path, command):
    configure(tmp_path, 'dask = "local"\ndask_workers = 1', "[inbox]\nshard_characters = 100000")
    # As on a busy machine, the only worker is slower to come back than Dask expects.
    env = {"PREFECT_API_URL": api, "DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "10ms"}
    path = write_feed(tmp_path, feed(3000))

    def worker():
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if any(file.path.endswith(".partial/answers") for file in child.open_files()):
                    return child
        assert process.poll() is None
        return None

    with background([*COMMAND, "run", "-w", tmp_path], env) as process:
        wait_for(worker, "a worker in a shard").kill()
        assert process.wait(600) == 0
    expected = command("resolve", path).stdout_bytes
    assert (tmp_path / "results/inbox/feed.jsonl").read_bytes() == expected


def test_gpu_steps_go_to_the_worker_that_offers_one(api, workspace):
    from distributed import Client, LocalCluster

    (workspace / "inbox").mkdir()
    (workspace / "inbox/new.jsonl").write_text(json.dumps(records()[0]))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        address = cluster.scheduler_address
        configure(workspace, f'experiments = ["lookup"]\ndask = "{address}"')
        worker = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1"]
        with background([*worker, "--resources", "GPU=1", "--nthreads", 1, "--no-dashboard"]):
            client.wait_for_workers(2, timeout=300)
            restrictions = record_restrictions(cluster.scheduler)
            done = topolocate("run", "-w", workspace, env={"PREFECT_API_URL": api})
    assert done.returncode == 0, done.stderr
    # Of this run's many jobs, only `resolve` can use a GPU.
    assert [pair for pair in restrictions if pair[0]] == [({"GPU": 1}, {"GPU": 1})]
    assert len(restrictions) > 5


def record_restrictions(scheduler):
    """What each task asked for, and what the worker that ran it offered."""
    from distributed import SchedulerPlugin

    found = []

    class Watch(SchedulerPlugin):
        def transition(self, key, start, finish, *arguments, **options):
            if finish == "processing":
                task = scheduler.tasks[key]
                found.append((task.resource_restrictions, task.processing_on.resources))

    scheduler.add_plugin(Watch())
    return found


def test_a_dead_dask_address_is_one_message(api, workspace):
    configure(workspace, f'dask = "tcp://127.0.0.1:{free_port()}"')
    done = topolocate("run", "-w", workspace, env={"PREFECT_API_URL": api})
    assert done.returncode == 1
    assert "No Dask cluster" in done.stderr and "Traceback" not in done.stderr
