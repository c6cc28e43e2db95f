"""`resolve --jobs`, and the processes behind it."""

import os
import signal
from itertools import count, islice

import pytest
from samples import feed, write_feed

from topolocate.schemas.errors import TransientError
from topolocate.tasks.engine.parallel import ordered_map


def test_work_comes_back_in_order_from_other_processes_with_little_read_ahead():
    items = count()
    done = list(islice(ordered_map(lambda n: (n, os.getpid()), items, 2), 20))
    assert [n for n, _ in done] == list(range(20)) and next(items) < 30
    assert os.getpid() not in {pid for _, pid in done}


def test_a_killed_process_is_one_message():
    with pytest.raises(TransientError, match="killed"):
        list(ordered_map(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(4), 2))


def test_jobs_change_no_byte(tmp_path, command):
    path = write_feed(tmp_path, feed(1100))
    alone = command("resolve", path).stdout
    assert len(alone.splitlines()) == 2200 and command("resolve", path, "--jobs", 2).stdout == alone
