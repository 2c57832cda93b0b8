"""Scan a tile while it is in cache. Few pairs pass, so a vector loop flags them and the flags are read 16 at a time."""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.order import insert, precedes
from graphmanifold._runtime.jit import index, int64, kernel
from graphmanifold._search.lists import DELETED, Exclusions, NeighborLists, is_allowed

_GROUPS = 64
"""The groups of columns whose minima give a list its first limit."""


class Tile(NamedTuple):
    """The terms of the bounds between some consecutive queries (the rows) and points (the columns)."""

    products: np.ndarray
    first_row: int
    first_column: int
    row_halves: np.ndarray
    column_halves: np.ndarray
    is_mirrored: bool
    """Whether the columns are queries too, so that the tile also stands for its transpose."""


@kernel(inline=True)
def _find_hits(
    tile: Tile, i: int, limits: np.ndarray, exclusions: Exclusions, flags: np.ndarray, hits: np.ndarray
) -> int:
    """List the columns of another label whose bound is within the limit of row i, or if mirrored within their own.

    Return their number. `flags` has a multiple of 16 bytes, and those beyond the tile are zero.
    """
    products = tile.products[i]
    half = tile.row_halves[i]
    limit = limits[tile.first_row + i]
    own = exclusions.own[tile.first_row + i]
    halves = tile.column_halves
    labels = exclusions.labels[tile.first_column :]
    if tile.is_mirrored:
        column_limits = limits[tile.first_column :]
        for j in range(len(products)):
            bound = half + halves[j] - products[j]
            flags[j] = ((bound <= limit) | (bound <= column_limits[j])) & (labels[j] != own)
    else:
        for j in range(len(products)):
            bound = half + halves[j] - products[j]
            flags[j] = (bound <= limit) & (labels[j] != own)
    packed = flags.view(np.uint64)
    count = 0
    for pack in range(0, len(packed), 2):
        if packed[pack] | packed[pack + 1]:
            for j in range(8 * pack, 8 * pack + 16):
                hits[index(count)] = j
                count += int64(flags[index(j)])
    return count


@kernel(inline=True)
def _offer(lists: NeighborLists, exclusions: Exclusions, query: int, row: int, length: float) -> None:
    """Put a row into a query's list, if it belongs there."""
    rows, lengths = lists.rows[query], lists.lengths[query]
    if precedes(length, row, lengths[-1], rows[-1]) and is_allowed(exclusions, query, row):
        insert(rows, lengths, row, length)


@kernel(inline=True)
def _first_limit(tile: Tile, i: int, exclusions: Exclusions, k: int, minima: np.ndarray) -> float:
    """A bound that k allowed columns are within, so that an empty list need not take in all that comes.

    It is the k-th least of the minima of some groups of columns.
    """
    products = tile.products[i]
    half = tile.row_halves[i]
    own = exclusions.own[tile.first_row + i]
    halves = tile.column_halves
    labels = exclusions.labels[tile.first_column :]
    groups = len(minima)
    minima.fill(np.inf)
    for start in range(0, len(products) - groups + 1, groups):
        for group in range(groups):
            j = index(start + group)
            bound = half + halves[j] - products[j]
            is_lower = (bound < minima[group]) & (labels[j] != own) & (labels[j] != DELETED)
            minima[group] = bound if is_lower else minima[group]
    limit = np.inf
    for minimum in minima:
        if minimum < limit:
            count = 0
            for group in range(groups):
                count += minima[group] <= minimum
            if count >= k:
                limit = minimum
    return limit


@kernel(allocates=True)
def keep_lowest(tile: Tile, limits: np.ndarray, exclusions: Exclusions, lists: NeighborLists) -> None:
    """Keep the lowest bounds of each query in its list. No bound above a query's limit can end up in that list."""
    minima = np.empty(_GROUPS, limits.dtype)
    flags = np.zeros((len(tile.column_halves) + 15) & -16, np.uint8)
    hits = np.empty(len(flags) + 1, np.int32)
    for i in range(len(tile.row_halves)):
        query = tile.first_row + i
        if limits[query] == np.inf and exclusions.start[query] == exclusions.stop[query]:
            limits[query] = _first_limit(tile, i, exclusions, lists.rows.shape[1], minima)
        for hit in range(_find_hits(tile, i, limits, exclusions, flags, hits)):
            j = hits[hit]
            row = tile.first_column + j
            bound = tile.row_halves[i] + tile.column_halves[j] - tile.products[i, j]
            if bound <= limits[query]:
                _offer(lists, exclusions, query, row, bound)
                limits[query] = min(limits[query], lists.lengths[query, -1])
            if tile.is_mirrored and bound <= limits[row]:
                _offer(lists, exclusions, row, query, bound)
                limits[row] = min(limits[row], lists.lengths[row, -1])


@kernel(allocates=True)
def pairs_within(tile: Tile, limits: np.ndarray, exclusions: Exclusions) -> tuple[np.ndarray, np.ndarray]:
    """The queries and rows of the pairs whose bound is within the limit."""
    flags = np.zeros((len(tile.column_halves) + 15) & -16, np.uint8)
    hits = np.empty(len(flags) + 1, np.int32)
    queries = np.empty(tile.products.size, np.int32)
    rows = np.empty(tile.products.size, np.int32)
    count = 0
    for i in range(len(tile.row_halves)):
        for hit in range(_find_hits(tile, i, limits, exclusions, flags, hits)):
            queries[count] = tile.first_row + i
            rows[count] = tile.first_column + hits[hit]
            count += 1
    return queries[:count], rows[:count]


@kernel
def offer_pairs(
    lists: NeighborLists, exclusions: Exclusions, u: np.ndarray, v: np.ndarray, lengths: np.ndarray
) -> None:
    """Put each row `v[i]` into the list of the query `u[i]`, if it belongs there."""
    for pair in range(len(u)):
        _offer(lists, exclusions, u[pair], v[pair], lengths[pair])
