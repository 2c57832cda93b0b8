import pytest

from graphmanifold._runtime.threads import use_threads


@pytest.fixture(autouse=True, scope="module")
def _two_threads_of_ours_and_one_of_blas():
    """On small dense references, BLAS threads only wait for each other."""
    with use_threads(2):
        yield
