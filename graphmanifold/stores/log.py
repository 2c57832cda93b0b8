"""What the stores on databases share: the database holds a snapshot, and a log of the deltas since.

A commit appends its deltas, at a cost that is that of the change. Once the log outweighs the snapshot, one commit
*compacts*: it appends a new snapshot, and deletes the old one with all that came before it. That happens once in a
number of changes that is proportional to the graph's size, so neither the mean cost nor the space grows with age. The
log between the two snapshots stays until the next compaction, for the readers that are still in it.
"""

import math
import secrets
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphmanifold._state import Delta, Snapshot
from graphmanifold.errors import StoreError
from graphmanifold.stores.base import GraphStore
from graphmanifold.stores.framing import DAMAGE, Record, Seal, decode_record, pieces_of, split_records
from graphmanifold.stores.records import delta_record, read_delta, read_stream, snapshot_record

LEAST_WEIGHT = 2**14
"""Reading a delta back takes about as long as reading this many bytes of a snapshot, however small it is."""

LEAST_LOG = 2**20
"""A lighter log is never compacted."""

_MOST_KEPT_PER_SNAPSHOT = 2
"""A compaction keeps no log of more than so many snapshots' size, as one huge commit leaves. A reload is cheaper."""


class Head(NamedTuple):
    """The one row that describes the numbered pieces in which a database keeps its records."""

    size: int
    checksum: int
    """With `size`, the `Seal` of the stream that starts at the snapshot."""
    snapshot_start: int
    """The number of the snapshot's first piece. The pieces before it are the log that led to it."""
    log_start: int
    """The number of the first piece after the snapshot."""
    chain: int
    """The CRC-32 of the headers of the graph's first snapshot and of every delta since. Compactions leave it alone."""


class Contents(NamedTuple):
    """What a database holds, as of one commit."""

    numbers: Sequence[int]
    """Those of the pieces from the snapshot on."""
    tokens: Sequence[int]
    """For each of them, the random number that names its commit."""
    stream: np.ndarray
    head: Head | None
    """None in format 1."""


class Tail(NamedTuple):
    """What a database holds after some piece, as of one commit."""

    token_before: int | None
    """That of the piece itself, or None if it is gone."""
    pieces: Sequence[tuple[int, bytes]]
    """The number and the data of each later piece that is not of the snapshot, in order."""
    last_number: int
    last_token: int | None
    head: Head | None


class Commit(NamedTuple):
    """What is to be written in one transaction of the database."""

    token: int
    pieces: Iterator[tuple[int, bytes]]
    """The number and the data of each."""
    head: Head
    delete_before: int | None
    """In a compaction, the number of the first piece that stays."""


class _Position(NamedTuple):
    """Where the database stands after a commit, for its writer."""

    token: int
    next_number: int
    head: Head
    revision: int
    builder: object
    snapshot_size: int
    log_weight: int


class _Bookmark(NamedTuple):
    """The last commit that a reader has read."""

    token: int | None
    number: int
    chain: int
    revision: int
    builder: object


class LogStore(GraphStore):
    """A store whose database keeps a stream of records. A subclass only reads and writes the pieces of that stream."""

    _piece_bytes: int

    def __init__(self, place: str) -> None:
        self._place = place
        self._position: _Position | None = None  # None unless the store is open for writing
        self._attempt: _Position | None = None  # where a commit leads whose outcome is not known yet
        self._bookmark: _Bookmark | None = None

    @abstractmethod
    def _create(self, snapshot: Snapshot, commit: Commit) -> None:
        """Write a new graph in the place of all pieces, atomically."""

    @abstractmethod
    def _read(self, for_writing: bool) -> Contents:
        """Read the last commit. A read that is not for writing leaves the store as it was."""

    @abstractmethod
    def _read_tail(self, number: int) -> Tail:
        """Read what follows a piece, in one transaction."""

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
        commit, position = self._starting(snapshot, first_number=1)
        try:
            self._create(snapshot, commit)
        except BaseException:
            self._release()
            raise
        self._position = position

    def load(self, read_only: bool) -> Snapshot:
        try:
            snapshot, position = self._replay(for_writing=not read_only)
        except BaseException:
            if not read_only:
                self._release()
            raise
        if read_only:
            last_number = position.next_number - 1
            chain = position.head.chain
            self._bookmark = _Bookmark(position.token, last_number, chain, position.revision, position.builder)
        else:
            self._position = position
        return snapshot

    def deltas_since(self, revision: int) -> list[Delta] | None:
        if self._bookmark is None or self._bookmark.revision != revision:
            return None
        deltas, self._bookmark = self._read_on(self._bookmark)
        return deltas

    def validate(self, delta: Delta) -> None:
        delta_record(delta, self._open_position().builder)

    def commit(self, deltas: Sequence[Delta], result: Callable[[], Snapshot]) -> None:
        commit, position = self._appending(self._open_position(), deltas)
        log_size = position.head.size - position.snapshot_size
        if self._is_due_for_compaction(position.log_weight, log_size, position.snapshot_size):
            commit, position = self._compacting(commit, position, result())
        self._attempt = position
        self._write(commit, deltas, result)
        self._position = position
        self._attempt = None

    def revision(self) -> int:
        if self._position is not None:
            return (self._position if self._attempt is None else self._open_position()).revision
        latest = None if self._bookmark is None else self._read_on(self._bookmark)[1]
        return self._replay(for_writing=False)[0].revision if latest is None else latest.revision

    def close(self) -> None:
        self._position = None
        self._attempt = None
        self._bookmark = None
        self._release()

    def _replay(self, for_writing: bool) -> tuple[Snapshot, _Position]:
        numbers, tokens, stream, head = self._read(for_writing)
        expected = None if head is None else Seal(head.size, head.checksum)
        snapshot, sizes, seal = read_stream(stream, expected, self._place)
        if head is None:  # the snapshot was a commit of its own
            head = Head(*seal, numbers[0], numbers[0] + tokens.count(tokens[0]), chain=seal.checksum)
        weight = _weight(sizes[1:])
        return snapshot, _Position(
            tokens[-1], numbers[-1] + 1, head, snapshot.revision, snapshot.builder, sizes[0], weight
        )

    def _read_on(self, start: _Bookmark) -> tuple[list[Delta], _Bookmark] | tuple[None, None]:
        """The deltas after a bookmark, and the next bookmark. In doubt None: a reload tells if it is damage."""
        tail = self._read_tail(start.number)
        if not _continues(tail, start):
            return None, None
        deltas = []
        builder = start.builder
        try:
            records = list(split_records(np.frombuffer(bytearray().join(data for _, data in tail.pieces), np.uint8)))
            chain = _chained(start.chain, records)
            if tail.head is not None and chain != tail.head.chain:
                return None, None
            for record in records:
                deltas.append(read_delta(decode_record(record), builder))
                builder = deltas[-1].builder
        except DAMAGE:
            return None, None
        return deltas, _Bookmark(tail.last_token, tail.last_number, chain, start.revision + len(deltas), builder)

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

    def _starting(self, snapshot: Snapshot, first_number: int, chain: int | None = None) -> tuple[Commit, _Position]:
        """The commit of a snapshot, which replaces all that is there."""
        record = snapshot_record(snapshot)
        seal = Seal().after([record])
        pieces, log_start = self._numbered([record], first_number)
        head = Head(*seal, first_number, log_start, seal.checksum if chain is None else chain)
        commit = Commit(secrets.randbits(63), pieces, head, delete_before=first_number)
        return commit, _Position(commit.token, log_start, head, snapshot.revision, snapshot.builder, record.size, 0)

    def _appending(self, start: _Position, deltas: Sequence[Delta]) -> tuple[Commit, _Position]:
        builders_before = [start.builder, *(delta.builder for delta in deltas)]
        records = [delta_record(delta, builder) for delta, builder in zip(deltas, builders_before, strict=False)]
        pieces, next_number = self._numbered(records, start.next_number)
        size, checksum = Seal(start.head.size, start.head.checksum).after(records)
        head = start.head._replace(size=size, checksum=checksum, chain=_chained(start.head.chain, records))
        commit = Commit(secrets.randbits(63), pieces, head, delete_before=None)
        return commit, start._replace(
            token=commit.token,
            next_number=next_number,
            head=head,
            revision=start.revision + len(deltas),
            builder=deltas[-1].builder,
            log_weight=start.log_weight + _weight([record.size for record in records]),
        )

    def _compacting(self, appending: Commit, end: _Position, snapshot: Snapshot) -> tuple[Commit, _Position]:
        """The commit of some deltas, and then of the snapshot that they lead to."""
        commit, position = self._starting(snapshot, end.next_number, end.head.chain)
        if end.head.size - end.snapshot_size > _MOST_KEPT_PER_SNAPSHOT * max(position.snapshot_size, LEAST_LOG):
            return commit, position
        pieces = (piece for part in (appending.pieces, commit.pieces) for piece in part)
        return commit._replace(pieces=pieces, delete_before=end.head.log_start), position

    def _numbered(self, records: Sequence[Record], first: int) -> tuple[Iterator[tuple[int, bytes]], int]:
        """The numbered pieces of some records, which are cut as they are written, and the number that follows them."""
        count = math.ceil(sum(record.size for record in records) / self._piece_bytes)
        return enumerate(pieces_of(records, self._piece_bytes), first), first + count


def _continues(tail: Tail, start: _Bookmark) -> bool:
    """Whether no piece is missing after a bookmark. If its own piece is gone, only the chain tells whose they are."""
    if tail.token_before != start.token and (tail.token_before is not None or tail.head is None):
        return False
    n_expected = tail.last_number - start.number
    if tail.head is not None and tail.head.snapshot_start > start.number:
        n_expected -= tail.head.log_start - tail.head.snapshot_start
    return len(tail.pieces) == n_expected


def _chained(chain: int, records: Sequence[Record]) -> int:
    return Seal(checksum=chain).after(records).checksum


def _weight(sizes: Sequence[int]) -> int:
    return sum(max(size, LEAST_WEIGHT) for size in sizes)
