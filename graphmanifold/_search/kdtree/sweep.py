"""A leaf of queries at a time: the tree is walked once for all of them, and the rest is straight-line vector code."""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.order import precedes
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch
from graphmanifold._search.formulas import Formula, add, ceiling, finish, totals_to
from graphmanifold._search.kdtree.tree import LEAF, Tree, total_to_node
from graphmanifold._search.lists import NeighborLists


class Pool(NamedTuple):
    """Scratch space: the points near a box, and those of them that are near one query."""

    columns: np.ndarray
    rows: np.ndarray
    totals: np.ndarray
    near_rows: np.ndarray
    near_lengths: np.ndarray
    ranks: np.ndarray
    point: np.ndarray
    nodes: np.ndarray


def make_pool(tree: Tree, capacity: int) -> Pool:
    d, size = len(tree.columns), min(capacity, len(tree.order)) + 2 * LEAF
    rows, near_rows, ranks = np.empty((3, size), np.int64)
    totals, near_lengths = np.empty((2, size))
    return Pool(np.empty((d, size)), rows, totals, near_rows, near_lengths, ranks, np.empty(d), np.empty(64, np.int64))


@kernel
def _gather(formula: Formula, tree: Tree, low: np.ndarray, high: np.ndarray, reach: float, pool: Pool) -> int:
    """Pool every point whose total to a box is at most `reach`. Return their number, or −1 if they do not fit."""
    leaves, size, top, totals = len(tree.starts) - 1, 0, 1, pool.totals
    pool.nodes[0] = 1
    while top:
        top -= 1
        node = pool.nodes[top]
        if node < leaves:
            for child in 2 * node + 1, 2 * node:
                pool.nodes[top] = child
                top += total_to_node(formula, tree, child, low, high) <= reach
            continue
        start = tree.starts[node - leaves]
        m = tree.starts[node - leaves + 1] - start
        if size + 2 * LEAF > len(pool.rows):
            return -1
        for axis in range(len(low)):
            lowest, highest = low[axis], high[axis]
            for j in range(m):
                x = tree.columns[axis, index(start + j)]
                totals[j] = add(formula, totals[j] if axis else 0.0, max(max(lowest - x, x - highest), 0.0))
        for j in range(m):
            pool.rows[index(size)] = start + j
            size += totals[j] <= reach
    for axis in range(len(low)):
        for j in range(size):
            pool.columns[axis, j] = tree.columns[axis, index(pool.rows[j])]
    for j in range(size):
        pool.rows[j] = tree.order[index(pool.rows[j])]
    return size


@kernel(inline=True)
def _sift(formula: Formula, tree: Tree, place: int, reach: float, pool: Pool, size: int) -> int:
    """List the pooled points whose total to the tree's point at `place` is at most `reach`, itself among them."""
    for axis in range(len(pool.point)):
        pool.point[axis] = tree.columns[axis, place]
    totals_to(formula, pool.point, pool.columns, 0, (size + 15) & -16, pool.totals)
    m = 0
    for j in range(size):
        pool.ranks[index(m)] = j
        m += pool.totals[j] <= reach
    for i in range(m):
        j = index(pool.ranks[i])
        pool.near_rows[i], pool.near_lengths[i] = pool.rows[j], finish(formula, pool.totals[j])
    return m


@kernel(inline=True)
def _rank(pool: Pool, m: int) -> None:
    """The rank of each listed point is the number of those that precede it. Counting needs no branch."""
    rows, lengths = pool.near_rows, pool.near_lengths
    padded = (m + 7) & -8
    for i in range(m, padded):
        lengths[i] = np.inf
    for i in range(m):
        row, length, rank = rows[i], lengths[i], 0
        for j in range(padded):
            rank += precedes(lengths[j], rows[j], length, row)
        pool.ranks[i] = rank


@kernel
def sweep_nearest(
    formula: Formula,
    tree: Tree,
    first: int,
    last: int,
    reach: float,
    pool: Pool,
    lists: NeighborLists,
    done: np.ndarray,
) -> None:
    """Fill the lists of the points in some leaves, where a guess of their reach proves good, and mark them done.

    If k others lie within the reach, with room for ties, they include the k nearest. So a poor guess only leaves
    a point undone. The guess follows the count of points that it takes in, which is best a little above k.
    """
    k, leaves = lists.rows.shape[1], len(tree.starts) - 1
    aim = k + 2.5 * np.sqrt(k) + 3
    for leaf in range(first, last):
        start, stop = tree.starts[leaf], tree.starts[leaf + 1]
        for _ in range(4):
            size = _gather(formula, tree, tree.low[leaves + leaf], tree.high[leaves + leaf], reach, pool)
            if size < 0:
                reach /= 4
                continue
            tried, seen, left = 0, 0, 0
            for place in range(start, stop):
                if not done[place]:
                    _prefetch_list(lists, tree.order[place])
                    m = _sift(formula, tree, place, reach, pool, size)
                    done[place] = k < m <= 5 * aim and _write(formula, pool, m, tree.order[place], reach, lists)
                    tried, seen, left = tried + 1, seen + m, left + (not done[place])
            if tried == stop - start or left > 2:
                reach *= (aim * tried / seen) ** (0.6 if left <= 2 else 0.8)
            if left <= 2:
                break


@kernel(inline=True)
def _prefetch_list(lists: NeighborLists, row: int) -> None:
    k = lists.rows.shape[1]
    for place in range(row * k, (row + 1) * k + 7, 8):
        prefetch(lists.rows, place), prefetch(lists.lengths, place)


@kernel(inline=True)
def _write(formula: Formula, pool: Pool, m: int, own: int, reach: float, lists: NeighborLists) -> bool:
    """Write the nearest of the listed points into the list of `own`. Return whether no other point can tie."""
    for i in range(m):
        pool.near_lengths[i] = np.inf if pool.near_rows[i] == own else pool.near_lengths[i]
    _rank(pool, m)
    for i in range(m):
        pool.totals[index(pool.ranks[i])] = i
    rows, lengths = lists.rows[own], lists.lengths[own]
    for rank in range(len(rows)):
        i = index(pool.totals[rank])
        rows[rank], lengths[rank] = pool.near_rows[i], pool.near_lengths[i]
    return ceiling(formula, lengths[-1]) <= reach


@kernel
def sweep_within(
    formula: Formula, tree: Tree, first: int, last: int, radius: float, pool: Pool, found: tuple[np.ndarray, ...]
) -> int:
    """Count the arcs within a radius out of the points in some leaves, and write as many as fit in `found`."""
    sources, targets, lengths = found
    leaves, reach, count = len(tree.starts) - 1, ceiling(formula, radius), 0
    for leaf in range(first, last):
        size = _gather(formula, tree, tree.low[leaves + leaf], tree.high[leaves + leaf], reach, pool)
        if size < 0:
            return -1
        for place in range(tree.starts[leaf], tree.starts[leaf + 1]):
            own = tree.order[place]
            for i in range(_sift(formula, tree, place, reach, pool, size)):
                if count < len(sources):
                    sources[count], targets[count], lengths[count] = own, pool.near_rows[i], pool.near_lengths[i]
                count += (pool.near_rows[i] != own) & (pool.near_lengths[i] <= radius)
    return count
