"""The tree, and how it is built.

It is complete, so it needs no pointers: the root is node 1, and node i has the children 2i and 2i + 1. Points are
split at the median of (coordinate, row), which also sorts copies by row and lets a search pass over most of them.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.order import precedes
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_each
from graphmanifold._search.formulas import Formula, add

LEAF = 32
"""The most points in a leaf."""


class Tree(NamedTuple):
    order: np.ndarray
    """The rows of the points, leaf by leaf."""
    columns: np.ndarray
    """Their coordinates in that order, one coordinate to a row."""
    starts: np.ndarray
    """Where each leaf starts, and the last one ends. Leaf j is node j + the number of leaves."""
    low: np.ndarray
    high: np.ndarray
    """The corners of each node's tight box."""
    least: np.ndarray
    """The smallest row in each node."""


def build_tree(points: np.ndarray) -> Tree:
    n, d = points.shape
    depth = (max(n - 1, 0) // LEAF).bit_length()
    leaves = 1 << depth
    order, keys = np.arange(n, dtype=np.int32), np.empty(n)
    starts = np.arange(leaves + 1) * n >> depth
    low, high, least = np.empty((2 * leaves, d)), np.empty((2 * leaves, d)), np.empty(2 * leaves, np.int32)
    tree = Tree(order, np.empty((d, n), points.dtype), starts, low, high, least)

    def split(task: tuple[int, int, int]) -> None:
        _split(tree, points, keys, *task)

    width = leaves
    while width > 512:  # one level at a time, until a subtree is one short task
        run_each(split, [(first, width, width // 2) for first in range(0, leaves, width)])
        width //= 2
    run_each(split, [(first, width, 1) for first in range(0, leaves, width)])
    _fit_branches(tree)
    return tree


@kernel
def _split(tree: Tree, points: np.ndarray, keys: np.ndarray, first: int, width: int, until: int) -> None:
    """Halve the `width` leaves from `first` on, until the parts have `until` leaves."""
    last = first + width
    while width > until:
        for leaf in range(first, last, width):
            start, stop = tree.starts[leaf], tree.starts[leaf + width]
            rows, values = tree.order[start:stop], keys[start:stop]
            axis = _widest_axis(points, rows)
            for i in range(len(rows)):
                values[i] = points[index(rows[i]), axis]
            _select(values, rows, tree.starts[leaf + width // 2] - start)
        width //= 2
    if until == 1:
        for leaf in range(first, last):
            _fit_leaf(tree, points, leaf)


@kernel
def _widest_axis(points: np.ndarray, rows: np.ndarray) -> int:
    """Judged on a sample: a poor choice costs time, never exactness."""
    widest, best, step = 0, -1.0, 1 + len(rows) // (16 if len(rows) < 2048 else 128)
    for axis in range(points.shape[1]):
        low, high = np.inf, -np.inf
        for i in range(0, len(rows), step):
            low, high = min(low, points[rows[i], axis]), max(high, points[rows[i], axis])
        if high - low > best:
            widest, best = axis, high - low
    return widest


@kernel
def _select(values: np.ndarray, rows: np.ndarray, count: int) -> None:
    """Move the `count` first of the (value, row) pairs to the front: quickselect, partitioning without branches."""
    low, high, seed = 0, len(rows), len(rows)
    while low < count < high:
        # Of three pivots drawn at random, take the one whose rank is likely nearest to `count`.
        seed = (seed * 48271 + 11) % 2147483647
        size = high - low
        a, b, c = low + seed % size, low + (seed >> 5) % size, low + (seed * 7919 >> 9) % size
        a, b = (a, b) if values[a] < values[b] else (b, a)
        b, c = (b, c) if values[b] < values[c] else (c, b)
        a, b = (a, b) if values[a] < values[b] else (b, a)
        pivot = a if 4 * (count - low) < size else c if 4 * (high - count) < size else b
        value, row, high = values[pivot], rows[pivot], high - 1
        values[pivot], rows[pivot], split = values[high], rows[high], low
        for i in range(low, high):
            x, r = values[index(i)], rows[index(i)]
            values[index(i)], rows[index(i)] = values[index(split)], rows[index(split)]
            values[index(split)], rows[index(split)] = x, r
            split += precedes(x, r, value, row)
        values[high], rows[high] = values[split], rows[split]
        values[split], rows[split] = value, row
        low, high = (split + 1, high + 1) if split < count else (low, split)


@kernel
def _fit_leaf(tree: Tree, points: np.ndarray, leaf: int) -> None:
    node, start, stop = leaf + len(tree.starts) - 1, tree.starts[leaf], tree.starts[leaf + 1]
    for axis in range(points.shape[1]):
        low, high = np.inf, -np.inf
        for i in range(start, stop):
            x = tree.columns[axis, i] = points[tree.order[i], axis]
            low, high = min(low, x), max(high, x)
        tree.low[node, axis], tree.high[node, axis] = low, high
    tree.least[node] = len(tree.order)
    for row in tree.order[start:stop]:
        tree.least[node] = min(tree.least[node], row)


@kernel
def _fit_branches(tree: Tree) -> None:
    for node in range(len(tree.starts) - 2, 0, -1):
        tree.least[node] = min(tree.least[2 * node], tree.least[2 * node + 1])
        for axis in range(tree.low.shape[1]):
            tree.low[node, axis] = min(tree.low[2 * node, axis], tree.low[2 * node + 1, axis])
            tree.high[node, axis] = max(tree.high[2 * node, axis], tree.high[2 * node + 1, axis])


@kernel(inline=True)
def total_to_node(formula: Formula, tree: Tree, node: int, low: np.ndarray, high: np.ndarray) -> float:
    """The least total between the box from `low` to `high` and any point of a node."""
    total = 0.0
    for axis in range(len(low)):
        gap = max(tree.low[index(node), axis] - high[axis], low[axis] - tree.high[index(node), axis])
        total = add(formula, total, max(gap, 0.0))
    return total
