"""Minimum edge cuts, by augmenting paths in which each edge carries one unit."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from graphmanifold._runtime.jit import index, kernel
from graphmanifold.connectivity.reading import Pattern

FREE, SOURCE, SINK = range(3)
_NO_LIMIT = 2**62


class EdgeFlow(NamedTuple):
    graph: Pattern
    roles: np.ndarray
    units: np.ndarray
    """The flow along each arc: −1, 0 or 1."""
    marks: np.ndarray
    """The stamp of the last search that reached each vertex."""
    parents: np.ndarray
    queue: np.ndarray
    stamp: np.ndarray

    @classmethod
    def of(cls, graph: Pattern) -> Self:
        roles, units = np.zeros(graph.n, np.int8), np.zeros(len(graph.targets), np.int8)
        parents, queue = np.empty((2, graph.n), np.int32)
        return cls(graph, roles, units, np.zeros(graph.n, np.int64), parents, queue, np.zeros(1, np.int64))

    def side(self) -> np.ndarray:
        """After a search that failed: the sources' side of a minimum cut, as a mask."""
        return (self.marks == self.stamp[0]) | (self.roles == SOURCE)

    def separate(self, starts: np.ndarray, budget: int = _NO_LIMIT) -> np.ndarray | None:
        """The sources' side of a minimum cut; None if that takes reading more than `budget` arcs.

        `starts` holds the sources, or at least those that have a neighbour that is no source.
        """
        starts = starts.astype(np.int32)
        while budget > 0:
            is_sent, work = _send(self, starts)
            if not is_sent:
                return self.side()
            budget -= work
        return None

    def sides(self, most: int) -> Iterator[np.ndarray]:
        """A side of each of some ever smaller cuts of under `most` edges. The last is a minimum one.

        Any cut parts some vertex from all earlier ones, so each is tested against those, in a random order, in which
        they are seldom far. A flow between sinks crosses no such cut on balance, and need not be cleared.
        """
        order = np.random.default_rng(0).permutation(self.graph.n).astype(np.int32)
        self.roles[order[0]], done = SINK, 1
        while done < len(order):
            batch = order[done : done + 1 + done // 16]  # each takes about as long
            passed, paths = _admit(self, batch, most)
            done += passed
            if paths < most:
                most = paths
                yield self.side()


@kernel
def _admit(flow: EdgeFlow, rows: np.ndarray, k: int) -> tuple[int, int]:
    """Make rows sinks, up to the first that has fewer than k paths. Return their number, and the last one's paths."""
    for i in range(len(rows)):
        paths = 0
        while paths < k and _send(flow, rows[i : i + 1])[0]:
            paths += 1
        flow.roles[rows[i]] = SINK
        if paths < k:
            return i + 1, paths
    return len(rows), k


@kernel
def _send(flow: EdgeFlow, starts: np.ndarray) -> tuple[bool, int]:
    """Send one unit to the nearest sink. Return whether one was reached, and the number of arcs read."""
    offsets, targets = flow.graph
    stamp = flow.stamp[0] = flow.stamp[0] + 1
    head, tail, work = 0, 0, 0
    for v in starts:
        flow.queue[tail], flow.marks[v], flow.parents[v], tail = v, stamp, -1, tail + 1
    while head < tail:
        v, head = flow.queue[head], head + 1
        work += offsets[v + 1] - offsets[v]
        for arc in range(offsets[v], offsets[v + 1]):
            u = targets[index(arc)]
            if flow.units[index(arc)] < 1 and flow.marks[index(u)] != stamp and flow.roles[index(u)] != SOURCE:
                flow.queue[tail], flow.marks[u], flow.parents[u], tail = u, stamp, v, tail + 1
                if flow.roles[u] == SINK:
                    while flow.parents[u] >= 0:
                        flow.units[_arc(flow.graph, flow.parents[u], u)] += 1
                        flow.units[_arc(flow.graph, u, flow.parents[u])] -= 1
                        u = flow.parents[u]
                    return True, work
    return False, work


@kernel(inline=True)
def _arc(graph: Pattern, u: int, v: int) -> int:
    """The place of the arc from u to v, by bisection."""
    low, high = graph.offsets[u], graph.offsets[u + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if graph.targets[middle] <= v else (low, middle)
    return low
