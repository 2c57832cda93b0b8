"""Union-find in one array of parents, with path halving."""

import numpy as np

from graphmanifold._runtime.jit import kernel


@kernel(inline=True)
def find_root(parents: np.ndarray, item: int) -> int:
    """The root of an item in a union-find, halving the path to it."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel(inline=True)
def number_roots(parents: np.ndarray) -> None:
    """Replace each parent by the number of its root among the roots. A parent must come before its child."""
    roots = 0
    for item in range(len(parents)):
        is_root = parents[item] == item
        parents[item], roots = roots if is_root else parents[parents[item]], roots + is_root
