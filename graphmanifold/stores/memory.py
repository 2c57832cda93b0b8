"""A graph in memory."""

from graphmanifold._state import Delta, Snapshot, Version
from graphmanifold.errors import InputError


class MemoryStore:
    """The default store. It adopts the builder's arrays without a copy, and keeps changes in an overlay.

    Versions are immutable and each step is one assignment, so an interrupt cannot leave a change half made.
    """

    def __init__(self) -> None:
        self._versions: list[Version] = []  # the committed one, then one for each open transaction

    def create(self, snapshot: Snapshot) -> None:
        self._check_is_empty()
        self._versions = [Version(snapshot)]

    def version(self) -> Version:
        return self._versions[-1]

    def begin(self) -> None:
        self._versions.append(self._versions[-1])

    def apply(self, delta: Delta) -> None:
        self._versions[-1] = self._versions[-1].after(delta)

    def commit(self) -> None:
        del self._versions[-2]

    def rollback(self, depth: int) -> None:
        del self._versions[depth + 1 :]

    @property
    def depth(self) -> int:
        return len(self._versions) - 1

    def close(self) -> None:
        """There is nothing to release."""

    def _check_is_empty(self) -> None:
        if self._versions:
            raise InputError("This store holds a graph already. Give each graph a store of its own.")
