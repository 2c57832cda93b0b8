"""The kernels that take a batch of queries through the cells, with ever tighter and dearer bounds.

A query visits a cell only if the cell's bound is within its *reach*. One matrix product then bounds the head of every
member. Those that pass are bounded by their tail too, and the rest are *estimated*: their squared distance is summed
over all columns, in any order. All distances here are scaled as the projection's are.

The invariant: a pair is passed over only if its true squared distance is at least the query's limit at that time.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.order import insert, precedes
from graphmanifold._runtime.heap import pop, push
from graphmanifold._runtime.jit import index, int64, kernel
from graphmanifold._search.lists import Exclusions, NeighborLists, is_allowed

BLOCK = 512
"""The most members of a cell that one product takes, which keeps it in the cache."""
_LARGEST_ESTIMATE = 2.0**120
"""A sum that overflows float32 is at least this."""


class Members(NamedTuple):
    """The points, cell by cell."""

    rows: np.ndarray
    offsets: np.ndarray
    centroids: np.ndarray
    head: np.ndarray
    """Less the centroid of the cell, so that the rounding of a product is small beside the distances in the cell."""
    halves: np.ndarray
    """Half the squared norm of `head`, shrunk by that rounding."""
    tail: np.ndarray
    full: np.ndarray
    """All columns, in the order of the rows."""
    scale: float
    """In the dtype of `full`."""
    shrink: float
    stretch: float
    """Rounding can lengthen a distance by this factor."""


class Batch(NamedTuple):
    """Some queries."""

    queries: np.ndarray
    """Their numbers, by which `full`, the lists and the exclusions know them."""
    head: np.ndarray
    tail: np.ndarray
    errors: np.ndarray
    full: np.ndarray
    cell_distances: np.ndarray
    """(cells, queries)."""


class Results(NamedTuple):
    """A search for the nearest keeps the lowest estimates in `lists`. A range search leaves those as they are."""

    lists: NeighborLists
    """The last estimate of each list is the query's limit."""
    is_range: bool
    last_rows: np.ndarray
    """In a range search, the highest row that each query wants."""
    pairs: np.ndarray
    """In a range search, room for the query and the row of each pair. Those that do not fit are only counted."""
    counts: np.ndarray
    """One record of `COUNTS`."""


COUNTS = np.dtype([("heads", np.int64), ("tails", np.int64), ("estimates", np.int64), ("pairs", np.int64)])
"""The pairs that reached each step."""


class _Scratch(NamedTuple):
    visitors: np.ndarray
    head: np.ndarray
    halves: np.ndarray
    flags: np.ndarray
    hits: np.ndarray
    heap_bounds: np.ndarray
    heap_members: np.ndarray
    reaches: np.ndarray


@kernel(inline=True, reorder_sums=True)
def _squared_distance(a: np.ndarray, b: np.ndarray, scale: float) -> float:
    total = scale - scale
    for axis in range(len(a)):
        gap = (a[axis] - b[axis]) * scale
        total += gap * gap
    return total


@kernel(inline=True)
def _reach(members: Members, batch: Batch, i: int, limit: float) -> float:
    """The furthest that a pair within the limit can seem in the subspace. Nothing can be nearer than a limit of zero."""
    return np.sqrt(limit) * members.stretch + batch.errors[i] if limit > 0 else -2.0


@kernel(allocates=True)
def visit_cells(
    members: Members,
    batch: Batch,
    exclusions: Exclusions,
    cell_labels: np.ndarray,
    rounds: np.ndarray,
    greed: float,
    results: Results,
) -> None:
    """In round r, query i visits the cells whose distance is above `rounds[r, i]` and at most `rounds[r + 1, i]`.

    A cell is visited if its distance is within `greed` times the reach, so a greed below 1 stops the search early.
    """
    size = len(batch.queries)
    scratch = _Scratch(
        visitors=np.empty(size + 1, np.int32),
        head=np.empty((size, batch.head.shape[1]), np.float32),
        halves=np.empty(size, np.float32),
        flags=np.empty(BLOCK, np.uint8),
        hits=np.empty(BLOCK + 1, np.int32),
        heap_bounds=np.empty(BLOCK),
        heap_members=np.empty(BLOCK, np.int32),
        reaches=np.empty(size),
    )
    products = np.empty(size * BLOCK, np.float32)
    for i in range(size):
        scratch.reaches[i] = _reach(members, batch, i, results.lists.lengths[batch.queries[i], -1])
    for turn in range(len(rounds) - 1):
        for cell in range(len(cell_labels)):
            count = _gather(members, batch, exclusions, cell, cell_labels[cell], rounds[turn:], greed, scratch)
            for start in range(members.offsets[cell], members.offsets[cell + 1] if count else 0, BLOCK):
                stop = min(start + BLOCK, members.offsets[cell + 1])
                block = products[: count * (stop - start)].reshape(count, stop - start)
                np.dot(scratch.head[:count], members.head[start:stop].T, block)
                _scan_block(members, batch, exclusions, start, block, scratch, results)


@kernel(reorder_sums=True)
def _gather(
    members: Members,
    batch: Batch,
    exclusions: Exclusions,
    cell: int,
    label: int,
    rounds: np.ndarray,
    greed: float,
    scratch: _Scratch,
) -> int:
    """List the queries that visit a cell in this round, with their heads less its centroid. Return their number."""
    count = 0
    for i in range(len(batch.queries)):
        distance = batch.cell_distances[cell, i]
        is_due = (rounds[0, i] < distance) & (distance <= rounds[1, i])
        scratch.visitors[index(count)] = i
        count += int64(is_due & (distance <= greed * scratch.reaches[i]) & (exclusions.own[batch.queries[i]] != label))
    for visitor in range(count):
        i = scratch.visitors[visitor]
        square = np.float32(0)
        for axis in range(batch.head.shape[1]):
            x = batch.head[i, axis] - members.centroids[cell, axis]
            scratch.head[visitor, axis] = x
            square += x * x
        scratch.halves[visitor] = square * members.shrink / 2
    return count


@kernel
def _scan_block(
    members: Members,
    batch: Batch,
    exclusions: Exclusions,
    first: int,
    products: np.ndarray,
    scratch: _Scratch,
    results: Results,
) -> None:
    """Take each visitor through the members from `first` on. The lowest bounds go first, as they shorten the reach most."""
    counts = results.counts[0]
    counts.heads += products.size
    halves = members.halves[first : first + products.shape[1]]
    for visitor in range(len(products)):
        i = scratch.visitors[visitor]
        query = batch.queries[i]
        reach = scratch.reaches[i]
        if reach < 0:
            continue
        own_half = scratch.halves[visitor]
        heap_size = 0
        for hit in range(_find_hits(products[visitor], halves, own_half, np.float32(reach * reach / 2), scratch)):
            j = scratch.hits[hit]
            member = first + j
            row = members.rows[member]
            if row <= results.last_rows[query] and is_allowed(exclusions, query, row):
                counts.tails += 1
                bound = 2 * (own_half + halves[j] - products[visitor, j])
                bound += _squared_distance(batch.tail[i], members.tail[member], np.float32(1))
                if bound <= reach * reach:
                    heap_size = push(scratch.heap_bounds, scratch.heap_members, heap_size, bound, member)
        while heap_size and reach >= 0 and scratch.heap_bounds[0] <= reach * reach:
            counts.estimates += 1
            _estimate(members, batch, query, members.rows[scratch.heap_members[0]], results)
            heap_size = pop(scratch.heap_bounds, scratch.heap_members, heap_size)
            reach = _reach(members, batch, i, results.lists.lengths[query, -1])
        scratch.reaches[i] = reach


@kernel(inline=True)
def _find_hits(products: np.ndarray, halves: np.ndarray, own_half: float, limit: float, scratch: _Scratch) -> int:
    """List the members whose head is within the limit. Few are, so a vector loop flags them, and 16 are read at once."""
    flags = scratch.flags
    n_packs = (len(products) + 15) // 16
    packed = flags.view(np.uint64)
    packed[2 * n_packs - 2] = packed[2 * n_packs - 1] = 0
    for j in range(len(products)):
        flags[j] = own_half + halves[j] - products[j] <= limit
    count = 0
    for pack in range(n_packs):
        if packed[2 * pack] | packed[2 * pack + 1]:
            for j in range(16 * pack, 16 * pack + 16):
                scratch.hits[index(count)] = j
                count += int64(flags[index(j)])
    return count


@kernel(inline=True)
def _estimate(members: Members, batch: Batch, query: int, row: int, results: Results) -> None:
    """Sum over all columns, and keep the pair if it is within the limit."""
    estimate = min(_squared_distance(batch.full[query], members.full[row], members.scale), _LARGEST_ESTIMATE)
    rows = results.lists.rows[query]
    estimates = results.lists.lengths[query]
    if not precedes(estimate, row, estimates[-1], rows[-1]):
        return
    if not results.is_range:
        insert(rows, estimates, row, estimate)
        return
    counts = results.counts[0]
    if counts.pairs < len(results.pairs):
        results.pairs[counts.pairs, 0] = query
        results.pairs[counts.pairs, 1] = row
    counts.pairs += 1


@kernel(allocates=True)
def reached_members(
    members: Members, batch: Batch, i: int, limits: np.ndarray, first_cell: int, stop_cell: int
) -> np.ndarray:
    """The reverse search: the rows in some cells that may have query i within their own limit."""
    found = np.empty(members.offsets[stop_cell] - members.offsets[first_cell], np.int32)
    count = 0
    for cell in range(first_cell, stop_cell):
        head = batch.head[i] - members.centroids[cell]
        for member in range(members.offsets[cell], members.offsets[cell + 1]):
            row = members.rows[member]
            reach = _reach(members, batch, i, limits[row])
            if batch.cell_distances[cell, i] > reach:
                continue
            bound = _squared_distance(head, members.head[member], np.float32(1))
            if bound <= reach * reach:
                bound += _squared_distance(batch.tail[i], members.tail[member], np.float32(1))
                found[count] = row
                count += int64(bound <= reach * reach)
    return found[:count]
