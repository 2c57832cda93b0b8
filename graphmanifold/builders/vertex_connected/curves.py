"""Deciding candidates on a long thin graph, where a search runs far along a curve or all the way round it.

The curve is cut into *segments*. The candidates of one segment all depend on the rest of the curve in much the same
way. So after a costly search, for the *pivot*, the rest is contracted to a few vertices:

- If the pivot has k paths, each piece of them outside the segment becomes one vertex, and all else there is dropped.
  That can only lose paths. So a later candidate that has k paths in the small graph has them in the whole one.
- If it lacks them, its cut is kept, and each component outside becomes k twins, which let all paths through. That can
  only gain paths. So an earlier candidate that lacks paths in the small graph lacks them in the whole one.

Either way, a candidate is settled if the small graph gives it the pivot's answer. The others wait for another pivot.
With segments of about √n points, the work is about n^1.5.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from graphmanifold._algorithms.union_find import find_all_roots, find_root
from graphmanifold._algorithms.vertex_flow import (
    SUCCESSOR,
    FlowPerThread,
    VertexFlow,
    empty_flow,
    is_in_cut,
    lacks_paths,
)
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.threads import run_chunks

# These change the time, and never the graph.
_LEAST_POINTS = 2000
"""On a shorter curve, plain searches are quicker."""
_EDGES_PER_SEGMENT = 16
"""A graph is thin if a segment is as long as this many of its median edges."""
_MARGIN_EDGES = 3
"""Beyond each end of a segment, the span of this many of its longest candidates stays uncontracted."""
_PLAIN_SHARE = 4
"""Plain searches get a quarter of a contraction's work before the next one, which bounds the loss if none helps."""
_NO_LIMIT = 2**62


def numbered_graph(n: int, u: np.ndarray, v: np.ndarray, numbers: np.ndarray) -> CSR:
    """The graph of some candidates, in which the length of each is its number in their order.

    A search needs only that order, and so it stays the same, ties included, however the vertices are renumbered.
    """
    arcs = Arcs.from_edges(n, u, v, numbers)
    return CSR.packed(arcs.offsets, arcs.targets, arcs.lengths)


def breadth_first_ranks(graph: CSR) -> np.ndarray:
    """Each vertex's place in a breadth-first search of a connected graph. On a curve, neighbours get near places."""
    n = graph.n_rows
    ranks = np.empty(n, np.int32)
    ranks[breadth_first_order(graph.to_scipy(), 0, return_predecessors=False)] = np.arange(n)
    return ranks


def segment_size(n: int) -> int:
    """About √n balances the n/size contractions, each a pass over the graph, against the searches of the small ones."""
    return int(3 * n**0.5)


def is_long_curve(n: int, ends: np.ndarray) -> bool:
    """Whether segments pay. `ends` has a column for each candidate, with the `breadth_first_ranks` of its ends."""
    return n >= _LEAST_POINTS and bool(_EDGES_PER_SEGMENT * np.median(np.abs(ends[0] - ends[1])) <= segment_size(n))


class _Curve(NamedTuple):
    graph: CSR
    """The `numbered_graph` of the candidates."""
    ends: np.ndarray
    k: int
    is_edge: np.ndarray
    """The answers. That of a candidate which is still pending means nothing."""


def decide_along_curve(n: int, ends: np.ndarray, k: int, size: int) -> np.ndarray:
    """Whether each candidate, a column of `ends`, lacks k paths over the earlier ones.

    A segment is `size` consecutive vertices. The result is exact for any numbering of the vertices.
    """
    n_candidates = ends.shape[1]
    graph = numbered_graph(n, ends[0], ends[1], np.arange(n_candidates))
    curve = _Curve(graph, ends, k, np.zeros(n_candidates, bool))
    per_thread = FlowPerThread(n)

    def work(start: int, stop: int) -> None:
        _decide_segment(curve, start, stop, size, per_thread.flow)

    run_chunks(work, n, size, "Testing candidates")
    return curve.is_edge


def _decide_segment(curve: _Curve, start: int, stop: int, size: int, flow: VertexFlow) -> None:
    """Decide the candidates whose smaller end is in a segment."""
    graph, ends, k, is_edge = curve
    touching = np.unique(graph.lengths[graph.starts[start] : graph.stops[stop - 1]].astype(np.int64))
    margin = _MARGIN_EDGES * int(np.ptp(ends[:, touching], axis=0).max())
    uncontracted = slice(max(start - margin, 0), stop + margin)
    # In a random order, a pivot splits the others into earlier and later ones as quickselect's does.
    pending = np.random.default_rng(0).permutation(touching[ends[:, touching].min(axis=0) >= start])
    budget = len(is_edge)
    while True:
        n_decided = _decide_in_turn(graph, ends.take(pending, axis=1), pending, k, flow, is_edge, budget)
        if n_decided == len(pending):
            return
        pivot = pending[n_decided - 1]
        pending = pending[n_decided:]
        is_costly = n_decided * k * size <= budget  # a search cost more than one across the small graph would
        if is_costly:
            pending, work = _settle_like_pivot(curve, pivot, pending, uncontracted, flow)
            budget = work // _PLAIN_SHARE


def _settle_like_pivot(
    curve: _Curve, pivot: int, pending: np.ndarray, uncontracted: slice, flow: VertexFlow
) -> tuple[np.ndarray, int]:
    """Try the pending candidates in the small graph. Return those that are still pending, and the work in arcs."""
    _, ends, k, is_edge = curve
    is_kept = np.zeros(curve.graph.n_rows, bool)
    is_kept[uncontracted] = True
    old_vertices, small = _contracted_graph(ends, pivot, is_edge[pivot], is_kept, k, flow)

    is_tried = pending < pivot if is_edge[pivot] else pending > pivot
    tried = pending[is_tried]
    small_ends = np.searchsorted(old_vertices, ends.take(tried, axis=1)).astype(np.int32)
    small_flow = empty_flow(small.n_rows)
    small_flow.state.arcs_scanned = len(is_edge)  # the contraction has read every candidate
    _decide_in_turn(small, small_ends, tried, k, small_flow, is_edge, _NO_LIMIT)

    is_settled = is_tried & (is_edge[pending] == is_edge[pivot])
    return pending[~is_settled], int(small_flow.state.arcs_scanned)


def _contracted_graph(
    ends: np.ndarray, pivot: int, pivot_is_edge: bool, is_kept: np.ndarray, k: int, flow: VertexFlow
) -> tuple[np.ndarray, CSR]:
    """The old number of each vertex of the small graph, rising, and that graph. `flow` holds the pivot's search."""
    n = len(is_kept)
    contracted_to = np.arange(n, dtype=np.int32)
    _contract(ends, pivot, pivot_is_edge, is_kept, flow, contracted_to)
    find_all_roots(contracted_to, contracted_to)
    numbers = np.flatnonzero(is_kept[ends[0]] | is_kept[ends[1]])
    pairs = contracted_to[ends[:, numbers]].astype(np.int64)

    if pivot_is_edge:  # the twins of a contracted vertex v are v + n, v + 2n, …, and each has all of its edges
        is_leaving = ~is_kept[pairs].all(axis=0)
        leaving = pairs[:, is_leaving]
        step = np.where(is_kept[leaving], 0, n)
        pairs = np.hstack([pairs, *(leaving + twin * step for twin in range(1, k))])
        numbers = np.concatenate([numbers, np.tile(numbers[is_leaving], k - 1)])

    old_vertices, renumbered = np.unique(pairs.ravel(), return_inverse=True)
    u, v = renumbered.reshape(2, -1)
    return old_vertices, numbered_graph(len(old_vertices), u, v, numbers)


@kernel
def _contract(
    ends: np.ndarray, pivot: int, pivot_is_edge: bool, is_kept: np.ndarray, flow: VertexFlow, parents: np.ndarray
) -> None:
    """In a union-find, join the vertices that are not kept: along all earlier candidates, or only the pivot's paths."""
    if pivot_is_edge:
        for v in range(len(is_kept)):
            is_kept[v] |= is_in_cut(flow, v)
    for number in range(pivot):
        u, v = ends[0, number], ends[1, number]
        if is_kept[u] or is_kept[v]:
            continue
        if pivot_is_edge or flow.path_neighbors[SUCCESSOR, u] == v or flow.path_neighbors[SUCCESSOR, v] == u:
            parents[find_root(parents, u)] = find_root(parents, v)


@kernel
def _decide_in_turn(
    graph: CSR, ends: np.ndarray, numbers: np.ndarray, k: int, flow: VertexFlow, is_edge: np.ndarray, budget: int
) -> int:
    """Decide candidates until over `budget` arcs are scanned. Return how many; the last search stays in `flow`."""
    scanned_before = flow.state.arcs_scanned
    for i in range(len(numbers)):
        if flow.state.arcs_scanned - scanned_before > budget:
            return i
        is_edge[numbers[i]] = lacks_paths(graph, ends[0, i], ends[1, i], float(numbers[i]), k, flow)
    return len(numbers)
