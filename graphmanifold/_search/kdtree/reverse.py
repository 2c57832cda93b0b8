"""Reverse nearest neighbours: which points, each with a radius of its own, have a query within that radius.

As in the RdNN-tree (Yang and Lin, 2001), each node knows the largest radius of its points. Ours never shrinks it.
"""

import numpy as np

from graphmanifold._core.inputs.tables import Matrix
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.kdtree.search import TreeSearch, as_dense
from graphmanifold._search.kdtree.tree import LEAF_SIZE, ROOT, STACK_SIZE, Tree, reduced_to_node
from graphmanifold._search.norms import Norm, reduced_limit, reduced_to_points


class ReverseSearch:
    """For each node of a tree, a radius that no point in it exceeds. It may be too long, never too short."""

    def __init__(self, search: TreeSearch, radii: np.ndarray) -> None:
        self.norm = search.norm
        self.tree = search.tree
        leaf_nodes = search.leaves + np.arange(search.leaves)
        self.node_of_row = np.empty_like(search.order)
        self.node_of_row[search.order] = np.repeat(leaf_nodes, np.diff(self.tree.starts))
        self.node_radii = np.zeros(2 * search.leaves)
        self.update(search.rows, radii)

    def update(self, rows: np.ndarray, radii: np.ndarray) -> None:
        """Take note that the radii of some rows have changed. `radii` holds those of all rows."""
        _raise_radii(self.node_radii, self.node_of_row, rows, radii)

    def candidates(self, queries: Matrix, radii: np.ndarray, radius: float | None) -> tuple[np.ndarray, np.ndarray]:
        """(query, row) for at least the pairs within the row's own radius, or within `radius` if that is given."""
        points = as_dense(queries)
        is_shared = radius is not None
        shared_radius = float(radius or 0)
        room = 64 * len(points) + 256
        while True:
            u, v = np.empty((2, room), np.int32)
            count = _find(self.norm, self.tree, self.node_radii, radii, is_shared, shared_radius, points, u, v)
            if count <= room:
                return u[:count], v[:count]
            room = count


@kernel
def _raise_radii(node_radii: np.ndarray, node_of_row: np.ndarray, rows: np.ndarray, radii: np.ndarray) -> None:
    """No node has a smaller radius than its child, so the climb ends at the first node whose radius is enough."""
    for row in rows:
        node = node_of_row[row]
        while node and node_radii[node] < radii[row]:
            node_radii[node] = radii[row]
            node >>= 1


@kernel(allocates=True)
def _find(
    norm: Norm,
    tree: Tree,
    node_radii: np.ndarray,
    radii: np.ndarray,
    is_shared: bool,
    shared_radius: float,
    queries: np.ndarray,
    found_queries: np.ndarray,
    found_rows: np.ndarray,
) -> int:
    """Count the pairs, and write as many as fit. A node is passed over only if its box lies beyond its radius."""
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
            limit = reduced_limit(norm, shared_radius if is_shared else node_radii[node])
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
                    if count < len(found_rows):
                        found_queries[count] = query
                        found_rows[count] = row
                    count += 1
    return count
