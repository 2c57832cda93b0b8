"""Undirected edges that can be added and removed, in arrays that kernels can walk."""

from typing import Any

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._core.order import precedes
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.dynamic import with_capacity


def network_of(arcs: Arcs) -> CSR:
    """From arcs that hold both directions of each edge."""
    return CSR(arcs.offsets[:-1].copy(), arcs.offsets[1:].copy(), arcs.targets.copy(), arcs.lengths.copy())


class Links:
    """A list that outgrows its place moves to the end of the pool. Each edge carries some integer tags."""

    def __init__(self, arcs: Arcs, tags: int = 1) -> None:
        self.network, self.tags = network_of(arcs), np.zeros((len(arcs), tags), np.int32)
        self._limits, self._used = self.network.stops.copy(), np.array([len(arcs)])
        self.touched: list[np.ndarray] = []
        """The ends of the edges that were added or removed since `take_touched`."""

    def admit(self, n: int) -> None:
        """Make room for n vertices."""
        starts, stops = with_capacity(self.network.starts, n), with_capacity(self.network.stops, n)
        self.network, self._limits = self.network._replace(starts=starts, stops=stops), with_capacity(self._limits, n)

    def add(self, u: Any, v: Any, lengths: Any, tag: int = 0) -> None:
        """Add edges that are not there yet."""
        u, v, lengths, done = (
            np.array(u, np.int32, ndmin=1),
            np.array(v, np.int32, ndmin=1),
            np.array(lengths, ndmin=1),
            0,
        )
        self.touched += [u, v]
        while (done := _add(self.network, self.tags, self._limits, self._used, u, v, lengths, tag, done)) < 2 * len(u):
            size = len(self.tags) + 1
            targets, pool = with_capacity(self.network.targets, size), with_capacity(self.network.lengths, size)
            self.network, self.tags = (
                self.network._replace(targets=targets, lengths=pool),
                with_capacity(self.tags, size),
            )

    def remove(self, u: Any, v: Any) -> None:
        """Remove edges, where they are there."""
        u, v = np.array(u, np.int32, ndmin=1), np.array(v, np.int32, ndmin=1)
        self.touched += [u, v]
        _remove(self.network, self.tags, u, v)

    def find(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Where each pair is in u's list, or −1."""
        places = np.empty(len(u), np.int64)
        _find_all(self.network, np.array(u, np.int32), np.array(v, np.int32), places)
        return places

    def around(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The edges of some vertices, list after list: the vertex, the other end, and the place."""
        sizes = self.network.stops[slots] - self.network.starts[slots]
        places = np.arange(sizes.sum()) + np.repeat(self.network.stops[slots] - np.cumsum(sizes), sizes)
        return np.repeat(slots, sizes), self.network.targets[places], places

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        _, targets, places = self.around(slots)
        offsets = np.concatenate([[0], np.cumsum(self.network.stops[slots] - self.network.starts[slots])])
        return Arcs(offsets, targets, self.network.lengths[places])

    def take_touched(self) -> np.ndarray:
        touched, self.touched = self.touched, []
        return np.concatenate([np.empty(0, np.int32), *touched])


@kernel(inline=True)
def find(network: CSR, u: int, v: int) -> int:
    for place in range(network.starts[u], network.stops[u]):
        if network.targets[place] == v:
            return place
    return -1


@kernel
def _find_all(network: CSR, u: np.ndarray, v: np.ndarray, places: np.ndarray) -> None:
    for pair in range(len(u)):
        places[pair] = find(network, u[pair], v[pair])


@kernel(inline=True)
def _move(network: CSR, tags: np.ndarray, source: int, place: int) -> None:
    network.targets[place], network.lengths[place] = network.targets[source], network.lengths[source]
    for column in range(tags.shape[1]):
        tags[place, column] = tags[source, column]


@kernel
def _add(
    network: CSR,
    tags: np.ndarray,
    limits: np.ndarray,
    used: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    lengths: np.ndarray,
    tag: int,
    done: int,
) -> int:
    """Add the arcs from number `done` on, two for each edge. Return how far it came before the pool was full."""
    starts, stops = network.starts, network.stops
    for arc in range(done, 2 * len(u)):
        a, b, length = (
            (v[arc >> 1], u[arc >> 1], lengths[arc >> 1]) if arc & 1 else (u[arc >> 1], v[arc >> 1], lengths[arc >> 1])
        )
        if stops[a] == limits[a]:
            size = stops[a] - starts[a]
            if used[0] + size + size // 2 + 4 > len(tags):
                return arc
            for i in range(size):
                _move(network, tags, starts[a] + i, used[0] + i)
            starts[a], stops[a] = used[0], used[0] + size
            limits[a] = used[0] = used[0] + size + size // 2 + 4
        place, stops[a] = stops[a], stops[a] + 1
        while place > starts[a] and precedes(length, b, network.lengths[place - 1], network.targets[place - 1]):
            _move(network, tags, place - 1, place)
            place -= 1
        network.targets[place], network.lengths[place] = b, length
        tags[place].fill(tag)
    return 2 * len(u)


@kernel
def _remove(network: CSR, tags: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
    for pair in range(len(u)):
        for a, b in (u[pair], v[pair]), (v[pair], u[pair]):
            first = find(network, a, b)
            if first >= 0:
                network.stops[a] -= 1
                for place in range(first, network.stops[a]):
                    _move(network, tags, place + 1, place)
