"""The graph database abstraction."""

from typing import Protocol, runtime_checkable

from graphmanifold._state import Delta, Snapshot, Version


@runtime_checkable
class GraphStore(Protocol):
    """Holds one graph. It is read as whole arrays, and changed by deltas between a `begin` and a `commit`.

    Transactions nest: `commit` and `rollback` end the innermost, and only the outermost commit is final. Reads
    inside a transaction see its changes. The graph calls its store from one thread at a time.
    """

    def create(self, snapshot: Snapshot) -> None:
        """Start to hold a graph. Raise if the store holds one already."""

    def version(self) -> Version:
        """The present state. Return the same object until it changes, since views and updaters hang on it."""

    def begin(self) -> None:
        """Open a transaction."""

    def apply(self, delta: Delta) -> None:
        """Make one change in the open transaction."""

    def commit(self) -> None:
        """Keep the changes of the innermost transaction. If this raises, it is still open."""

    def rollback(self, depth: int) -> None:
        """Undo and close transactions until only `depth` are open."""

    @property
    def depth(self) -> int:
        """The number of open transactions."""

    def close(self) -> None:
        """Release what the store holds outside memory."""
