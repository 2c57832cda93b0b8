"""A sparse cut of one connected graph: a spectral sweep (Hagen and Kahng, 1992), improved by a maximum flow.

Ours sweeps a coarse graph, so that it takes only a few passes over the real one. Each coarse vertex is a *region*, the
vertices nearest to one random seed. The regions are swept in the order of each of the first eigenvectors of their
Laplacian. A maximum flow through the regions along the best cut then makes it exact there.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.edge_flow import FREE, SINK, SOURCE, EdgeFlow
from graphmanifold._algorithms.voronoi import nearest_seeds
from graphmanifold._core.csr import CSR
from graphmanifold._linalg.eigen import smallest_eigenpairs
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._views.weights import laplacian, scale

_REGIONS = 1024
"""A side of 2% of the graph still has 20 regions, and their eigenvectors cost little."""
_VECTORS = 4
"""The first eigenvector may run along a long sheet, and miss a small part that hangs on it."""
_FLOW_PASSES = 2
_FLOW_EXTRA_ARCS = 2**21
"""The flow may read the graph `_FLOW_PASSES` times, and this much more. A cut that needs more is no bottleneck."""


class _CoarseGraph(NamedTuple):
    weights: sparse.csr_array
    """The number of edges between each two regions."""
    sizes: np.ndarray
    """The number of vertices in each."""


class _Sweep(NamedTuple):
    order: np.ndarray
    """Of the regions."""
    n_left: int
    """The cut comes after this many."""


def sparse_cut(graph: CSR, min_size: int) -> np.ndarray | None:
    """One side, as a mask, of a cut with few edges for the sizes of its sides; None if none has sides of `min_size`."""
    seeds = np.sort(np.random.default_rng(0).permutation(graph.n_rows)[:_REGIONS]).astype(np.int32)
    regions, _ = nearest_seeds(graph, seeds)
    weights = sparse.csr_array(_count_edges_between(graph, regions, len(seeds))).astype(float)
    coarse = _CoarseGraph(weights, np.bincount(regions))
    sweep = _best_sweep(coarse, min_size)
    if sweep is None:
        return None

    is_left = np.argsort(sweep.order) < sweep.n_left
    roles = _roles(coarse, sweep, is_left, min_size)
    is_source = roles == SOURCE
    is_outer_source = is_source & (weights @ ~is_source > 0)
    flow = EdgeFlow.of(graph)
    flow.roles[:] = roles[regions]
    budget = _FLOW_PASSES * len(graph.targets) + _FLOW_EXTRA_ARCS
    improved = flow.minimum_cut(np.flatnonzero(is_outer_source[regions]), budget)
    return is_left[regions] if improved is None else improved


def _best_sweep(coarse: _CoarseGraph, min_size: int) -> _Sweep | None:
    """The sweep cut with the least ratio of its edges to |A|·|B|."""
    weights, sizes = coarse
    n_regions = len(sizes)
    root_sizes = np.sqrt(sizes)
    matrix = scale(laplacian(weights, "unnormalized"), 1 / root_sizes, 1 / root_sizes)
    vectors = smallest_eigenpairs(matrix, root_sizes, min(_VECTORS, n_regions - 1), order=2).vectors
    edges = sparse.triu(weights, format="coo")
    best = None
    best_ratio = np.inf
    for vector in vectors.T:
        order = np.argsort(vector / root_sizes, kind="stable")
        places = np.argsort(order)
        # An edge is in every cut from its first end's place up to its last end's.
        first, last = np.sort(places[np.array(edges.coords)], axis=0)
        changes = np.bincount(first, edges.data, n_regions) - np.bincount(last, edges.data, n_regions)
        cut_sizes = np.cumsum(changes)[:-1]
        left_sizes = np.cumsum(sizes[order])[:-1]
        right_sizes = sizes.sum() - left_sizes
        is_allowed = np.minimum(left_sizes, right_sizes) >= min_size
        ratios = np.where(is_allowed, cut_sizes / left_sizes / right_sizes, np.inf)
        if ratios.min() < best_ratio:
            best_ratio = ratios.min()
            best = _Sweep(order, int(ratios.argmin()) + 1)
    return best


def _roles(coarse: _CoarseGraph, sweep: _Sweep, is_left: np.ndarray, min_size: int) -> np.ndarray:
    """The role of each region in the flow: free if it touches the cut, and otherwise a source or a sink by its side."""
    weights, sizes = coarse
    is_free = np.where(is_left, weights @ ~is_left, weights @ is_left) > 0
    left = sweep.order[: sweep.n_left]
    right = sweep.order[sweep.n_left :]
    # Each side keeps its far end, so that the flow cannot shrink it below the least size, or to under half.
    for from_far_end in left, right[::-1]:
        kept_size = max(min_size, sizes[from_far_end].sum() // 2)
        n_kept = np.searchsorted(np.cumsum(sizes[from_far_end]), kept_size) + 1
        is_free[from_far_end[:n_kept]] = False
    roles = np.where(is_left, SOURCE, SINK)
    roles[is_free] = FREE
    return roles


@kernel(allocates=True)
def _count_edges_between(graph: CSR, regions: np.ndarray, n_regions: int) -> np.ndarray:
    """The dense matrix of the number of edges between each two different regions."""
    counts = np.zeros((n_regions, n_regions), np.int32)
    for v in range(len(regions)):
        for arc in range(graph.starts[v], graph.stops[v]):
            other = regions[index(graph.targets[index(arc)])]
            if other != regions[v]:
                counts[regions[v], other] += 1
    return counts
