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
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from graphmanifold._runtime.progress import progress

T = TypeVar("T")
R = TypeVar("R")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_cores = functools.cache(joblib.cpu_count)


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """The threads that work may use now: `n_jobs` if given, or all cores within threadpoolctl's limit."""
    return _threads.get() or min([_cores(), *(library.num_threads for library in _blas().lib_controllers)])


class _BlasLimit:
    """BLAS has one limit for the process. Callers may overlap in any order; the last to leave restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.original: Any = None

    @contextlib.contextmanager
    def held(self, threads: int) -> Iterator[None]:
        with self.lock:
            limit = _blas().limit(limits=threads)
            self.original = self.original if self.holders else limit
            self.holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.holders -= 1
                (limit if self.holders else self.original).restore_original_limits()


_blas_limit = _BlasLimit()


@contextlib.contextmanager
def use_threads(n_jobs: int | None = None) -> Iterator[None]:
    """Inside, our pools use `n_jobs` threads (as in joblib, −1 is all cores) and BLAS uses one.

    Idle BLAS threads spin, and would take the cores from ours.
    """
    token = _threads.set(thread_count() if n_jobs is None else n_jobs if n_jobs > 0 else max(_cores() + 1 + n_jobs, 1))
    try:
        with _blas_limit.held(1):
            yield
    finally:
        _threads.reset(token)


def threaded_blas() -> contextlib.AbstractContextManager[None]:
    """Inside, BLAS gets our threads: for one large dense factorisation."""
    return _blas_limit.held(thread_count())


def run_each(work: Callable[[T], R], tasks: Sequence[T], title: str | None = None) -> list[R]:
    """Return `[work(task) for task in tasks]`, computed on threads, of which the caller's is one.

    Tasks start in order, and none starts after one has failed. So the error that is raised is that of the first to fail
    in that order, for any number of threads.
    """
    results: list[Any] = [None] * len(tasks)
    queue, errors, lock = enumerate(tasks), dict[int, Exception](), threading.Lock()

    def drain() -> None:
        try:
            for number, task in queue:
                results[number] = work(task)
                with lock:
                    advance(1)
        except Exception as error:
            errors[number] = error
        finally:
            deque(queue, 0)

    with progress(title, len(tasks)) as advance, contextlib.ExitStack() as stack:
        helpers = []
        if len(tasks) > 1 and (threads := min(thread_count(), len(tasks))) > 1:
            stack.enter_context(use_threads(1))
            pool = stack.enter_context(ThreadPoolExecutor(threads - 1))
            stack.callback(deque, queue, 0)  # after Ctrl-C, the others end with their present task
            helpers = [pool.submit(copy_context().run, drain) for _ in range(threads - 1)]
        drain()
        for helper in helpers:
            helper.result()
    if errors:
        raise errors[min(errors)]
    return results


def run_chunks(work: Callable[[int, int], R], n: int, size: float, title: str | None = None) -> list[R]:
    """Call `work(start, stop)` on threads, for ranges of `size` items that cover `range(n)`."""
    step = max(int(size), 1)
    return run_each(lambda start: work(start, min(start + step, n)), range(0, n, step), title)


def side_by_side(*jobs: Callable[[], Any]) -> list[Any]:
    """The results of some jobs that are each one chain of steps, and so keep only one thread busy."""
    return run_each(operator.call, jobs)


def run_interruptibly(work: Callable[[], R], title: str | None = None) -> R:
    """Run one long call that cannot be cut into chunks. Ctrl-C abandons it, so it must write to nothing shared."""
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    with progress(title) as advance:
        while not wait([future], timeout=0.2).done:
            advance(0)
    return future.result()
