import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import graphmanifold as gm
from graphmanifold._runtime.threads import run_chunks, run_each, run_interruptibly, thread_count, use_threads

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


@pytest.mark.parametrize("threads", [1, 3])
def test_chunks_cover_the_range_in_order(threads):
    with use_threads(threads):
        assert run_chunks(lambda start, stop: (start, stop), 10, 4) == [(0, 4), (4, 8), (8, 10)]
        assert run_chunks(lambda start, stop: start, 0, 4) == []


def test_threads_run_together_and_do_not_nest():
    barrier = threading.Barrier(3, timeout=30)
    with use_threads(3):
        assert sorted(run_each(lambda _: (barrier.wait(), thread_count()), range(3))) == [(0, 1), (1, 1), (2, 1)]


def test_limits_are_honoured():
    seen = []

    class Spy(gm.KNN):
        def build(self, points):
            seen.append(thread_count())
            return super().build(points)

    gm.NeighborhoodGraph([[0], [1]], Spy(), n_jobs=5).insert([[2]])
    gm.NeighborhoodGraph([[0], [1]], Spy(), n_jobs=-1)
    with threadpool_limits(1):
        gm.NeighborhoodGraph([[0], [1]], Spy())
        assert set(run_each(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}
    assert seen == [5, 5, joblib.cpu_count(), 1]


def test_an_error_stops_the_queue_and_restores_blas():
    started = []

    def work(task):
        started.append(task)
        time.sleep(0.01)
        return 1 / task

    with threadpool_limits(2):
        before = blas_threads()
        with pytest.raises(ZeroDivisionError), use_threads(2):
            run_each(work, range(1000))
        assert blas_threads() == before
    assert len(started) < 1000


def test_an_exit_on_another_thread_stops_the_queue():
    started, caller = [], threading.current_thread()

    def work(task):
        started.append(task)
        if threading.current_thread() is not caller:
            sys.exit()
        time.sleep(0.01)

    with pytest.raises(SystemExit), use_threads(2):
        run_each(work, range(500))
    assert len(started) < 500


def test_the_error_is_that_of_the_first_task_even_if_a_later_one_fails_sooner():
    second_has_failed = threading.Event()

    def work(task):
        if task == 0:
            second_has_failed.wait(30)
            time.sleep(0.01)
        second_has_failed.set()
        raise ValueError(f"task {task}")

    with pytest.raises(ValueError, match="task 0"), use_threads(2):
        run_each(work, range(9))


def test_a_long_call_passes_on_its_result_or_its_error():
    assert run_interruptibly(lambda: 7) == 7
    with pytest.raises(ZeroDivisionError):
        run_interruptibly(lambda: 1 / 0)


FORK = """
import multiprocessing, numpy as np, graphmanifold as gm
def total(d):
    return gm.NeighborhoodGraph(np.random.default_rng(0).random((1500, d)), gm.KNN(5), n_jobs=2).edges()[2].sum()
expected = [total(2), total(30)]
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(total, [2, 30]).get(60) == expected
"""


@posix_only
def test_a_forked_child_can_use_threads():
    subprocess.run([sys.executable, "-c", FORK], check=True, timeout=300)


INTERRUPT = """
import signal, numpy as np, graphmanifold as gm
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((600_000, 70), np.float32)
graph = gm.NeighborhoodGraph(X[:600], gm.KNN(5), n_jobs=2)
from graphmanifold._search.tiles import search
scan, announced = search.keep_lowest, []
def announcing(*arguments):
    announced or announced.append(print("searching", flush=True))
    scan(*arguments)
search.keep_lowest = announcing
try:
    graph.insert(X)
except KeyboardInterrupt:
    print("stopped with", len(graph), flush=True)
"""


@posix_only
def test_ctrl_c_stops_a_long_search_and_leaves_the_graph_as_it_was():
    with subprocess.Popen([sys.executable, "-c", INTERRUPT], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline().startswith("searching")
            child.send_signal(signal.SIGINT)
            assert "stopped with 600" in child.communicate(timeout=10)[0]
        finally:
            child.kill()
