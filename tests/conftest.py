"""Settings and fixtures for the whole suite."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],  # a first call compiles
)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets beside the repository. They may not be redistributed, so it can be absent."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder
