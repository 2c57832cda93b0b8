"""A binary min-heap for kernels, in two arrays that the caller owns.

The entries are the first `size` pairs (key, item). No entry precedes its parent, so the least is at position 0.
Ties between keys go to the smaller item.
"""

import numpy as np

from graphmanifold._runtime.jit import kernel


@kernel(inline=True)
def _precedes(key: float, item: int, other_key: float, other_item: int) -> bool:
    return (key < other_key) | ((key == other_key) & (item < other_item))  # | and & need no branch


@kernel(inline=True)
def push(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> int:
    """Add an entry, and return the new size."""
    hole = size
    while hole > 0:
        parent = (hole - 1) >> 1
        if not _precedes(key, item, keys[parent], items[parent]):
            break
        keys[hole] = keys[parent]
        items[hole] = items[parent]
        hole = parent
    keys[hole] = key
    items[hole] = item
    return size + 1


@kernel(inline=True)
def pop(keys: np.ndarray, items: np.ndarray, size: int) -> int:
    """Drop the least entry, and return the new size.

    This is the bottom-up deletion: the hole sinks to a leaf with one comparison a level, and the last entry rises from
    there.
    """
    last = size - 1
    hole = 0
    while 2 * hole + 2 <= last:
        child = 2 * hole + 1
        child += _precedes(keys[child + 1], items[child + 1], keys[child], items[child])  # the lesser of the two
        keys[hole] = keys[child]
        items[hole] = items[child]
        hole = child
    if hole < last:
        push(keys, items, hole, keys[last], items[last])
    return last
