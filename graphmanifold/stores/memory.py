"""A graph in memory."""

from typing import NamedTuple

from graphmanifold.errors import InputError
from graphmanifold.values import Delta, Snapshot

_MOST_PENDING = 1024


class _Version(NamedTuple):
    """A snapshot under an overlay of deltas."""

    base: Snapshot
    pending: tuple[Delta, ...] = ()


class MemoryStore:
    """The default store. It adopts the builder's arrays without a copy.

    A change only joins an overlay, which is compacted in one pass when it grows long or the whole graph is read.
    Versions are immutable and each step is one assignment, so an interrupt cannot leave a change half made.
    """

    def __init__(self) -> None:
        self._versions: list[_Version] = []  # the committed one, then one for each open transaction

    def create(self, snapshot: Snapshot) -> None:
        if self._versions:
            raise InputError("This store holds a graph already. Give each graph a store of its own.")
        self._versions = [_Version(snapshot)]

    def snapshot(self) -> Snapshot:
        base, pending = self._versions[-1]
        if pending:
            self._versions[-1] = _Version(base.after(pending))
        return self._versions[-1].base

    def begin(self) -> None:
        self._versions.append(self._versions[-1])

    def apply(self, delta: Delta) -> None:
        if len(self._versions[-1].pending) >= _MOST_PENDING:
            self.snapshot()
        base, pending = self._versions[-1]
        self._versions[-1] = _Version(base, (*pending, delta))

    def commit(self) -> None:
        del self._versions[-2]

    def rollback(self, depth: int) -> None:
        del self._versions[depth + 1 :]

    @property
    def depth(self) -> int:
        return len(self._versions) - 1

    def close(self) -> None:
        """There is nothing to release."""
