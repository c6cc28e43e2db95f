"""Texts dropped into inbox/."""

import json
import os
import sys

import pytest
from samples import configure, records, write_corpus

import topolocate
from topolocate.tasks.resolve.pipeline import Pipeline


def drop(workspace, name, place="Oslo", rest=""):
    path = workspace / "inbox" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"text": f"Rain in {place}.", "toponyms": [place]}) + "\n" + rest)
    return path


def answers(workspace):
    files = (workspace / "results/inbox").glob("*.jsonl")
    return {file.name: json.loads(file.read_text())["text"] for file in files}


def run(workspace, **flags):
    return topolocate.run(workspace, prefect=False, **flags)


def test_each_file_has_an_output_of_its_own(workspace):
    places = {"a.txt": "Oslo", "a.json": "Lima", "a.txt.json": "Rome", "b.txt": "Bern"}
    for name, place in places.items():
        drop(workspace, name, place)
    assert run(workspace, only="resolve").ok
    assert answers(workspace) == {
        "a.txt.jsonl": "Oslo",
        "a.json.jsonl": "Lima",
        "a.txt.json.jsonl": "Rome",
        "b.jsonl": "Bern",
    }


def test_a_file_that_cannot_be_read_leaves_its_last_answers(workspace):
    path = drop(workspace, "a.txt")
    run(workspace, only="resolve")
    path.write_bytes(bytes(100))
    for _ in range(2):
        assert "not a text file" in run(workspace, only="resolve").failures[0]
        assert answers(workspace) == {"a.jsonl": "Oslo"}


def test_the_workspaces_own_model_is_awaited_and_opened_once(workspace, monkeypatch):
    opened, real = [], Pipeline.open
    monkeypatch.setattr(Pipeline, "open", lambda *given: opened.append(given) or real(*given))
    configure(workspace, tables='[inbox]\nmodel = "results/roads/lookup/model"')
    for name in ("a.txt", "b.txt"):
        drop(workspace, name, "Lyon")
    for latitude in (10.0, 20.0):
        documents = records()
        for toponym in (toponym for document in documents for toponym in document["toponyms"]):
            toponym["lat"] = latitude
        write_corpus(workspace, "roads", documents)
        plan = run(workspace, dry_run=True)
        assert plan.ok and dict(plan.pending)["resolve inbox/a.txt and 1 more"].startswith("after")
        assert run(workspace).ok
        assert json.loads((workspace / "results/inbox/b.jsonl").read_text())["lat"] == latitude
        assert run(workspace, dry_run=True).pending == []
    assert len(opened) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_names_that_are_not_utf8(workspace, command):
    name = os.fsdecode(b"caf\xe9")
    drop(workspace, f"{name}.jsonl", rest="{oops\n")
    write_corpus(workspace, name, records())
    corpus, text = run(workspace).failures
    assert corpus.endswith("corpora/caf?.jsonl: its name is not UTF-8. Rename it.")
    assert "inbox/caf?.jsonl, line 2" in text
    assert answers(workspace) == {f"{name}.jsonl": "Oslo"}
    assert "caf?.jsonl" in command("status", "-w", workspace).stdout


def test_a_recogniser_that_has_changed_is_opened_again(tmp_path):
    (tmp_path / "weights").write_text("1")
    first = Pipeline.shared(None, None, str(tmp_path))
    assert Pipeline.shared(None, None, str(tmp_path)) is first
    (tmp_path / "weights").write_text("22")
    assert Pipeline.shared(None, None, str(tmp_path)) is not first


def test_a_model_named_by_its_result_is_not_changed_by_the_report(workspace):
    configure(workspace, tables='[inbox]\nmodel = "results/roads/lookup"')
    drop(workspace, "a.txt", "Lyon")
    assert run(workspace).ok and (workspace / "results/roads/lookup/report.html").exists()
    assert run(workspace).computed == []


def test_what_is_not_read_is_named_on_every_run(workspace):
    drop(workspace, "a.jsonl")
    (workspace / "inbox/letters").mkdir()
    for name in ("README.txt", ".DS_Store", "letters/old.bak", "letters/b.txt"):
        drop(workspace, name)
    for _ in ("computed", "cached"):
        own, inner = run(workspace, only="resolve").notes
        assert "README.txt" in own and "DS_Store" not in own and "old.bak" in inner
