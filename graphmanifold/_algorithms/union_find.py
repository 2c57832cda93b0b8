"""Union-find in one array of parents, with path halving and union by size (Tarjan and van Leeuwen, 1984).

An item is the root of its set exactly if it is its own parent.
"""

import numpy as np

from graphmanifold._runtime.jit import kernel


@kernel(inline=True)
def find_root(parents: np.ndarray, item: int) -> int:
    """The root of an item in a union-find, halving the path to it."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def find_all_roots(parents: np.ndarray, roots: np.ndarray) -> None:
    """Write the root of each item into `roots`, which may be `parents` itself."""
    for item in range(len(parents)):
        roots[item] = find_root(parents, item)


@kernel(inline=True)
def union_by_size(parents: np.ndarray, sizes: np.ndarray, a: int, b: int) -> tuple[int, int]:
    """Join the sets of two different roots. Return the root that stays, and the one that is now its child."""
    if sizes[a] < sizes[b]:
        a, b = b, a
    parents[b] = a
    sizes[a] += sizes[b]
    return a, b


@kernel(inline=True)
def number_roots(parents: np.ndarray) -> None:
    """Replace each parent by the number of its root among the roots. A parent must come before its child."""
    n_roots = 0
    for item in range(len(parents)):
        if parents[item] == item:
            parents[item] = n_roots
            n_roots += 1
        else:  # the parent came earlier, so it holds its number already
            parents[item] = parents[parents[item]]


class UnionFind:
    """A union-find of n items that knows its number of sets, and the size of the largest."""

    def __init__(self, n: int) -> None:
        self.parents = np.arange(n, dtype=np.int32)
        self.sizes = np.ones(n, np.int32)
        self.n_sets = n
        self.largest = min(n, 1)

    def join(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Join pairs in turn. Return the size of the set that each one made, or 0 if it closed a cycle."""
        new_sizes = np.zeros(len(u), np.int64)
        _join_pairs(self.parents, self.sizes, u.astype(np.int32), v.astype(np.int32), new_sizes)
        self.n_sets -= int(np.count_nonzero(new_sizes))
        self.largest = int(new_sizes.max(initial=self.largest))
        return new_sizes


@kernel
def _join_pairs(parents: np.ndarray, sizes: np.ndarray, u: np.ndarray, v: np.ndarray, new_sizes: np.ndarray) -> None:
    for i in range(len(u)):
        a = find_root(parents, u[i])
        b = find_root(parents, v[i])
        if a != b:
            root, _ = union_by_size(parents, sizes, a, b)
            new_sizes[i] = sizes[root]
