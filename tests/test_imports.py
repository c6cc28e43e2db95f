"""Imports run one way, and the heavy ones wait until they are needed."""

import ast
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from samples import records

ROOT = Path(__file__).parents[1]
LAYERS = ["topolocate", "flows", "tasks", "models", "schemas"]
#: Each may import only those before it.
TASKS = ["io", "engine", "corpora", "rasters", "wikipedia", "gazetteers", "downloads", "annotation"]
TASKS += ["network", "families", "reports", "resolve", "evaluation", "workspace"]


def imports(layer):
    pattern = "*.py" if layer == "topolocate" else "**/*.py"
    for path in (ROOT / layer).glob(pattern):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ((path, [*node.module.split("."), alias.name]) for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_a_layer_imports_only_those_below_it(layer):
    allowed = LAYERS[LAYERS.index(layer) :]
    assert [(p, m) for p, m in imports(layer) if m[0] == "topolocate" and m[1] not in allowed] == []


def test_only_flows_import_prefect():
    users = {layer for layer in LAYERS for _, m in imports(layer) if m[0].startswith("prefect")}
    assert users == {"flows"}


@pytest.mark.parametrize(
    "arguments, also",
    [(["--help"], {"pyarrow"}), (["status"], {"pandas", "lightgbm"}), (["resolve", "-"], set())],
)
def test_quick_commands_import_nothing_heavy(workspace, arguments, also):
    script = (
        "import sys; from topolocate.cli import cli; "
        "assert not cli(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        input=json.dumps(records()[0]),
        cwd=workspace,
        capture_output=True,
        text=True,
        check=True,
    )
    heavy = {"prefect", "tensorflow", "keras", "torch", "transformers", "rasterio", "healpy"}
    assert (heavy | also) & set(done.stdout.splitlines()[-1].split()) == set()


def test_no_two_classes_share_a_name():
    paths = [
        *ROOT.glob("topolocate/*.py"),
        *(p for d in LAYERS[1:] for p in ROOT.glob(f"{d}/**/*.py")),
    ]
    names = Counter(
        node.name
        for path in paths
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_folders_of_tasks_import_one_way():
    """A new folder takes its place in TASKS, after all that it imports."""
    backwards = []
    for path, module in imports("tasks"):
        own = path.relative_to(ROOT / "tasks").with_suffix("").parts[0]
        if module[:2] == ["topolocate", "tasks"] and TASKS.index(module[2]) > TASKS.index(own):
            backwards.append(f"{path.relative_to(ROOT)} imports {'.'.join(module)}")
    assert backwards == []
