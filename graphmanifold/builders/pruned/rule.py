"""The steps of `PrunedKNN`'s rule, given the neighbour lists.

The *seeds* are the trusted arcs, and the *bridges*: the shortest edges that join the components of those. A *doubt* is
a candidate that is not accepted yet. The rule is defined on undirected edges, but that graph is costly to make. So we
first close triangles along the arcs alone, which accepts most candidates and none wrongly, and make it only around the
remaining doubts.
"""

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.difference import Edges
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import NeighborLists, Points
from graphmanifold.builders.pruned.closure import close_triangles
from graphmanifold.builders.pruned.surroundings import Surroundings

STORED_NAME = "PrunedKNN 2"
"""The name of this rule in a stored graph. "PrunedKNN" is that of the first rule, which drew other arcs."""

_DIRECTED_TOLERANCE = 0.003
"""The closure along the arcs stops once a sweep changes this share of the rows. It changes only the speed."""

_DOUBTED = np.int8(1)
_ACCEPTED = np.int8(2)
"""The states of an edge in a sparse matrix. Neither is zero, which scipy would drop, and the larger one wins."""


def prune(points: Points, nearest: NeighborLists, k: int, mutual: bool) -> Arcs:
    """The arcs of the rule. `nearest` holds the `list_width(k)` nearest of each point, or all others."""
    order = points.order
    listed = Arcs.from_lists(*nearest)
    around = Surroundings(nearest, order, k, mutual, points.metric.is_squared)
    accepted = trusted_entries(nearest, around, mutual, order)
    flags = accepted.reshape(-1)  # the same memory, with one entry for each listed arc
    bridges = spanning_forest(points, nearest, component_labels(listed.where(flags)))
    unlisted = _accept_listed(nearest, bridges, accepted)
    close_triangles(listed.offsets, listed.targets, flags, order, _DIRECTED_TOLERANCE, around.values.n_candidates)
    _settle_doubts(points, nearest, around, accepted, unlisted)
    return listed.where(flags, Arcs.from_pairs(len(points), *unlisted))


def trusted_entries(nearest: NeighborLists, around: Surroundings, mutual: bool, order: np.ndarray) -> np.ndarray:
    """Whether each entry of the lists is a trusted arc."""
    values = around.values
    if not mutual:
        return np.arange(nearest.rows.shape[1]) < values.n_trusted[:, None]
    n_offered = np.where(values.is_outlier, np.int32(0), values.n_trusted)
    is_trusted = np.zeros(nearest.rows.shape, bool)
    run_chunks(
        lambda start, stop: _mark_mutual(nearest.rows, n_offered, order[start:stop], is_trusted), len(order), 2**16
    )
    tied = np.flatnonzero(values.n_tied)
    is_trusted[tied] |= np.arange(nearest.rows.shape[1]) < values.n_tied[tied, None]
    return is_trusted


def _accept_listed(nearest: NeighborLists, edges: Edges, accepted: np.ndarray) -> Edges:
    """Accept those arcs of some edges, in both directions, that the lists hold. Return the other arcs."""
    u = np.concatenate([edges.u, edges.v])
    v = np.concatenate([edges.v, edges.u])
    pairs, ranks = np.nonzero(nearest.rows[u] == v[:, None])
    accepted[u[pairs], ranks] = True
    return Edges(*(np.delete(column, pairs) for column in (u, v, np.tile(edges.lengths, 2))))


def _settle_doubts(
    points: Points, nearest: NeighborLists, around: Surroundings, accepted: np.ndarray, unlisted: Edges
) -> None:
    """Close the triangles, cross the gaps, and close them again, which changes `accepted`.

    Every triangle of a doubt has its other edges at that doubt's ends.
    """
    n, width = accepted.shape
    is_candidate = around.is_candidate(slice(None), width)
    flags = accepted.reshape(-1)
    doubts = np.flatnonzero(is_candidate & ~accepted)
    if not len(doubts):
        return
    u = (doubts // width).astype(np.int32)
    v = nearest.rows.reshape(-1)[doubts]
    is_end = np.zeros(n, bool)
    is_end[u] = True
    is_end[v] = True
    order = points.order
    ends = order[is_end[order]]

    is_wanted = (is_end[:, None] | is_end[nearest.rows]) & (is_candidate | accepted)
    states = _edge_states(Arcs.from_lists(*nearest), flags, unlisted, is_wanted.reshape(-1))
    offsets = states.indptr.astype(np.int64)
    targets = states.indices.astype(np.int32, copy=False)
    edge_accepted = states.data == _ACCEPTED
    places = _places_of(offsets, targets, u, v)

    close_triangles(offsets, targets, edge_accepted, ends)
    flags[doubts] = edge_accepted[places]

    left = np.flatnonzero(~flags[doubts])
    lengths = nearest.lengths.reshape(-1)[doubts[left]]
    crossing = left[crosses_gap_in_sheet(points, nearest, around, accepted & is_candidate, u[left], v[left], lengths)]
    if len(crossing):
        edge_accepted[places[crossing]] = True
        edge_accepted[_places_of(offsets, targets, v[crossing], u[crossing])] = True
        close_triangles(offsets, targets, edge_accepted, ends)
        flags[doubts] = edge_accepted[places]


def _edge_states(listed: Arcs, accepted: np.ndarray, unlisted: Edges, is_wanted: np.ndarray) -> sparse.csr_array:
    """The symmetric matrix of some listed arcs and the unlisted seeds. An edge is accepted if either of its arcs is."""
    arc_states = np.where(accepted[is_wanted], _ACCEPTED, _DOUBTED)
    backward = listed.where(is_wanted).matrix(arc_states).T.tocsr()
    forward = backward.T.tocsr()  # transposing sorts the rows, so that `maximum` can merge them
    states = forward.maximum(backward)
    if len(unlisted.u):
        states = states.maximum(unlisted.pattern(listed.n_rows) * _ACCEPTED)
    return states


def crosses_gap_in_sheet(
    points: Points,
    nearest: NeighborLists,
    around: Surroundings,
    accepted: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    """As `crosses_gap`, but both ends must lie on a curve or a sheet.

    In thick data something lies behind a point in every direction, so there the space between two folds would pass.
    """
    tried = np.flatnonzero(around.is_on_sheet(nearest, accepted, u))
    tried = tried[around.is_on_sheet(nearest, accepted, v[tried])]
    return tried[crosses_gap(points, nearest, accepted, u[tried], v[tried], lengths[tried])]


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
def _mark_mutual(nearest: np.ndarray, counts: np.ndarray, rows: np.ndarray, is_mutual: np.ndarray) -> None:
    """Mark the arcs of some rows whose ends are among each other's first `counts`. A row writes only its own."""
    for i in rows:
        for rank in range(counts[i]):
            j = index(nearest[i, rank])
            is_listed = False
            for other_rank in range(counts[j]):
                is_listed |= nearest[j, other_rank] == i
            is_mutual[i, rank] = is_listed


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
