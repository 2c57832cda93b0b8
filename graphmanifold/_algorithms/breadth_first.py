"""Breadth-first search: the vertices within some hops, and the layers that tell how thick a graph is.

The layers are a rooted level structure. Its root is found as by George and Liu, but with two searches only: the second
starts where the first ended, which is on the rim of the graph.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch

UNSEEN = 0
SEARCHED = 2
"""A vertex's stamp counts the searches that have seen it. No search enters a vertex whose stamp is this or higher."""


class Layers(NamedTuple):
    """A breadth-first search from the rim of each component."""

    order: np.ndarray
    """The vertices, layer by layer. Neighbours are near each other in it."""
    depth: int
    """The number of layers."""
    width: int
    """The most vertices in one layer. Each layer is a separator, so this predicts how much elimination fills in."""


def pattern(matrix: sparse.csr_array) -> CSR:
    """The arcs of a matrix without their lengths, which would cost a copy."""
    return CSR.packed(matrix.indptr, matrix.indices, np.empty(0))


def view(matrix: sparse.csr_array) -> CSR:
    """A matrix as a graph that is only read. Unlike `CSR.from_scipy`, it does not copy arcs that are read-only."""
    offsets = matrix.indptr.astype(np.int64, copy=False)
    return CSR(offsets[:-1], offsets[1:], matrix.indices.astype(np.int32, copy=False), matrix.data)


def layers(matrix: sparse.csr_array) -> Layers:
    """Search the pattern of a symmetric matrix."""
    n = matrix.shape[0]
    order = np.arange(n, dtype=np.int32)
    queue = np.empty(n + 1, np.int32)
    layer_ends = np.empty(2 * n, np.int32)
    n_layers = sort_into_layers(pattern(matrix), order, queue, layer_ends, np.full(n, UNSEEN, np.uint8))
    sizes = np.diff(layer_ends[:n_layers], prepend=0)
    return Layers(order, depth=int(np.count_nonzero(sizes)), width=int(sizes.max()))


@kernel
def sort_into_layers(
    graph: CSR, part: np.ndarray, queue: np.ndarray, layer_ends: np.ndarray, stamps: np.ndarray
) -> int:
    """Sort some vertices into layers, in place. Write where each layer ends, and return the number of layers.

    An empty layer stands between two components, so an edge never skips a layer. The stamps of `part` go from `UNSEEN`
    to `SEARCHED`; those of its other neighbours must be higher. `queue` has one place more than `part`, and is left
    with a copy of it. `layer_ends` has twice as many places.
    """
    n_layers = 0
    for stamp in range(UNSEEN + 1, SEARCHED + 1):
        head = tail = n_layers = 0
        last_unseen = len(part) - 1
        while head < len(part):
            if head == tail:  # a new component starts
                while stamps[part[last_unseen]] >= stamp:
                    last_unseen -= 1
                layer_ends[n_layers] = tail
                n_layers += tail > 0
                queue[tail] = part[last_unseen]
                stamps[part[last_unseen]] = stamp
                tail += 1
            layer = queue[head:tail]
            layer_ends[n_layers] = tail
            n_layers += 1
            head = tail
            for i, v in enumerate(layer):
                prefetch(graph.starts, layer[min(i + 16, len(layer) - 1)])
                prefetch(graph.targets, graph.starts[layer[min(i + 8, len(layer) - 1)]])
                for u in graph.targets[graph.starts[v] : graph.stops[v]]:
                    # Without a branch: every neighbour is written, and only an unseen one moves the tail on.
                    seen = stamps[index(u)]
                    stamps[index(u)] = max(seen, stamp)
                    queue[index(tail)] = u
                    tail += seen < stamp
        for i in range(len(part)):
            part[i] = queue[i]
    return n_layers


def within_hops(edges: sparse.csr_array, rows: np.ndarray, hops: int) -> np.ndarray:
    """The rising rows that a path of at most `hops` edges joins to one of `rows`."""
    n = edges.shape[0]
    queue = np.empty(n, np.int64)
    count = _search_hops(view(edges), rows, min(hops, n), queue, np.zeros(n, bool))
    return np.sort(queue[:count])


@kernel
def _search_hops(graph: CSR, rows: np.ndarray, hops: int, queue: np.ndarray, is_seen: np.ndarray) -> int:
    """Put the vertices within `hops` of `rows` in the queue, and return their number."""
    head = tail = 0
    for u in rows:
        if not is_seen[u]:
            is_seen[u] = True
            queue[tail] = u
            tail += 1
    for _ in range(hops):
        layer = queue[head:tail]
        head = tail
        for v in layer:
            for u in graph.targets[graph.starts[v] : graph.stops[v]]:
                if not is_seen[u]:
                    is_seen[u] = True
                    queue[tail] = u
                    tail += 1
    return tail
