"""A binary heap for kernels, in two arrays that the caller owns. The least (key, item) is at place 0."""

import numpy as np

from graphmanifold._runtime.jit import kernel


@kernel(inline=True)
def _before(key: float, item: int, other_key: float, other_item: int) -> bool:
    return (key < other_key) | ((key == other_key) & (item < other_item))


@kernel(inline=True)
def push(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> int:
    """Add an entry, and return the new size."""
    place = size
    while place > 0 and _before(key, item, keys[(place - 1) >> 1], items[(place - 1) >> 1]):
        parent = (place - 1) >> 1
        keys[place], items[place], place = keys[parent], items[parent], parent
    keys[place], items[place] = key, item
    return size + 1


@kernel(inline=True)
def pop(keys: np.ndarray, items: np.ndarray, size: int) -> int:
    """Drop the least entry, and return the new size. The hole sinks to a leaf, and the last entry rises from it."""
    size, place = size - 1, 0
    while 2 * place + 2 <= size:
        child = 2 * place + 1
        child += _before(keys[child + 1], items[child + 1], keys[child], items[child])
        keys[place], items[place], place = keys[child], items[child], child
    if place < size:
        push(keys, items, place, keys[size], items[size])
    return size
