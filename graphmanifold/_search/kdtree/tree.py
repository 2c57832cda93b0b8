"""A balanced kd-tree (Friedman, Bentley and Finkel, 1977), and how it is built.

Ours is complete, so it needs no pointers: the root is node 1, and node i has the children 2i and 2i + 1. Each node has
the tight box of its points. Points are split at the median of (coordinate, row), which also sorts copies by row and
lets a search pass over most of them.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.order import precedes
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_each
from graphmanifold._search.norms import Norm, accumulate

LEAF_SIZE = 32
"""The most points in a leaf."""
ROOT = 1
STACK_SIZE = 64
"""A depth-first search holds at most one node for each level and one more, and a tree has fewer than 32 levels."""

_LEAVES_PER_TASK = 512


class Tree(NamedTuple):
    """The arrays of a kd-tree. A *place* is a position in `order`."""

    order: np.ndarray
    """The rows of the points, leaf by leaf."""
    columns: np.ndarray
    """Their coordinates in that order, one coordinate to a row."""
    starts: np.ndarray
    """The place where each leaf starts, and where the last one ends. Leaf j is node j + the number of leaves."""
    low: np.ndarray
    high: np.ndarray
    """The corners of each node's box."""
    least_row: np.ndarray
    """The smallest row in each node, which wins its ties."""


def build_tree(points: np.ndarray) -> Tree:
    """Build the tree of some points, on threads."""
    n, d = points.shape
    depth = (max(n - 1, 0) // LEAF_SIZE).bit_length()
    leaves = 2**depth
    tree = Tree(
        order=np.arange(n, dtype=np.int32),
        columns=np.empty((d, n), points.dtype),
        starts=np.arange(leaves + 1) * n // leaves,
        low=np.empty((2 * leaves, d)),
        high=np.empty((2 * leaves, d)),
        least_row=np.empty(2 * leaves, np.int32),
    )
    keys = np.empty(n)

    def split_all(width: int, until: int) -> None:
        run_each(lambda first: _split(tree, points, keys, first, width, until), range(0, leaves, width))

    width = leaves
    while width > _LEAVES_PER_TASK:  # one level at a time, until a subtree is one short task
        split_all(width, width // 2)
        width //= 2
    split_all(width, 1)
    _fit_branches(tree)
    return tree


@kernel
def _split(tree: Tree, points: np.ndarray, keys: np.ndarray, first: int, width: int, until: int) -> None:
    """Halve the subtree of `width` leaves from leaf `first` on, until the parts have `until` leaves."""
    last = first + width
    while width > until:
        for leaf in range(first, last, width):
            start, stop = tree.starts[leaf], tree.starts[leaf + width]
            middle = tree.starts[leaf + width // 2]
            rows = tree.order[start:stop]
            values = keys[start:stop]
            axis = _widest_axis(points, rows)
            for i in range(len(rows)):
                values[i] = points[index(rows[i]), axis]
            _quickselect(values, rows, middle - start)
        width //= 2
    if until == 1:
        for leaf in range(first, last):
            _fit_leaf(tree, points, leaf)


@kernel
def _widest_axis(points: np.ndarray, rows: np.ndarray) -> int:
    """The axis along which some points spread most. It is judged on a sample: a poor choice costs only time."""
    sample_size = 16 if len(rows) < 2048 else 128
    step = 1 + len(rows) // sample_size
    widest = 0
    widest_spread = -1.0
    for axis in range(points.shape[1]):
        low, high = np.inf, -np.inf
        for i in range(0, len(rows), step):
            low = min(low, points[rows[i], axis])
            high = max(high, points[rows[i], axis])
        if high - low > widest_spread:
            widest = axis
            widest_spread = high - low
    return widest


@kernel
def _quickselect(values: np.ndarray, rows: np.ndarray, count: int) -> None:
    """Move the `count` first of the (value, row) pairs to the front.

    All pairs before `low` precede those from there to `high`, and these precede the rest. The partition is Lomuto's,
    without branches: every pair is swapped, and the boundary moves on only for one that precedes the pivot.
    """
    low, high = 0, len(rows)
    seed = len(rows)
    while low < count < high:
        seed = (seed * 48271 + 11) % 2147483647  # a linear congruential generator
        pivot = _choose_pivot(values, low, high, count, seed)
        pivot_value, pivot_row = values[pivot], rows[pivot]
        last = high - 1
        values[pivot], rows[pivot] = values[last], rows[last]
        boundary = low
        for i in range(low, last):
            value, row = values[index(i)], rows[index(i)]
            values[index(i)], rows[index(i)] = values[index(boundary)], rows[index(boundary)]
            values[index(boundary)], rows[index(boundary)] = value, row
            boundary += precedes(value, row, pivot_value, pivot_row)
        values[last], rows[last] = values[boundary], rows[boundary]
        values[boundary], rows[boundary] = pivot_value, pivot_row
        if boundary < count:
            low = boundary + 1
        else:
            high = boundary


@kernel(inline=True)
def _choose_pivot(values: np.ndarray, low: int, high: int, count: int, seed: int) -> int:
    """Of three places drawn at random, the one whose rank is likely nearest to `count`."""
    size = high - low
    least = low + seed % size
    middle = low + (seed >> 5) % size
    greatest = low + (seed * 7919 >> 9) % size
    if values[least] >= values[middle]:
        least, middle = middle, least
    if values[middle] >= values[greatest]:
        middle, greatest = greatest, middle
    if values[least] >= values[middle]:
        least, middle = middle, least
    if 4 * (count - low) < size:
        return least
    if 4 * (high - count) < size:
        return greatest
    return middle


@kernel
def _fit_leaf(tree: Tree, points: np.ndarray, leaf: int) -> None:
    """Copy a leaf's coordinates into the tree, and find its box and its least row."""
    node = leaf + len(tree.starts) - 1
    start, stop = tree.starts[leaf], tree.starts[leaf + 1]
    for axis in range(points.shape[1]):
        low, high = np.inf, -np.inf
        for place in range(start, stop):
            x = points[tree.order[place], axis]
            tree.columns[axis, place] = x
            low = min(low, x)
            high = max(high, x)
        tree.low[node, axis] = low
        tree.high[node, axis] = high
    tree.least_row[node] = len(tree.order)
    for row in tree.order[start:stop]:
        tree.least_row[node] = min(tree.least_row[node], row)


@kernel
def _fit_branches(tree: Tree) -> None:
    """Find the box and the least row of every inner node, from the leaves up."""
    leaves = len(tree.starts) - 1
    for node in range(leaves - 1, 0, -1):
        left, right = 2 * node, 2 * node + 1
        tree.least_row[node] = min(tree.least_row[left], tree.least_row[right])
        for axis in range(tree.low.shape[1]):
            tree.low[node, axis] = min(tree.low[left, axis], tree.low[right, axis])
            tree.high[node, axis] = max(tree.high[left, axis], tree.high[right, axis])


@kernel(inline=True)
def reduced_to_node(norm: Norm, tree: Tree, node: int, low: np.ndarray, high: np.ndarray) -> float:
    """A bound from below on the reduced length between the box from `low` to `high` and any point of a node."""
    reduced = 0.0
    for axis in range(len(low)):
        gap = max(tree.low[index(node), axis] - high[axis], low[axis] - tree.high[index(node), axis])
        reduced = accumulate(norm, reduced, max(gap, 0.0))
    return reduced
