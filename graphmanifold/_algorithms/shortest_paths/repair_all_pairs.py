"""Repair a symmetric table of all distances, after edges were added or removed.

An edge (a, b) has two *sides*. That of a holds the vertices with a shortest path to b that ends with the edge, and that
of b is the reverse. Every part of a shortest path is one itself, so a pair whose path uses the edge has one vertex on
each side, and no other pair can change. One side is mostly small, so only its rows are repaired, and then mirrored.

After an edge is added, a pair across it takes the sum of three known lengths. After edges are removed, the pairs across
them are *affected*, and are found again by label correction from the distances around them, which still hold.

The table's rows and columns are slots (see `dynamic.AllPairs`).
"""

import threading
from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.shortest_paths.label_correcting import correct
from graphmanifold._algorithms.shortest_paths.multi_source import BATCH_SIZE, empty_distances
from graphmanifold._algorithms.shortest_paths.repair_single_source import is_tight
from graphmanifold._core.csr import CSR
from graphmanifold._core.difference import Edges
from graphmanifold._costs.shortest_paths import most_pairs_adding, most_pairs_removing
from graphmanifold._runtime.jit import index, int64, kernel
from graphmanifold._runtime.threads import run_each

_SAME = 1 - 1e-14
"""A change this small is rounding, and is not written."""
_NO_LIMIT = 2**62
_PAIRS_FOR_THREADS = 2**17
"""Recomputing fewer pairs does not repay the start of a thread."""
_VERTICES_PER_TILE = 128
"""Distances are written to the table in tiles that stay in the cache."""


class _Side(NamedTuple):
    """Room for one side of a new edge (a, b)."""

    slots: np.ndarray
    to_b: np.ndarray
    """The new distance of each to b, so that one from each side add up to a path across."""


def add_edges(table: np.ndarray, edges: Edges) -> bool:
    """Add edges between slots, one after another. Return False, half way, if that takes too long.

    The shortest go first, since they often leave nothing for the others to improve.
    """
    n = len(table)
    budget = most_pairs_adding(n)
    side_a = _Side(np.empty(n, np.int32), np.empty(n))
    side_b = _Side(np.empty(n, np.int32), np.empty(n))
    order = np.argsort(edges.lengths, kind="stable")
    for a, b, length in zip(
        edges.u[order].tolist(), edges.v[order].tolist(), edges.lengths[order].tolist(), strict=True
    ):
        budget -= _add_edge(table, a, b, length, side_a, side_b)
        if budget < 0:
            return False
    return True


@kernel
def _add_edge(table: np.ndarray, a: int, b: int, length: float, side_a: _Side, side_b: _Side) -> int:
    """Make an exact table exact for one more edge. Return the number of pairs that were visited."""
    to_a, to_b = table[a], table[b]
    size_a = size_b = 0
    for i in range(len(table)):
        if to_a[i] + length < to_b[i] * _SAME:
            side_a.slots[size_a] = i
            side_a.to_b[size_a] = to_a[i] + length
            size_a += 1
        elif to_b[i] + length < to_a[i] * _SAME:
            side_b.slots[size_b] = i
            side_b.to_b[size_b] = to_b[i]
            size_b += 1

    smaller, larger = (side_a, side_b) if size_a <= size_b else (side_b, side_a)
    for near in range(min(size_a, size_b)):
        i = index(smaller.slots[near])
        own = smaller.to_b[near]
        row = table[i]
        for far in range(max(size_a, size_b)):
            j = index(larger.slots[far])
            across = own + larger.to_b[far]
            if across < row[j]:
                row[j] = table[j, i] = across
    return size_a * size_b + len(table)


def remove_edges(table: np.ndarray, edges: Edges, graph: CSR, slots: np.ndarray) -> bool:
    """Remove edges between slots, all at once. `graph` is what is left, and `slots` are those of its rows.

    Return False, having changed nothing, if that would take too long.
    """
    sides = _sides(table, edges, slots)
    sources = _rows_of_smaller_sides(sides)
    batches = [sources[start : start + BATCH_SIZE] for start in range(0, len(sources), BATCH_SIZE)]
    affected_by_batch = [_rows_across(sides, batch) for batch in batches]
    n_pairs = BATCH_SIZE * sum(map(len, affected_by_batch))
    if n_pairs > most_pairs_removing(graph.n_rows):
        return False
    own = threading.local()

    def repair(number: int) -> np.ndarray:
        """A batch reads and writes only the rows of its own sources, so batches do not meet."""
        if not hasattr(own, "distances"):
            own.distances = empty_distances(graph.n_rows)
        batch = batches[number]
        affected = affected_by_batch[number]
        old_distances = table[slots[batch[0]]].take(slots[affected])
        nearest_first = affected[np.argsort(old_distances)]  # so that few are corrected twice
        _recompute(table, slots, graph, batch, nearest_first, own.distances)
        has_grown = np.zeros((len(affected), len(batch)), bool)
        _write_longer(table, slots, batch, affected, own.distances, has_grown)
        return has_grown

    numbers = range(len(batches))
    grown_by_batch = run_each(repair, numbers) if n_pairs > _PAIRS_FOR_THREADS else map(repair, numbers)
    for batch, affected, has_grown in zip(batches, affected_by_batch, list(grown_by_batch), strict=True):
        _mirror(table, slots[batch], slots[affected], has_grown)
    return True


def _sides(table: np.ndarray, edges: Edges, slots: np.ndarray) -> np.ndarray:
    """Whether a row is on the side of an end of an edge, indexed as ``[end, edge, row]``."""
    ends = np.stack([edges.u, edges.v])
    sides = np.empty((2, len(edges.u), len(slots)), bool)
    _mark_sides(table, slots, ends, edges.lengths, sides)
    # Paths that end at a deleted vertex need no repair. One that passes through leaves it by another edge, so its
    # start is also on the deleted vertex's side of that edge.
    for deleted in np.setdiff1d(ends, slots):
        end, edge = np.nonzero(ends == deleted)
        passes_through = sides[end, edge].any(axis=0)
        sides[1 - end, edge] &= passes_through
    return sides


@kernel
def _mark_sides(table: np.ndarray, slots: np.ndarray, ends: np.ndarray, lengths: np.ndarray, sides: np.ndarray) -> None:
    """Fill `sides` from the distances to the two ends of each edge."""
    for edge, length in enumerate(lengths):
        from_a, from_b = table[ends[0, edge]], table[ends[1, edge]]
        for row, slot in enumerate(slots):
            to_a, to_b = from_a[index(slot)], from_b[index(slot)]
            sides[0, edge, row] = is_tight(to_a, length, to_b)
            sides[1, edge, row] = is_tight(to_b, length, to_a)


def _rows_of_smaller_sides(sides: np.ndarray) -> np.ndarray:
    """Each row that is on the smaller side of an edge, once. They come edge by edge, so that a batch is alike."""
    sizes = sides.sum(axis=2)
    largest_first = np.argsort(-sizes.max(axis=0), kind="stable")
    smaller_ends = sizes.argmin(axis=0)[largest_first]
    _, rows = np.nonzero(sides[smaller_ends, largest_first])
    _, first_places = np.unique(rows, return_index=True)
    return rows[np.sort(first_places)].astype(np.int32)


def _rows_across(sides: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """The rows that are across an edge from some row of a batch."""
    holds_a_source = sides[:, :, batch].any(axis=2)
    opposite_sides = sides[::-1][holds_a_source]
    return np.flatnonzero(opposite_sides.any(axis=0)).astype(np.int32)


@kernel(allocates=True)
def _recompute(
    table: np.ndarray, slots: np.ndarray, graph: CSR, sources: np.ndarray, affected: np.ndarray, distances: np.ndarray
) -> None:
    """Find the distances from a batch of sources to the affected vertices anew.

    A path to an affected vertex starts among them, or enters them for the last time from their *boundary*: the
    neighbours that are not affected. The table is still right for those, so nothing beyond them is read.
    """
    n = len(slots)
    queue = np.empty(n + 1, np.int32)
    is_marked = np.zeros(n, np.bool_)
    for place, v in enumerate(affected):
        queue[place] = v
        is_marked[v] = True
        distances[v].fill(np.inf)
    for lane, source in enumerate(sources):
        distances[source, lane] = 0.0

    boundary = np.empty_like(slots)
    size = 0
    for v in affected:
        for u in graph.targets[graph.starts[v] : graph.stops[v]]:
            if not is_marked[index(u)]:
                is_marked[u] = True  # but not queued, so that it keeps its distances
                boundary[size] = u
                size += 1
    for lane in range(BATCH_SIZE):
        is_used = lane < len(sources)
        row = table[slots[sources[lane if is_used else 0]]]
        for u in boundary[:size]:
            distances[index(u), lane] = row[index(slots[index(u)])] if is_used else np.inf
    correct(graph, distances, queue, len(affected), is_marked, int64(_NO_LIMIT))


@kernel
def _write_longer(
    table: np.ndarray,
    slots: np.ndarray,
    sources: np.ndarray,
    affected: np.ndarray,
    distances: np.ndarray,
    has_grown: np.ndarray,
) -> None:
    """Write the distances that have grown into the sources' rows, and mark them. Rising rows are read in order."""
    for start in range(0, len(affected), _VERTICES_PER_TILE):
        for lane, source in enumerate(sources):
            row = table[slots[source]]
            for place in range(start, min(start + _VERTICES_PER_TILE, len(affected))):
                v = index(affected[index(place)])
                j = index(slots[v])
                if row[j] < distances[v, lane] * _SAME:
                    row[j] = distances[v, lane]
                    has_grown[place, lane] = True


@kernel
def _mirror(table: np.ndarray, sources: np.ndarray, affected: np.ndarray, has_grown: np.ndarray) -> None:
    """Copy the marked entries across the diagonal. A pair that was found from both ends keeps the first value."""
    for place, j in enumerate(affected):
        for lane, i in enumerate(sources):
            if has_grown[place, lane]:
                table[index(j), index(i)] = table[index(i), index(j)]
