"""A file is replaced whole or not at all, and its hidden draft is never the user's concern."""

import json
import signal
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import COMMAND, records, wait_for

from topolocate.schemas.errors import InputError
from topolocate.tasks.engine.runner import explain
from topolocate.tasks.io.atomic import replacing


def refuse(path):
    raise InputError(f"{path}: has too many rows.")


@pytest.mark.parametrize(
    "write",
    [
        lambda path: (path / "inner").write_text(""),
        lambda path: pq.write_table(pa.table({"a": [1]}), path / "inner"),
        lambda path: None,  # so that the renaming fails
        refuse,
    ],
    ids=["python", "arrow", "rename", "ours"],
)
def test_an_error_names_the_target(tmp_path, write):
    with pytest.raises((OSError, InputError)) as caught, replacing(tmp_path / "out.csv") as draft:
        write(draft)
    for message in (str(caught.value), explain(caught.value, "resolve")):
        assert str(tmp_path / "out.csv") in message and draft.name not in message
    assert list(tmp_path.iterdir()) == []


def test_a_folder_is_put_back_if_its_replacement_is_interrupted(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/old").touch()
    rename = Path.rename

    def interrupted(path, target):
        if path == draft:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "model") as draft:
        draft.mkdir()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "old"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
def test_a_signal_leaves_the_old_output_and_no_draft(tmp_path, number):
    (output := tmp_path / "out.jsonl").write_text("old")
    with subprocess.Popen(
        [*COMMAND, "resolve", "-", "-o", output],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # even under nohup
    ) as child:
        print(json.dumps(records(1)[0]), file=child.stdin, flush=True)
        wait_for(lambda: any(f.stat().st_size for f in tmp_path.glob(".*.tmp")), "the draft")
        child.send_signal(number)
        assert child.wait(60) == 128 + number
        assert child.stderr.read().strip() == "Interrupted."
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "old"
