"""Minimum vertex cuts, by Even's method (1975) over the disjoint-path search of `vertex_flow`.

Put the vertices in any order. A cut of fewer than k vertices either separates two of the first k, or separates some
later vertex from all earlier ones outside the cut. So the first k are tested in pairs, and each later one for k
disjoint paths to a sink that is joined to the earlier ones.

Ours takes the later vertices in a random order. The j-th then finds its paths among about k·n/j vertices, whatever the
shape of the graph, so that all the searches together take about k²·log n passes over it.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from graphmanifold._algorithms.edge_flow import batch_size
from graphmanifold._algorithms.vertex_flow import AFTER_ALL_PAIRS, VertexFlow, count_paths, empty_flow, is_in_cut
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import int64, kernel


class VertexCuts:
    """Finds the vertex cuts of a packed graph that holds both arcs of every edge."""

    def __init__(self, graph: CSR) -> None:
        self.graph = graph
        self.network = _with_sink(graph)
        self.flow = empty_flow(self.network.n_rows)

    def between(self, a: int, b: int, limit: int) -> np.ndarray | None:
        """A minimum cut between two rows, apart from their own edge, if it has fewer than `limit` vertices."""
        n_paths = count_paths(self.network, int(a), int(b), AFTER_ALL_PAIRS, limit, self.flow)
        return self._last_cut() if n_paths < limit else None

    def smaller_cuts(self, limit: int) -> Iterator[np.ndarray]:
        """Ever smaller cuts of under `limit` vertices, which is at most the least degree. The last is a minimum one."""
        graph = self.graph
        n = sink = graph.n_rows
        first = graph.neighbors(int(graph.degrees.argmin()))[:limit]  # near each other, so that their paths are short
        for a, b in itertools.combinations(first, 2):
            if b in graph.neighbors(a):
                continue
            cut = self.between(a, b, limit)
            if cut is not None:
                limit = len(cut)
                yield cut

        self.network.starts[first] -= 1  # join them to the sink
        untested = np.random.default_rng(0).permutation(np.delete(np.arange(n), first))
        while len(untested):
            batch = untested[: batch_size(n - len(untested), len(untested))]
            n_passed = _join_to_sink(self.network, batch, sink, limit, self.flow)
            untested = untested[n_passed:]
            if n_passed < len(batch):
                cut = self._last_cut()
                limit = len(cut)
                yield cut

    def _last_cut(self) -> np.ndarray:
        """The rows of the cut at which the last search failed."""
        mask = np.empty(self.graph.n_rows, bool)
        _mark_cut(self.flow, mask)
        return np.flatnonzero(mask)


def _with_sink(graph: CSR) -> CSR:
    """The graph with a sink, vertex n. Each vertex has an arc to it just before its row, hidden until its start falls.

    A search runs from both ends, and stops when either is exhausted. From the sink it would have to read every vertex
    joined so far. So the sink's only arc leads into a dead-end path instead, too long to be exhausted first.
    """
    n = sink = graph.n_rows
    dead_end = np.arange(n + 1, 2 * n + 3)
    targets = np.concatenate([np.insert(graph.targets, graph.starts, sink), dead_end], dtype=np.int32)
    shifts = np.arange(1, n + 1)  # the arcs to the sink up to each row
    path_offsets = len(graph.targets) + np.arange(n, 2 * n + 3)  # one arc each, from the sink on; the last has none
    starts = np.concatenate([graph.starts + shifts, path_offsets])
    stops = np.concatenate([graph.stops + shifts, path_offsets[1:], path_offsets[-1:]])
    return CSR(starts, stops, targets, np.zeros(len(targets)))


@kernel
def _join_to_sink(network: CSR, rows: np.ndarray, sink: int, k: int, flow: VertexFlow) -> int:
    """Join rows to the sink, until one has fewer than k disjoint paths to it. Return how many were joined."""
    for i in range(len(rows)):
        if count_paths(network, int64(rows[i]), sink, AFTER_ALL_PAIRS, k, flow) < k:
            return i
        network.starts[rows[i]] -= 1
    return len(rows)


@kernel
def _mark_cut(flow: VertexFlow, mask: np.ndarray) -> None:
    for v in range(len(mask)):
        mask[v] = is_in_cut(flow, v)
