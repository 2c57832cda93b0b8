"""The one order of neighbours: by length, then by row. For a fixed end it is the order of pairs as well."""

import numpy as np

from graphmanifold._runtime.jit import kernel

NO_NEIGHBOR = np.iinfo(np.int32).max
"""The row that pads a short list of neighbours. It sorts after every real row of the same length."""

_INSERTION_SORT_SIZE = 24
"""Up to this many entries, a plain insertion sort is quicker than passes with wider gaps."""


@kernel(inline=True)
def precedes(length: float, row: int, other_length: float, other_row: int) -> bool:
    """Whether one neighbour comes before another."""
    return (length < other_length) | ((length == other_length) & (row < other_row))  # | and & need no branch


@kernel(inline=True)
def pair_precedes(length: float, u: int, v: int, other_length: float, other_u: int, other_v: int) -> bool:
    """Whether one pair comes before another, by (length, smaller row, larger row)."""
    if length != other_length:
        return length < other_length
    if min(u, v) != min(other_u, other_v):
        return min(u, v) < min(other_u, other_v)
    return max(u, v) < max(other_u, other_v)


@kernel(inline=True)
def insert(rows: np.ndarray, lengths: np.ndarray, row: int, length: float) -> None:
    """Put a neighbour into a sorted list whose last entry it precedes. That entry drops out."""
    hole = len(rows) - 1
    while hole > 0 and precedes(length, row, lengths[hole - 1], rows[hole - 1]):
        rows[hole] = rows[hole - 1]
        lengths[hole] = lengths[hole - 1]
        hole -= 1
    rows[hole] = row
    lengths[hole] = length


@kernel
def sort_lists(offsets: np.ndarray, rows: np.ndarray, lengths: np.ndarray) -> None:
    """Sort each list ``offsets[i]:offsets[i + 1]`` in place, by Shellsort with Knuth's gaps 1, 4, 13, ...

    Each pass is an insertion sort of the entries that lie `gap` apart. A short list gets only the last pass, and the
    earlier ones keep a long list from taking quadratic time.
    """
    for i in range(len(offsets) - 1):
        start = offsets[i]
        stop = offsets[i + 1]
        gap = 1
        while gap * _INSERTION_SORT_SIZE < stop - start:
            gap = 3 * gap + 1
        while gap > 0:
            for entry in range(start + gap, stop):
                row = rows[entry]
                length = lengths[entry]
                hole = entry
                while hole - gap >= start and precedes(length, row, lengths[hole - gap], rows[hole - gap]):
                    rows[hole] = rows[hole - gap]
                    lengths[hole] = lengths[hole - gap]
                    hole -= gap
                rows[hole] = row
                lengths[hole] = length
            gap //= 3
