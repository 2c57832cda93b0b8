"""Kruskal's union-find, for k-connectivity: which pairs can be refused at once, with no flow?

Pairs arrive in order. A *group* is a set of points that no k − 1 removals separate, over the pairs so far. A pair
inside a group is no edge, or is a candidate already. A pair between two groups becomes a candidate, unless one end has
k candidates into the other end's group, which are k disjoint paths to all of it (the expansion lemma).

Groups merge only when counting proves that they may, so some merge late. That costs a few candidates too many, about
1.2·k·n in all, and never loses an edge.
"""

from typing import NamedTuple, Self

import numpy as np

from graphmanifold._algorithms.union_find import find_root, union_by_size
from graphmanifold._runtime.jit import kernel

_NONE = -1


class Groups(NamedTuple):
    """A union-find of the points. At its root, each group has a linked list of the candidates' ends that lie in it."""

    parents: np.ndarray
    sizes: np.ndarray
    first_end: np.ndarray
    last_end: np.ndarray
    n_ends: np.ndarray
    cross_degrees: np.ndarray
    """Scratch for two groups: for each of their points, its candidates into the other group. Zero between uses."""
    n_with_degree: np.ndarray
    """Scratch, (2, k + 1): for each of the two, how many of its points have a cross degree of at least 1, 2, … k."""

    @classmethod
    def singletons(cls, n: int, k: int) -> Self:
        """Each of n points in a group of its own."""
        return cls(
            parents=np.arange(n, dtype=np.int32),
            sizes=np.ones(n, np.int32),
            first_end=np.full(n, _NONE, np.int32),
            last_end=np.full(n, _NONE, np.int32),
            n_ends=np.zeros(n, np.int32),
            cross_degrees=np.zeros(n, np.int32),
            n_with_degree=np.zeros((2, k + 1), np.int64),
        )


class Candidates(NamedTuple):
    """Room for the candidates. Candidate i has the *ends* 2i and 2i + 1, so the opposite of an end is ``end ^ 1``."""

    points: np.ndarray
    """The point at each end."""
    next_end: np.ndarray
    """The next end in its group's list."""
    lengths: np.ndarray

    @classmethod
    def with_room(cls, room: int) -> Self:
        """Room for that many."""
        return cls(np.empty(2 * room, np.int32), np.empty(2 * room, np.int32), np.empty(room))

    def grown(self, more: int) -> Self:
        """A copy with room for that many more."""
        return type(self)(*map(np.concatenate, zip(self, self.with_room(more), strict=True)))


@kernel
def offer(groups: Groups, candidates: Candidates, n_candidates: int, u: int, v: int, length: float) -> int:
    """Take the next pair, whose ends are in different groups. Return the new number of candidates."""
    k = groups.n_with_degree.shape[1] - 1
    a = find_root(groups.parents, u)
    b = find_root(groups.parents, v)
    if groups.n_ends[b] < groups.n_ends[a]:  # only a's list is read, so let it be the shorter
        a, b = b, a
        u, v = v, u
    groups.n_with_degree.fill(0)
    n_between = _count_between(groups, candidates, a, b)

    if groups.cross_degrees[u] < k and groups.cross_degrees[v] < k:
        _prepend(groups, candidates, a, 2 * n_candidates, u)
        _prepend(groups, candidates, b, 2 * n_candidates + 1, v)
        candidates.lengths[n_candidates] = length
        n_candidates += 1
        _count_candidate(groups, u, v)
        n_between += 1

    end = groups.first_end[a]
    for _ in range(n_between):  # they are at the front of a's list
        groups.cross_degrees[candidates.points[end]] = 0
        groups.cross_degrees[candidates.points[end ^ 1]] = 0
        end = candidates.next_end[end]

    if _can_join(groups, 0, a, b) or _can_join(groups, 1, b, a):
        _merge(groups, candidates, a, b)
    return n_candidates


@kernel(inline=True)
def _count_between(groups: Groups, candidates: Candidates, a: int, b: int) -> int:
    """Count the candidates from a to b, and move them to the front of a's list. Unlist those that now lie inside a."""
    n_between = 0
    previous = _NONE
    end = groups.first_end[a]
    while end != _NONE:
        following = candidates.next_end[end]
        other_group = find_root(groups.parents, candidates.points[end ^ 1])
        if other_group == b:
            _count_candidate(groups, candidates.points[end], candidates.points[end ^ 1])
            n_between += 1
        moves_to_front = other_group == b and previous != _NONE
        if other_group == a or moves_to_front:
            if previous == _NONE:
                groups.first_end[a] = following
            else:
                candidates.next_end[previous] = following
            groups.n_ends[a] -= 1
            if moves_to_front:
                _prepend(groups, candidates, a, end, candidates.points[end])
        else:
            previous = end
        end = following
    groups.last_end[a] = previous
    return n_between


@kernel(inline=True)
def _prepend(groups: Groups, candidates: Candidates, group: int, end: int, point: int) -> None:
    """Put an end, which is at `point`, at the front of a group's list."""
    if groups.first_end[group] == _NONE:
        groups.last_end[group] = end
    candidates.points[end] = point
    candidates.next_end[end] = groups.first_end[group]
    groups.first_end[group] = end
    groups.n_ends[group] += 1


@kernel(inline=True)
def _count_candidate(groups: Groups, u: int, v: int) -> None:
    """Count a candidate from u, in the first of the two groups, to v in the second."""
    for side, point in (0, u), (1, v):
        groups.cross_degrees[point] += 1
        degree = groups.cross_degrees[point]
        if degree < groups.n_with_degree.shape[1]:
            groups.n_with_degree[side, degree] += 1


@kernel(inline=True)
def _can_join(groups: Groups, side: int, a: int, b: int) -> bool:
    """Whether the points of a can join b, one by one. `side` is a's row of `n_with_degree`.

    A point joins if it has candidates to k members of b, or to all. Each that has joined is inseparable from the next,
    which so needs one candidate less. Once k have joined, the rest follow.
    """
    k = groups.n_with_degree.shape[1] - 1
    for n_joined in range(min(groups.sizes[a], k)):
        needed_degree = min(k - n_joined, groups.sizes[b])
        if groups.n_with_degree[side, needed_degree] <= n_joined:
            return False
    return True


@kernel(inline=True)
def _merge(groups: Groups, candidates: Candidates, a: int, b: int) -> None:
    """Merge two groups and their lists, neither of which is empty."""
    root, child = union_by_size(groups.parents, groups.sizes, a, b)
    candidates.next_end[groups.last_end[root]] = groups.first_end[child]
    groups.last_end[root] = groups.last_end[child]
    groups.n_ends[root] += groups.n_ends[child]
