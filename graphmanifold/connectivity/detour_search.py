"""Rounds of searches for detours, whose cost stays linear in the graph, and the edges that they report."""

from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.detours import Bounds, bound_detours
from graphmanifold._core import Arcs

# The vertices that all searches of one round may settle together.
_CLEARING_BUDGET = 2**19
_LEAST_CLEARING = 32
"""The first round clears the pairs that have a short path. Each search gets at least this many."""
_PROVING_BUDGET = 2**24
_PROVING_PASSES = 256
"""The second shows which detours are long. It gets this many for each vertex of the graph, if that is more."""
_SCORING_BUDGET = 2**22
"""The third measures those. An edge may come twice, so this serves two million edges times vertices."""


class ShortCircuits(NamedTuple):
    """Edges that seem to leave the manifold, the highest score first.

    Parameters
    ----------
    u, v : ndarray of shape (n_edges,)
        Their ends, with u < v.
    score : ndarray of shape (n_edges,)
        The shortest other path between the ends, over the edge's length.

    See Also
    --------
    short_circuits : The function that returns these.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> ring = gm.NeighborhoodGraph.from_edges([0, 1, 2, 3], [1, 2, 3, 0])
    >>> gm.short_circuits(ring, min_detour=2).score
    array([3., 3., 3., 3.])
    """

    u: np.ndarray
    v: np.ndarray
    score: np.ndarray


NO_SHORT_CIRCUITS = ShortCircuits(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


def ranked(u: np.ndarray, v: np.ndarray, scores: np.ndarray) -> ShortCircuits:
    """Each edge once, with its highest score."""
    u, v = np.minimum(u, v), np.maximum(u, v)
    order = np.lexsort((v, u, -scores))
    codes = u[order].astype(np.int64) << 32 | v[order]
    _, first_places = np.unique(codes, return_index=True)
    order = order[np.sort(first_places)]
    return ShortCircuits(u[order], v[order], scores[order])


def are_cleared(graph: Arcs, u: np.ndarray, v: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Whether a short search finds a detour within each pair's limit."""
    budget = max(_CLEARING_BUDGET // max(len(u), 1), _LEAST_CLEARING)
    return bound_detours(graph, u, v, budget, limits).upper <= limits


def proven_bounds(graph: Arcs, u: np.ndarray, v: np.ndarray, limits: np.ndarray) -> Bounds:
    """Bounds on the detours, each on one side of its limit. Only a graph with no local shape exhausts the budget."""
    budget = max(_PROVING_BUDGET, _PROVING_PASSES * graph.n_rows) // max(len(u), 1)
    return bound_detours(graph, u, v, budget, limits)


def long_detours(graph: Arcs, u: np.ndarray, v: np.ndarray, lengths: np.ndarray, limits: np.ndarray) -> ShortCircuits:
    """The pairs whose detour is shown to be above their limit, each scored by that detour over its length."""
    proven = proven_bounds(graph, u, v, limits).lower
    long = np.flatnonzero((proven > limits) & (lengths > 0))
    measured = bound_detours(graph, u[long], v[long], _SCORING_BUDGET // max(len(long), 1)).lower
    return ranked(u[long], v[long], np.maximum(proven[long], measured) / lengths[long])


def as_arcs(n: int, u: np.ndarray, v: np.ndarray) -> Arcs:
    """Both arcs of some distinct edges, for looking pairs up."""
    return Arcs.from_edges(n, u, v, np.zeros(len(u)))
