"""Tells a forked child from its parent, and frees the locks that it inherits.

A child inherits the parent's connections and locks, but none of its other threads, so it must
not use an object that depends on those threads.
"""

import functools
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")


class ForkGuard:
    """Remembers the process that made it."""

    def __init__(self) -> None:
        self._process_id = os.getpid()

    @property
    def is_forked(self) -> bool:
        """Whether this process is a fork of the one that made the guard."""
        return os.getpid() != self._process_id


def in_forked_child(callback: Callable[[], None]) -> None:
    """Have `callback` called in the child after every fork. Windows has no fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=callback)


_lock_references: set[weakref.ref[Any]] = set()
"""The locks of `fork_safe_lock`. A `WeakSet` would drop them by Python code, in which a Ctrl-C is lost."""


def fork_safe_lock() -> "threading.RLock":
    """A reentrant lock that a forked child finds free, if a thread that the child lacks was holding it.

    What the lock guards may have been half changed at the moment of the fork.
    """
    lock = threading.RLock()
    _lock_references.add(weakref.ref(lock, _lock_references.discard))
    return lock


class cached_property(functools.cached_property[Value]):
    """The standard `cached_property`, on which a forked child cannot hang.

    Python 3.11 computes the value under a lock that all instances share. Later versions have no lock.
    """

    def __init__(self, function: Callable[[Any], Value]) -> None:
        super().__init__(function)
        self.lock = fork_safe_lock()


def _free_orphaned_locks() -> None:
    for reference in list(_lock_references):
        lock = reference()
        if lock is None:
            continue
        if lock.acquire(blocking=False):  # it is free, or held by the thread that forked
            lock.release()
        else:
            lock._at_fork_reinit()  # as the standard library does with its own locks


in_forked_child(_free_orphaned_locks)
