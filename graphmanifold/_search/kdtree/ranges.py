"""Range search on the kd-tree (Bentley, 1975), with a radius for each query."""

import numpy as np

from graphmanifold._runtime.jit import kernel
from graphmanifold._search.kdtree.tree import LEAF_SIZE, ROOT, STACK_SIZE, Tree, reduced_to_node
from graphmanifold._search.lists import Pairs
from graphmanifold._search.norms import Norm, reduced_limit, reduced_to_points, to_length


@kernel(allocates=True)
def search_ranges(
    norm: Norm, tree: Tree, points: np.ndarray, queries: np.ndarray, radii: np.ndarray, found: Pairs
) -> tuple[int, int]:
    """Write the pairs of one query after another, until `found` is full. Return how many queries and pairs are done.

    A node is passed over only if its box lies beyond the radius, and no point in it is nearer than its box.
    """
    stack = np.empty(STACK_SIZE, np.int64)
    reduced = np.empty(LEAF_SIZE)
    leaves = len(tree.starts) - 1
    count = 0
    for done, query in enumerate(queries):
        point = points[query]
        limit = reduced_limit(norm, radii[query])
        count_before = count
        stack[0] = ROOT
        top = 1
        while top:
            top -= 1
            node = stack[top]
            if reduced_to_node(norm, tree, node, point, point) > limit:
                continue
            if node < leaves:
                stack[top] = 2 * node
                stack[top + 1] = 2 * node + 1
                top += 2
                continue
            start = tree.starts[node - leaves]
            size = tree.starts[node - leaves + 1] - start
            if count + size > len(found.sources):
                return done, count_before
            reduced_to_points(norm, point, tree.columns, start, size, reduced)
            for j in range(size):
                if reduced[j] <= limit:
                    found.sources[count] = query
                    found.targets[count] = tree.order[start + j]
                    found.lengths[count] = to_length(norm, reduced[j])
                    count += found.lengths[count] <= radii[query]
    return len(queries), count
