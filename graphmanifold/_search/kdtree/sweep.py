"""Search for all points at once, a leaf of queries at a time.

As in a dual-tree search (Gray and Moore, 2001), the tree is walked once for all queries of a leaf. Ours gathers the
points near the leaf's box into a pool, and the rest is vector code with few branches. Every `limit` here is a reduced
length.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.order import precedes
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch
from graphmanifold._search.kdtree.tree import LEAF_SIZE, ROOT, STACK_SIZE, Tree, reduced_to_node
from graphmanifold._search.lists import NeighborLists, Pairs
from graphmanifold._search.norms import Norm, accumulate, reduced_limit, reduced_to_points, to_length

POOL_IS_FULL = -1

_MOST_GUESSES = 4
"""The limits that are tried for one leaf."""
_MOST_LEFT = 2
"""For so few points of a leaf, a descent each is cheaper than another guess."""
_MOST_OVERSHOOT = 5
"""A point with this many times the near points that were aimed at is left undone, since ranking is quadratic."""


class Pool(NamedTuple):
    """Scratch space: the points near a leaf's box, and those of them that are near one query."""

    columns: np.ndarray
    """The coordinates of the pooled points, one coordinate to a row."""
    rows: np.ndarray
    reduced: np.ndarray
    """The reduced lengths from the query to the pooled points."""
    near_places: np.ndarray
    """Where in the pool the near points are. Once they are ranked, which of them has each rank."""
    near_rows: np.ndarray
    near_lengths: np.ndarray
    near_ranks: np.ndarray
    query: np.ndarray
    stack: np.ndarray


def make_pool(tree: Tree, capacity: int) -> Pool:
    """Room for `capacity` points, for one leaf more, and for the padding of vector loops."""
    d = len(tree.columns)
    size = min(capacity, len(tree.order)) + 2 * LEAF_SIZE
    rows, near_places, near_rows, near_ranks = np.empty((4, size), np.int64)
    reduced, near_lengths = np.empty((2, size))
    return Pool(
        columns=np.empty((d, size)),
        rows=rows,
        reduced=reduced,
        near_places=near_places,
        near_rows=near_rows,
        near_lengths=near_lengths,
        near_ranks=near_ranks,
        query=np.empty(d),
        stack=np.empty(STACK_SIZE, np.int64),
    )


@kernel
def _gather(norm: Norm, tree: Tree, low: np.ndarray, high: np.ndarray, limit: float, pool: Pool) -> int:
    """Pool every point that is within `limit` of a box. Return their number, or `POOL_IS_FULL`.

    Here and below, a candidate is always written, and the count moves on only if it passes. That needs no branch.
    """
    leaves = len(tree.starts) - 1
    reduced = pool.reduced
    places = pool.rows  # the places in the tree, until the last loop turns them into rows
    size = 0
    pool.stack[0] = ROOT
    top = 1
    while top:
        top -= 1
        node = pool.stack[top]
        if node < leaves:
            for child in 2 * node + 1, 2 * node:
                pool.stack[top] = child
                top += reduced_to_node(norm, tree, child, low, high) <= limit
            continue
        start = tree.starts[node - leaves]
        count = tree.starts[node - leaves + 1] - start
        if size + 2 * LEAF_SIZE > len(places):
            return POOL_IS_FULL
        for axis in range(len(low)):
            lowest, highest = low[axis], high[axis]
            for j in range(count):
                x = tree.columns[axis, index(start + j)]
                gap = max(max(lowest - x, x - highest), 0.0)
                so_far = reduced[j] if axis else 0.0
                reduced[j] = accumulate(norm, so_far, gap)
        for j in range(count):
            places[index(size)] = start + j
            size += reduced[j] <= limit
    for axis in range(len(low)):
        for j in range(size):
            pool.columns[axis, j] = tree.columns[axis, index(places[j])]
    for j in range(size):
        pool.rows[j] = tree.order[index(places[j])]
    return size


@kernel(inline=True)
def _select_near(norm: Norm, tree: Tree, place: int, limit: float, pool: Pool, size: int) -> int:
    """List the pooled points within `limit` of the tree's point at `place`, itself too. Return their number."""
    for axis in range(len(pool.query)):
        pool.query[axis] = tree.columns[axis, place]
    padded = (size + 15) & -16  # whole vectors, so that the loop has no remainder
    reduced_to_points(norm, pool.query, pool.columns, 0, padded, pool.reduced)
    count = 0
    for j in range(size):
        pool.near_places[index(count)] = j
        count += pool.reduced[j] <= limit
    for i in range(count):
        j = index(pool.near_places[i])
        pool.near_rows[i] = pool.rows[j]
        pool.near_lengths[i] = to_length(norm, pool.reduced[j])
    return count


@kernel(inline=True)
def _rank(pool: Pool, count: int) -> None:
    """The rank of each near point is the number of those that precede it. Counting needs no branch."""
    rows, lengths = pool.near_rows, pool.near_lengths
    padded = (count + 7) & -8
    for i in range(count, padded):
        lengths[i] = np.inf
    for i in range(count):
        row, length = rows[i], lengths[i]
        rank = 0
        for j in range(padded):
            rank += precedes(lengths[j], rows[j], length, row)
        pool.near_ranks[i] = rank


@kernel
def sweep_nearest(
    norm: Norm, tree: Tree, first: int, last: int, limit: float, pool: Pool, lists: NeighborLists, done: np.ndarray
) -> None:
    """Fill the lists of the points in some leaves where a guessed limit proves good, and mark their places done.

    If k others lie within the limit, with room for ties, they include the k nearest. So a poor guess only leaves
    a point undone. The guess follows the count of points that it takes in, which is best a little above k.
    """
    k = lists.rows.shape[1]
    leaves = len(tree.starts) - 1
    aim = k + 2.5 * np.sqrt(k) + 3  # the count varies by about its root
    for leaf in range(first, last):
        start, stop = tree.starts[leaf], tree.starts[leaf + 1]
        for _ in range(_MOST_GUESSES):
            size = _gather(norm, tree, tree.low[leaves + leaf], tree.high[leaves + leaf], limit, pool)
            if size == POOL_IS_FULL:
                limit /= 4
                continue
            tried = 0
            seen = 0
            left = 0
            for place in range(start, stop):
                if done[place]:
                    continue
                row = tree.order[place]
                _prefetch_list(lists, row)
                count = _select_near(norm, tree, place, limit, pool, size)
                if k < count <= _MOST_OVERSHOOT * aim:
                    done[place] = _write_list(norm, pool, count, row, limit, lists)
                tried += 1
                seen += count
                left += not done[place]
            is_finished = left <= _MOST_LEFT
            if tried == stop - start or not is_finished:
                damping = 0.6 if is_finished else 0.8
                limit *= (aim * tried / seen) ** damping
            if is_finished:
                break


@kernel(inline=True)
def _prefetch_list(lists: NeighborLists, row: int) -> None:
    """Rows come in the tree's order, so their lists lie scattered. Eight lengths fill one cache line."""
    k = lists.rows.shape[1]
    for place in range(row * k, (row + 1) * k + 7, 8):
        prefetch(lists.rows, place)
        prefetch(lists.lengths, place)


@kernel(inline=True)
def _write_list(norm: Norm, pool: Pool, count: int, own: int, limit: float, lists: NeighborLists) -> bool:
    """Write the nearest of the near points into the list of `own`. Return whether no other point can tie."""
    for i in range(count):
        pool.near_lengths[i] = np.inf if pool.near_rows[i] == own else pool.near_lengths[i]
    _rank(pool, count)
    by_rank = pool.near_places
    for i in range(count):
        by_rank[index(pool.near_ranks[i])] = i
    rows, lengths = lists.rows[own], lists.lengths[own]
    for rank in range(len(rows)):
        i = index(by_rank[rank])
        rows[rank] = pool.near_rows[i]
        lengths[rank] = pool.near_lengths[i]
    return reduced_limit(norm, lengths[-1]) <= limit


@kernel
def sweep_within(norm: Norm, tree: Tree, first: int, last: int, radius: float, pool: Pool, found: Pairs) -> int:
    """Write as many as fit of the arcs within a radius out of some leaves. Return their number, or `POOL_IS_FULL`."""
    sources, targets, lengths = found
    leaves = len(tree.starts) - 1
    limit = reduced_limit(norm, radius)
    count = 0
    for leaf in range(first, last):
        size = _gather(norm, tree, tree.low[leaves + leaf], tree.high[leaves + leaf], limit, pool)
        if size == POOL_IS_FULL:
            return POOL_IS_FULL
        for place in range(tree.starts[leaf], tree.starts[leaf + 1]):
            own = tree.order[place]
            for i in range(_select_near(norm, tree, place, limit, pool, size)):
                if count < len(sources):
                    sources[count] = own
                    targets[count] = pool.near_rows[i]
                    lengths[count] = pool.near_lengths[i]
                count += (pool.near_rows[i] != own) & (pool.near_lengths[i] <= radius)
    return count
