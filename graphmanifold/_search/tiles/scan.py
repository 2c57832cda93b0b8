"""Scan a tile while it is in cache. Few pairs pass, so a vector loop flags them and the flags are read 8 at a time."""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.order import insert, precedes
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._search.lists import DELETED, Exclusions, NeighborLists, is_allowed


class Tile(NamedTuple):
    products: np.ndarray
    first_row: int
    first_column: int
    row_halves: np.ndarray
    column_halves: np.ndarray
    mirror: bool
    """Whether the columns are queries too, so that the tile also stands for its transpose."""


@kernel(inline=True)
def _flag(tile: Tile, i: int, limits: np.ndarray, exclusions: Exclusions, flags: np.ndarray, hits: np.ndarray) -> int:
    """List in `hits` the columns of another label whose bound is within the limit of row i, or within their own."""
    products, first = tile.products[i], tile.first_column
    half, limit, own = tile.row_halves[i], limits[tile.first_row + i], exclusions.own[tile.first_row + i]
    halves, labels = tile.column_halves, exclusions.labels[first:]
    if tile.mirror:
        theirs = limits[first:]
        for j in range(len(products)):
            bound = half + halves[j] - products[j]
            flags[j] = ((bound <= limit) | (bound <= theirs[j])) & (labels[j] != own)
    else:
        for j in range(len(products)):
            flags[j] = (half + halves[j] - products[j] <= limit) & (labels[j] != own)
    words, count = flags.view(np.uint64), 0
    for word in range(0, len(words), 2):
        if words[word] | words[word + 1]:
            for j in range(8 * word, 8 * word + 16):
                hits[index(count)] = j
                count += flags[index(j)]
    return count


@kernel(inline=True)
def _offer(lists: NeighborLists, exclusions: Exclusions, query: int, row: int, length: float) -> None:
    rows, lengths = lists.rows[query], lists.lengths[query]
    if precedes(length, row, lengths[-1], rows[-1]) and is_allowed(exclusions, query, row):
        insert(rows, lengths, row, length)


@kernel(inline=True)
def _first_limit(tile: Tile, i: int, exclusions: Exclusions, k: int, lows: np.ndarray) -> float:
    """A bound that k allowed columns are within, so that an empty list need not take in all that comes.

    It is the k-th least of the minima of some groups of columns.
    """
    products, halves, labels = tile.products[i], tile.column_halves, exclusions.labels[tile.first_column :]
    half, own, size = tile.row_halves[i], exclusions.own[tile.first_row + i], len(lows)
    lows.fill(np.inf)
    for start in range(0, len(products) - size + 1, size):
        for group in range(size):
            j = index(start + group)
            bound = half + halves[j] - products[j]
            lows[group] = bound if (bound < lows[group]) & (labels[j] != own) & (labels[j] != DELETED) else lows[group]
    limit = np.inf
    for low in lows:
        if low < limit:
            count = 0
            for group in range(size):
                count += lows[group] <= low
            limit = low if count >= k else limit
    return limit


@kernel(allocates=True)
def keep_lowest(tile: Tile, limits: np.ndarray, exclusions: Exclusions, lists: NeighborLists) -> None:
    """Keep the lowest bounds of each query in its list. `limits` follows the last bound of each list."""
    lows = np.empty(64, limits.dtype)
    flags = np.zeros((len(tile.column_halves) + 15) & -16, np.uint8)
    hits = np.empty(len(flags) + 1, np.int32)
    for i in range(len(tile.row_halves)):
        query = tile.first_row + i
        if limits[query] == np.inf and exclusions.start[query] == exclusions.stop[query]:
            limits[query] = _first_limit(tile, i, exclusions, lists.rows.shape[1], lows)
        for hit in range(_flag(tile, i, limits, exclusions, flags, hits)):
            j = hits[hit]
            row, bound = tile.first_column + j, tile.row_halves[i] + tile.column_halves[j] - tile.products[i, j]
            if bound <= limits[query]:
                _offer(lists, exclusions, query, row, bound)
                limits[query] = min(limits[query], lists.lengths[query, -1])
            if tile.mirror and bound <= limits[row]:
                _offer(lists, exclusions, row, query, bound)
                limits[row] = min(limits[row], lists.lengths[row, -1])


@kernel(allocates=True)
def pairs_within(tile: Tile, limits: np.ndarray, exclusions: Exclusions) -> tuple[np.ndarray, np.ndarray]:
    """The queries and rows of the pairs whose bound is within the limit."""
    flags = np.zeros((len(tile.column_halves) + 15) & -16, np.uint8)
    hits = np.empty(len(flags) + 1, np.int32)
    queries, rows, count = np.empty(tile.products.size, np.int32), np.empty(tile.products.size, np.int32), 0
    for i in range(len(tile.row_halves)):
        for hit in range(_flag(tile, i, limits, exclusions, flags, hits)):
            queries[count], rows[count] = tile.first_row + i, tile.first_column + hits[hit]
            count += 1
    return queries[:count], rows[:count]


@kernel
def offer_pairs(
    lists: NeighborLists, exclusions: Exclusions, u: np.ndarray, v: np.ndarray, lengths: np.ndarray
) -> None:
    for pair in range(len(u)):
        _offer(lists, exclusions, u[pair], v[pair], lengths[pair])
