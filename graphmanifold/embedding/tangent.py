"""Tangent coordinates for each patch, and the true scale of an embedding that was aligned from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.threads import run_chunks
from graphmanifold._search import Points
from graphmanifold._views.patches import Patches
from graphmanifold.embedding.alignment import AlignmentEmbedder
from graphmanifold.embedding.denoising import denoise
from graphmanifold.embedding.patch_matrices import PatchMatrices
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.warm_start import WarmStart
from graphmanifold.embedding.working_graph import WorkingGraph
from graphmanifold.errors import InputError

_RANK_TOLERANCE = 1e-13
"""A squared singular value below this share of the largest is rounding."""
_EXACT_SHARE = 1e-8
"""Below this share, a vector that comes from the Gram matrix has lost half its digits, and an SVD finds it anew."""
_PLAIN_FIT = 0.85
"""If the edges' lengths in the embedding correlate so well with the true ones, the noise has done no harm."""
_GOOD_FIT = 0.97
"""The cosine between those lengths on a denoised sheet that is unrolled. One that has lost an axis gets about 0.9."""
_MOST_TRIES = 4
"""Each doubles the rounds of denoising."""
_TERMS_PER_CHUNK = 2**16
_TERMS_PER_ROUND = 2**22
"""The results of one round's chunks are held together, so this bounds their memory."""
_BYTES_PER_NORMAL_ENTRY = 32
"""The normal equations of the true scale are held about four times over while they are summed and solved."""


def principal_axes(offsets: np.ndarray, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's squared singular values, falling, and its left singular vectors. Those from rounding are zero.

    The first `count` vectors, or all, are orthonormal. A patch has at least as many members as columns.
    """
    values, right_vectors = np.linalg.eigh(offsets.mT @ offsets)
    values = values[:, ::-1]
    right_vectors = right_vectors[:, :, ::-1]
    is_real = values > _RANK_TOLERANCE * values[:, :1]
    singular_values = np.sqrt(np.where(is_real, values, np.inf))
    axes = offsets @ (right_vectors / singular_values[:, None, :])
    is_inexact = np.any(is_real[:, :count] & (values[:, :count] < _EXACT_SHARE * values[:, :1]), axis=1)
    if is_inexact.any():
        axes[is_inexact] = np.linalg.svd(offsets[is_inexact], full_matrices=False).U * is_real[is_inexact, None, :]
    return values * is_real, axes


def check_width(points: Points, n_components: int) -> None:
    """A patch has no more tangent directions than the data has columns."""
    if points.vectors is not None and points.vectors.shape[1] < n_components:
        raise InputError(f"n_components={n_components} is more than the {points.vectors.shape[1]} feature(s) of X.")


def affine_basis(patches: Patches, d: int) -> np.ndarray:
    """(n_patches, k + 1, 1 + d): the constant and the first d left singular vectors of each centred patch."""
    offsets = patches.offsets()
    n_members = offsets.shape[1] + 1
    means = np.einsum("pki->pi", offsets)[:, None, :] / n_members
    centred = np.insert(offsets, 0, 0, axis=1) - means
    _, axes = principal_axes(centred, d)
    return np.insert(axes[:, :, :d], 0, n_members**-0.5, axis=2)


def align_to_scale(
    embedder: AlignmentEmbedder,
    graph: WorkingGraph,
    start: WarmStart | None,
    patch_matrices: Callable[[Patches], PatchMatrices],
    denoising: int | None,
) -> Solution:
    """Align the patches' tangent coordinates, and scale the result so that edges keep their lengths."""
    d = embedder.n_components
    check_width(graph.require_points(), d)
    n_unknowns = d * (d + 1) // 2
    require_memory(
        _BYTES_PER_NORMAL_ENTRY * float(n_unknowns) ** 2,
        f"Finding the scale of {d} axes",
        "Use a smaller n_components.",
    )

    def solve(denoised: WorkingGraph) -> Solution:
        solution = embedder.align(denoised, start, patch_matrices)
        assert solution.eigenvectors is not None
        coordinates = true_scale(solution.eigenvectors, denoised.arcs, denoised.require_points())
        return replace(solution, coordinates=coordinates)

    return solve_denoised(solve, graph, d, denoising)


def solve_denoised(
    solve: Callable[[WorkingGraph], Solution], graph: WorkingGraph, d: int, denoising: int | None
) -> Solution:
    """Solve after the given rounds of denoising. With None, denoise only if that keeps the edges' lengths better."""
    denoised, rounds = denoise(graph, d, denoising)
    if denoising is not None or rounds == 0:
        return _with_rounds(solve(denoised), rounds)
    # Averaging shrinks a sparse sheet where it bends, so the plain solution competes.
    best = _with_rounds(solve(graph), 0)
    best_fit = _correlation(*_edge_lengths(best, graph))
    if best_fit >= _PLAIN_FIT:
        return best
    for _ in range(_MOST_TRIES):
        solution = _with_rounds(solve(denoised), rounds)
        fit = _correlation(*_edge_lengths(solution, graph))
        if fit > best_fit:
            best = solution
            best_fit = fit
        embedded, lengths = _edge_lengths(solution, denoised)
        if embedded @ lengths >= _GOOD_FIT * np.linalg.norm(embedded) * np.linalg.norm(lengths):
            break
        denoised, more = denoise(denoised, d, rounds)
        rounds += more
    return best


def _with_rounds(solution: Solution, rounds: int) -> Solution:
    return replace(solution, attributes={**solution.attributes, "denoising_": rounds})


def _edge_lengths(solution: Solution, graph: WorkingGraph) -> tuple[np.ndarray, np.ndarray]:
    """The distances along the edges in the embedding, under its best linear map, and those in the graph."""
    points = graph.require_points()
    coordinates = true_scale(solution.coordinates, graph.arcs, points)
    u, v, lengths = graph.arcs.edges()
    return np.linalg.norm(coordinates[u] - coordinates[v], axis=1), np.sqrt(points.squares(lengths))


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.corrcoef(one, other)[0, 1]) if np.ptp(one) and np.ptp(other) else 0.0


def true_scale(vectors: np.ndarray, arcs: Arcs, points: Points) -> np.ndarray:
    """Fit a symmetric A to ΔyᵀAΔy = length² over the edges, and return Y·A^½, rotated to its principal axes."""
    d = vectors.shape[1]
    normal_matrix, right_side = _normal_equations(vectors, arcs, points)
    norms = np.sqrt(np.maximum(normal_matrix.diagonal(), 1e-300))
    entries = np.linalg.lstsq(normal_matrix / np.outer(norms, norms), right_side / norms)[0] / norms
    a, b = np.triu_indices(d)
    form = np.zeros((d, d))
    form[a, b] = entries
    form[b, a] = entries

    # A poor fit may give a negative value. Its magnitude keeps the axis, where zero would flatten it.
    values, axes = np.linalg.eigh(form)
    magnitudes = np.abs(values)
    return vectors @ (axes * np.sqrt(magnitudes))[:, np.argsort(-magnitudes)]


def _normal_equations(vectors: np.ndarray, arcs: Arcs, points: Points) -> tuple[np.ndarray, np.ndarray]:
    """Those of the least squares problem in `true_scale`, whose unknowns are the upper triangle of A."""
    u, v, lengths = arcs.edges()
    squared_lengths = points.squares(lengths)
    axes = np.ascontiguousarray(vectors.T)
    a, b = np.triu_indices(len(axes))
    n_unknowns = len(a)
    multiplicities = np.where(a == b, 1.0, 2.0)[:, None]

    def sum_chunk(first_edge: int, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        edges = slice(first_edge + start, first_edge + stop)
        steps = axes.take(u[edges], axis=1) - axes.take(v[edges], axis=1)
        terms = steps[a] * steps[b] * multiplicities
        return terms @ terms.T, terms @ squared_lengths[edges]

    normal_matrix = np.zeros((n_unknowns, n_unknowns))
    right_side = np.zeros(n_unknowns)
    edges_per_round = _TERMS_PER_ROUND // n_unknowns + 1
    edges_per_chunk = max(_TERMS_PER_CHUNK // n_unknowns, n_unknowns)
    for first_edge in range(0, len(u), edges_per_round):
        n_edges = min(edges_per_round, len(u) - first_edge)
        for products, sums in run_chunks(partial(sum_chunk, first_edge), n_edges, edges_per_chunk):
            normal_matrix += products
            right_side += sums
    return normal_matrix, right_side
