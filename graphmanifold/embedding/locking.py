"""Threads take turns on an embedder, since an update repairs in place the table that Isomap's `transform` reads.

The locks are kept outside the embedders, which can therefore be pickled and cloned. A forked child finds them free.
That is safe even in the middle of a repair, since a table that is half repaired is computed afresh.
"""

import contextlib
import weakref
from collections.abc import Iterator

from graphmanifold._core.inputs.parameters import check_n_jobs
from graphmanifold._runtime.fork import fork_safe_lock
from graphmanifold._runtime.threads import use_threads
from graphmanifold.embedding.estimator import GraphEstimator

_Lock = contextlib.AbstractContextManager[bool]

_LOCKS: dict[int, _Lock] = {}
"""By the embedder's `id`, since a subclass need not be hashable."""


@contextlib.contextmanager
def locked(embedder: GraphEstimator) -> Iterator[None]:
    """Inside, no other thread uses the embedder, and work runs on its `n_jobs` threads."""
    with _lock_of(embedder), use_threads(check_n_jobs(embedder.n_jobs)):
        yield


def share_lock(embedder: GraphEstimator, shallow_copy: GraphEstimator) -> None:
    """Make a new shallow copy take turns with the embedder whose fit it shares."""
    _register(shallow_copy, _lock_of(embedder))


def _lock_of(embedder: GraphEstimator) -> _Lock:
    if id(embedder) not in _LOCKS:
        _register(embedder, fork_safe_lock())
    return _LOCKS[id(embedder)]


def _register(embedder: GraphEstimator, lock: _Lock) -> None:
    """Give the embedder a lock for as long as it lives. Of two threads that try at once, the first wins."""
    weakref.finalize(embedder, _LOCKS.pop, id(embedder), None)
    _LOCKS.setdefault(id(embedder), lock)
