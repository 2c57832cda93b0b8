"""Average the points of a noisy sheet over their patches, as in manifold denoising (Hein and Maier, 2006).

Where a sheet is about as thick as its patches are wide, their tangents are poor, and the coordinate across the sheet
takes an axis. Ours keeps the graph fixed, and averages only if that makes the patches flat.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._search import Points
from graphmanifold.embedding.working_graph import WorkingGraph

_THICK = 0.12
"""A patch's *thickness* is its variance in the first direction beyond the tangent, over that in the last within it.
Below this the tangents are good, and averaging would only shrink the sheet where it bends."""
_THIN = 0.04
"""Averaging stops at this thickness."""
_THIN_ENOUGH = 0.08
"""Data that averaging does not bring below this is no noisy sheet, and is left as it is."""
_LEAST_GAIN = 0.8
"""A round must cut the thickness to this share. In a solid it stays about the same."""
_REAL_TANGENT = 0.1
"""With less than this share of the first direction's variance, the last is no tangent: there are too many axes."""
_MOST_ROUNDS = 8
_SAMPLED_PATCHES = 48


def check_denoising(denoising: int | None) -> None:
    """Refuse what is neither None nor a number of rounds."""
    if denoising is not None:
        check_integer("denoising", denoising, least=0)


def denoise(graph: WorkingGraph, d: int, rounds: int | None) -> tuple[WorkingGraph, int]:
    """The same arcs between the averaged points, and the number of rounds. With None, the data decides that."""
    vectors = graph.require_points().vectors
    if vectors is None or rounds == 0:
        return graph, 0
    if rounds is None:
        vectors, rounds = _average_until_thin(vectors, graph.arcs, d)
    else:
        means = _patch_means(graph.arcs, np.arange(graph.n_rows))
        for _ in range(rounds):
            vectors = means @ vectors
    if rounds == 0:
        return graph, 0
    points = Points(vectors)
    sources = graph.arcs.sources
    targets = graph.arcs.targets
    arcs = Arcs.from_pairs(graph.n_rows, sources, targets, points.lengths(sources, targets))
    return replace(graph, points=points, arcs=arcs), rounds


def _average_until_thin(vectors: np.ndarray, arcs: Arcs, d: int) -> tuple[np.ndarray, int]:
    """The first round is tried on a sample of patches alone, so that most data costs no pass over all points."""
    k = int(np.median(arcs.sizes))
    if min(vectors.shape[1], k) <= d or arcs.n_rows < 10 * k:
        return vectors, 0
    full_rows = np.flatnonzero(arcs.sizes >= k)
    rows = full_rows[:: len(full_rows) // _SAMPLED_PATCHES + 1]
    members = np.c_[rows, arcs.targets[arcs.offsets[rows, None] + np.arange(k)]]
    thickness = _thickness(vectors[members], d)
    if thickness < _THICK:
        return vectors, 0

    means_of_members = _patch_means(arcs, members.ravel())
    averaged = vectors
    rounds = 0
    while thickness > _THIN and rounds < _MOST_ROUNDS:
        next_thickness = _thickness((means_of_members @ averaged).reshape(*members.shape, -1), d)
        if next_thickness > _LEAST_GAIN * thickness:
            break
        thickness = next_thickness
        averaged = _patch_means(arcs, np.arange(arcs.n_rows)) @ averaged
        rounds += 1
    if thickness > _THIN_ENOUGH:
        return vectors, 0
    return averaged, rounds


def _patch_means(arcs: Arcs, rows: np.ndarray) -> sparse.csr_array:
    """The matrix that takes the mean over the patch of each of some rows."""
    taken = arcs.take(rows)
    members = np.insert(taken.targets, taken.offsets[:-1], rows)
    sizes = taken.sizes + 1
    offsets = taken.offsets + np.arange(len(rows) + 1)
    return sparse.csr_array((np.repeat(1 / sizes, sizes), members, offsets), shape=(len(rows), arcs.n_rows))


def _thickness(patches: np.ndarray, d: int) -> float:
    """The median thickness of patches of the shape (n_patches, n_members, n_features). With no tangent it is 1."""
    centred = patches - patches.mean(axis=1, keepdims=True, dtype=np.float64)
    is_wide = centred.shape[2] > centred.shape[1]
    rising = np.linalg.eigvalsh(centred @ centred.mT if is_wide else centred.mT @ centred)
    is_sheet = rising[:, -d] > _REAL_TANGENT * rising[:, -1]
    return float(np.median(np.divide(rising[:, -d - 1], rising[:, -d], out=np.ones(len(rising)), where=is_sheet)))
