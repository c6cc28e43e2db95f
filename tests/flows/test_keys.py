"""A cache key holds the code and the package data that shape a step's output, and no more."""

import json

import pytest
from samples import configure, records, stages

import topolocate
from topolocate.models import hub
from topolocate.tasks.engine import provenance, schedule
from topolocate.tasks.engine.provenance import PACKAGE, digests, trace

SOURCE = {
    "tasks/job.py": """
from topolocate.models import science
from topolocate.schemas.units import KM as UNIT

def run():
    "Measure."
    from topolocate.models.shipped import weights
    return science.measure(UNIT) + weights()

def other():
    return science.unused()
""",
    "models/science.py": "SCALE = 2\ndef measure(x): return x * SCALE\ndef unused(): return 5\n",
    "models/shipped.py": "def weights(): return open(__file__ + '/../data/weights.txt')\n",
    "models/data/weights.txt": "1",
    "schemas/units.py": "KM = 1000\nMILE = 1609\n",
}


def key(folder, name, old="", new=""):
    for file, text in SOURCE.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text.replace(old, new))
    return digests(f"topolocate.tasks.job.{name}", folder)


@pytest.mark.parametrize(
    "name, old, new, changes",
    [
        ("run", "SCALE = 2", "SCALE = 3", True),
        ("run", "KM = 1000", "KM = 999", True),
        ("run", "KM as UNIT", "MILE as UNIT", True),
        ("run", "return open", "return 2 * open", True),
        ("run", "MILE = 1609", "MILE = 1852", False),
        ("run", "return 5", "return 6", False),
        ("other", "return 5", "return 6", True),
        ("run", '"Measure."', '"Weigh."  # why', False),
    ],
)
def test_a_change_counts_for_the_steps_that_reach_it(tmp_path, name, old, new, changes):
    assert (key(tmp_path / "a", name) != key(tmp_path / "b", name, old, new)) == changes


@pytest.mark.parametrize("name, changes", [("run", True), ("other", False)])
def test_new_package_data_counts_for_the_steps_that_read_any(tmp_path, name, changes):
    before = key(tmp_path, name)
    (tmp_path / "models/data/more.bin").write_text("2")
    assert (digests(f"topolocate.tasks.job.{name}", tmp_path) != before) == changes


def test_answers_and_reports_depend_on_all_their_data():
    def files(folder):
        return {path for path in (PACKAGE / folder).rglob("*.*") if path.is_file()}

    code, data = trace("topolocate.tasks.resolve.inbox.resolve_shard")
    assert data >= files("models/data") and "topolocate.models.hub.REVISIONS" in code
    assert "topolocate.tasks.families.lookup.load" in code
    _, data = trace("topolocate.tasks.reports.result.report_result")
    assert data >= files("tasks/reports/templates") | files("tasks/reports/data")


@pytest.mark.parametrize(
    "step",
    [
        "network.embed.embed",
        "network.train.train_network",
        "wikipedia.coordinates.read_coordinates",
        "wikipedia.links.find_links",
    ],
)
def test_the_steps_that_take_hours_do_not_depend_on_the_gazetteer(step):
    code, data = trace(f"topolocate.tasks.{step}")
    assert f"topolocate.tasks.{step}" in code and not data
    assert [name for name in code if ".gazetteer" in name] == []


def test_an_upgrade_redoes_the_steps_that_it_changed(workspace, monkeypatch):
    def upgraded(step):
        new = {"topolocate's data": "new"} if step.stage == "train" else {}
        return provenance.provenance(step) | new

    topolocate.run(workspace, prefect=False)
    monkeypatch.setattr(schedule, "provenance", upgraded)
    [(job, why), *_] = topolocate.run(workspace, dry_run=True).pending
    assert (job, why) == ("train roads/lookup", "topolocate's data changed")
    assert stages(topolocate.run(workspace, prefect=False)) == {"train"}


def test_the_revision_of_the_inboxs_recogniser_is_in_its_key(workspace, monkeypatch):
    configure(workspace, tables='[inbox]\nner = "someone/tagger"')
    (workspace / "inbox").mkdir()
    (workspace / "inbox/a.jsonl").write_text(json.dumps(records()[0]))
    for revision, computed in (("a", True), ("a", False), ("b", True)):
        monkeypatch.setattr(hub, "pinned", lambda name, at=revision: f"{name}@{at * 40}")
        summary = topolocate.run(workspace, prefect=False, only="resolve")
        assert summary.ok and bool(summary.computed) == computed
