"""What the stores on databases share: the graph is read from memory, and each commit is written through."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from graphmanifold._state import Delta, Snapshot
from graphmanifold.errors import StoreError
from graphmanifold.stores.memory import MemoryStore
from graphmanifold.stores.records import Record, delta_record, read_stream, snapshot_record

LEAST_WEIGHT = 2**14
"""Reading a delta back takes about as long as reading this many bytes of a snapshot, however small it is."""
LEAST_LOG = 2**20


class Mark(NamedTuple):
    """Where the database stands."""

    revision: int
    """A random number that names the last commit."""
    snapshot_size: int
    log_weight: int


class Commit(NamedTuple):
    revision: int
    records: Sequence[Record]
    is_whole: bool
    """Whether the records replace those that are there."""
    deltas: Sequence[Delta]


class LoggedStore(MemoryStore, ABC):
    """The database holds a snapshot and a log. A commit appends its deltas, at a cost that is that of the change.

    Once the log outweighs the snapshot, one commit replaces both by a new snapshot. That happens once in a number of
    changes that is proportional to the graph's size, so neither the mean cost nor the space grows with age.
    """

    def __init__(self, place: str) -> None:
        super().__init__()
        self._place, self._read_only, self._is_closed = place, False, False
        self._mark = Mark(0, 0, 0)
        self._unwritten: list[tuple[Delta, Record]] = []
        self._starts: list[int] = []  # for each open transaction, how many deltas came before it

    @abstractmethod
    def _create(self, snapshot: Snapshot, commit: Commit) -> None:
        """Write a new graph, atomically."""

    @abstractmethod
    def _read(self) -> tuple[int, np.ndarray]:
        """The revision and the stream of records, as of one commit."""

    @abstractmethod
    def _write(self, commit: Commit) -> None:
        """Make one atomic commit. Call `_check_revision` inside it."""

    @abstractmethod
    def _revision(self) -> int | None:
        """That of the database's last commit."""

    @abstractmethod
    def _release(self) -> None:
        """Let go of the database."""

    def create(self, snapshot: Snapshot) -> None:
        self._check_is_empty()
        self._check_is_writable()
        record, revision = snapshot_record(snapshot), secrets.randbits(63)
        try:
            self._create(snapshot, Commit(revision, [record], True, []))
        except BaseException:
            self._release()
            raise
        self._mark = Mark(revision, record.size, 0)
        super().create(snapshot)

    def load(self, restore: Callable[[Snapshot], Snapshot], read_only: bool) -> None:
        """Start to hold the database's graph. `restore` puts code in the place of the builder's and metric's names."""
        self._check_is_empty()
        self._read_only = read_only
        try:
            revision, stream = self._read()
            snapshot, sizes = read_stream(stream, self._place)
            super().create(restore(snapshot))
        except BaseException:
            self._release()
            raise
        self._mark = Mark(revision, sizes[0], sum(max(size, LEAST_WEIGHT) for size in sizes[1:]))

    def begin(self) -> None:
        if not self.depth:
            self._unwritten = []
        self._starts[self.depth :] = [len(self._unwritten)]
        super().begin()

    def apply(self, delta: Delta) -> None:
        self._check_is_writable()
        self._unwritten.append((delta, delta_record(delta, self.version().builder)))
        super().apply(delta)

    def commit(self) -> None:
        if self.depth > 1 or not self._unwritten:
            super().commit()
            return
        self._check_is_writable()
        deltas, records = zip(*self._unwritten, strict=True)
        weight = self._mark.log_weight + sum(max(record.size, LEAST_WEIGHT) for record in records)
        mark = Mark(secrets.randbits(63), self._mark.snapshot_size, weight)
        if is_whole := weight > max(mark.snapshot_size, LEAST_LOG):
            records = (snapshot_record(self.version().snapshot),)
            mark = Mark(mark.revision, records[0].size, 0)
        landed = mark, self._versions[-1:], list[tuple[Delta, Record]]()
        try:
            self._write(Commit(mark.revision, records, is_whole, deltas))
            self._mark, self._versions, self._unwritten = landed
        except BaseException:
            with suppress(StoreError):  # an interrupt can come after the database has committed
                if self._revision() == mark.revision:
                    self._mark, self._versions, self._unwritten = landed
            raise

    def rollback(self, depth: int) -> None:
        if depth < self.depth:
            del self._unwritten[self._starts[depth] :]
        super().rollback(depth)

    def close(self) -> None:
        """The graph can still be read afterwards."""
        self._is_closed = True
        self._release()

    def _check_is_writable(self) -> None:
        if self._read_only:
            raise StoreError(f"{self._place} was opened read-only. Open it without read_only, or change a copy.")
        if self._is_closed:
            raise StoreError(f"{self._place} is closed. Open it again with NeighborhoodGraph.open.")

    def _check_revision(self) -> None:
        if self._revision() != self._mark.revision:
            raise StoreError(f"Another writer has changed {self._place}, so this change was undone. Open it again.")
