"""Accept every arc whose ends share an accepted neighbour, until nothing changes.

Acceptance only grows, and an arc that may be accepted stays so. The result is therefore the same in any order, and
threads may read each other's flags while they change.
"""

import numpy as np

from graphmanifold._core.arcs import Arcs
from graphmanifold._core.csr import read_only
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.simd import prefetch
from graphmanifold._runtime.threads import run_chunks


def close_triangles(
    offsets: np.ndarray, targets: np.ndarray, accepted: np.ndarray, rows: np.ndarray, patience: float = 0
) -> None:
    """Accept i → j when i → a and a → j are accepted, for i in `rows`.

    Stop when a round changes no more than the share `patience` of the rows.
    """
    offsets, targets = read_only(offsets), read_only(targets)
    changed, enough = np.zeros(len(offsets) - 1, np.int32), patience * len(rows)
    for turn in range(1, len(targets) + 2):
        is_open = np.zeros(len(rows), bool)

        def work(
            start: int, stop: int, rows: np.ndarray = rows, is_open: np.ndarray = is_open, turn: int = turn
        ) -> None:
            _close_rows(offsets, targets, accepted, rows[start:stop], is_open[start:stop], changed, turn)

        run_chunks(work, len(rows), 2**14, "Pruning")
        if np.count_nonzero(changed[rows] == turn) <= enough:
            return
        rows = rows[is_open][::-1].copy()


@kernel(allocates=True)
def _close_rows(
    offsets: np.ndarray,
    targets: np.ndarray,
    accepted: np.ndarray,
    rows: np.ndarray,
    is_open: np.ndarray,
    changed: np.ndarray,
    turn: int,
) -> None:
    """Spread through each row's own arcs. `changed` holds the last turn in which a row gained an arc."""
    waiting = np.zeros(len(changed), np.int32)  # for a target that is not accepted yet, one more than its place
    widest = 0
    for i in rows:
        widest = max(widest, offsets[i + 1] - offsets[i])
    queue = np.empty(widest + 1, np.int32)
    for number, i in enumerate(rows):
        later, ahead = rows[min(number + 64, len(rows) - 1)], offsets[rows[min(number + 32, len(rows) - 1)]]
        prefetch(offsets, later), prefetch(changed, later), prefetch(waiting, later)
        prefetch(targets, ahead), prefetch(targets, ahead + 16), prefetch(accepted, ahead)
        own, flags = targets[offsets[i] : offsets[i + 1]], accepted[offsets[i] : offsets[i + 1]]
        tail, latest = 0, changed[i]
        for place in range(len(own)):
            queue[tail], waiting[index(own[place])] = place + 1, 0 if flags[place] else place + 1
            tail, latest = tail + flags[place], max(latest, changed[index(own[place])])
        head, before = 0 if latest >= turn - 1 else tail, tail
        while head < tail < len(own):
            a, head = own[queue[head] - 1], head + 1
            for arc in range(offsets[a], offsets[a + 1]):
                j = index(targets[index(arc)])
                place = waiting[j] * accepted[index(arc)]
                if place:
                    queue[tail], waiting[j], flags[place - 1], tail = place, 0, True, tail + 1
        for j in own:
            waiting[index(j)] = 0
        is_open[number] = tail < len(own)
        if tail > before:
            changed[i] = turn


def reachable_from_first(candidates: Arcs, graph: Arcs) -> np.ndarray:
    """For new points: accept the nearest candidate, and then each that has an edge to an accepted one."""
    # The candidates' rows of the graph, all accepted, are numbered from 0, and the new points follow them.
    members, targets = np.unique(candidates.targets, return_inverse=True)
    edges = graph.undirected[members][:, members]
    offsets = np.concatenate([edges.indptr, edges.nnz + candidates.offsets[1:]]).astype(np.int64)
    accepted = np.concatenate([np.ones(edges.nnz, bool), candidates.ranks == 0])
    rows = len(members) + np.arange(candidates.n_rows, dtype=np.int32)
    close_triangles(offsets, np.concatenate([edges.indices, targets], dtype=np.int32), accepted, rows, patience=1)
    return accepted[edges.nnz :]
