from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora, rasters and dumps, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the real data (../shared/data) is not here")
    return DATA
