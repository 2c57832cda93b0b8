"""The k nearest of one query at a time, by branch and bound (Friedman, Bentley and Finkel, 1977).

Ours also takes a radius, exclusions and labels. A node whose points all have the query's label is passed over as a
whole, as in the dual-tree Borůvka algorithm (March, Ram and Gray, 2010).
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.order import insert, precedes
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.kdtree.tree import LEAF_SIZE, ROOT, STACK_SIZE, Tree, reduced_to_node
from graphmanifold._search.lists import DELETED, MIXED, Exclusions, NeighborLists, is_allowed
from graphmanifold._search.norms import Norm, reduced_limit, reduced_to_points, to_length

_NEAR_LIMIT = 1 - 1e-9
"""A node whose bound is above this share of the limit may hold only ties, so its least row is looked at too."""


class _Scratch(NamedTuple):
    stack: np.ndarray
    """The nodes that are still to be visited."""
    bounds: np.ndarray
    """The reduced length from the query to each of them."""
    reduced: np.ndarray
    """The reduced lengths to the points of one leaf."""


@kernel
def label_nodes(tree: Tree, labels: np.ndarray, out: np.ndarray) -> None:
    """Give each node the label that all its points share, apart from deleted ones, or else `MIXED`."""
    leaves = len(tree.starts) - 1
    for leaf in range(leaves):
        label = DELETED
        for row in tree.order[tree.starts[leaf] : tree.starts[leaf + 1]]:
            if labels[row] != label:
                label = _common_label(label, labels[row])
                if label == MIXED:
                    break
        out[leaves + leaf] = label
    for node in range(leaves - 1, 0, -1):
        out[node] = _common_label(out[2 * node], out[2 * node + 1])


@kernel(inline=True)
def _common_label(a: int, b: int) -> int:
    if (a == b) | (a == DELETED):
        return b
    return a if b == DELETED else MIXED


@kernel(inline=True)
def _has_others(node_label: int, own: int) -> bool:
    return (node_label != own) & (node_label != DELETED)


@kernel(allocates=True)
def descend_all(
    norm: Norm,
    tree: Tree,
    node_labels: np.ndarray,
    points: np.ndarray,
    queries: np.ndarray,
    exclusions: Exclusions,
    lists: NeighborLists,
) -> int:
    """Fill the lists of some queries, which are rows of `points`. Return the number of leaves that were scanned."""
    scratch = _Scratch(np.empty(STACK_SIZE, np.int64), np.empty(STACK_SIZE), np.empty(LEAF_SIZE))
    box = np.empty((2, points.shape[1]))
    scanned = 0
    for start in range(0, len(queries), LEAF_SIZE):
        batch = queries[start : start + LEAF_SIZE]
        if _may_find_any(norm, tree, node_labels, points, batch, exclusions, lists, box, scratch.stack):
            for query in batch:
                scanned += _descend(norm, tree, node_labels, points[query], query, exclusions, lists, scratch)
    return scanned


@kernel
def _may_find_any(
    norm: Norm,
    tree: Tree,
    node_labels: np.ndarray,
    points: np.ndarray,
    batch: np.ndarray,
    exclusions: Exclusions,
    lists: NeighborLists,
    box: np.ndarray,
    stack: np.ndarray,
) -> bool:
    """False if a batch of queries has one label, and no leaf with another is within their radius of their box.

    That is so for most of a cluster that seeks its nearest other cluster.
    """
    own = exclusions.own[batch[0]]
    low, high = box[0], box[1]
    for axis in range(points.shape[1]):
        low[axis] = high[axis] = points[batch[0], axis]
    radius = 0.0
    for query in batch:
        radius = max(radius, lists.lengths[query, -1])
        if exclusions.own[query] != own or radius == np.inf:
            return True
        for axis, x in enumerate(points[query]):
            low[axis] = min(low[axis], x)
            high[axis] = max(high[axis], x)
    leaves = len(tree.starts) - 1
    limit = reduced_limit(norm, radius)
    stack[0] = ROOT
    top = 1
    while top:
        top -= 1
        node = stack[top]
        if _has_others(node_labels[node], own) and reduced_to_node(norm, tree, node, low, high) <= limit:
            if node >= leaves:
                return True
            stack[top] = 2 * node
            stack[top + 1] = 2 * node + 1
            top += 2
    return False


@kernel
def _descend(
    norm: Norm,
    tree: Tree,
    node_labels: np.ndarray,
    point: np.ndarray,
    query: int,
    exclusions: Exclusions,
    lists: NeighborLists,
    scratch: _Scratch,
) -> int:
    """Depth first, nearer child first. A node is passed over only if nothing in it can precede the last entry."""
    stack, bounds, reduced = scratch
    rows, lengths = lists.rows[query], lists.lengths[query]
    leaves = len(tree.starts) - 1
    own = exclusions.own[query]
    limit = reduced_limit(norm, lengths[-1])
    scanned = 0
    stack[0] = ROOT
    bounds[0] = 0.0
    top = 1
    while top:
        top -= 1
        node = stack[top]
        bound = bounds[top]
        if bound > limit or not _has_others(node_labels[node], own):
            continue
        if bound >= limit * _NEAR_LIMIT:
            least_length = to_length(norm, bound)
            if not precedes(least_length, tree.least_row[node], lengths[-1], rows[-1]):
                continue
        if node < leaves:
            left, right = 2 * node, 2 * node + 1
            to_left = reduced_to_node(norm, tree, left, point, point)
            to_right = reduced_to_node(norm, tree, right, point, point)
            is_right_nearer = precedes(to_right, tree.least_row[right], to_left, tree.least_row[left])
            stack[top] = right - is_right_nearer  # the further child, chosen without a branch
            bounds[top] = max(to_left, to_right)
            stack[top + 1] = left + is_right_nearer
            bounds[top + 1] = min(to_left, to_right)
            top += 2
            continue
        start = tree.starts[node - leaves]
        size = tree.starts[node - leaves + 1] - start
        reduced_to_points(norm, point, tree.columns, start, size, reduced)
        scanned += 1
        for j in range(size):
            if reduced[j] <= limit:
                row = tree.order[start + j]
                length = to_length(norm, reduced[j])
                if precedes(length, row, lengths[-1], rows[-1]) and is_allowed(exclusions, query, row):
                    insert(rows, lengths, row, length)
                    limit = reduced_limit(norm, lengths[-1])
    return scanned
