"""The kernels that take a batch of queries through the cells. All distances here are scaled as the projection's are.

A query visits a cell only if the cell's bound is within its *reach*. One matrix product then compares the heads of all
the cell's visitors with those of its members. What follows depends on the step:

- To *rank*, a second product adds the tails, and each query keeps the members that are nearest in the subspace.
- To *verify*, the members whose head is within reach are bounded by their tail too, and those that still are get an
  *estimate*: their squared distance, summed over all columns in any order. Each query keeps its lowest estimates.
- To *collect*, the same pairs are all kept.

The invariant of the last two: a pair is passed over only if its true square is at least the query's limit at that time.
"""

from typing import Any, NamedTuple

import numpy as np

from graphmanifold._core.order import NO_NEIGHBOR, insert, precedes
from graphmanifold._runtime.jit import index, int64, kernel
from graphmanifold._runtime.simd import prefetch
from graphmanifold._search.lists import Exclusions, NeighborLists, is_allowed

RANK, VERIFY, COLLECT = range(3)

HOME = -1.0
"""The bound of a query's own cell, and the greed at which it visits no other."""

COUNTS = np.dtype([(name, np.int64) for name in ("ranked", "heads", "tails", "estimates", "pairs")])
"""The pairs that each step has taken."""

_BLOCK = 512
"""The most members of a cell that one product takes, which keeps it in the cache."""
_LARGEST_ESTIMATE = 2.0**120
"""A sum that overflows float32 is at least this."""
_NO_REACH = -2.0


class Members(NamedTuple):
    """The points, cell by cell."""

    rows: np.ndarray
    offsets: np.ndarray
    centroids: np.ndarray
    head: np.ndarray
    centered: np.ndarray
    """The head less the centroid of its cell, so that the rounding of a product is small beside the cell's size."""
    halves: np.ndarray
    """Half the squared norm of `centered`, times `shrink`."""
    tail: np.ndarray
    tail_halves: np.ndarray
    full: np.ndarray
    """All columns, in the order of the rows."""
    scale: float
    """In the dtype of `full`."""
    shrink: float
    """Takes more from a bound than the rounding of its product can add."""
    stretch: float
    """Rounding can lengthen a distance in the subspace by this factor."""


class Batch(NamedTuple):
    """Some queries, and the points that each passes over."""

    queries: np.ndarray
    """Their rows in `full`."""
    head: np.ndarray
    tail: np.ndarray
    errors: np.ndarray
    full: np.ndarray
    cell_distances: np.ndarray
    """(cells, queries). NaN marks a cell that is not to be visited."""
    exclusions: Exclusions


class Results(NamedTuple):
    """What a step fills in. Each array has a line for each query of the batch."""

    step: int
    lists: NeighborLists
    """Squared distances in the subspace, or estimates. The last of each list is the query's limit."""
    known: np.ndarray
    """To verify: the rows that have been estimated already."""
    last_rows: np.ndarray
    """To collect: the highest row that each query wants."""
    pairs: np.ndarray
    """To collect: room for the query and the row of each pair. Those that do not fit are only counted."""
    counts: np.ndarray
    """One record of `COUNTS`."""


class _Scratch(NamedTuple):
    reaches: np.ndarray
    is_visitor: np.ndarray
    visitors: np.ndarray
    head: np.ndarray
    tail: np.ndarray
    halves: np.ndarray
    bounds: np.ndarray
    flags: np.ndarray
    hits: np.ndarray


@kernel(inline=True, reorder_sums=True)
def _squared_distance(a: np.ndarray, i: int, b: np.ndarray, j: int, scale: Any) -> float:
    total = scale - scale
    for axis in range(a.shape[1]):
        gap = (a[index(i), axis] - b[index(j), axis]) * scale
        total += gap * gap
    return total


@kernel(inline=True)
def _reach(members: Members, batch: Batch, i: int, limit: float) -> float:
    """The furthest that a pair within the limit can seem in the subspace. Nothing is nearer than a limit of zero."""
    return np.sqrt(limit) * members.stretch + batch.errors[i] if limit > 0 else _NO_REACH


@kernel(inline=True)
def _list_flagged(flags: np.ndarray, size: int, found: np.ndarray) -> int:
    """List the positions of the first `size` flags that are set. Few are, so they are read 8 at a time."""
    packed = flags.view(np.uint64)
    for position in range(size, (size + 7) & -8):
        flags[position] = False
    count = 0
    for pack in range((size + 7) >> 3):
        if packed[pack]:
            for position in range(8 * pack, 8 * pack + 8):
                found[index(count)] = position
                count += int64(flags[index(position)])
    return count


@kernel(allocates=True)
def visit_cells(members: Members, batch: Batch, greeds: np.ndarray, results: Results) -> None:
    """For each greed in turn, the queries visit the cells that are within that share of their reach, each once."""
    size = len(batch.queries)
    scratch = _Scratch(
        reaches=np.empty(size, np.float32),
        is_visitor=np.empty((size + 7) & -8, np.uint8),
        visitors=np.empty(size + 9, np.int32),
        head=np.empty((size, batch.head.shape[1]), np.float32),
        tail=np.empty((size, batch.tail.shape[1]), np.float32),
        halves=np.empty(size, np.float32),
        bounds=np.empty(_BLOCK + 1, np.float32),
        flags=np.empty(_BLOCK, np.uint8),
        hits=np.empty(_BLOCK + 1, np.int32),
    )
    room = np.empty((2, size * _BLOCK), np.float32)
    has_tails = results.step == RANK and batch.tail.shape[1] > 0
    for i in range(size):
        scratch.reaches[i] = _reach(members, batch, i, results.lists.lengths[i, -1])
    for greed in greeds:
        for cell in range(len(members.centroids)):
            count = _gather(members, batch, cell, np.float32(greed), has_tails, scratch)
            if not count:
                continue
            for start in range(members.offsets[cell], members.offsets[cell + 1], _BLOCK):
                stop = min(start + _BLOCK, members.offsets[cell + 1])
                heads = room[0][: count * (stop - start)].reshape(count, stop - start)
                tails = room[1][: count * (stop - start)].reshape(count, stop - start)
                np.dot(scratch.head[:count], members.centered[start:stop].T, heads)
                if has_tails:
                    np.dot(scratch.tail[:count], members.tail[start:stop].T, tails)
                if results.step == RANK:
                    _rank(members, batch, start, heads, tails, scratch, results)
                else:
                    _verify(members, batch, start, heads, scratch, results)


@kernel(reorder_sums=True)
def _gather(members: Members, batch: Batch, cell: int, greed: np.floating, has_tails: bool, scratch: _Scratch) -> int:
    """List the queries that visit a cell now, with their heads less its centroid. Return their number."""
    distances = batch.cell_distances[cell]
    for i in range(len(distances)):
        scratch.is_visitor[i] = distances[i] <= (greed if greed == HOME else greed * scratch.reaches[i])
    count = _list_flagged(scratch.is_visitor, len(distances), scratch.visitors)
    for visitor in range(count):
        i = index(scratch.visitors[visitor])
        distances[i] = np.nan
        square = np.float32(0)
        for axis in range(batch.head.shape[1]):
            x = batch.head[i, axis] - members.centroids[index(cell), axis]
            scratch.head[visitor, axis] = x
            square += x * x
        for axis in range(batch.tail.shape[1] if has_tails else 0):
            x = batch.tail[i, axis]
            scratch.tail[visitor, axis] = x
            square += x * x
        scratch.halves[visitor] = square * members.shrink / 2
    return count


@kernel
def _rank(
    members: Members,
    batch: Batch,
    first: int,
    heads: np.ndarray,
    tails: np.ndarray,
    scratch: _Scratch,
    results: Results,
) -> None:
    """Offer the members from `first` on to each visitor, by their distances in the subspace."""
    results.counts[0].ranked += heads.size
    size = heads.shape[1]
    halves = members.halves[first:]
    tail_halves = members.tail_halves[first:]
    squares = scratch.bounds
    for visitor in range(len(heads)):
        i = scratch.visitors[visitor]
        rows = results.lists.rows[i]
        lowest = results.lists.lengths[i]
        own_half = scratch.halves[visitor]
        for j in range(size):
            half = own_half + halves[j] - heads[visitor, j]
            if members.tail.shape[1]:
                half += tail_halves[j] - tails[visitor, j]
            squares[j] = max(half + half, np.float32(0))
        limit = np.float32(lowest[-1])
        for j in range(size):
            scratch.flags[j] = squares[j] < limit
        for hit in range(_list_flagged(scratch.flags, size, scratch.hits)):
            j = index(scratch.hits[hit])
            row = members.rows[index(first + j)]
            if squares[j] < lowest[-1] and is_allowed(batch.exclusions, i, row):
                insert(rows, lowest, row, squares[j])
        scratch.reaches[i] = _reach(members, batch, i, lowest[-1])


@kernel
def _verify(members: Members, batch: Batch, first: int, heads: np.ndarray, scratch: _Scratch, results: Results) -> None:
    """Take each visitor through the members from `first` on, with ever tighter and dearer bounds."""
    counts = results.counts[0]
    counts.heads += heads.size
    size = heads.shape[1]
    halves = members.halves[first:]
    for visitor in range(len(heads)):
        i = scratch.visitors[visitor]
        reach = scratch.reaches[i]
        if reach < 0:
            continue
        own_half = scratch.halves[visitor]
        limit = reach * reach
        for j in range(size):
            scratch.flags[j] = own_half + halves[j] - heads[visitor, j] <= limit * np.float32(0.5)
        n_hits = _list_flagged(scratch.flags, size, scratch.hits)
        counts.tails += n_hits
        n_left = 0
        for hit in range(n_hits):  # with no branch, so that the sums overlap
            j = scratch.hits[hit]
            bound = 2 * (own_half + halves[index(j)] - heads[visitor, index(j)])
            bound += _squared_distance(batch.tail, i, members.tail, first + j, np.float32(1))
            scratch.hits[index(n_left)] = members.rows[index(first + j)]
            n_left += int64(bound <= limit)
        for hit in range(n_left):
            row = scratch.hits[hit]
            if row <= results.last_rows[i] and _is_new(results.known, i, row) and is_allowed(batch.exclusions, i, row):
                counts.estimates += 1
                _keep(_estimate(members, batch, i, row), i, row, results)
        if n_left:
            scratch.reaches[i] = _reach(members, batch, i, results.lists.lengths[i, -1])


@kernel(inline=True)
def _is_new(known: np.ndarray, i: int, row: int) -> bool:
    matches = 0
    for place in range(known.shape[1]):
        matches += int64(known[index(i), place] == row)
    return matches == 0


@kernel(inline=True)
def _estimate(members: Members, batch: Batch, i: int, row: int) -> float:
    return min(_squared_distance(batch.full, batch.queries[i], members.full, row, members.scale), _LARGEST_ESTIMATE)


@kernel(inline=True)
def _keep(estimate: float, i: int, row: int, results: Results) -> None:
    """Keep a pair whose estimate is within the limit."""
    rows = results.lists.rows[i]
    estimates = results.lists.lengths[i]
    if not precedes(estimate, row, estimates[-1], rows[-1]):
        return
    if results.step == VERIFY:
        insert(rows, estimates, row, estimate)
        return
    counts = results.counts[0]
    if counts.pairs < len(results.pairs):
        results.pairs[counts.pairs, 0] = i
        results.pairs[counts.pairs, 1] = row
    counts.pairs += 1


@kernel
def estimate_known(members: Members, batch: Batch, results: Results) -> None:
    """Start the lists of a verification from the rows that were ranked."""
    known = results.known
    for i in range(len(known)):
        for place in range(known.shape[1]):
            row = known[i, place]
            if row == NO_NEIGHBOR:
                break
            prefetch(members.full, int64(known[i, min(place + 1, known.shape[1] - 1)]) * members.full.shape[1])
            results.counts[0].estimates += 1
            _keep(_estimate(members, batch, i, row), i, row, results)


@kernel
def mark_reached(members: Members, batch: Batch, limits: np.ndarray, is_reached: np.ndarray) -> None:
    """The reverse search: for each query, mark the rows that may have it within their own limit."""
    for i in range(len(batch.queries)):
        for cell in range(len(members.centroids)):
            for member in range(members.offsets[cell], members.offsets[cell + 1]):
                row = members.rows[member]
                reach = _reach(members, batch, i, limits[row])
                if batch.cell_distances[cell, i] > reach:
                    continue
                bound = _squared_distance(batch.head, i, members.head, member, np.float32(1))
                if bound <= reach * reach:
                    bound += _squared_distance(batch.tail, i, members.tail, member, np.float32(1))
                    is_reached[i, row] = bound <= reach * reach
