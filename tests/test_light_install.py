"""The light install resolves with its own libraries alone, and says what else needs more."""

import json
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from samples import records, write_corpus

ROOT = Path(__file__).parents[1]
FULL, LIGHT = (
    tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
    for folder in (".", "lite")
)
TEXT = "Hail fell on Paris, Texas, and later on Hamburg."
COMMAND = """
import sys
from importlib.machinery import PathFinder
hidden, find_spec = sys.argv.pop(1).split(), PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in hidden else find_spec(name, *rest)
from topolocate.cli import main
main()
"""


def installed_with(requirements):
    """The distributions that pip installs for these requirements."""
    found, waiting = set(), list(requirements)
    while waiting:
        requirement = Requirement(waiting.pop())
        name = canonicalize_name(requirement.name)
        if name not in found and (not requirement.marker or requirement.marker.evaluate()):
            found.add(name)
            waiting += metadata.requires(name) or []
    return found


@pytest.fixture(scope="module")
def light():
    """Run the command with every library hidden that the light install lacks."""
    kept = installed_with(LIGHT["dependencies"]) | {"topolocate"}
    hidden = {
        module
        for module, owners in metadata.packages_distributions().items()
        if module not in sys.stdlib_module_names and kept.isdisjoint(map(canonicalize_name, owners))
    }
    assert {"tensorflow", "torch", "prefect", "rasterio", "lightgbm", "pandas"} <= hidden

    def run(*arguments, input=""):
        line = [sys.executable, "-c", COMMAND, " ".join(hidden), *map(str, arguments)]
        return subprocess.run(line, input=input, capture_output=True, text=True)

    return run


def test_the_full_install_has_all_of_the_light_one():
    extras = [line for lines in LIGHT["optional-dependencies"].values() for line in lines]
    assert set(LIGHT["dependencies"] + extras) <= set(FULL["dependencies"])
    for key in ("scripts", "entry-points", "requires-python"):
        assert LIGHT[key] == FULL[key]


@pytest.mark.parametrize("flags", [[], ["--by", "document"], ["--near", "Germany", "--top", "2"]])
def test_it_gives_the_full_installs_answers(light, command, flags):
    done = light("resolve", "-", *flags, input=TEXT)
    assert done.returncode == 0, done.stderr
    assert "place_id" in done.stdout
    assert done.stdout == command("resolve", "-", *flags, input=TEXT).stdout


def test_it_writes_a_page_scores_and_looks_up(light, tmp_path):
    gold = write_corpus(tmp_path, "roads", records())
    for name in ("answers.parquet", "answers.html"):
        done = light("resolve", gold, "-o", tmp_path / name)
        assert done.returncode == 0, done.stderr
    done = light("evaluate", tmp_path / "answers.parquet", "--gold", gold)
    assert json.loads(done.stdout)["recognition"]["exact"]["f1"] == 100
    assert "4717560" in light("lookup", "Paris").stdout


def test_the_starter_workspace_asks_for_no_step_that_it_cannot_run(light, tmp_path):
    advice = light("init", tmp_path).stderr.partition("Next: topolocate ")[2]
    done = light(*advice.split())
    assert (done.returncode, done.stderr) == (0, "") and "place_id" in done.stdout


@pytest.mark.parametrize(
    "arguments, remedy",
    [
        (["run", "-w", "{}"], "pip install ."),
        (["serve", "-w", "{}"], "pip install ."),
        (["api"], "lite[api]"),
        (["resolve", "-", "-o", "{}/x.xlsx"], "lite[xlsx]"),
        (["resolve", "-", "--ner", "dslim/bert-base-NER"], "pip install ."),
    ],
)
def test_the_rest_says_what_to_install(light, workspace, arguments, remedy):
    done = light(*(word.format(workspace) for word in arguments), input=TEXT)
    assert done.returncode != 0
    assert remedy in done.stderr
    assert "Traceback" not in done.stderr
