"""Threads take turns on an embedder, since an update repairs in place the table that Isomap's `transform` reads.

The locks are kept outside the embedders, which can therefore be pickled and cloned. Each process has a lock of its own,
because a forked child would wait forever for one that another thread of its parent held.
"""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator

from graphmanifold._core.inputs.parameters import check_n_jobs
from graphmanifold._runtime.threads import use_threads
from graphmanifold.embedding.estimator import GraphEstimator

_LocksByProcess = dict[int, contextlib.AbstractContextManager[bool]]

_LOCKS: dict[int, _LocksByProcess] = {}
"""By the embedder's `id`, since a subclass need not be hashable."""


@contextlib.contextmanager
def locked(embedder: GraphEstimator) -> Iterator[None]:
    """Inside, no other thread uses the embedder, and work runs on its `n_jobs` threads."""
    lock = _locks_of(embedder, {}).setdefault(os.getpid(), threading.RLock())
    with lock, use_threads(check_n_jobs(embedder.n_jobs)):
        yield


def share_lock(embedder: GraphEstimator, shallow_copy: GraphEstimator) -> None:
    """Make a new shallow copy take turns with the embedder whose fit it shares."""
    _locks_of(shallow_copy, _locks_of(embedder, {}))


def _locks_of(embedder: GraphEstimator, default: _LocksByProcess) -> _LocksByProcess:
    """The embedder's locks. If it has none yet, it gets `default` for as long as it lives."""
    if id(embedder) not in _LOCKS:
        weakref.finalize(embedder, _LOCKS.pop, id(embedder), None)
    return _LOCKS.setdefault(id(embedder), default)
