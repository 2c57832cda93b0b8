"""Deciding candidates on a long thin graph, where a search runs far along a curve or all the way round it.

The candidates of one stretch all depend on the rest of the curve in much the same way. So after costly searches, the
rest is contracted to a few vertices, in a way that can only lose paths or only gain them, and that small graph settles
others of the stretch. With stretches of about √n points, the work is about n^1.5. A candidate's length is its number.
"""

import threading

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from graphmanifold._algorithms.union_find import find_root
from graphmanifold._algorithms.vertex_flow import WORK, Flow, empty_flow, is_cut, lacks_paths
from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold.builders._updating.links import network_of


def ranks_along(arcs: Arcs) -> np.ndarray:
    """Each vertex's place in a breadth-first walk of a connected graph. On a curve, neighbours get near places."""
    n = arcs.n_rows
    matrix, ranks = sparse.csr_array((arcs.lengths, arcs.targets, arcs.offsets), shape=(n, n)), np.empty(n, np.int32)
    ranks[breadth_first_order(matrix, 0, return_predecessors=False)] = np.arange(n)
    return ranks


def lack_paths_along(n: int, ends: np.ndarray, k: int, stretch: int) -> np.ndarray:
    """Whether each candidate, a column of `ends`, lacks k paths over the earlier. Exact for any vertex order."""
    m, scratch = ends.shape[1], threading.local()
    network, needed = network_of(Arcs.from_edges(n, ends[0], ends[1], np.arange(m))), np.zeros(m, bool)

    def work(start: int, stop: int) -> None:
        flow = scratch.flow = scratch.flow if hasattr(scratch, "flow") else empty_flow(n)
        touching = np.unique(network.lengths[network.starts[start] : network.stops[stop - 1]].astype(np.int64))
        # In a random order, the last to be searched splits the others in time as quickselect's pivot does.
        pending = np.random.default_rng(0).permutation(touching[ends[:, touching].min(axis=0) >= start])
        margin, budget = 3 * int(np.ptp(ends[:, touching], axis=0).max()), m
        while (done := _decide(network, ends.take(pending, 1), pending, k, flow, needed, budget)) < len(pending):
            last, pending = pending[done - 1], pending[done:]
            if done * k * stretch > budget:  # these searches cost less than one across the small graph
                continue
            kept = np.zeros(n, bool)
            kept[max(start - margin, 0) : stop + margin] = True
            names, small = _bounding_network(ends, last, needed[last], kept, k, flow)
            is_tried, other = (pending < last) == needed[last], empty_flow(len(names))
            renamed = np.searchsorted(names, ends.take(pending[is_tried], 1)).astype(np.int32)
            other.state[WORK] = m  # for the contraction
            _decide(small, renamed, pending[is_tried], k, other, needed, 2**62)
            # Plain searches get a share of that work before the next try, which bounds the loss if none helps.
            pending, budget = pending[~is_tried | (needed[pending] != needed[last])], int(other.state[WORK]) // 4

    run_chunks(work, n, stretch, "Testing candidates")
    return needed


def _bounding_network(
    ends: np.ndarray, last: int, lacks: bool, kept: np.ndarray, k: int, flow: Flow
) -> tuple[np.ndarray, CSR]:
    """The kept vertices and the contracted rest, after the search for `last`; and the old number of each vertex.

    If that search found k paths, each piece of them outside becomes one vertex. A later candidate that has k paths here
    has them in the whole graph. Otherwise its cut is kept too, and each component outside becomes k twins, so that it
    lets all paths through. An earlier candidate that lacks paths here lacks them in the whole graph.
    """
    n, groups = len(kept), np.arange(len(kept))
    _contract(ends, last, lacks, kept, flow, groups)
    numbers = np.flatnonzero(kept[ends[0]] | kept[ends[1]])
    pairs = groups[ends[:, numbers]]
    leaves = ~kept[pairs].all(axis=0)
    twins = [pairs[:, leaves] + i * n * ~kept[pairs[:, leaves]] for i in range(1, k if lacks else 1)]
    names, renamed = np.unique(np.hstack([pairs, *twins]).ravel(), return_inverse=True)
    (u, v), numbers = renamed.reshape(2, -1), np.concatenate([numbers, np.tile(numbers[leaves], len(twins))])
    return names, network_of(Arcs.from_edges(len(names), u, v, numbers))


@kernel
def _contract(ends: np.ndarray, last: int, lacks: bool, kept: np.ndarray, flow: Flow, groups: np.ndarray) -> None:
    for v in range(len(kept)):
        kept[v] |= lacks and is_cut(flow, v)
    for number in range(last):
        u, v = ends[0, number], ends[1, number]
        if not (kept[u] or kept[v]) and (lacks or flow.links[1, u] == v or flow.links[1, v] == u):
            groups[find_root(groups, u)] = find_root(groups, v)
    for v in range(len(groups)):
        groups[v] = find_root(groups, v)


@kernel
def _decide(
    network: CSR, ends: np.ndarray, numbers: np.ndarray, k: int, flow: Flow, needed: np.ndarray, budget: int
) -> int:
    """Decide candidates until the work is over the budget. Return how many; the last one's search stays in `flow`."""
    start = flow.state[WORK]
    for i in range(len(numbers)):
        if flow.state[WORK] - start > budget:
            return i
        needed[numbers[i]] = lacks_paths(network, ends[0, i], ends[1, i], float(numbers[i]), k, flow)
    return len(numbers)
