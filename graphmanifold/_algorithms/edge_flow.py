"""Minimum edge cuts, by shortest augmenting paths (Edmonds and Karp, 1972) in which each edge carries one unit.

Ours has sets of sources and of sinks, and a search stops at the nearest sink, so it costs only what it touches. The
graph holds both arcs of every edge, with each row sorted by target. Its lengths are not read.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel

FREE, SOURCE, SINK = range(3)
_NO_LIMIT = 2**62
_NO_PARENT = -1

_LEAST_BATCH_VISITS = 2**12
"""A batch visits at least about this many vertices for each path."""


class EdgeFlow(NamedTuple):
    """A flow, with the scratch space of its searches."""

    graph: CSR
    roles: np.ndarray
    """For each vertex: `FREE`, `SOURCE` or `SINK`."""
    units: np.ndarray
    """The flow along each arc: −1, 0 or 1. The opposite arc has the opposite."""
    marks: np.ndarray
    """The stamp of the last search that reached each vertex. A new stamp clears all marks at no cost."""
    parents: np.ndarray
    """The vertex from which that search came."""
    queue: np.ndarray
    last_stamp: np.ndarray
    """One integer, in an array so that kernels can change it."""

    @classmethod
    def of(cls, graph: CSR) -> Self:
        """The zero flow, with every vertex free."""
        return cls(
            graph=graph,
            roles=np.zeros(graph.n_rows, np.int8),
            units=np.zeros(len(graph.targets), np.int8),
            marks=np.zeros(graph.n_rows, np.int64),
            parents=np.empty(graph.n_rows, np.int32),
            queue=np.empty(graph.n_rows, np.int32),
            last_stamp=np.zeros(1, np.int64),
        )

    def minimum_cut(self, sources: np.ndarray, budget: int = _NO_LIMIT) -> np.ndarray | None:
        """The sources' side of a minimum cut, as a mask; None if that takes reading more than `budget` arcs.

        `sources` may leave out those that have only sources as neighbours.
        """
        sources = sources.astype(np.int32)
        while budget > 0:
            is_augmented, arcs_read = _augment(self, sources)
            if not is_augmented:
                return self._source_side()
            budget -= arcs_read
        return None

    def smaller_cuts(self, limit: int) -> Iterator[np.ndarray]:
        """A side of each of some ever smaller cuts of under `limit` edges. The last is a minimum cut of the graph.

        Any cut separates some vertex from all earlier ones, so each is tested against those, in a random order, in
        which they are seldom far. A flow between sinks crosses no such cut on balance, and need not be cleared.
        """
        order = np.random.default_rng(0).permutation(self.graph.n_rows).astype(np.int32)
        self.roles[order[0]] = SINK
        n_sinks = 1
        while n_sinks < len(order):
            batch = order[n_sinks : n_sinks + batch_size(n_sinks, len(order) - n_sinks)]
            n_tested, n_paths = _add_sinks(self, batch, limit)
            n_sinks += n_tested
            if n_paths < limit:
                limit = n_paths
                yield self._source_side()

    def _source_side(self) -> np.ndarray:
        """After a search that failed: all that it reached, which is one side of a minimum cut."""
        return (self.marks == self.last_stamp[0]) | (self.roles == SOURCE)


def batch_size(n_sinks: int, n_left: int) -> int:
    """How many vertices to test before Ctrl-C is heard again. A test costs about 1/`n_sinks`, so batches cost alike.

    A small graph gets larger batches, which repay the call of a kernel.
    """
    return 1 + max(n_sinks // 16, n_sinks * _LEAST_BATCH_VISITS // (n_sinks + n_left))


def cut_edges(graph: CSR, side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges of a packed graph that have one end in a mask: the rows u < v, sorted by (u, v)."""
    arcs = np.flatnonzero(np.repeat(side, graph.degrees) != side[graph.targets])
    u = np.searchsorted(graph.stops, arcs, "right")
    v = graph.targets[arcs]
    return u[u < v], v[u < v]


@kernel
def _add_sinks(flow: EdgeFlow, rows: np.ndarray, k: int) -> tuple[int, int]:
    """Make rows sinks, up to the first that has fewer than k paths. Return their number, and the last one's paths."""
    for i in range(len(rows)):
        n_paths = 0
        while n_paths < k:
            is_augmented, _ = _augment(flow, rows[i : i + 1])
            if not is_augmented:
                break
            n_paths += 1
        flow.roles[rows[i]] = SINK
        if n_paths < k:
            return i + 1, n_paths
    return len(rows), k


@kernel
def _augment(flow: EdgeFlow, sources: np.ndarray) -> tuple[bool, int]:
    """Send one unit to the nearest sink. Return whether one was reached, and the number of arcs read.

    The search is breadth first, over the arcs that are not full. If it fails, every arc out of what it reached is full.
    """
    graph = flow.graph
    flow.last_stamp[0] += 1
    stamp = flow.last_stamp[0]
    head = tail = 0
    arcs_read = 0
    for v in sources:
        flow.marks[v] = stamp
        flow.parents[v] = _NO_PARENT
        flow.queue[tail] = v
        tail += 1
    while head < tail:
        v = flow.queue[head]
        head += 1
        arcs_read += graph.stops[v] - graph.starts[v]
        for arc in range(graph.starts[v], graph.stops[v]):
            u = graph.targets[index(arc)]
            if flow.units[index(arc)] < 1 and flow.marks[index(u)] != stamp and flow.roles[index(u)] != SOURCE:
                flow.marks[u] = stamp
                flow.parents[u] = v
                flow.queue[tail] = u
                tail += 1
                if flow.roles[u] == SINK:
                    while flow.parents[u] != _NO_PARENT:
                        parent = flow.parents[u]
                        flow.units[_find_arc(graph, parent, u)] += 1
                        flow.units[_find_arc(graph, u, parent)] -= 1
                        u = parent
                    return True, arcs_read
    return False, arcs_read


@kernel(inline=True)
def _find_arc(graph: CSR, u: int, v: int) -> int:
    """The place of the arc from u to v, by bisection."""
    low = graph.starts[u]
    high = graph.stops[u]
    while high - low > 1:
        middle = (low + high) // 2
        if graph.targets[middle] <= v:
            low = middle
        else:
            high = middle
    return low
