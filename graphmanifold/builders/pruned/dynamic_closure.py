"""Triadic closure under change, by deleting and deriving again, as for a recursive view in a database.

Each accepted edge has a *depth*. That of a seed is 0. Any other is *supported* by a triangle whose two other edges have
smaller depths. Support therefore cannot run in a circle, and the edges that have a depth are just the closure of the
seeds. After a change, the edges that have lost all support are rejected first, and then those that have some are
accepted. Unlike the textbook method, which deletes all that depended on a loss, this stops where other support holds.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, int32, kernel
from graphmanifold.builders._updating.dynamic_graph import find

SEED = 0
REJECTED = 2**30
"""The depth of an edge that is not accepted. It is above every real one."""

_FIRST_DEGREE = 64
"""The arrays for one vertex's edges start at this size, and grow when they must."""


class Scratch(NamedTuple):
    """Working space, with one entry for each vertex. Between calls, `ranks` and `is_waiting` are all zero."""

    ranks: np.ndarray
    """The rank, counted from 1, of the edge to each vertex in the list that is being looked at."""
    is_waiting: np.ndarray
    stack: np.ndarray

    @classmethod
    def for_size(cls, n: int) -> "Scratch":
        """Space for a graph of n vertices."""
        return cls(np.zeros(n, np.int32), np.zeros(n, bool), np.zeros(n, np.int32))


def reject_unsupported(network: CSR, depths: np.ndarray, changed: np.ndarray, scratch: Scratch) -> np.ndarray:
    """Reject the edges that lack support since those at some distinct vertices changed. Return more such vertices."""
    return _propagate(network, depths, changed, True, scratch)


def accept_supported(network: CSR, depths: np.ndarray, changed: np.ndarray, scratch: Scratch) -> np.ndarray:
    """Accept the edges that have support since those at some distinct vertices changed. Return more such vertices."""
    return _propagate(network, depths, changed, False, scratch)


@kernel(allocates=True)
def _propagate(network: CSR, depths: np.ndarray, changed: np.ndarray, is_losing: bool, scratch: Scratch) -> np.ndarray:
    """A worklist of vertices. `depths` has an entry for each arc, and both arcs of an edge always agree.

    Every edge whose state is wrong has an end that is waiting: a triangle that holds an edge has its other edges at
    that edge's ends, so only those ends need another look when it changes.
    """
    ranks, is_waiting, stack = scratch
    visited = [int32(0)][:0]  # an empty list of int32
    support = np.empty(_FIRST_DEGREE, np.int32)
    queue = np.empty(_FIRST_DEGREE, np.int32)
    size = 0
    for v in changed:
        is_waiting[v] = True
        stack[size] = v
        size += 1
    while size:
        size -= 1
        i = stack[size]
        is_waiting[i] = False
        start = network.starts[i]
        degree = network.stops[i] - start
        if degree >= len(support):
            support = np.empty(2 * degree, np.int32)
            queue = np.empty(2 * degree, np.int32)
        support[: degree + 1].fill(REJECTED)
        if is_losing:
            _find_best_support(network, depths, i, ranks, support)
        else:
            _find_new_support(network, depths, i, ranks, support, queue)
        for rank in range(1, degree + 1):
            place = start + rank - 1
            depth = depths[place]
            if is_losing and SEED < depth < REJECTED and support[rank] >= depth:
                new_depth = REJECTED
            elif not is_losing and depth == REJECTED and support[rank] < REJECTED:
                new_depth = support[rank] + 1
            else:
                continue
            j = network.targets[place]
            depths[place] = new_depth
            depths[find(network, j, i)] = new_depth
            for v in i, j:
                if not is_waiting[v]:
                    is_waiting[v] = True
                    stack[size] = v
                    size += 1
                    visited.append(v)
    return np.array(visited, np.int32)


@kernel(inline=True)
def _find_best_support(network: CSR, depths: np.ndarray, i: int, ranks: np.ndarray, support: np.ndarray) -> None:
    """For each edge of i, by rank: over all its triangles, the least of the larger depth of the two other edges.

    `support[0]` takes the paths that close no triangle, which spares the inner loop a branch.
    """
    start = network.starts[i]
    stop = network.stops[i]
    needs_support = False
    for place in range(start, stop):
        ranks[network.targets[place]] = place - start + 1
        needs_support |= SEED < depths[place] < REJECTED
    if needs_support:
        for place in range(start, stop):
            via = network.targets[place]
            depth = depths[place]
            if depth < REJECTED:
                for onward in range(network.starts[via], network.stops[via]):
                    rank = index(ranks[index(network.targets[index(onward)])])
                    support[rank] = min(support[rank], max(depth, depths[index(onward)]))
    for place in range(start, stop):
        ranks[network.targets[place]] = 0


@kernel(inline=True)
def _find_new_support(
    network: CSR, depths: np.ndarray, i: int, ranks: np.ndarray, support: np.ndarray, queue: np.ndarray
) -> None:
    """For each rejected edge of i, by rank: the larger depth of the two other edges of the first triangle found.

    It is a breadth-first search among the edges of i. The queue holds those that are accepted or have found support,
    and `ranks` only those that have not.
    """
    start = network.starts[i]
    stop = network.stops[i]
    head = 0
    tail = 0
    for place in range(start, stop):  # without a branch: only an accepted edge moves the tail on
        rank = place - start + 1
        is_rejected = depths[place] == REJECTED
        ranks[network.targets[place]] = rank * is_rejected
        queue[tail] = rank
        tail += not is_rejected
    while head < tail < stop - start:
        via_rank = queue[head]
        head += 1
        via_place = start + via_rank - 1
        via = network.targets[via_place]
        depth = min(depths[via_place], support[via_rank] + 1)  # the depth that it has, or is about to get
        for onward in range(network.starts[via], network.stops[via]):
            j = index(network.targets[index(onward)])
            found = ranks[j]
            if found and depths[index(onward)] < REJECTED:
                support[found] = max(depth, depths[index(onward)])
                ranks[j] = 0
                queue[tail] = found
                tail += 1
    for place in range(start, stop):
        ranks[network.targets[place]] = 0
