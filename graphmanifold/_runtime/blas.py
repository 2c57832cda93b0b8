"""Limits the threads of BLAS while we work, and leaves threadpoolctl as we found it.

Most BLAS libraries have one limit for the whole process, which calls on several threads must share. Some, such as the
OpenBLAS on OpenMP that faiss brings, have one for each thread.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import NamedTuple

from threadpoolctl import LibController, ThreadpoolController

from graphmanifold._runtime.fork import fork_safe_lock, in_forked_child
from graphmanifold._runtime.interrupts import run_on_own_thread


class _SharedLimit:
    """The limit of a library that has one for the process, and the value that we owe back to the user."""

    def __init__(self, library: LibController, no_libraries: ThreadpoolController) -> None:
        self._library = library
        self._no_libraries = no_libraries
        self._saved = 0
        self._left_at: int | None = None

    def of_user(self) -> int:
        """The limit as it would be without us. If it is not as we left it, the user has set it since."""
        current = self._library.num_threads
        return self._saved if current == self._left_at else current

    def save(self) -> None:
        self._saved = self.of_user()

    def restore(self) -> None:
        self.save()
        self.set(self._saved)

    def set(self, threads: int) -> None:
        self._left_at = threads
        if self._library.num_threads != threads:
            # Since version 3.8, threadpoolctl obeys only the thread that set this limit first, until that thread leaves
            # a `with` block. One that limits nothing gives up that claim at once.
            with self._no_libraries.limit():
                self._library.set_num_threads(threads)
            self._left_at = self._library.num_threads  # it is unchanged while another thread has the claim


class _Libraries(NamedTuple):
    shared: list[_SharedLimit]
    per_thread: list[LibController]


class _Request(NamedTuple):
    """A block of `limit_blas` that is still open."""

    thread_id: int
    threads: int


_lock = fork_safe_lock()
_requests: dict[object, _Request] = {}
"""In the order of their start. They may end in any order, and the newest holds."""


@functools.cache
def _libraries() -> _Libraries:
    """The BLAS libraries that are loaded at our first call. threadpoolctl finds them through a callback from C."""
    return run_on_own_thread(_find_libraries)


def _find_libraries() -> _Libraries:
    controller = ThreadpoolController()
    found = _Libraries(shared=[], per_thread=[])
    for library in controller.select(user_api="blas").lib_controllers:
        if _has_limit_per_thread(library):
            found.per_thread.append(library)
        else:
            found.shared.append(_SharedLimit(library, controller.select(user_api=[])))
    return found


def _has_limit_per_thread(library: LibController) -> bool:
    """Whether other threads miss a change of the limit. That depends on the version of threadpoolctl, so we try it."""
    if getattr(library, "threading_layer", None) in ("pthreads", "disabled"):
        return False
    original = library.num_threads
    trial = 2 if original == 1 else 1
    library.set_num_threads(trial)
    is_per_thread = library.num_threads == trial and run_on_own_thread(library.get_num_threads) != trial
    library.set_num_threads(original)
    return is_per_thread


def user_limits() -> list[int]:
    """The limit of each BLAS library, without those that our calls on other threads have set."""
    with _lock:
        libraries = _libraries()
        shared = [limit.of_user() for limit in libraries.shared]
    return shared + [library.num_threads for library in libraries.per_thread]


def limit_this_thread(threads: int) -> None:
    """Set the limits that belong to the calling thread. A new thread does not inherit them."""
    for library in _libraries().per_thread:
        library.set_num_threads(threads)


@contextlib.contextmanager
def limit_blas(threads: int) -> Iterator[None]:
    """Inside, BLAS uses this many threads. The last block to end, on any thread, restores the user's limit."""
    key = object()
    with _lock:
        libraries = _libraries()
    own_limits = [library.num_threads for library in libraries.per_thread]
    try:
        with _lock:
            if not _requests:
                for limit in libraries.shared:
                    limit.save()
            _requests[key] = _Request(threading.get_ident(), threads)
            _apply_requests()
        limit_this_thread(threads)
        yield
    finally:
        with _lock:
            _requests.pop(key, None)
            _apply_requests()
        for library, own_limit in zip(libraries.per_thread, own_limits, strict=True):
            library.set_num_threads(own_limit)


def _apply_requests() -> None:
    for limit in _libraries().shared:
        if _requests:
            newest = next(reversed(_requests.values()))
            limit.set(newest.threads)
        else:
            limit.restore()


def _drop_orphaned_requests() -> None:
    """The blocks of other threads never end in a forked child, which has only the thread that forked."""
    orphaned = [key for key, request in _requests.items() if request.thread_id != threading.get_ident()]
    for key in orphaned:
        del _requests[key]
    if orphaned:
        _apply_requests()


in_forked_child(_drop_orphaned_requests)
