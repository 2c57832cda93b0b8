"""Reverse nearest neighbours: which points, each with a radius of its own, have a query within that radius.

As in the RdNN-tree (Yang and Lin, 2001), each node knows the largest radius of its points. Ours never shrinks it.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.inputs.tables import Matrix
from graphmanifold._core.order import precedes
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.kdtree.search import TreeSearch, as_dense
from graphmanifold._search.kdtree.tree import LEAF_SIZE, ROOT, STACK_SIZE, Tree, reduced_to_node
from graphmanifold._search.norms import Norm, reduced_limit, reduced_to_points


class _Reaches(NamedTuple):
    """For each node, the greatest reach of its points: a radius, and the highest row seen at just that length."""

    radii: np.ndarray
    last_rows: np.ndarray


class ReverseSearch:
    """For each node of a tree, a reach that no point in it exceeds. It may be too long, never too short."""

    def __init__(self, search: TreeSearch, radii: np.ndarray, last_rows: np.ndarray) -> None:
        self.norm = search.norm
        self.tree = search.tree
        leaf_nodes = search.leaves + np.arange(search.leaves)
        self.node_of_row = np.empty_like(search.order)
        self.node_of_row[search.order] = np.repeat(leaf_nodes, np.diff(self.tree.starts))
        self.nodes = _Reaches(np.zeros(2 * search.leaves), np.full(2 * search.leaves, -1, np.int32))
        self.update(search.rows, radii, last_rows)

    def update(self, rows: np.ndarray, radii: np.ndarray, last_rows: np.ndarray) -> None:
        """Take note that the reaches of some rows have changed. The two arrays hold those of all rows."""
        _raise_reaches(self.nodes, self.node_of_row, rows, radii, last_rows)

    def candidates(
        self, queries: Matrix, query_rows: np.ndarray, radii: np.ndarray, radius: float | None, most: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """(query, row) for at least the pairs within the row's own reach, or within `radius` if that is given.

        It stops when it has more than `most` pairs.
        """
        points = as_dense(queries)
        is_shared = radius is not None
        shared_radius = float(radius or 0)
        room = 64 * len(points) + 256
        while True:
            u, v = np.empty((2, min(room, most + 1)), np.int32)
            count = _find(self.norm, self.tree, self.nodes, radii, is_shared, shared_radius, points, query_rows, u, v)
            if count < len(u) or count > most:
                return u[:count], v[:count]
            room *= 8


@kernel
def _raise_reaches(
    nodes: _Reaches, node_of_row: np.ndarray, rows: np.ndarray, radii: np.ndarray, last_rows: np.ndarray
) -> None:
    """No node has a smaller reach than its child, so the climb ends at the first node whose reach is enough."""
    for row in rows:
        node = node_of_row[row]
        while node and precedes(nodes.radii[node], nodes.last_rows[node], radii[row], last_rows[row]):
            nodes.radii[node] = radii[row]
            nodes.last_rows[node] = last_rows[row]
            node >>= 1


@kernel(allocates=True)
def _find(
    norm: Norm,
    tree: Tree,
    nodes: _Reaches,
    radii: np.ndarray,
    is_shared: bool,
    shared_radius: float,
    queries: np.ndarray,
    query_rows: np.ndarray,
    found_queries: np.ndarray,
    found_rows: np.ndarray,
) -> int:
    """Write the pairs until there is no more room, and return their number.

    A node is passed over only if its box lies beyond its radius, or if its points see only copies of lower rows.
    """
    stack = np.empty(STACK_SIZE, np.int64)
    reduced = np.empty(LEAF_SIZE)
    leaves = len(tree.starts) - 1
    count = 0
    for query, point in enumerate(queries):
        stack[0] = ROOT
        top = 1
        while top:
            top -= 1
            node = stack[top]
            if not is_shared and nodes.radii[node] == 0 and nodes.last_rows[node] < query_rows[query]:
                continue
            limit = reduced_limit(norm, shared_radius if is_shared else nodes.radii[node])
            if reduced_to_node(norm, tree, node, point, point) > limit:
                continue
            if node < leaves:
                stack[top] = 2 * node
                stack[top + 1] = 2 * node + 1
                top += 2
                continue
            start, stop = tree.starts[node - leaves], tree.starts[node - leaves + 1]
            reduced_to_points(norm, point, tree.columns, start, stop - start, reduced)
            for j, row in enumerate(tree.order[start:stop]):
                if reduced[j] > limit:
                    continue
                if is_shared or reduced[j] <= reduced_limit(norm, max(radii[row], 0.0)):
                    found_queries[count] = query
                    found_rows[count] = row
                    count += 1
                    if count == len(found_rows):
                        return count
    return count
