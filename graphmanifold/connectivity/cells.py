"""A sparse cut of one connected graph, in a few passes over it.

The graph is coarsened to cells around random seeds. The cells are swept in the order of each of the first
eigenvectors of their Laplacian, and a maximum flow through the cells along the best cut then makes it exact there.
"""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.edge_flow import FREE, SINK, SOURCE, EdgeFlow
from graphmanifold._linalg.eigen import smallest_eigenpairs
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch
from graphmanifold._views.weights import laplacian, scale
from graphmanifold.connectivity.reading import Pattern

_CELLS = 1024
_VECTORS = 4


def sparse_cut(graph: Pattern, least: int) -> np.ndarray | None:
    """One side, as a mask, of a cut with few edges for the sizes of its sides; None if none leaves `least` on each."""
    seeds = np.sort(np.random.default_rng(0).permutation(graph.n)[:_CELLS]).astype(np.int32)
    cells = walk(graph, seeds)[0]
    links, sizes = sparse.csr_array(_count_links(graph, cells, len(seeds))).astype(float), np.bincount(cells)
    if (found := _sweep(links, sizes, least)) is None:
        return None
    order, count = found
    is_left = np.argsort(order) < count
    is_free = np.where(is_left, links @ ~is_left, links @ is_left) > 0
    # Each side keeps its far end, so that the flow cannot shrink it below the least size, or to under half.
    for side in order[:count], order[count:][::-1]:
        is_free[side[: np.searchsorted(np.cumsum(sizes[side]), max(least, sizes[side].sum() // 2)) + 1]] = False
    flow = EdgeFlow.of(graph)
    flow.roles[:] = np.where(is_free, FREE, np.where(is_left, SOURCE, SINK))[cells]
    is_start = is_left & ~is_free & (links @ (is_free | ~is_left) > 0)
    # A cut that outruns the budget is wide, and no bottleneck.
    exact = flow.separate(np.flatnonzero(is_start[cells]), budget=2 * len(graph.targets) + 2**21)
    return is_left[cells] if exact is None else exact


def _sweep(links: sparse.csr_array, sizes: np.ndarray, least: int) -> tuple[np.ndarray, int] | None:
    """An order of the cells, and how many of them make the side with the least ratio of cut to |A|·|B|."""
    m, roots, edges = len(sizes), np.sqrt(sizes), sparse.triu(links, format="coo")
    matrix = scale(laplacian(links, "unnormalized"), 1 / roots, 1 / roots)
    best, found = np.inf, None
    for vector in smallest_eigenpairs(matrix, roots, min(_VECTORS, m - 1), order=2).vectors.T:
        order = np.argsort(vector / roots, kind="stable")
        first, last = np.sort(np.argsort(order)[np.array(edges.coords)], axis=0)
        cuts = np.cumsum(np.bincount(first, edges.data, m) - np.bincount(last, edges.data, m))[:-1]
        left = np.cumsum(sizes[order])[:-1]
        right = sizes.sum() - left
        ratios = np.where(np.minimum(left, right) >= least, cuts / left / right, np.inf)
        if ratios.min() < best:
            best, found = ratios.min(), (order, int(ratios.argmin()) + 1)
    return found


@kernel(allocates=True)
def walk(graph: Pattern, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Breadth first from all seeds at once: for each vertex, the number of its seed, and the steps from there."""
    n, tail = len(graph.offsets) - 1, len(seeds)
    cells, steps, queue = np.full(n, -1, np.int32), np.zeros(n, np.int32), np.empty(n, np.int32)
    for i, v in enumerate(seeds):
        cells[v], queue[i] = i, v
    for head in range(n):
        v = queue[head]
        prefetch(graph.offsets, queue[min(head + 16, tail - 1)])
        prefetch(graph.targets, graph.offsets[queue[min(head + 8, tail - 1)]])
        for arc in range(graph.offsets[v], graph.offsets[v + 1]):
            u = graph.targets[index(arc)]
            if cells[index(u)] < 0:
                cells[u], steps[u], queue[tail], tail = cells[v], steps[v] + 1, u, tail + 1
    return cells, steps


@kernel(allocates=True)
def _count_links(graph: Pattern, cells: np.ndarray, m: int) -> np.ndarray:
    links = np.zeros((m, m), np.int32)
    for v in range(len(cells)):
        for arc in range(graph.offsets[v], graph.offsets[v + 1]):
            other = cells[index(graph.targets[index(arc)])]
            if other != cells[v]:
                links[cells[v], other] += 1
    return links
