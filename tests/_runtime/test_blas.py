"""Our limit on BLAS, as threadpoolctl's other users see it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from graphmanifold._runtime import blas
from graphmanifold._runtime.threads import run_each, thread_count, threaded_blas, use_threads

USERS_LIMIT = 3


@pytest.fixture
def limits():
    """Reads the set of the limits of all BLAS libraries, faiss's among them. They start at `USERS_LIMIT`."""
    with contextlib.suppress(ImportError):
        import faiss  # noqa: F401
    blas._libraries.cache_clear()
    controller = ThreadpoolController().select(user_api="blas")
    if not controller.lib_controllers:
        pytest.skip("threadpoolctl does not know this BLAS")
    original = controller.limit(limits=USERS_LIMIT)
    with threadpool_limits():  # leaving a block lets other threads set limits again
        pass
    yield lambda: {library.num_threads for library in controller.lib_controllers}
    with original:
        pass


def test_limits_nest(limits):
    with use_threads(2):
        assert limits() == {1}
        assert run_each(lambda _: limits(), range(8)) == [{1}] * 8
        with threaded_blas():
            assert limits() == {2}
        assert limits() == {1}
    assert limits() == {USERS_LIMIT}


def test_threadpoolctl_works_in_another_thread_during_a_call_and_after_it(limits):
    def limited():
        with threadpool_limits(2):
            return limits()

    with ThreadPoolExecutor(1) as pool:
        with use_threads():
            assert pool.submit(limited).result() == {2}
        assert pool.submit(limited).result() == {2}
    assert limits() == {USERS_LIMIT}


def test_calls_on_two_threads_may_end_in_the_order_of_their_start(limits, held_by_another_thread):
    with contextlib.ExitStack() as first:
        first.enter_context(held_by_another_thread(use_threads))
        assert thread_count() == min(USERS_LIMIT, joblib.cpu_count())
        with use_threads():
            first.close()
            assert limits() == {1}
    assert limits() == {USERS_LIMIT}


def test_a_limit_that_another_thread_lifts_during_a_call_stays_lifted(limits, held_by_another_thread):
    with contextlib.ExitStack() as other:
        other.enter_context(held_by_another_thread(lambda: threadpool_limits(2)))
        with use_threads():
            other.close()
    assert limits() == {USERS_LIMIT}


def test_a_forked_child_does_not_inherit_the_call_of_another_thread(limits, held_by_another_thread, holds_in_a_fork):
    def works():
        before = limits()
        with use_threads(2):
            inside = run_each(lambda _: limits(), range(2))
        return before == limits() == {USERS_LIMIT} and inside == [{1}, {1}]

    with held_by_another_thread(use_threads), held_by_another_thread(lambda: blas._lock):
        assert holds_in_a_fork(works)
