"""A forest as parent pointers, with the path queries that a dynamic minimum spanning forest needs.

A query walks its path in compiled code, where a link-cut tree would take logarithmic time. Edges compare as pairs do
everywhere: by (length, smaller end, larger end). So the *heaviest* edge of a path is unique, also among equal lengths.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.csr import CSR
from graphmanifold._core.order import pair_precedes
from graphmanifold._runtime.jit import kernel

NO_PARENT = -1
_UNVISITED = -2

NO_CYCLE = -1
"""An answer of `heaviest_in_cycle`: the ends of the pair lie in different trees."""
THE_PAIR = -2
"""An answer of `heaviest_in_cycle`: the pair itself is the heaviest."""

_FIRST_LIMIT = 16
"""The size at which `small_tree` first gives up a tree. Most deletes cut off a few vertices only."""


class RootedForest(NamedTuple):
    """For each vertex, its parent or `NO_PARENT`, and the length of the edge to that parent."""

    parents: np.ndarray
    lengths: np.ndarray


class Scratch(NamedTuple):
    """Working space for the queries. Each query has a new stamp, which marks its vertices, so nothing is cleared."""

    stamps: np.ndarray
    vertices: np.ndarray
    """A stack or a queue."""
    path_maxima: np.ndarray

    @classmethod
    def for_size(cls, n: int) -> "Scratch":
        """Space for a forest of n vertices. Stamps start at 1."""
        return cls(np.zeros(n, np.int64), np.empty(n, np.int32), np.empty(n))


def root_forest(network: CSR, tags: np.ndarray, level: int) -> RootedForest:
    """The forest of the edges that are tagged `level`. Each tree is rooted at its first vertex."""
    n = len(network.starts)
    forest = RootedForest(np.full(n, _UNVISITED, np.int32), np.zeros(n))
    _set_parents(network, tags, level, forest, np.empty(n, np.int32))
    return forest


@kernel
def _set_parents(network: CSR, tags: np.ndarray, level: int, forest: RootedForest, stack: np.ndarray) -> None:
    """A depth-first search. The edges hold no cycle, so every neighbour but the parent is a child."""
    for root in range(len(stack)):
        if forest.parents[root] != _UNVISITED:
            continue
        forest.parents[root] = NO_PARENT
        stack[0] = root
        size = 1
        while size:
            size -= 1
            v = stack[size]
            for place in range(network.starts[v], network.stops[v]):
                child = network.targets[place]
                if tags[place, 0] == level and child != forest.parents[v]:
                    forest.parents[child] = v
                    forest.lengths[child] = network.lengths[place]
                    stack[size] = child
                    size += 1


@kernel
def reroot(forest: RootedForest, v: int) -> int:
    """Make v the root of its tree, by reversing its path to the old root. Return the old root."""
    new_parent = NO_PARENT
    new_length = 0.0
    while v != NO_PARENT:
        old_parent = forest.parents[v]
        old_length = forest.lengths[v]
        forest.parents[v] = new_parent
        forest.lengths[v] = new_length
        new_parent = v
        new_length = old_length
        v = old_parent
    return new_parent


@kernel
def heaviest_in_cycle(forest: RootedForest, u: int, v: int, length: float, scratch: Scratch, stamp: int) -> int:
    """The heaviest edge in the cycle that the pair (u, v) closes, named by its child end; `THE_PAIR`; or `NO_CYCLE`.

    Both ends climb in turn. The first vertex that is reached twice is their lowest common ancestor.
    """
    climber, other = u, v
    ancestor = NO_PARENT
    while ancestor == NO_PARENT and (climber != NO_PARENT or other != NO_PARENT):
        if climber != NO_PARENT:
            if scratch.stamps[climber] == stamp:
                ancestor = climber
            scratch.stamps[climber] = stamp
            climber = forest.parents[climber]
        climber, other = other, climber
    if ancestor == NO_PARENT:
        return NO_CYCLE
    heaviest = THE_PAIR
    a, b = u, v  # with `length`, the heaviest edge so far
    for end in u, v:
        child = end
        while child != ancestor:
            parent = forest.parents[child]
            if pair_precedes(length, a, b, forest.lengths[child], child, parent):
                heaviest = child
                length = forest.lengths[child]
                a, b = child, parent
            child = parent
    return heaviest


@kernel(allocates=True)
def would_enter(
    forest: RootedForest, root: int, others: np.ndarray, lengths: np.ndarray, scratch: Scratch, stamp: int
) -> np.ndarray:
    """Whether each pair (root, other) is lighter than an edge on the path between its ends, or has no such path.

    A marked vertex knows the greatest length on its path to the root. So each climb stops at the first marked vertex,
    and no edge is walked twice, except to settle a tie.
    """
    scratch.stamps[root] = stamp
    scratch.path_maxima[root] = -1.0
    enters = np.empty(len(others), np.bool_)
    for i, other in enumerate(others):
        v = other
        depth = 0
        while v != NO_PARENT and scratch.stamps[v] != stamp:
            scratch.vertices[depth] = v
            depth += 1
            v = forest.parents[v]
        longest = np.inf if v == NO_PARENT else scratch.path_maxima[v]
        for v in scratch.vertices[:depth][::-1]:
            longest = max(longest, forest.lengths[v])
            scratch.stamps[v] = stamp
            scratch.path_maxima[v] = longest
        enters[i] = lengths[i] < longest or (lengths[i] == longest and _wins_tie(forest, root, other, longest))
    return enters


@kernel(inline=True)
def _wins_tie(forest: RootedForest, root: int, other: int, length: float) -> bool:
    """Whether the pair (root, other) is lighter than an edge on its path, by the full order of pairs."""
    v = other
    while v != root:
        if pair_precedes(length, root, other, forest.lengths[v], v, forest.parents[v]):
            return True
        v = forest.parents[v]
    return False


@kernel(allocates=True)
def small_tree(
    network: CSR, tags: np.ndarray, level: int, roots: np.ndarray, scratch: Scratch, stamp: int
) -> np.ndarray:
    """The vertices of about the smallest of some trees, its root first.

    Each tree is searched breadth first up to a limit, which doubles until one tree fits. So the work grows with the
    small tree, and not with the large ones.
    """
    queue = scratch.vertices
    limit = _FIRST_LIMIT
    while True:
        for root in roots:
            queue[0] = root
            scratch.stamps[root] = stamp
            head = 0
            tail = 1
            while head < tail <= limit:
                u = queue[head]
                head += 1
                for place in range(network.starts[u], network.stops[u]):
                    v = network.targets[place]
                    if tags[place, 0] == level and scratch.stamps[v] != stamp:
                        scratch.stamps[v] = stamp
                        queue[tail] = v
                        tail += 1
            if head == tail:
                return queue[:tail].copy()
            for place in range(tail):  # the next round searches this tree again
                scratch.stamps[queue[place]] = 0
        limit *= 2
