"""Forests as parent pointers: the last edge on a way, a new root, the smallest of some pieces."""

from typing import NamedTuple

import numpy as np

from graphmanifold._core.csr import CSR
from graphmanifold._core.order import pair_precedes
from graphmanifold._runtime.jit import kernel

APART, ITSELF = -1, -2


class Rooted(NamedTuple):
    parents: np.ndarray
    """−1 at a root."""
    lengths: np.ndarray
    """Of the edge to the parent."""


class Marks(NamedTuple):
    """Scratch space. A vertex is marked if it holds the present stamp, so nothing is ever cleared."""

    stamps: np.ndarray
    now: np.ndarray
    vertices: np.ndarray
    values: np.ndarray


def empty_marks(n: int) -> Marks:
    return Marks(np.zeros(n, np.int64), np.zeros(1, np.int64), np.empty(n, np.int32), np.empty(n))


def root(network: CSR, tags: np.ndarray, number: int) -> Rooted:
    n = len(network.starts)
    tree = Rooted(np.full(n, -2, np.int32), np.zeros(n))
    _root(network, tags, number, tree, np.empty(n, np.int32))
    return tree


@kernel
def _root(network: CSR, tags: np.ndarray, number: int, tree: Rooted, stack: np.ndarray) -> None:
    for first in range(len(stack)):
        top = 0
        if tree.parents[first] == -2:
            tree.parents[first], stack[0], top = -1, first, 1
        while top:
            top -= 1
            v = stack[top]
            for place in range(network.starts[v], network.stops[v]):
                u = network.targets[place]
                if tags[place, 0] == number and u != tree.parents[v]:
                    tree.parents[u], tree.lengths[u], stack[top], top = v, network.lengths[place], u, top + 1


@kernel
def reroot(tree: Rooted, v: int) -> int:
    """Make v the root of its tree, and return the old root."""
    below, length = -1, 0.0
    while v >= 0:
        parent, above = tree.parents[v], tree.lengths[v]
        tree.parents[v], tree.lengths[v] = below, length
        below, length, v = v, above, parent
    return below


@kernel
def last_on_way(tree: Rooted, u: int, v: int, length: float, marks: Marks) -> int:
    """The child end of the last edge in the cycle that (u, v) closes; `ITSELF` if that is (u, v); or `APART`."""
    now = marks.now[0] = marks.now[0] + 1
    a, b, top = u, v, -1
    while top < 0 and (a >= 0 or b >= 0):  # climb from both ends in turn, until one meets the other's trail
        if a >= 0:
            top = a if marks.stamps[a] == now else -1
            marks.stamps[a], a = now, tree.parents[a]
        a, b = b, a
    if top < 0:
        return APART
    last, x, y = ITSELF, u, v
    for start in u, v:
        a = start
        while a != top:
            if pair_precedes(length, x, y, tree.lengths[a], a, tree.parents[a]):
                last, length, x, y = a, tree.lengths[a], a, tree.parents[a]
            a = tree.parents[a]
    return last


@kernel(allocates=True)
def beats_way(tree: Rooted, p: int, others: np.ndarray, lengths: np.ndarray, marks: Marks) -> np.ndarray:
    """Whether each pair (p, other) precedes an edge on its way to the root p, or has no way there."""
    now = marks.now[0] = marks.now[0] + 1
    marks.stamps[p], marks.values[p], beats = now, -1.0, np.empty(len(others), np.bool_)
    for i, other in enumerate(others):
        v, depth = other, 0
        while v >= 0 and marks.stamps[v] != now:
            marks.vertices[depth], v, depth = v, tree.parents[v], depth + 1
        longest = np.inf if v < 0 else marks.values[v]
        for v in marks.vertices[:depth][::-1]:
            longest = max(longest, tree.lengths[v])
            marks.stamps[v], marks.values[v] = now, longest
        beats[i] = lengths[i] < longest or (lengths[i] == longest and _wins_tie(tree, p, other, longest))
    return beats


@kernel(inline=True)
def _wins_tie(tree: Rooted, p: int, other: int, length: float) -> bool:
    v = other
    while v != p:
        if pair_precedes(length, p, other, tree.lengths[v], v, tree.parents[v]):
            return True
        v = tree.parents[v]
    return False


@kernel(allocates=True)
def smallest_piece(network: CSR, tags: np.ndarray, number: int, seeds: np.ndarray, marks: Marks) -> np.ndarray:
    """The vertices of about the smallest of some trees, its seed first. The limit doubles until one fits within it."""
    piece, limit = marks.vertices, 16
    while True:
        for seed in seeds:
            now = marks.now[0] = marks.now[0] + 1
            piece[0], marks.stamps[seed], head, tail = seed, now, 0, 1
            while head < tail <= limit:
                for place in range(network.starts[piece[head]], network.stops[piece[head]]):
                    u = network.targets[place]
                    if tags[place, 0] == number and marks.stamps[u] != now:
                        piece[tail], marks.stamps[u], tail = u, now, tail + 1
                head += 1
            if head == tail:
                return piece[:tail].copy()
        limit *= 2
