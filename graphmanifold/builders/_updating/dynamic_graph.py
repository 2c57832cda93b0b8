"""A dynamic undirected graph: adjacency lists with spare room, in one pool of arrays that kernels read as a `CSR`."""

from typing import Any

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._core.order import precedes
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.dynamic import with_capacity

_LEAST_SPARE = 4
"""A list that moves gets room for half as many arcs again, and for this many more, so that a short one moves rarely."""

_LONG_LIST = 128
"""A longer list, such as that of a hub or of the first of many copies, is bisected and not scanned."""


def editable_csr(arcs: Arcs) -> CSR:
    """A copy that may be changed in place, of arcs that hold both directions of each edge."""
    return CSR(arcs.offsets[:-1].copy(), arcs.offsets[1:].copy(), arcs.targets.copy(), arcs.lengths.copy())


class DynamicGraph:
    """Edges that can be added and removed. Each is stored as two arcs, and each list is sorted by (length, target).

    An arc's *place* is its index in the pool: in `csr.targets`, `csr.lengths` and `tags`. The tags are integer
    columns for the owner's use. A list that outgrows its room moves to the end of the pool, so a place is valid only
    until the next change.
    """

    def __init__(self, arcs: Arcs, tags: int = 1) -> None:
        self.csr = editable_csr(arcs)
        self.tags = np.zeros((len(arcs), tags), np.int32)
        self._limits = self.csr.stops.copy()
        """Where the room of each list ends."""
        self._pool_end = len(arcs)
        """Where the unused part of the pool starts."""
        self._touched: list[np.ndarray] = []

    def admit(self, n: int) -> None:
        """Make room for n vertices."""
        if n <= len(self._limits):
            return
        starts = with_capacity(self.csr.starts, n)
        stops = with_capacity(self.csr.stops, n)
        self.csr = self.csr._replace(starts=starts, stops=stops)
        self._limits = with_capacity(self._limits, n)

    def add(self, u: Any, v: Any, lengths: Any, tag: int = 0) -> None:
        """Add one edge or many, none of which is there yet. Every column of their tags is set to `tag`."""
        u = np.array(u, np.int32, ndmin=1)
        v = np.array(v, np.int32, ndmin=1)
        lengths = np.array(lengths, ndmin=1)
        self._touched += [u, v]
        done = 0
        while True:
            done, self._pool_end = _add(self.csr, self.tags, self._limits, self._pool_end, u, v, lengths, tag, done)
            if done == 2 * len(u):
                return
            self._grow_pool()

    def remove(self, u: Any, v: Any) -> None:
        """Remove one edge or many. A pair that is no edge is passed over."""
        u = np.array(u, np.int32, ndmin=1)
        v = np.array(v, np.int32, ndmin=1)
        self._touched += [u, v]
        _remove(self.csr, self.tags, u, v)

    def isolate(self, slots: np.ndarray) -> None:
        """Remove all edges of some vertices."""
        if len(slots):
            u, v, _ = self.around(slots)
            self.remove(u, v)

    def find(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The place of each arc from u to v, or −1."""
        places = np.empty(len(u), np.int64)
        _find_all(self.csr, np.array(u, np.int32), np.array(v, np.int32), places)
        return places

    def around(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The arcs out of some vertices, list after list: their sources, their targets, and their places."""
        stops = self.csr.stops[slots]
        sizes = stops - self.csr.starts[slots]
        places = np.arange(sizes.sum()) + (stops - sizes.cumsum()).repeat(sizes)
        return slots.repeat(sizes), self.csr.targets[places], places

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        """The lists of some vertices, as arcs."""
        stops = self.csr.stops[slots]
        sizes = stops - self.csr.starts[slots]
        offsets = np.zeros(len(slots) + 1, np.int64)
        offsets[1:] = sizes.cumsum()
        places = np.arange(offsets[-1]) + (stops - offsets[1:]).repeat(sizes)
        return Arcs._unchecked(offsets, self.csr.targets[places], self.csr.lengths[places])

    def longest(self) -> float:
        """The length of the longest edge, or 0."""
        stops = self.csr.stops[self.csr.stops > self.csr.starts]
        return float(self.csr.lengths[stops - 1].max(initial=0))

    def take_touched(self) -> np.ndarray:
        """The ends of the edges that were added or removed since the last call, with repeats."""
        touched = np.concatenate([np.empty(0, np.int32), *self._touched])
        self._touched = []
        return touched

    def _grow_pool(self) -> None:
        size = len(self.tags) + 1
        targets = with_capacity(self.csr.targets, size)
        lengths = with_capacity(self.csr.lengths, size)
        self.csr = self.csr._replace(targets=targets, lengths=lengths)
        self.tags = with_capacity(self.tags, size)


@kernel(inline=True)
def find(csr: CSR, u: int, v: int) -> int:
    """The place of the arc from u to v, or −1. For a long list, the reverse arc tells the length to look for."""
    low, high = csr.starts[u], csr.stops[u]
    if high - low > _LONG_LIST and high - low > csr.stops[v] - csr.starts[v]:
        reverse = _scan(csr, csr.starts[v], csr.stops[v], u)
        if reverse < 0:
            return -1
        while low < high:
            middle = (low + high) // 2
            if precedes(csr.lengths[middle], csr.targets[middle], csr.lengths[reverse], v):
                low = middle + 1
            else:
                high = middle
        return low
    return _scan(csr, low, high, v)


@kernel(inline=True)
def _scan(csr: CSR, start: int, stop: int, target: int) -> int:
    for place in range(start, stop):
        if csr.targets[place] == target:
            return place
    return -1


@kernel
def _find_all(csr: CSR, u: np.ndarray, v: np.ndarray, places: np.ndarray) -> None:
    """`find`, for many pairs."""
    for pair in range(len(u)):
        places[pair] = find(csr, u[pair], v[pair])


@kernel(inline=True)
def _move(csr: CSR, tags: np.ndarray, old_place: int, new_place: int) -> None:
    """Copy an arc, with its tags, to another place."""
    csr.targets[new_place] = csr.targets[old_place]
    csr.lengths[new_place] = csr.lengths[old_place]
    for column in range(tags.shape[1]):
        tags[new_place, column] = tags[old_place, column]


@kernel
def _add(
    csr: CSR,
    tags: np.ndarray,
    limits: np.ndarray,
    pool_end: int,
    u: np.ndarray,
    v: np.ndarray,
    lengths: np.ndarray,
    tag: int,
    done: int,
) -> tuple[int, int]:
    """Add two arcs for each edge, passing over the first `done` arcs, until the pool is full.

    Return the number of arcs that are done by then, and the new end of the pool. After each arc, every list is sorted
    and lies within its own room, so the caller can grow the pool and go on.
    """
    starts, stops = csr.starts, csr.stops
    for arc in range(done, 2 * len(u)):
        edge = arc // 2
        length = lengths[edge]
        source, target = u[edge], v[edge]
        if arc % 2:
            source, target = target, source
        if stops[source] == limits[source]:  # the list is full, and moves to the end of the pool
            size = stops[source] - starts[source]
            room = size + size // 2 + _LEAST_SPARE
            if pool_end + room > len(tags):
                return arc, pool_end
            for i in range(size):
                _move(csr, tags, starts[source] + i, pool_end + i)
            starts[source] = pool_end
            stops[source] = pool_end + size
            pool_end += room
            limits[source] = pool_end
        place = stops[source]
        stops[source] += 1
        while place > starts[source]:  # one step of an insertion sort
            if not precedes(length, target, csr.lengths[place - 1], csr.targets[place - 1]):
                break
            _move(csr, tags, place - 1, place)
            place -= 1
        csr.targets[place] = target
        csr.lengths[place] = length
        tags[place].fill(tag)
    return 2 * len(u), pool_end


@kernel
def _remove(csr: CSR, tags: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
    """Remove both arcs of each edge. The later arcs of a list move up, so it stays sorted and has no gap."""
    for pair in range(len(u)):
        forward = find(csr, u[pair], v[pair])
        backward = find(csr, v[pair], u[pair])
        for source, found in (u[pair], forward), (v[pair], backward):
            if found >= 0:
                csr.stops[source] -= 1
                for place in range(found, csr.stops[source]):
                    _move(csr, tags, place + 1, place)
