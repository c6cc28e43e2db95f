"""What all the commands share."""

import json
import subprocess
import sys

from click.testing import CliRunner
from samples import records

from topolocate.cli import cli
from topolocate.schemas.version import VERSION


def test_the_version_is_the_sources_own_under_either_distribution():
    assert CliRunner().invoke(cli, ["--version"]).output.split()[-1] == VERSION


def test_a_command_that_lacks_a_library_says_what_to_install(tmp_path):
    (model := tmp_path / "model").mkdir()
    (model / "model.json").write_text(json.dumps({"family": "network"}))
    full = ["keras", "torch", "transformers", "prefect", "healpy", "rasterio", "scipy", "pandas"]
    script = f"import sys; sys.modules.update(dict.fromkeys({full})); "
    script += "from topolocate.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "resolve", "-", "--model", model],
        input=json.dumps(records()[0]),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    [message] = done.stderr.splitlines()
    assert "which is not installed" in message and message.endswith("pip install .")


def test_a_run_says_why_it_does_a_job_only_when_it_does_it_again(workspace, command):
    arguments = "run", "-w", workspace, "--no-prefect", "--until", "read"
    assert "read roads" in command(*arguments).stderr.splitlines()
    assert "read roads (forced)" in command(*arguments, "--force", "read").stderr.splitlines()
