"""Work on threads, in chunks short enough that Ctrl-C is prompt.

A pool is made for each call, because a pool inherited through a fork stalls. Chunks never depend on the number of
threads, so neither do results.
"""

import contextlib
import functools
import operator
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import joblib

from graphmanifold._runtime.blas import limit_blas, limit_this_thread, user_limits
from graphmanifold._runtime.interrupts import run_on_own_thread
from graphmanifold._runtime.progress import progress

Task = TypeVar("Task")
Result = TypeVar("Result")

_chosen_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_core_count = functools.cache(joblib.cpu_count)


def thread_count() -> int:
    """The threads that work may use now: `n_jobs` if given, or all cores within threadpoolctl's limit."""
    return _chosen_threads.get() or min([_core_count(), *user_limits()])


def _threads_for(n_jobs: int | None) -> int:
    """As in joblib, −1 is all cores and −2 all but one."""
    if n_jobs is None:
        return thread_count()
    if n_jobs > 0:
        return n_jobs
    return max(_core_count() + 1 + n_jobs, 1)


@contextlib.contextmanager
def use_threads(n_jobs: int | None = None) -> Iterator[None]:
    """Inside, our pools use `n_jobs` threads and BLAS uses one.

    Idle BLAS threads spin, and would take the cores from ours.
    """
    threads = _threads_for(n_jobs)
    outer = _chosen_threads.get()
    try:
        _chosen_threads.set(threads)
        with limit_blas(1):
            yield
    finally:
        _chosen_threads.set(outer)


def threaded_blas() -> contextlib.AbstractContextManager[None]:
    """Inside, BLAS gets our threads: for one large dense factorisation."""
    return limit_blas(thread_count())


def run_each(work: Callable[[Task], Result], tasks: Sequence[Task], title: str | None = None) -> list[Result]:
    """Return `[work(task) for task in tasks]`, computed on threads, of which the caller's is one.

    Tasks start in order, and none starts after one has failed. So the error that is raised is that of the first to fail
    in that order, for any number of threads. With a title, long work shows a progress bar.
    """
    results: list[Any] = [None] * len(tasks)
    errors: dict[int, Exception] = {}
    queue = enumerate(tasks)  # under the GIL, each step of this iterator is atomic
    bar_lock = threading.Lock()

    def empty_queue() -> None:
        deque(queue, maxlen=0)

    def work_through_queue() -> None:
        try:
            for number, task in queue:
                results[number] = work(task)
                with bar_lock:
                    advance(1)
        except Exception as error:
            errors[number] = error
        finally:
            empty_queue()

    threads = min(thread_count(), len(tasks)) if len(tasks) > 1 else 1
    with progress(title, len(tasks)) as advance:
        if threads == 1:
            work_through_queue()
        else:
            _run_on_threads(work_through_queue, threads, stop=empty_queue)
    if errors:
        raise errors[min(errors)]
    return results


def _run_on_threads(work: Callable[[], None], threads: int, stop: Callable[[], None]) -> None:
    """Call `work` on this thread and on new ones, and wait for all. After Ctrl-C, `stop` must make them end soon."""
    with use_threads(1), ThreadPoolExecutor(threads - 1, initializer=limit_this_thread, initargs=(1,)) as pool:
        try:
            workers = [pool.submit(copy_context().run, work) for _ in range(threads - 1)]
            work()
            for worker in workers:
                worker.result()
        finally:
            stop()


def run_chunks(work: Callable[[int, int], Result], n: int, size: float, title: str | None = None) -> list[Result]:
    """Call `work(start, stop)` on threads, for ranges of `size` items that cover `range(n)`."""
    step = max(int(size), 1)
    return run_each(lambda start: work(start, min(start + step, n)), range(0, n, step), title)


def side_by_side(*jobs: Callable[[], Any]) -> list[Any]:
    """The results of some jobs that are each one chain of steps, and so keep only one thread busy."""
    return run_each(operator.call, jobs)


def run_interruptibly(work: Callable[[], Result], title: str | None = None) -> Result:
    """Run one long call that cannot be cut into chunks. Ctrl-C abandons it, so it must write to nothing shared."""
    return run_on_own_thread(work, title, daemon=True)
