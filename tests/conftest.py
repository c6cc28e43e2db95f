import logging
import os
from pathlib import Path

import hypothesis
import pytest
from click.testing import CliRunner
from samples import configure, records, write_corpus

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")

# Collection imports TensorFlow before `start_keras` can set this. A test's subprocess must round as
# this process does.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora, rasters and dumps, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the real data (../shared/data) is not here")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def own_prefect_home(tmp_path_factory):
    """Keep the tests away from the developer's Prefect server, profile and database."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            patch.delenv(name)
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.setenv("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
        patch.setenv("DO_NOT_TRACK", "1")
        yield


@pytest.fixture
def workspace(tmp_path):
    """One corpus, `roads`, and `lookup` as the only experiment."""
    root = tmp_path / "workspace"
    configure(root)
    write_corpus(root, "roads", records())
    return root


@pytest.fixture
def command():
    """Run the command line in this process."""
    from topolocate.cli import cli

    def invoke(*arguments, input=None):
        return CliRunner().invoke(cli, list(map(str, arguments)), input, catch_exceptions=False)

    yield invoke
    log = logging.getLogger("topolocate")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)
