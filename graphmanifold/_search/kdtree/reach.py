"""The reverse search: which points, each looking as far as its own reach, would see a query."""

import numpy as np

from graphmanifold._core.inputs.tables import Matrix
from graphmanifold._runtime.jit import kernel
from graphmanifold._search.formulas import Formula, ceiling, totals_to
from graphmanifold._search.kdtree.search import TreeSearch, plain
from graphmanifold._search.kdtree.tree import LEAF, Tree, total_to_node


class Reaches:
    """For each node of a tree, a length that no point in it reaches beyond. It may be too long, never too short."""

    def __init__(self, search: TreeSearch, reach: np.ndarray) -> None:
        self.formula, self.tree = search.formula, search.tree
        self.leaf_of, self.longest = np.empty_like(search.order), np.full(2 * search.leaves, -1.0)
        self.leaf_of[search.order] = np.repeat(search.leaves + np.arange(search.leaves), np.diff(self.tree.starts))
        self.note(search.rows, reach)

    def note(self, rows: np.ndarray, reach: np.ndarray) -> None:
        _lengthen(self.longest, self.leaf_of, rows, reach)

    def candidates(self, queries: Matrix, reach: np.ndarray, radius: float | None) -> tuple[np.ndarray, np.ndarray]:
        """(query, row) for at least the pairs within the row's reach, or within `radius` if that is given."""
        state = self.formula, self.tree, self.longest, reach, -1.0 if radius is None else float(radius)
        pairs = np.empty((2, 64 * queries.shape[0] + 256), np.int32)
        while (count := _reaching(*state, plain(queries), pairs)) > pairs.shape[1]:
            pairs = np.empty((2, count), np.int32)
        return pairs[0, :count], pairs[1, :count]


@kernel
def _lengthen(longest: np.ndarray, leaf_of: np.ndarray, rows: np.ndarray, reach: np.ndarray) -> None:
    for row in rows:
        node = leaf_of[row]
        while node and longest[node] < reach[row]:
            longest[node], node = reach[row], node >> 1


@kernel(allocates=True)
def _reaching(
    formula: Formula,
    tree: Tree,
    longest: np.ndarray,
    reach: np.ndarray,
    radius: float,
    queries: np.ndarray,
    out: np.ndarray,
) -> int:
    """Count the pairs, and write as many as fit."""
    nodes, totals, leaves, count = np.empty(64, np.int64), np.empty(LEAF), len(tree.starts) - 1, 0
    for query, point in enumerate(queries):
        nodes[0], top = 1, 1
        while top:
            top -= 1
            node = nodes[top]
            limit = ceiling(formula, max(longest[node], 0.0) if radius < 0 else radius)
            if total_to_node(formula, tree, node, point, point) > limit:
                continue
            if node < leaves:
                nodes[top], nodes[top + 1], top = 2 * node, 2 * node + 1, top + 2
                continue
            start, stop = tree.starts[node - leaves], tree.starts[node - leaves + 1]
            totals_to(formula, point, tree.columns, start, stop - start, totals)
            for j, row in enumerate(tree.order[start:stop]):
                if totals[j] <= limit and (radius >= 0 or totals[j] <= ceiling(formula, max(reach[row], 0.0))):
                    if count < out.shape[1]:
                        out[0, count], out[1, count] = query, row
                    count += 1
    return count
