import multiprocessing
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from topolocate.tasks.engine.parallel import ordered_map

# A user's script, with no __main__ guard.
SCRIPT = """
import os, time
from topolocate.tasks.engine.parallel import ordered_map
def work(item):
    time.sleep(0.05)
    return item, os.getpid()
try:
    for item, pid in ordered_map(work, range(100_000), 2):
        print(item, pid, flush=True)
except KeyboardInterrupt:
    pass
"""


def running(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if alive(process)]


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill -9"])
def test_workers_keep_order_and_end_with_their_parent(stop, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with psutil.Popen(
        [sys.executable, tmp_path / "script.py"],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        **pipes,
    ) as parent:
        try:
            items, pids = [], set()
            while len(pids) < 2:
                item, pid = map(int, parent.stdout.readline().split())
                items.append(item)
                pids.add(pid)
            children = parent.children(recursive=True)
            assert items == list(range(len(items)))
            assert pids <= {child.pid for child in children}
            if stop == "Ctrl-C":
                os.killpg(parent.pid, signal.SIGINT)
                assert parent.communicate(timeout=60)[1] == b""
        finally:
            if parent.poll() is None:
                parent.kill()
    for _ in range(300):
        if running(children):
            time.sleep(0.1)
    assert not running(children)


def test_a_daemon_does_the_work_itself(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert set(ordered_map(lambda _: os.getpid(), range(9), 2)) == {os.getpid()}
