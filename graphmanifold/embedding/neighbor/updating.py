"""Follow inserts and deletes by local work.

New points start at their neighbours. Then they and the points whose arcs have changed take some steps, and no other
point moves. If a change reaches much of the graph, the least strained of those points are *held* near their places.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from graphmanifold._core import Arcs
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._views.fuzzy import fuzzy_memberships, fuzzy_union
from graphmanifold.embedding.neighbor.descent import descend
from graphmanifold.embedding.neighbor.placing import resting_places
from graphmanifold.embedding.neighbor.schedule import Balance
from graphmanifold.embedding.neighbor.start import jitter

_FREE_STEPS: dict[str, Any] = {"n_epochs": 24, "rate_share": 2.0, "epochs_per_tree": 12}
"""Long steps, so that the first points of a new class can leave the classes among which they came to rest."""
_HELD_STEPS: dict[str, Any] = {"n_epochs": 12, "rate_share": 0.15, "epochs_per_tree": 12}
_FREE_SHARE = 0.35
"""At most this share of the points that stayed move freely. The others keep the picture recognisable."""
_LONGEST_HELD_MOVE = 0.007
"""As a share of the picture's radius, which is the root mean square distance from its centre."""
_N_CANDIDATE_PLACES = 64
_SAMPLE_SIZE = 1024
"""So many points stand for the picture, in the search for a free place."""


def follow_memberships(
    arcs: Arcs, last_arcs: Arcs, last_rows: np.ndarray, last_memberships: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The membership of each arc, and whether each row is new or has other arcs. Only those rows are weighed anew."""
    if np.shape(last_memberships) != (len(last_arcs),):  # as after reading a damaged file
        return fuzzy_memberships(arcs).astype(np.float32), np.ones(arcs.n_rows, bool)
    last = np.require(last_memberships, np.float32, ["C", "W"])
    memberships = np.empty(len(arcs), np.float32)
    is_changed = np.empty(arcs.n_rows, bool)
    _copy_unchanged_rows(arcs._csr, last_arcs._csr, last_rows, last, memberships, is_changed)
    changed = arcs.take(np.flatnonzero(is_changed))
    memberships[np.repeat(is_changed, arcs.sizes)] = fuzzy_memberships(changed)
    return memberships, is_changed


@kernel
def _copy_unchanged_rows(
    arcs: CSR, last_arcs: CSR, last_rows: np.ndarray, last: np.ndarray, values: np.ndarray, is_changed: np.ndarray
) -> None:
    """Rows of both graphs are in the order of ids, so a row that is unchanged has its arcs in the same order."""
    for row, last_row in enumerate(last_rows):
        size = arcs.stops[row] - arcs.starts[row]
        differs = last_row < 0 or size != last_arcs.stops[last_row] - last_arcs.starts[last_row]
        if not differs:
            for rank in range(size):
                arc = index(arcs.starts[row] + rank)
                last_arc = index(last_arcs.starts[last_row] + rank)
                differs |= last_rows[index(arcs.targets[arc])] != last_arcs.targets[last_arc]
                differs |= arcs.lengths[arc] != last_arcs.lengths[last_arc]
                values[arc] = last[last_arc]
        is_changed[row] = differs


def continue_layout(
    directed: sparse.csr_array,
    positions: np.ndarray,
    is_new: np.ndarray,
    is_changed: np.ndarray,
    balance: Balance,
    random: np.random.Generator,
) -> np.ndarray:
    """The positions after a change. `directed` has the arcs' memberships, and the new rows count as changed."""
    if not is_changed.any():
        return positions
    weights = _weights_at(directed, is_changed)
    _start_new_points(weights, positions, is_new, random)
    changed = np.flatnonzero(is_changed & ~is_new)
    n_held = len(changed) - int(_FREE_SHARE * np.count_nonzero(~is_new))
    if n_held <= 0:
        return descend(weights, positions, is_changed, balance.continued(**_FREE_STEPS), random)

    held = changed[np.argsort(_strains(weights, positions, changed), kind="stable")[:n_held]]
    longest_move = _LONGEST_HELD_MOVE * np.sqrt(positions[~is_new].var(axis=0).sum())
    is_free = is_changed.copy()
    is_free[held] = False
    positions = descend(weights, positions, is_free, balance.continued(**_FREE_STEPS), random)
    settled = descend(weights, positions, is_changed, balance.continued(**_HELD_STEPS), random)
    settled[held] = positions[held] + _shortened(settled[held] - positions[held], longest_move)
    return settled


def _strains(weights: sparse.csr_array, positions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How long the edges of each row are in the picture: the weighted mean of log(1 + |d|²)."""
    edges = weights[rows].tocoo()
    offsets = positions.take(rows[edges.row], axis=0) - positions.take(edges.col, axis=0)
    energies = edges.data * np.log1p(np.einsum("ij,ij->i", offsets, offsets))
    degrees = np.bincount(edges.row, edges.data, len(rows))
    return np.bincount(edges.row, energies, len(rows)) / np.where(degrees > 0, degrees, 1)


def _shortened(moves: np.ndarray, limit: float) -> np.ndarray:
    """The same moves, but none longer than the limit."""
    lengths = np.linalg.norm(moves, axis=1)
    is_long = lengths > limit
    moves[is_long] *= (limit / lengths[is_long])[:, None]
    return moves


def _weights_at(directed: sparse.csr_array, is_wanted: np.ndarray) -> sparse.csr_array:
    """The fuzzy weights of the edges at some rows. The other rows are not complete."""
    is_kept = np.repeat(is_wanted, np.diff(directed.indptr)) | is_wanted.take(directed.indices)
    kept = np.flatnonzero(is_kept)
    offsets = np.searchsorted(kept, directed.indptr).astype(directed.indptr.dtype)
    return fuzzy_union(sparse.csr_array((directed.data[kept], directed.indices[kept], offsets), shape=directed.shape))


def _start_new_points(
    weights: sparse.csr_array, positions: np.ndarray, is_new: np.ndarray, random: np.random.Generator
) -> None:
    """Place the new rows hop by hop, from the old ones outwards. A component that is all new gets a free place."""
    is_placed = ~is_new
    waiting = np.flatnonzero(is_new)
    while len(waiting):
        to_placed = weights[waiting]
        to_placed.data *= is_placed[to_placed.indices]
        to_placed.eliminate_zeros()
        is_reached = np.diff(to_placed.indptr) > 0
        if not is_reached.any():
            n_components, components = connected_components(weights[waiting][:, waiting], directed=False)
            positions[waiting] = _free_places(positions[is_placed], n_components, random)[components]
            break
        positions[waiting[is_reached]] = resting_places(to_placed[is_reached], positions)
        is_placed[waiting[is_reached]] = True
        waiting = waiting[~is_reached]
    positions[is_new] += jitter(positions[is_new].shape, random)


def _free_places(positions: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """The emptiest of some random places within the bounds of the picture."""
    shape = (_N_CANDIDATE_PLACES + count, positions.shape[1])
    candidates = random.uniform(positions.min(axis=0), positions.max(axis=0), shape)
    clearances = cdist(candidates, positions[:: len(positions) // _SAMPLE_SIZE + 1]).min(axis=1)
    return candidates[np.argsort(-clearances)[:count]]
