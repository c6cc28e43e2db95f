"""The manual's examples run, in a starter workspace, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import topolocate
from topolocate.cli import cli
from topolocate.tasks.workspace import read_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in found if language in languages]


def pages_with(*languages):
    pages = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pages_with("sh", "python")
def test_examples_run(page, tmp_path, cache):
    topolocate.init(tmp_path)
    (tmp_path / "cache").symlink_to(cache)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in blocks(page, "sh", "python"):
        shell = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        done = subprocess.run(
            [*shell, "-c", code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pages_with("toml")
def test_settings_load(page, tmp_path):
    empty = read_config(tmp_path / "none.toml")
    for _, code in blocks(page, "toml"):
        (tmp_path / "topolocate.toml").write_text(code)
        assert read_config(tmp_path / "topolocate.toml") != empty


def test_commands_too_long_to_run_use_real_flags():
    text = "\n".join(code for page in PAGES for _, code in blocks(page, "console"))
    lines = re.findall(r"^\$ topolocate (.*)", text.replace("\\\n", ""), re.MULTILINE)
    assert lines
    for line in lines:
        name, *words = shlex.split(line, comments=True)
        known = {flag for p in cli.commands[name].params for flag in (*p.opts, *p.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known, line


def test_the_position_on_the_weights_is_the_same_everywhere():
    files = ("docs/credits.md", "models/data/NOTICE.txt", "pyproject.toml", "lite/pyproject.toml")
    texts = [" ".join((ROOT / file).read_text().replace("#", "").split()) for file in files]
    assert len({re.search("The weights are offered.*?trained them", t)[0] for t in texts}) == 1


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"
