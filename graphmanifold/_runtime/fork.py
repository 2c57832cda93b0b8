"""Tells a forked child from its parent.

A child inherits the parent's connections and locks, but none of its other threads, so it must
not use an object that depends on those threads.
"""

import os


class ForkGuard:
    """Remembers the process that made it."""

    def __init__(self) -> None:
        self._process_id = os.getpid()

    @property
    def is_forked(self) -> bool:
        """Whether this process is a fork of the one that made the guard."""
        return os.getpid() != self._process_id
