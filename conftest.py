"""Settings and fixtures for the whole suite."""

import re
from importlib.util import find_spec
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
    folder = Path(__file__).resolve().parents[1] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Ladybug has no wheel for a new Python at first. Where it is absent, what stops for lack of it is skipped."""
    report = yield
    if (
        report.failed
        and find_spec("ladybug") is None
        and re.search("needs Ladybug|named 'ladybug'", report.longreprtext)
    ):
        report.outcome = "skipped"
        report.longrepr = str(item.path), 0, "Ladybug is not installed"
    return report
