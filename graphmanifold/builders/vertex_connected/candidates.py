"""The pairs in Kruskal's order, for `groups`, without looking at all pairs.

It is a lazy multiway merge, as in Bentley and Friedman's spanning tree (1978). Each point has a *buffer* of its nearest
points in other groups, and a heap holds each point's next pair. The least on the heap is the next of all pairs, as long
as every point is on the heap. Ours differs in two ways.

- When a buffer is spent, the merge pauses, and all the buffers that will be spent soon are refilled in one search.
- The points of one *giant* group stay off the heap. A pair that leaves that group is supplied by its other end.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.union_find import find_all_roots, find_root
from graphmanifold._core.difference import Edges
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._runtime.heap import pop, push
from graphmanifold._runtime.jit import int64, kernel
from graphmanifold._runtime.progress import progress
from graphmanifold._search import NeighborLists, Points
from graphmanifold.builders.vertex_connected.groups import Candidates, Groups, offer

# These change the time, and never the candidates.
_PAIRS_PER_CALL = 2**18
"""After this many pairs, progress is shown and Ctrl-C is heard."""
_LEAST_GIANT = 64
"""The first group of this size becomes the giant. Smaller ones would displace each other too often."""
_REFILL_SHARE = 32
_LEAST_REFILL = 128
"""A refill serves one in `_REFILL_SHARE` of the points outside the giant, and at least this many."""
_FEWER_IN_SUBSPACE = 3
"""In the subspace index, a search costs by the query and not by the call. So a refill serves that many times fewer."""
_WIDTH_AHEAD = 256
"""Without a tree, a refill widens every buffer up to this. In high dimension, as many others would reach no further."""
_RADIUS_FACTOR = 4
"""A refill looks no further than this many times the present length, which spares a tree the far clusters."""

_NO_GIANT = -1
_ROW_BITS = 31
_ROW_MASK = 2**_ROW_BITS - 1

# Why `_take_pairs` returned.
_DONE, _NEEDS_REFILL, _PAUSED = range(3)
# A point is off the heap since it is in the giant; or waits for a refill; or is on the heap, if it has any pair left.
_IN_GIANT, _WAITING, _QUEUED = range(3)

_STATE_FIELDS = [
    ("heap_size", np.int64),
    ("n_candidates", np.int64),
    ("n_merges", np.int64),
    ("n_refilled", np.int64),
    ("giant", np.int64),  # its root
    ("last_length", np.float64),  # of the last pair that was taken
    ("last_pair", np.int64),  # its code: the smaller row, then the larger
    ("n_entries", np.int64),  # the part of the buffers' arrays that is in use
]
_STATE = np.dtype((np.record, _STATE_FIELDS))


class _PairQueue(NamedTuple):
    """The buffers, and the heap over them. Point i has yet to offer the entries ``cursors[i]:stops[i]``.

    A buffer that a radius cut short ends in `NO_NEIGHBOR`, at the length of that radius.
    """

    targets: np.ndarray
    lengths: np.ndarray
    cursors: np.ndarray
    stops: np.ndarray
    status: np.ndarray
    heap_keys: np.ndarray
    """Lengths."""
    heap_items: np.ndarray
    """A pair's code, and then one bit: whether the point that offers it is the second in the code."""
    refilled: np.ndarray
    """The points that enter the heap when the merge goes on."""
    state: np.record
    """The scalars of `_STATE_FIELDS`, in a record so that kernels can change them."""


def candidate_edges(points: Points, k: int) -> Edges:
    """Pairs, in their order, among which are all the edges of the greedy k-vertex-connected graph."""
    n = len(points)
    nearest = points._shared_nearest(_first_width(points, k))
    widths = np.full(n, nearest.rows.shape[1])
    queue = _first_queue(nearest.rows, nearest.lengths)
    state = queue.state
    groups = Groups.singletons(n, k)
    candidates = Candidates.with_room(0)
    outcome = _PAUSED
    with progress("Finding candidates", n - 1) as advance:
        while outcome != _DONE:
            if outcome == _NEEDS_REFILL:
                queue = _refill(points, queue, groups, widths)
            room = len(candidates.lengths)
            if state.n_candidates >= 0.75 * room:
                candidates = candidates.grown(room + 2 * k * n)
            merges_before = state.n_merges
            outcome = _take_pairs(queue, groups, candidates)
            advance(int(state.n_merges - merges_before))
    ends = candidates.points[: 2 * state.n_candidates]
    return Edges(ends[0::2], ends[1::2], candidates.lengths[: state.n_candidates])


def _first_width(points: Points, k: int) -> int:
    """The more a further search costs, the wider the first lists are. Without an index, each reads all points."""
    if points.has_tree:
        return 3 * k + 5
    return 3 * k + 11 if points._has_subspace_index else 6 * k + 24


def _first_queue(targets: np.ndarray, lengths: np.ndarray) -> _PairQueue:
    """Each point's buffer is its row of some neighbour lists, and is about to enter the heap."""
    n, width = targets.shape
    state = np.zeros(1, _STATE)[0]
    state.n_refilled = n
    state.giant = _NO_GIANT
    state.last_pair = -1
    state.n_entries = n * width
    starts = np.arange(n) * width
    return _PairQueue(
        targets=targets.ravel(),
        lengths=lengths.ravel(),
        cursors=starts,
        stops=starts + width,
        status=np.full(n, _WAITING, np.int8),
        heap_keys=np.empty(n + 1),
        heap_items=np.empty(n + 1, np.int64),
        refilled=np.arange(n, dtype=np.int32),
        state=state,
    )


def _refill(points: Points, queue: _PairQueue, groups: Groups, widths: np.ndarray) -> _PairQueue:
    """Search new buffers for the waiting points, and for those that will wait soonest. `widths` may grow."""
    roots = np.empty(len(points), np.int32)
    find_all_roots(groups.parents, roots)
    outside = np.flatnonzero(roots != queue.state.giant)
    last_length = queue.state.last_length
    radius = _RADIUS_FACTOR * last_length if points.has_tree and last_length > 0 else np.inf

    count = max(len(outside) // _REFILL_SHARE, _LEAST_REFILL)
    rows = _soonest_spent(queue, outside, count // _FEWER_IN_SUBSPACE if points._has_subspace_index else count)
    if not points.has_tree:
        widths[rows] = np.maximum(widths[rows], np.minimum(2 * widths[rows], min(_WIDTH_AHEAD, len(points))))
    while len(rows):  # one search for each width
        width = widths[rows].min()
        batch = rows[widths[rows] == width]
        rows = rows[widths[rows] > width]
        found = points.nearest_other(batch, int(width), roots, radius)
        widths[batch[_is_too_narrow(queue, batch, found)]] = min(2 * width, len(points))
        # A queued point keeps its buffer unless the new one reaches further.
        reaches_further = found.lengths[:, -1] > queue.lengths[queue.stops[batch] - 1]
        is_better = reaches_further | (queue.status[batch] != _QUEUED)
        queue = _with_buffers(queue, batch[is_better], found.rows[is_better], found.lengths[is_better])

    refilled = outside[queue.status[outside] != _QUEUED]
    refilled = refilled[queue.cursors[refilled] < queue.stops[refilled]]
    queue.refilled[: len(refilled)] = refilled
    queue.state.n_refilled = len(refilled)
    return queue


def _is_too_narrow(queue: _PairQueue, rows: np.ndarray, found: NeighborLists) -> np.ndarray:
    """A buffer also lists the earlier pairs that did not merge. Where they fill half of it, or soon will, it must grow.

    Of many points that are equally far apart, only the first few need all their pairs. The others merge before.
    """
    state = queue.state
    middle = found.rows.shape[1] // 2
    lengths = found.lengths[:, middle]
    others = found.rows[:, middle]
    is_due = (rows < others) | (_pair_codes(rows, others) <= state.last_pair)
    is_half_spent = (lengths < state.last_length) | ((lengths == state.last_length) & is_due)
    return is_half_spent & (found.rows[:, -1] != NO_NEIGHBOR)


def _pair_codes(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.minimum(u, v).astype(np.int64) << _ROW_BITS | np.maximum(u, v)


def _soonest_spent(queue: _PairQueue, rows: np.ndarray, count: int) -> np.ndarray:
    """Those of some rows that are off the heap, and about `count` whose buffers end soonest."""
    last_places = queue.stops[rows] - 1
    spent_at = np.where(queue.status[rows] == _QUEUED, queue.lengths[last_places], -np.inf)
    rank = min(count, len(rows)) - 1
    threshold = max(np.partition(spent_at, rank)[rank], queue.state.last_length)
    is_chosen = (spent_at <= threshold) & (spent_at < np.inf)
    tied = np.flatnonzero(spent_at == threshold)
    if len(tied) > rank + 1:
        is_chosen[tied[rank + 1 :]] = False  # the lower rows have the earlier pairs
    return rows[is_chosen]


def _with_buffers(queue: _PairQueue, rows: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> _PairQueue:
    """Append some neighbour lists as the new buffers of some rows, each up to its first `NO_NEIGHBOR`."""
    is_kept = np.ones(targets.shape, bool)
    is_kept[:, 1:] = targets[:, :-1] != NO_NEIGHBOR
    sizes = is_kept.sum(axis=1)
    n_new = int(sizes.sum())
    if queue.state.n_entries + n_new > len(queue.targets):
        queue = _compacted(queue, n_new)
    start = queue.state.n_entries
    queue.targets[start : start + n_new] = targets[is_kept]
    queue.lengths[start : start + n_new] = lengths[is_kept]
    queue.stops[rows] = start + np.cumsum(sizes)
    queue.cursors[rows] = queue.stops[rows] - sizes
    queue.state.n_entries = start + n_new
    return queue


def _compacted(queue: _PairQueue, n_new: int) -> _PairQueue:
    """Only what is still to be read, and each buffer's last entry, with room for `n_new` more and to spare."""
    sizes = queue.stops - np.minimum(queue.cursors, queue.stops - 1)
    stops = np.cumsum(sizes)
    shifts = queue.stops - stops
    kept = np.arange(stops[-1]) + np.repeat(shifts, sizes)
    room = n_new + len(kept) // 2 + 4 * len(sizes)
    queue.state.n_entries = len(kept)
    return queue._replace(
        targets=np.concatenate([queue.targets[kept], np.empty(room, queue.targets.dtype)]),
        lengths=np.concatenate([queue.lengths[kept], np.empty(room)]),
        cursors=queue.cursors - shifts,
        stops=stops,
    )


@kernel
def _take_pairs(queue: _PairQueue, groups: Groups, candidates: Candidates) -> int:
    """Offer pairs in order, until one group is left, a buffer outside the giant is spent, or it is time to pause.

    While `is_complete`, every point outside the giant has its next pair on the heap, so the least is the next of all.
    """
    state = queue.state
    is_complete = True
    for point in queue.refilled[: state.n_refilled]:
        is_complete &= _push_next_pair(queue, groups, int64(point))
    state.n_refilled = 0

    for _ in range(_PAIRS_PER_CALL):
        is_one_group = state.n_merges == len(queue.status) - 1
        if is_one_group or (is_complete and state.heap_size == 0):
            return _DONE
        if not is_complete:
            return _NEEDS_REFILL
        if state.n_candidates == len(candidates.lengths):
            break

        length = queue.heap_keys[0]
        item = queue.heap_items[0]
        state.heap_size = pop(queue.heap_keys, queue.heap_items, state.heap_size)
        pair = item >> 1
        u, v = pair >> _ROW_BITS, pair & _ROW_MASK
        point = v if item & 1 else u
        is_new = length > state.last_length or pair > state.last_pair  # both ends may offer a pair
        state.last_length = length
        state.last_pair = pair

        if u == NO_NEIGHBOR:  # the radius of a buffer is reached, which spends it unless it was replaced meanwhile
            if queue.lengths[queue.stops[point] - 1] == length:
                queue.cursors[point] = queue.stops[point]
        elif is_new and find_root(groups.parents, u) != find_root(groups.parents, v):
            state.n_candidates = offer(groups, candidates, state.n_candidates, u, v, length)
            root = find_root(groups.parents, u)
            if root == find_root(groups.parents, v):
                state.n_merges += 1
                is_displaced = _update_giant(queue, groups, root)
                is_complete = not is_displaced  # the points of the old giant need buffers again
        is_complete &= _push_next_pair(queue, groups, point)
    return _PAUSED if is_complete else _NEEDS_REFILL


@kernel(inline=True)
def _push_next_pair(queue: _PairQueue, groups: Groups, point: int) -> bool:
    """Put a point's next pair on the heap. Return False if its buffer is spent, and it must wait for a refill.

    Pairs inside its group are skipped, except the buffer's last. The refill can wait until the merge has come to that.
    """
    state = queue.state
    own_group = find_root(groups.parents, point)
    if own_group == state.giant:
        queue.status[point] = _IN_GIANT
        return True

    last_place = queue.stops[point] - 1
    for place in range(queue.cursors[point], queue.stops[point]):
        other = int64(queue.targets[place])
        length = queue.lengths[place]
        is_radius = other == NO_NEIGHBOR
        pair = min(point, other) << _ROW_BITS | max(point, other)
        if is_radius:
            pair = other << _ROW_BITS | point  # after every real pair of that length
        if length < state.last_length or length == np.inf:
            continue
        if length == state.last_length and pair <= state.last_pair and not is_radius:
            continue
        if is_radius or place == last_place or find_root(groups.parents, other) != own_group:
            is_second = is_radius or point > other
            item = pair << 1 | is_second
            state.heap_size = push(queue.heap_keys, queue.heap_items, state.heap_size, length, item)
            queue.cursors[point] = place
            queue.status[point] = _QUEUED
            return True

    has_seen_all = queue.lengths[last_place] == np.inf
    queue.cursors[point] = queue.stops[point]
    queue.status[point] = _QUEUED if has_seen_all else _WAITING
    return has_seen_all


@kernel(inline=True)
def _update_giant(queue: _PairQueue, groups: Groups, root: int) -> bool:
    """After a merge into `root`: return whether that group has displaced a giant.

    It must be twice as large for that, so it happens at most log n times.
    """
    state = queue.state
    if state.giant == _NO_GIANT:
        if groups.sizes[root] >= _LEAST_GIANT:
            state.giant = root
        return False
    state.giant = find_root(groups.parents, state.giant)
    if groups.sizes[root] < 2 * groups.sizes[state.giant]:
        return False
    state.giant = root
    return True
