"""Triadic closure: accept every arc whose ends share an accepted neighbour, until nothing changes.

Acceptance only grows, and an arc that may be accepted stays so. The result is therefore the same in any order, and
threads may read each other's flags while they change.
"""

from functools import partial

import numpy as np

from graphmanifold._core.arcs import Arcs
from graphmanifold._core.csr import read_only
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch
from graphmanifold._runtime.threads import run_chunks

_CHUNK_ROWS = 2**14

_PREFETCH_ROWS = 32
"""How many rows ahead the arcs are fetched. Their offsets are needed for that, and are fetched twice as far ahead."""

_TARGETS_PER_LINE = 16
"""The targets that fit in one cache line."""


def close_triangles(
    offsets: np.ndarray,
    targets: np.ndarray,
    accepted: np.ndarray,
    rows: np.ndarray,
    tolerance: float = 0,
    sizes: np.ndarray | None = None,
) -> None:
    """Accept i → j when i → a and a → j are accepted, for i in `rows`. `accepted` has a flag for each arc.

    It stops when a sweep changes no more than the share `tolerance` of the rows. At 0, the closure is complete.
    With `sizes`, only the first so many arcs of each row can become accepted.
    """
    sizes = np.diff(offsets).astype(np.int32) if sizes is None else sizes
    offsets = read_only(offsets)
    targets = read_only(targets)
    last_gain = np.zeros(len(offsets) - 1, np.int32)
    few_enough = tolerance * len(rows)

    def work(rows: np.ndarray, is_open: np.ndarray, sweep: int, start: int, stop: int) -> None:
        _close_rows(offsets, sizes, targets, accepted, rows[start:stop], is_open[start:stop], last_gain, sweep)

    for sweep in range(1, len(targets) + 2):  # each but the last accepts an arc
        is_open = np.zeros(len(rows), bool)
        run_chunks(partial(work, rows, is_open, sweep), len(rows), _CHUNK_ROWS, "Pruning")
        if np.count_nonzero(last_gain[rows] == sweep) <= few_enough:
            return
        rows = rows[is_open][::-1].copy()  # sweeping to and fro spreads acceptance in both directions


@kernel(allocates=True)
def _close_rows(
    offsets: np.ndarray,
    sizes: np.ndarray,
    targets: np.ndarray,
    accepted: np.ndarray,
    rows: np.ndarray,
    is_open: np.ndarray,
    last_gain: np.ndarray,
    sweep: int,
) -> None:
    """Close each row by a breadth-first search among its own targets, from those that are accepted.

    `last_gain` holds the last sweep in which each row gained an arc. A row can gain only if it or one of its targets
    has gained since it was last closed, so other rows are passed over. `is_open` is set to whether a row still has an
    arc that is not accepted.
    """
    # An arc is named by its rank in the row, counted from 1. `pending` holds that of each target that is not accepted
    # yet, and is 0 everywhere else.
    pending = np.zeros(len(last_gain), np.int32)
    widest = 0
    for i in rows:
        widest = max(widest, sizes[i])
    queue = np.empty(widest + 1, np.int32)
    for number, i in enumerate(rows):
        later_row = rows[min(number + 2 * _PREFETCH_ROWS, len(rows) - 1)]
        later_arc = offsets[rows[min(number + _PREFETCH_ROWS, len(rows) - 1)]]
        prefetch(offsets, later_row)
        prefetch(sizes, later_row)
        prefetch(last_gain, later_row)
        prefetch(pending, later_row)
        prefetch(targets, later_arc)
        prefetch(targets, later_arc + _TARGETS_PER_LINE)
        prefetch(accepted, later_arc)

        own_targets = targets[offsets[i] : offsets[i] + sizes[i]]
        own_accepted = accepted[offsets[i] : offsets[i] + sizes[i]]
        tail = 0
        latest_gain = last_gain[i]
        for place in range(len(own_targets)):  # without a branch: only an accepted arc moves the tail on
            j = index(own_targets[place])
            is_accepted = own_accepted[place]
            queue[tail] = place + 1
            tail += is_accepted
            pending[j] = 0 if is_accepted else place + 1
            latest_gain = max(latest_gain, last_gain[j])
        accepted_before = tail
        head = 0 if latest_gain >= sweep - 1 else tail
        while head < tail < len(own_targets):
            via = own_targets[queue[head] - 1]
            head += 1
            for arc in range(offsets[via], offsets[via + 1]):
                j = index(targets[index(arc)])
                rank = pending[j] * accepted[index(arc)]
                if rank:
                    own_accepted[rank - 1] = True
                    pending[j] = 0
                    queue[tail] = rank
                    tail += 1
        for target in own_targets:
            pending[index(target)] = 0
        is_open[number] = tail < len(own_targets)
        if tail > accepted_before:
            last_gain[i] = sweep


def reachable_from_nearest(candidates: Arcs, graph: Arcs) -> np.ndarray:
    """For the candidates of new points: accept the nearest, and then each that has an edge to an accepted one."""
    # One small graph holds the candidates, with their edges all accepted, and after them the new points.
    members, own_targets = np.unique(candidates.targets, return_inverse=True)
    edges = graph.undirected[members][:, members]
    offsets = np.concatenate([edges.indptr, edges.nnz + candidates.offsets[1:]]).astype(np.int64)
    targets = np.concatenate([edges.indices, own_targets], dtype=np.int32)
    accepted = np.concatenate([np.ones(edges.nnz, bool), candidates.ranks == 0])
    new_rows = len(members) + np.arange(candidates.n_rows, dtype=np.int32)
    close_triangles(offsets, targets, accepted, new_rows, tolerance=1)  # no row reads another's: one sweep is enough
    return accepted[edges.nnz :]
