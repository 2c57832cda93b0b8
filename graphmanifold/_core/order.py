"""The one order of neighbours: by length, then by row. For a fixed end it is the order of pairs as well."""

import numpy as np

from graphmanifold._runtime.jit import kernel

NO_NEIGHBOR = np.iinfo(np.int32).max
"""The row in an empty place of a list of neighbours. It sorts after every real row of the same length."""


@kernel(inline=True)
def precedes(length: float, row: int, other_length: float, other_row: int) -> bool:
    return (length < other_length) | ((length == other_length) & (row < other_row))


@kernel(inline=True)
def pair_precedes(length: float, u: int, v: int, other_length: float, a: int, b: int) -> bool:
    """Pairs are ordered by (length, smaller row, larger row)."""
    if length != other_length:
        return length < other_length
    return min(u, v) < min(a, b) or (min(u, v) == min(a, b) and max(u, v) < max(a, b))


@kernel(inline=True)
def insert(rows: np.ndarray, lengths: np.ndarray, row: int, length: float) -> None:
    """Put a neighbour into a sorted list whose last entry it precedes. That entry drops out."""
    place = len(rows) - 1
    while place > 0 and precedes(length, row, lengths[place - 1], rows[place - 1]):
        rows[place], lengths[place] = rows[place - 1], lengths[place - 1]
        place -= 1
    rows[place], lengths[place] = row, length


@kernel
def sort_lists(offsets: np.ndarray, rows: np.ndarray, lengths: np.ndarray) -> None:
    """Sort each list in place, by Shell's method: it is an insertion sort on short lists, and safe on long ones."""
    for i in range(len(offsets) - 1):
        start, stop = offsets[i], offsets[i + 1]
        gap = 1
        while gap * 24 < stop - start:
            gap = 3 * gap + 1
        while gap:
            for end in range(start + gap, stop):
                row, length, place = rows[end], lengths[end], end
                while place - gap >= start and precedes(length, row, lengths[place - gap], rows[place - gap]):
                    rows[place], lengths[place] = rows[place - gap], lengths[place - gap]
                    place -= gap
                rows[place], lengths[place] = row, length
            gap //= 3
