"""A file is replaced whole or not at all, and its hidden draft is never the user's concern."""

import json
import os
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
        assert str(tmp_path / "out.csv") in message and ".tmp" not in message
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


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664], ids=oct)
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(tmp_path, mode):
    (target := tmp_path / "out.csv").write_text("old")
    target.chmod(mode)
    os.utime(target, (0, 0))
    with replacing(target) as draft:
        draft.write_text("new")
        assert draft.parent.stat().st_mode & 0o077 == 0
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", mode)
    assert target.stat().st_mtime > 0 and list(tmp_path.iterdir()) == [target]


def test_a_replaced_folder_keeps_the_modes_in_it_and_a_new_file_gets_the_usual(tmp_path):
    (model := tmp_path / "model").mkdir(0o700)
    (model / "names").touch(0o600)
    (tmp_path / "usual").touch()
    with replacing(model) as draft:
        draft.mkdir()
        (draft / "names").touch()
        (draft / "new").touch()
    modes = [(tmp_path / name).stat().st_mode & 0o777 for name in ("model", "model/names")]
    assert modes == [0o700, 0o600]
    assert (model / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another's file")
@pytest.mark.parametrize("allowed", [True, False])
def test_a_groups_rights_never_pass_to_another_group(tmp_path, monkeypatch, allowed):
    def refused(*_):
        raise PermissionError

    (target := tmp_path / "out.csv").touch(0o640)
    os.chown(target, 1234, 1234)
    if not allowed:
        monkeypatch.setattr(os, "chown", refused)
    with replacing(target) as draft:
        draft.touch()
    found = target.stat()
    expected = (1234, 1234, 0o640) if allowed else (0, os.getegid(), 0o600)
    assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == expected


def test_the_new_bytes_are_flushed_before_the_old_ones_go(tmp_path, monkeypatch):
    (target := tmp_path / "out.csv").write_text("old")
    flushed = []
    monkeypatch.setattr(
        os, "fsync", lambda file: flushed.append((os.fstat(file).st_ino, target.read_text()))
    )
    with replacing(target) as draft:
        draft.write_text("new")
    assert flushed == [(target.stat().st_ino, "old"), (tmp_path.stat().st_ino, "new")]


def test_a_file_that_cannot_be_flushed_replaces_nothing(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (target := tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"), replacing(target) as draft:
        draft.write_text("new")
    assert target.read_text() == "old"


def test_the_output_option_keeps_a_private_file_private(tmp_path, command):
    (output := tmp_path / "out.csv").touch(0o600)
    assert command("resolve", "-", "-o", output, input=json.dumps(records(1)[0])).exit_code == 0
    assert output.stat().st_size and output.stat().st_mode & 0o777 == 0o600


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
        wait_for(lambda: any(f.stat().st_size for f in tmp_path.glob(".*.tmp/*")), "the draft")
        child.send_signal(number)
        assert child.wait(60) == 128 + number
        assert child.stderr.read().strip() == "Interrupted."
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "old"
