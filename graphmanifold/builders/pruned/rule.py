"""The steps of `PrunedKNN`'s rule, given the candidates and the minimum spanning tree."""

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import NeighborLists, Points
from graphmanifold.builders.pruned.closure import close_triangles

TRUSTED = 5
"""An arc to one of this many nearest needs no further evidence, if it is mutual or need not be."""


def prune(points: Points, nearest: NeighborLists, k: int, mutual: bool, tree: Edges) -> Arcs:
    """`nearest` holds at least the k candidates and the `TRUSTED` nearest of each point, or all others."""
    n, k, order = len(points), min(k, nearest.rows.shape[1]), points.order
    accepted: np.ndarray = np.zeros(nearest.rows.shape, bool)
    if mutual:
        run_chunks(lambda start, stop: _accept_mutual(nearest.rows, order[start:stop], accepted), n, 2**16)
    else:
        accepted[:, :TRUSTED] = True
    u, v = np.concatenate([tree.u, tree.v]), np.concatenate([tree.v, tree.u])
    is_listed = np.zeros(len(u), bool)
    run_chunks(lambda a, b: _accept_pairs(nearest.rows, u[a:b], v[a:b], accepted, is_listed[a:b]), len(u), 2**17)
    # The seeds that are no candidates: long edges of the tree, and trusted arcs if k is small.
    beyond = np.nonzero(accepted[:, k:])
    extra = Edges(
        np.r_[u[~is_listed], beyond[0]].astype(np.int32),
        np.r_[v[~is_listed], nearest.rows[:, k:][beyond]],
        np.r_[np.tile(tree.lengths, 2)[~is_listed], nearest.lengths[:, k:][beyond]],
    )
    candidates = Arcs.from_lists(nearest.rows[:, :k], nearest.lengths[:, :k])
    accepted = np.ascontiguousarray(accepted[:, :k]).reshape(-1)
    # Along the arcs alone most candidates are soon accepted, and only the rest need the costly undirected graph.
    close_triangles(candidates.offsets, candidates.targets, accepted, order, patience=0.003)
    if not accepted.all():
        _settle_doubts(points, candidates, accepted, extra)
    return candidates.where(accepted, Arcs.from_pairs(n, *extra)) if len(extra.u) or not accepted.all() else candidates


def _settle_doubts(points: Points, candidates: Arcs, accepted: np.ndarray, extra: Edges) -> None:
    """Steps 3 and 4, on the undirected edges that touch an end of a candidate that is not accepted yet."""
    n, k = candidates.n_rows, len(candidates) // candidates.n_rows
    doubts = np.flatnonzero(~accepted)
    u, v = (doubts // k).astype(np.int32), candidates.targets[doubts]
    is_end = np.zeros(n, bool)
    is_end[u] = is_end[v] = True
    touching = np.flatnonzero(np.repeat(is_end, k) | is_end[candidates.targets])
    # As the length of an arc, 1 stands for accepted. An edge takes the larger of its two arcs.
    states = Arcs(np.searchsorted(touching, candidates.offsets), candidates.targets[touching], accepted[touching])
    seeds = Arcs.from_pairs(n, extra.u, extra.v, np.ones(len(extra.u)))
    edges = states.where(np.ones(len(states), bool), seeds).undirected
    flags, offsets, rows = edges.data > 0, edges.indptr.astype(np.int64), points.order[is_end[points.order]]
    places = np.empty(len(u), np.int64)
    _locate(offsets, edges.indices, u, v, places)
    close_triangles(offsets, edges.indices, flags, rows)
    accepted[doubts] = flags[places]
    left = np.flatnonzero(~accepted[doubts])
    lists = NeighborLists(candidates.targets.reshape(n, k), candidates.lengths.reshape(n, k))
    passed = left[spans_gap(points, lists, accepted.reshape(n, k), u[left], v[left], candidates.lengths[doubts[left]])]
    if len(passed):
        backwards = np.empty(len(passed), np.int64)
        _locate(offsets, edges.indices, v[passed], u[passed], backwards)
        flags[places[passed]] = flags[backwards] = True
        close_triangles(offsets, edges.indices, flags, rows)
        accepted[doubts] = flags[places]


def spans_gap(
    points: Points, candidates: NeighborLists, accepted: np.ndarray, u: np.ndarray, v: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """The numbers of the pairs behind both ends of which the manifold goes straight on, for the pair's own length.

    With e = xⱼ − xᵢ, (xᵢ − xₐ)·e ≥ |e|² is |xₐ − xⱼ|² ≥ |xₐ − xᵢ|² + 3|e|², by the law of cosines.
    """
    rows, reach = candidates

    def work(start: int, stop: int) -> np.ndarray:
        pairs = np.arange(start, stop)
        for near, far in (u, v), (v, u):
            pair, place = np.nonzero(accepted[near[pairs]])
            pair = pairs[pair]
            behind = points.squares(reach[near[pair], place]) + 3 * points.squares(lengths[pair])
            pairs = np.unique(pair[points.squares(points.lengths(rows[near[pair], place], far[pair])) >= behind])
        return pairs

    return np.concatenate([np.empty(0, int), *run_chunks(work, len(u), 2**12)])


@kernel
def _accept_mutual(nearest: np.ndarray, rows: np.ndarray, accepted: np.ndarray) -> None:
    width = min(TRUSTED, nearest.shape[1])
    for i in rows:
        for place in range(width):
            j, is_mutual = index(nearest[i, place]), False
            for other in range(width):
                is_mutual |= nearest[j, other] == i
            accepted[i, place] = is_mutual


@kernel
def _accept_pairs(
    nearest: np.ndarray, u: np.ndarray, v: np.ndarray, accepted: np.ndarray, is_listed: np.ndarray
) -> None:
    for pair in range(len(u)):
        for place in range(nearest.shape[1]):
            if nearest[u[pair], place] == v[pair]:
                accepted[u[pair], place] = is_listed[pair] = True
                break


@kernel
def _locate(offsets: np.ndarray, targets: np.ndarray, u: np.ndarray, v: np.ndarray, places: np.ndarray) -> None:
    """Where each pair is stored in a matrix that has it."""
    for pair in range(len(u)):
        place = offsets[u[pair]]
        while targets[place] != v[pair]:
            place += 1
        places[pair] = place
