"""The steps of `PrunedKNN`'s rule, given the candidates and the minimum spanning tree.

The *seeds* are the arcs that step 2 accepts: the tree and the trusted arcs. A *doubt* is a candidate that is not
accepted yet. The rule is defined on undirected edges, but that graph is costly to make. So we first close triangles
along the arcs alone, which accepts most candidates and none wrongly, and make it only around the remaining doubts.
"""

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import NeighborLists, Points
from graphmanifold.builders.pruned.closure import close_triangles

TRUSTED = 5
"""An arc to one of this many nearest needs no further evidence, if it is mutual or need not be."""

_DIRECTED_TOLERANCE = 0.003
"""The closure along the arcs stops once a sweep changes this share of the rows. It changes only the speed."""

_DOUBTED = np.int8(1)
_ACCEPTED = np.int8(2)
"""The states of an edge in a sparse matrix. Neither is zero, which scipy would drop, and the larger one wins."""


def prune(points: Points, nearest: NeighborLists, k: int, mutual: bool, tree: Edges) -> Arcs:
    """The arcs of the rule. `nearest` holds the k candidates and the `TRUSTED` nearest of each point, or all others."""
    k = min(k, nearest.rows.shape[1])
    order = points.order
    candidates = Arcs.from_lists(nearest.rows[:, :k], nearest.lengths[:, :k])
    accepted, other_seeds = _seeds(nearest, k, mutual, tree, order)
    close_triangles(candidates.offsets, candidates.targets, accepted, order, _DIRECTED_TOLERANCE)
    if not accepted.all():
        _settle_doubts(points, candidates, accepted, other_seeds)
    if accepted.all() and not len(other_seeds.u):
        return candidates
    return candidates.where(accepted, Arcs.from_pairs(len(points), *other_seeds))


def _seeds(nearest: NeighborLists, k: int, mutual: bool, tree: Edges, order: np.ndarray) -> tuple[np.ndarray, Edges]:
    """Step 2. Return whether each candidate is a seed, and the arcs of the seeds that are no candidates.

    The latter are long edges of the tree, and trusted arcs if k is small.
    """
    is_seed: np.ndarray = np.zeros(nearest.rows.shape, bool)
    if mutual:
        run_chunks(lambda start, stop: _mark_mutual(nearest.rows, order[start:stop], is_seed), len(order), 2**16)
    else:
        is_seed[:, :TRUSTED] = True

    u = np.concatenate([tree.u, tree.v])
    v = np.concatenate([tree.v, tree.u])
    is_listed = np.zeros(len(u), bool)

    def mark_tree(start: int, stop: int) -> None:
        _mark_pairs(nearest.rows, u[start:stop], v[start:stop], is_seed, is_listed[start:stop])

    run_chunks(mark_tree, len(u), 2**17)

    beyond_k = np.nonzero(is_seed[:, k:])
    other_seeds = Edges(
        np.concatenate([u[~is_listed], beyond_k[0]]).astype(np.int32),
        np.concatenate([v[~is_listed], nearest.rows[:, k:][beyond_k]]),
        np.concatenate([np.tile(tree.lengths, 2)[~is_listed], nearest.lengths[:, k:][beyond_k]]),
    )
    return np.ascontiguousarray(is_seed[:, :k]).reshape(-1), other_seeds


def _settle_doubts(points: Points, candidates: Arcs, accepted: np.ndarray, other_seeds: Edges) -> None:
    """Steps 3 and 4, which change `accepted`. Every triangle of a doubt has its other edges at that doubt's ends."""
    n = candidates.n_rows
    k = len(candidates) // n
    doubts = np.flatnonzero(~accepted)
    u = (doubts // k).astype(np.int32)
    v = candidates.targets[doubts]
    is_end = np.zeros(n, bool)
    is_end[u] = True
    is_end[v] = True
    order = points.order
    ends = order[is_end[order]]

    states = _edge_states(candidates, accepted, other_seeds, np.repeat(is_end, k) | is_end[candidates.targets])
    offsets = states.indptr.astype(np.int64)
    targets = states.indices.astype(np.int32, copy=False)
    edge_accepted = states.data == _ACCEPTED
    places = _places_of(offsets, targets, u, v)

    close_triangles(offsets, targets, edge_accepted, ends)
    accepted[doubts] = edge_accepted[places]

    left = np.flatnonzero(~accepted[doubts])
    lists = NeighborLists(candidates.targets.reshape(n, k), candidates.lengths.reshape(n, k))
    lengths = candidates.lengths[doubts[left]]
    crossing = left[crosses_gap(points, lists, accepted.reshape(n, k), u[left], v[left], lengths)]
    if len(crossing):
        edge_accepted[places[crossing]] = True
        edge_accepted[_places_of(offsets, targets, v[crossing], u[crossing])] = True
        close_triangles(offsets, targets, edge_accepted, ends)
        accepted[doubts] = edge_accepted[places]


def _edge_states(candidates: Arcs, accepted: np.ndarray, other_seeds: Edges, is_wanted: np.ndarray) -> sparse.csr_array:
    """The symmetric matrix of some candidates and the other seeds. An edge is accepted if either of its arcs is."""
    arc_states = np.where(accepted[is_wanted], _ACCEPTED, _DOUBTED)
    backward = candidates.where(is_wanted).matrix(arc_states).T.tocsr()
    forward = backward.T.tocsr()  # transposing sorts the rows, so that `maximum` can merge them
    states = forward.maximum(backward)
    if len(other_seeds.u):
        states = states.maximum(other_seeds.pattern(candidates.n_rows) * _ACCEPTED)
    return states


def crosses_gap(
    points: Points, candidates: NeighborLists, accepted: np.ndarray, u: np.ndarray, v: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """The indices of the pairs behind both ends of which the manifold goes straight on, for the pair's own length.

    For the pair (i, j) and e = xⱼ − xᵢ, the end i needs an accepted candidate a with (xᵢ − xₐ)·e ≥ |e|². By the law
    of cosines that is |xₐ − xⱼ|² ≥ |xₐ − xᵢ|² + 3|e|², which needs lengths alone.
    """

    def goes_on_behind(pairs: np.ndarray, ends: np.ndarray, far_ends: np.ndarray) -> np.ndarray:
        """Those of some pairs that pass the test at one of their ends."""
        which, ranks = np.nonzero(accepted[ends[pairs]])
        tried = pairs[which]  # each pair once for each accepted candidate of its end
        behind = candidates.rows[ends[tried], ranks]
        to_end = candidates.lengths[ends[tried], ranks]
        to_far_end = points.lengths(behind, far_ends[tried])
        passes = points.squares(to_far_end) >= points.squares(to_end) + 3 * points.squares(lengths[tried])
        return np.unique(tried[passes])

    def work(start: int, stop: int) -> np.ndarray:
        passed_at_u = goes_on_behind(np.arange(start, stop), u, v)
        return goes_on_behind(passed_at_u, v, u)

    return np.concatenate([np.empty(0, int), *run_chunks(work, len(u), 2**12)])


@kernel
def _mark_mutual(nearest: np.ndarray, rows: np.ndarray, is_seed: np.ndarray) -> None:
    """Mark the arcs of some rows whose ends are among each other's `TRUSTED` nearest. A row writes only its own."""
    width = min(TRUSTED, nearest.shape[1])
    for i in rows:
        for rank in range(width):
            j = index(nearest[i, rank])
            is_mutual = False
            for other_rank in range(width):
                is_mutual |= nearest[j, other_rank] == i
            is_seed[i, rank] = is_mutual


@kernel
def _mark_pairs(nearest: np.ndarray, u: np.ndarray, v: np.ndarray, is_seed: np.ndarray, is_listed: np.ndarray) -> None:
    """Mark each pair in the list of its u, and note whether it is there. Marks are only set, so threads agree."""
    for pair in range(len(u)):
        for rank in range(nearest.shape[1]):
            if nearest[u[pair], rank] == v[pair]:
                is_seed[u[pair], rank] = True
                is_listed[pair] = True
                break


def _places_of(offsets: np.ndarray, targets: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Where each pair is stored in a sparse matrix."""
    places = np.empty(len(u), np.int64)
    _locate(offsets, targets, u, v, places)
    return places


@kernel
def _locate(offsets: np.ndarray, targets: np.ndarray, u: np.ndarray, v: np.ndarray, places: np.ndarray) -> None:
    """The matrix must hold every pair, since only finding it ends the scan."""
    for pair in range(len(u)):
        place = offsets[u[pair]]
        while targets[place] != v[pair]:
            place += 1
        places[pair] = place
