import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The test workers inherit this. Their BLAS threads would only compete for the same cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Other people's measured files, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the measured files in ../shared/data are absent")
    return folder
