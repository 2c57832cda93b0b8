"""One query at a time, down the tree: the general search, with labels, exclusions and a radius."""

import numpy as np

from graphmanifold._core.order import insert, precedes
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.formulas import Formula, ceiling, finish, totals_to
from graphmanifold._search.kdtree.tree import LEAF, Tree, total_to_node
from graphmanifold._search.lists import DELETED, Exclusions, NeighborLists, is_allowed

MIXED = -2
"""The label of a node whose points have several."""


@kernel
def label_nodes(tree: Tree, labels: np.ndarray, out: np.ndarray) -> None:
    leaves = len(tree.starts) - 1
    for leaf in range(leaves):
        label = DELETED
        for row in tree.order[tree.starts[leaf] : tree.starts[leaf + 1]]:
            if labels[row] != label:
                label = _joined(label, labels[row])
                if label == MIXED:
                    break
        out[leaves + leaf] = label
    for node in range(leaves - 1, 0, -1):
        out[node] = _joined(out[2 * node], out[2 * node + 1])


@kernel(inline=True)
def _joined(a: int, b: int) -> int:
    return b if (a == b) | (a == DELETED) else a if b == DELETED else MIXED


@kernel(inline=True)
def _has_others(label: int, own: int) -> bool:
    return (label != own) & (label != DELETED)


@kernel(allocates=True)
def descend_all(
    formula: Formula,
    tree: Tree,
    node_labels: np.ndarray,
    points: np.ndarray,
    queries: np.ndarray,
    exclusions: Exclusions,
    lists: NeighborLists,
) -> int:
    """Fill the lists of some queries, and return the number of leaves that were scanned."""
    scratch = np.empty(64, np.int64), np.empty(64), np.empty(LEAF)
    box, scanned = np.empty((2, points.shape[1])), 0
    for start in range(0, len(queries), LEAF):
        run = queries[start : start + LEAF]
        if not _is_hopeless(formula, tree, node_labels, points, run, exclusions, lists, box, scratch[0]):
            for query in run:
                scanned += _descend(formula, tree, node_labels, points[query], query, exclusions, lists, scratch)
    return scanned


@kernel
def _is_hopeless(
    formula: Formula,
    tree: Tree,
    node_labels: np.ndarray,
    points: np.ndarray,
    run: np.ndarray,
    exclusions: Exclusions,
    lists: NeighborLists,
    box: np.ndarray,
    nodes: np.ndarray,
) -> bool:
    """Whether a run of queries has one label, and no leaf with another is in reach of their box.

    That is so for most of a cluster that seeks its nearest other cluster.
    """
    own, radius = exclusions.own[run[0]], 0.0
    for axis in range(points.shape[1]):
        box[0, axis] = box[1, axis] = points[run[0], axis]
    for query in run:
        radius = max(radius, lists.lengths[query, -1])
        if exclusions.own[query] != own or radius == np.inf:
            return False
        for axis, x in enumerate(points[query]):
            box[0, axis], box[1, axis] = min(box[0, axis], x), max(box[1, axis], x)
    nodes[0], top, limit = 1, 1, ceiling(formula, radius)
    while top:
        top -= 1
        node = nodes[top]
        if _has_others(node_labels[node], own) and total_to_node(formula, tree, node, box[0], box[1]) <= limit:
            if node >= len(tree.starts) - 1:
                return False
            nodes[top], nodes[top + 1], top = 2 * node, 2 * node + 1, top + 2
    return True


@kernel
def _descend(
    formula: Formula,
    tree: Tree,
    node_labels: np.ndarray,
    point: np.ndarray,
    query: int,
    exclusions: Exclusions,
    lists: NeighborLists,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Depth first, nearer child first. A node is passed over only if nothing in it can precede the last entry."""
    nodes, bounds, totals = scratch
    rows, lengths = lists.rows[query], lists.lengths[query]
    leaves, limit, own = len(tree.starts) - 1, ceiling(formula, lengths[-1]), exclusions.own[query]
    nodes[0], bounds[0], top, scanned = 1, 0.0, 1, 0
    while top:
        top -= 1
        node, bound = nodes[top], bounds[top]
        if bound > limit or not _has_others(node_labels[node], own):
            continue
        if bound >= limit * (1 - 1e-9) and not precedes(
            finish(formula, bound), tree.least[node], lengths[-1], rows[-1]
        ):
            continue
        if node < leaves:
            left = total_to_node(formula, tree, 2 * node, point, point)
            right = total_to_node(formula, tree, 2 * node + 1, point, point)
            right_first = precedes(right, tree.least[2 * node + 1], left, tree.least[2 * node])
            nodes[top], bounds[top] = 2 * node + 1 - right_first, max(left, right)
            nodes[top + 1], bounds[top + 1] = 2 * node + right_first, min(left, right)
            top += 2
            continue
        start = tree.starts[node - leaves]
        size = tree.starts[node - leaves + 1] - start
        totals_to(formula, point, tree.columns, start, size, totals)
        scanned += 1
        for j in range(size):
            if totals[j] <= limit:
                row, length = tree.order[start + j], finish(formula, totals[j])
                if precedes(length, row, lengths[-1], rows[-1]) and is_allowed(exclusions, query, row):
                    insert(rows, lengths, row, length)
                    limit = ceiling(formula, lengths[-1])
    return scanned
