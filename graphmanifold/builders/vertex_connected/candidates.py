"""Kruskal's order over the pairs whose ends are in different blocks, without looking at all pairs.

Each point buffers its nearest points of other blocks, and a heap holds each point's next pair. When a buffer is
spent, the walk pauses, and the buffers that expire soonest are refilled in one search. The points of one giant block
park instead, since the other end supplies their pairs.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.union_find import find_root
from graphmanifold._core.difference import Edges
from graphmanifold._core.order import NO_NEIGHBOR
from graphmanifold._runtime.heap import pop, push
from graphmanifold._runtime.jit import int64, kernel
from graphmanifold._runtime.progress import progress
from graphmanifold._search import Points
from graphmanifold.builders.vertex_connected.blocks import Blocks, Links, offer, singletons

_HEAP, _LINKS, _GIANT, _PAIR, _MERGED, _WAKING = range(6)
_DONE, _STARVED, _BUSY = range(3)
_PARKED, _WAITING, _QUEUED = range(3)


class _Walk(NamedTuple):
    rows: np.ndarray
    lengths: np.ndarray
    """All buffers. One that a radius cut short ends in `NO_NEIGHBOR` at that radius."""
    cursors: np.ndarray
    stops: np.ndarray
    status: np.ndarray
    keys: np.ndarray
    items: np.ndarray
    """The heap: a length, and the bits of (smaller row, larger row, whether the larger is the point that offers)."""
    waking: np.ndarray
    """The points that wait to enter the heap."""
    state: np.ndarray
    now: np.ndarray
    """The length of the last pair."""


def candidate_edges(points: Points, k: int) -> Edges:
    """Pairs, in their order, among which are all the edges of the greedy k-vertex-connected graph."""
    n = len(points)
    nearest = points.nearest(3 * k + 5 if points.has_tree else 6 * k + 24)
    widths, blocks = np.full(n, nearest.rows.shape[1]), singletons(n, k)
    starts, status, rows = np.arange(n) * widths, np.full(n, _WAITING, np.int8), np.arange(n, dtype=np.int32)
    heap, state = (np.empty(n + 1), np.empty(n + 1, np.int64)), np.array([0, 0, -1, -1, 0, n])
    buffers = nearest.rows.ravel(), nearest.lengths.ravel(), starts, starts + widths
    walk, links = _Walk(*buffers, status, *heap, rows, state, np.zeros(1)), _links(0)
    used = len(walk.rows)
    with progress("Finding candidates", n - 1) as advance:
        while True:
            if 4 * state[_LINKS] >= 3 * len(links.lengths):
                links = Links(*map(np.concatenate, zip(links, _links(len(links.lengths) + 2 * k * n), strict=True)))
            outcome = _advance(walk, blocks, links)
            advance(int(state[_MERGED]) - advance(0))
            if outcome == _DONE:
                count = state[_LINKS]
                return Edges(links.points[: 2 * count : 2], links.points[1 : 2 * count : 2], links.lengths[:count])
            if outcome == _STARVED:
                walk, used = _refill(points, walk, used, blocks, widths)


def _links(room: int) -> Links:
    return Links(np.empty(2 * room, np.int32), np.empty(2 * room, np.int32), np.empty(room))


def _refill(points: Points, walk: _Walk, used: int, blocks: Blocks, widths: np.ndarray) -> tuple[_Walk, int]:
    """New buffers for the waiting points, and for those that will wait soonest."""
    n, now, labels = len(points), walk.now[0], np.empty(len(points), np.int32)
    _label(blocks.parents, labels)
    outside = np.flatnonzero(labels != walk.state[_GIANT])
    horizons = np.where(walk.status[outside] == _QUEUED, walk.lengths[walk.stops[outside] - 1], -1)
    place = min(max(len(outside) // 32, 127), len(outside) - 1)
    rows = outside[(horizons <= max(np.partition(horizons, place)[place], now)) & (horizons < np.inf)]
    # A buffer also lists the earlier pairs that did not merge. Where they fill half of it, it must grow.
    while len(rows):
        width = widths[rows].min()
        batch, rows = rows[widths[rows] == width], rows[widths[rows] > width]
        radius = 4 * now if points.has_tree and now > 0 else np.inf
        found = points.nearest_other(batch, int(width), labels, radius)
        is_cramped = (found.lengths[:, width // 2] <= now) & (found.rows[:, -1] != NO_NEIGHBOR)
        widths[batch[is_cramped]] = min(2 * width, n)
        # A queued point keeps its buffer unless the new one reaches further.
        is_better = (walk.status[batch] != _QUEUED) | (found.lengths[:, -1] > walk.lengths[walk.stops[batch] - 1])
        batch, listed = batch[is_better], found.rows[is_better]
        keep = np.c_[np.ones(len(batch), bool), listed[:, :-1] != NO_NEIGHBOR]
        sizes = keep.sum(axis=1)
        if used + sizes.sum() > len(walk.rows):
            walk, used = _compacted(walk, int(sizes.sum()))
        span = slice(used, used := used + int(sizes.sum()))
        walk.rows[span], walk.lengths[span] = listed[keep], found.lengths[is_better][keep]
        walk.stops[batch] = span.start + np.cumsum(sizes)
        walk.cursors[batch] = walk.stops[batch] - sizes
    waking = outside[walk.status[outside] != _QUEUED]
    waking = waking[walk.cursors[waking] < walk.stops[waking]]
    walk.waking[: len(waking)], walk.state[_WAKING] = waking, len(waking)
    return walk, used


def _compacted(walk: _Walk, needed: int) -> tuple[_Walk, int]:
    """Only what is still to be read, and each buffer's last entry, with room to spare."""
    firsts = np.minimum(walk.cursors, walk.stops - 1)
    stops = np.cumsum(sizes := walk.stops - firsts)
    places = np.arange(stops[-1]) + np.repeat(walk.stops - stops, sizes)
    room = needed + len(places) // 2 + 4 * len(sizes)
    rows, lengths = (np.concatenate([old[places], np.empty(room, old.dtype)]) for old in (walk.rows, walk.lengths))
    return walk._replace(rows=rows, lengths=lengths, cursors=walk.cursors + stops - walk.stops, stops=stops), len(
        places
    )


@kernel
def _label(parents: np.ndarray, labels: np.ndarray) -> None:
    for i in range(len(labels)):
        labels[i] = find_root(parents, i)


@kernel(inline=True)
def _enqueue(walk: _Walk, blocks: Blocks, i: int) -> bool:
    """Put a point's next pair on the heap. Return False if it has none and may not park.

    Pairs that are past or inside its block are skipped, except the last: when that comes up, the buffer is spent.
    """
    own, state = find_root(blocks.parents, i), walk.state
    if own == state[_GIANT]:
        walk.status[i] = _PARKED
        return True
    for place in range(walk.cursors[i], walk.stops[i]):
        j, length = int64(walk.rows[place]), walk.lengths[place]
        pair = min(i, j) << 31 | max(i, j)
        if j == NO_NEIGHBOR:
            pair = j << 31 | i  # after every real pair of that length
        if length < walk.now[0] or (length == walk.now[0] and pair <= state[_PAIR] and j != NO_NEIGHBOR):
            continue
        if length < np.inf and (j == NO_NEIGHBOR or place == walk.stops[i] - 1 or find_root(blocks.parents, j) != own):
            item = pair << 1 | (i > j or j == NO_NEIGHBOR)
            state[_HEAP] = push(walk.keys, walk.items, state[_HEAP], length, item)
            walk.cursors[i], walk.status[i] = place, _QUEUED
            return True
    is_final = walk.lengths[walk.stops[i] - 1] == np.inf
    walk.cursors[i], walk.status[i] = walk.stops[i], _QUEUED if is_final else _WAITING
    return is_final


@kernel
def _advance(walk: _Walk, blocks: Blocks, links: Links) -> int:
    """Take pairs in order, until one block is left, a buffer outside the giant is spent, or it is time to report."""
    state, is_fed = walk.state, True
    for i in walk.waking[: state[_WAKING]]:
        is_fed &= _enqueue(walk, blocks, int64(i))
    state[_WAKING] = 0
    for _ in range(2**18):
        if state[_MERGED] == len(walk.status) - 1 or (is_fed and not state[_HEAP]):
            return _DONE
        if not is_fed:
            return _STARVED
        if state[_LINKS] == len(links.lengths):
            break
        length, item = walk.keys[0], walk.items[0]
        state[_HEAP], pair = pop(walk.keys, walk.items, state[_HEAP]), item >> 1
        u, v = pair >> 31, pair & NO_NEIGHBOR
        i = v if item & 1 else u
        if u == NO_NEIGHBOR and walk.lengths[walk.stops[i] - 1] == length:
            walk.cursors[i] = walk.stops[i]
        is_new = length > walk.now[0] or pair > state[_PAIR]
        walk.now[0], state[_PAIR] = length, pair
        if u != NO_NEIGHBOR and is_new and find_root(blocks.parents, u) != find_root(blocks.parents, v):
            state[_LINKS] = offer(blocks, links, state[_LINKS], u, v, length)
            is_fed = _note_merge(walk, blocks, u, v)
        is_fed &= _enqueue(walk, blocks, i)
    return _BUSY if is_fed else _STARVED


@kernel(inline=True)
def _note_merge(walk: _Walk, blocks: Blocks, u: int, v: int) -> bool:
    """A block twice the giant's size takes its place. Return False if so, since the old giant's points must wake."""
    root, state = find_root(blocks.parents, u), walk.state
    if root != find_root(blocks.parents, v):
        return True
    state[_MERGED] += 1
    giant = state[_GIANT] = -1 if state[_GIANT] < 0 else find_root(blocks.parents, state[_GIANT])
    if blocks.sizes[root] < (64 if giant < 0 else 2 * blocks.sizes[giant]):
        return True
    state[_GIANT] = root
    return giant < 0
