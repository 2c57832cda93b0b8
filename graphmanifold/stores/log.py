"""What the stores on databases share: the database holds a snapshot, and a log of the deltas since.

A commit appends its deltas, at a cost that is that of the change. Once the log outweighs the snapshot, one commit
*compacts*: it replaces both by a new snapshot. That happens once in a number of changes that is proportional to the
graph's size, so neither the mean cost nor the space grows with age.
"""

import secrets
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from graphmanifold._state import Delta, Snapshot
from graphmanifold.errors import StoreError
from graphmanifold.stores.base import GraphStore
from graphmanifold.stores.framing import Record, Seal
from graphmanifold.stores.records import delta_record, read_stream, snapshot_record

LEAST_WEIGHT = 2**14
"""Reading a delta back takes about as long as reading this many bytes of a snapshot, however small it is."""

LEAST_LOG = 2**20
"""A lighter log is never compacted."""


class Contents(NamedTuple):
    """What a database holds, as of one commit."""

    token: int
    """A random number that names the commit."""
    stream: np.ndarray
    seal: Seal | None
    """None in format 1."""


class Commit(NamedTuple):
    """What is to be written in one transaction of the database."""

    token: int
    records: Sequence[Record]
    seal: Seal
    """That of the whole stream afterwards."""
    is_compaction: bool
    """Whether the records replace those that are there."""


class _Position(NamedTuple):
    """Where the database stands after a commit."""

    token: int
    seal: Seal
    revision: int
    builder: object
    snapshot_size: int
    log_weight: int


class LogStore(GraphStore):
    """A store whose database keeps a stream of records. A subclass only reads and writes that stream."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._position: _Position | None = None  # None unless the store is open for writing
        self._attempt: _Position | None = None  # where a commit leads whose outcome is not known yet

    @abstractmethod
    def _create(self, snapshot: Snapshot, commit: Commit) -> None:
        """Write a new graph, atomically."""

    @abstractmethod
    def _read(self, for_writing: bool) -> Contents:
        """Read the last commit. A read that is not for writing leaves the store as it was."""

    @abstractmethod
    def _write(self, commit: Commit, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        """Make one atomic commit. Call `_check_token` inside it."""

    @abstractmethod
    def _token(self) -> int | None:
        """That of the database's last commit."""

    @abstractmethod
    def _release(self) -> None:
        """Let go of the database."""

    def _check_is_usable(self) -> None:
        """Refuse a write before it is tried, as in a forked child."""

    def _is_due_for_compaction(self, log_weight: int, log_size: int, snapshot_size: int) -> bool:
        """Whether the log should give way to a new snapshot. Sizes are in bytes; the weight counts `LEAST_WEIGHT`."""
        return log_weight > max(snapshot_size, LEAST_LOG)

    # The public methods are described in `GraphStore`.

    def create(self, snapshot: Snapshot) -> None:
        if self._position is not None:
            raise StoreError(f"{self._place} holds a graph already. Give each graph a store of its own.")
        commit, position = _compaction(snapshot)
        try:
            self._create(snapshot, commit)
        except BaseException:
            self._release()
            raise
        self._position = position

    def load(self, read_only: bool) -> Snapshot:
        try:
            contents = self._read(for_writing=not read_only)
            snapshot, sizes, seal = read_stream(contents.stream, contents.seal, self._place)
        except BaseException:
            if not read_only:
                self._release()
            raise
        if not read_only:
            self._position = _Position(
                contents.token, seal, snapshot.revision, snapshot.builder, sizes[0], _weight(sizes[1:])
            )
        return snapshot

    def validate(self, delta: Delta) -> None:
        delta_record(delta, self._open_position().builder)

    def commit(self, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        commit, position = _appending(self._open_position(), deltas)
        log_size = position.seal.size - position.snapshot_size
        if self._is_due_for_compaction(position.log_weight, log_size, position.snapshot_size):
            commit, position = _compaction(result())
        self._attempt = position
        self._write(commit, deltas, result)
        self._position = position
        self._attempt = None

    def revision(self) -> int:
        if self._position is None:
            return super().revision()
        return (self._position if self._attempt is None else self._open_position()).revision

    def close(self) -> None:
        self._position = None
        self._attempt = None
        self._release()

    def _open_position(self) -> _Position:
        """An error or an interrupt can come after the database has committed, so its token decides."""
        if self._position is None:
            raise StoreError(f"{self._place} is closed. Open it again with NeighborhoodGraph.open.")
        self._check_is_usable()
        if self._attempt is not None:
            if self._token() == self._attempt.token:
                self._position = self._attempt
            self._attempt = None
        return self._position

    def _check_token(self, found: int | None) -> None:
        if self._position is None or found != self._position.token:
            raise StoreError(f"Another writer has changed {self._place}. Nothing was written. Open it again.")


def _compaction(snapshot: Snapshot) -> tuple[Commit, _Position]:
    records = [snapshot_record(snapshot)]
    commit = Commit(secrets.randbits(63), records, Seal().after(records), is_compaction=True)
    return commit, _Position(commit.token, commit.seal, snapshot.revision, snapshot.builder, records[0].size, 0)


def _appending(start: _Position, deltas: Sequence[Delta]) -> tuple[Commit, _Position]:
    builders_before = [start.builder, *(delta.builder for delta in deltas)]
    records = [delta_record(delta, builder) for delta, builder in zip(deltas, builders_before, strict=False)]
    commit = Commit(secrets.randbits(63), records, start.seal.after(records), is_compaction=False)
    return commit, start._replace(
        token=commit.token,
        seal=commit.seal,
        revision=start.revision + len(deltas),
        builder=deltas[-1].builder,
        log_weight=start.log_weight + _weight([record.size for record in records]),
    )


def _weight(sizes: Sequence[int]) -> int:
    return sum(max(size, LEAST_WEIGHT) for size in sizes)
