"""Labels for sets of points that no k − 1 removals separate, grown from pairs that arrive in order, with no flows.

A pair inside such a block has k disjoint paths already. A pair between two blocks becomes a *link*, unless one end
has k links into the other's block. The links hold every edge of the greedy graph, and about 1.2·k·n pairs in all.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.union_find import find_root
from graphmanifold._runtime.jit import kernel


class Blocks(NamedTuple):
    parents: np.ndarray
    sizes: np.ndarray
    heads: np.ndarray
    tails: np.ndarray
    counts: np.ndarray
    """For each block, a linked list of the link ends in it, and the length of that list."""
    tally: np.ndarray
    """Scratch: for each point, its links into the other block at hand. Zero between uses."""
    levels: np.ndarray
    """Scratch: for each of the two blocks, how many of its points have at least 1, 2, … k such links."""


class Links(NamedTuple):
    """Link i has the ends 2i and 2i + 1."""

    points: np.ndarray
    following: np.ndarray
    lengths: np.ndarray


def singletons(n: int, k: int) -> Blocks:
    heads, tails = np.full((2, n), -1, np.int32)
    counts, tally = np.zeros((2, n), np.int32)
    return Blocks(
        np.arange(n, dtype=np.int32), np.ones(n, np.int32), heads, tails, counts, tally, np.zeros((2, k + 1), int)
    )


@kernel
def offer(blocks: Blocks, links: Links, count: int, u: int, v: int, length: float) -> int:
    """Take the next pair, whose ends are in different blocks. Return the new number of links."""
    a, b, k = find_root(blocks.parents, u), find_root(blocks.parents, v), blocks.levels.shape[1] - 1
    if blocks.counts[b] < blocks.counts[a]:
        a, b, u, v = b, a, v, u
    blocks.levels.fill(0)
    between = _tally_links(blocks, links, a, b)
    if blocks.tally[u] < k and blocks.tally[v] < k:
        _prepend(blocks, links, a, 2 * count, u)
        _prepend(blocks, links, b, 2 * count + 1, v)
        _count(blocks, u, v)
        links.lengths[count], count, between = length, count + 1, between + 1
    end = blocks.heads[a]
    for _ in range(between):
        blocks.tally[links.points[end]] = blocks.tally[links.points[end ^ 1]] = 0
        end = links.following[end]
    if _is_absorbed(blocks, 0, a, b) or _is_absorbed(blocks, 1, b, a):
        _merge(blocks, links, a, b)
    return count


@kernel(inline=True)
def _tally_links(blocks: Blocks, links: Links, a: int, b: int) -> int:
    """Count the links from a to b, and move them to the front of a's list. Drop those that now lie inside a."""
    end, last, between = blocks.heads[a], -1, 0
    while end >= 0:
        following, other = links.following[end], find_root(blocks.parents, links.points[end ^ 1])
        if other == b:
            _count(blocks, links.points[end], links.points[end ^ 1])
            between += 1
        if other == a or (other == b and last >= 0):
            if last < 0:
                blocks.heads[a] = following
            else:
                links.following[last] = following
            blocks.counts[a] -= 1
            if other == b:
                _prepend(blocks, links, a, end, links.points[end])
        else:
            last = end
        end = following
    blocks.tails[a] = last
    return between


@kernel(inline=True)
def _prepend(blocks: Blocks, links: Links, block: int, end: int, point: int) -> None:
    if blocks.heads[block] < 0:
        blocks.tails[block] = end
    links.points[end], links.following[end], blocks.heads[block] = point, blocks.heads[block], end
    blocks.counts[block] += 1


@kernel(inline=True)
def _count(blocks: Blocks, u: int, v: int) -> None:
    for side, point in (0, u), (1, v):
        blocks.tally[point] += 1
        if blocks.tally[point] < blocks.levels.shape[1]:
            blocks.levels[side, blocks.tally[point]] += 1


@kernel(inline=True)
def _is_absorbed(blocks: Blocks, side: int, a: int, b: int) -> bool:
    """A point linked to k members of b, or to all, joins it. Each that joins helps the next, and k bring the rest."""
    k = blocks.levels.shape[1] - 1
    for i in range(min(blocks.sizes[a], k)):  # noqa: SIM110 (kernels have no generators)
        if blocks.levels[side, min(k - i, blocks.sizes[b])] <= i:
            return False
    return True


@kernel(inline=True)
def _merge(blocks: Blocks, links: Links, a: int, b: int) -> None:
    if blocks.sizes[a] < blocks.sizes[b]:
        a, b = b, a
    blocks.parents[b], blocks.sizes[a], blocks.counts[a] = (
        a,
        blocks.sizes[a] + blocks.sizes[b],
        blocks.counts[a] + blocks.counts[b],
    )
    links.following[blocks.tails[a]], blocks.tails[a] = blocks.heads[b], blocks.tails[b]
