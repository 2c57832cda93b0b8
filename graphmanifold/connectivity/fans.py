"""Minimum vertex cuts, by Even's method (1975) over the disjoint-path search of `KVertexConnected`.

Put the vertices in any order. A cut of fewer than k vertices either parts two of the first k, or parts some later
vertex from all earlier ones outside the cut. So the first k are tested in pairs, and each later one for a *fan* of k
paths to earlier ones. In a random order the j-th vertex finds those among about k·n/j vertices, whatever the shape of
the graph, so that all the searches together take about k²·log n passes over it.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from graphmanifold._algorithms.vertex_flow import ALWAYS, Flow, count_paths, empty_flow, is_cut
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import int64, kernel
from graphmanifold.connectivity.reading import Pattern


class Fans:
    """A graph with a sink, vertex n, to which each vertex has an arc that stays hidden until it is admitted.

    The search runs from both ends, and stops when either is spent. From the sink it would have to read every
    admitted vertex, so that end is given a blind alley instead, too long to be spent first.
    """

    def __init__(self, graph: Pattern) -> None:
        n, self.graph = graph.n, graph
        alley = np.arange(n + 1, 2 * n + 3)
        targets = np.r_[np.insert(graph.targets, graph.offsets[:-1], n), alley].astype(np.int32)
        bounds = np.r_[graph.offsets + np.arange(n + 1), len(graph.targets) + alley, len(targets)]
        starts = bounds[:-1] + (np.arange(len(bounds) - 1) < n)
        self.network = CSR(starts, bounds[1:].copy(), targets, np.zeros(len(targets)))
        self.flow = empty_flow(len(starts))

    def between(self, a: int, b: int, most: int) -> np.ndarray | None:
        """A minimum cut between two rows, apart from their own edge, if it has fewer than `most` vertices."""
        return self._cut() if count_paths(self.network, int(a), int(b), ALWAYS, most, self.flow) < most else None

    def cuts(self, most: int) -> Iterator[np.ndarray]:
        """Ever smaller cuts of under `most` vertices, which is at most the least degree. The last is a minimum one."""
        graph = self.graph
        first = graph.neighbors(int(graph.degrees.argmin()))[:most]  # near each other, so that their paths are short
        for a, b in itertools.combinations(first, 2):
            if b not in graph.neighbors(a) and (cut := self.between(a, b, most)) is not None:
                most = len(cut)
                yield cut
        self.network.starts[first] -= 1
        order = np.random.default_rng(0).permutation(np.delete(np.arange(graph.n), first))
        while len(order):
            batch = order[: 1 + (graph.n - len(order)) // 16]  # each takes about as long
            passed = _admit(self.network, batch, graph.n, most, self.flow)
            order = order[passed:]
            if passed < len(batch):
                most = len(cut := self._cut())
                yield cut

    def _cut(self) -> np.ndarray:
        mask = np.empty(self.graph.n, bool)
        _mark_cut(self.flow, mask)
        return np.flatnonzero(mask)


@kernel
def _admit(network: CSR, rows: np.ndarray, sink: int, k: int, flow: Flow) -> int:
    """Admit rows until one has no fan of k paths, and return their number."""
    for i in range(len(rows)):
        if count_paths(network, int64(rows[i]), sink, (np.inf, 0), k, flow) < k:
            return i
        network.starts[rows[i]] -= 1
    return len(rows)


@kernel
def _mark_cut(flow: Flow, mask: np.ndarray) -> None:
    for v in range(len(mask)):
        mask[v] = is_cut(flow, v)
