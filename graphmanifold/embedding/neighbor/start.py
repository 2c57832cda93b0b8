"""The positions from which a fresh layout starts. They decide its global shape (Kobak and Linderman, 2021).

Points are projected on the principal axes of a sample, by the randomised method of Halko, Martinsson and Tropp (2011).
Without vectors, the same is done to the centred squared geodesics from some pivots, which is pivot MDS (Brandes and
Pich, 2007).
"""

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.shortest_paths import shortest_paths
from graphmanifold._core import Arcs
from graphmanifold._runtime.threads import run_chunks, use_threads
from graphmanifold._search import Points
from graphmanifold.embedding.working_graph import WorkingGraph

_SPREAD = 8.0
"""The standard deviation of the first axis, in units of the forces' range. A narrower start loses more of its shape."""
_JITTER = 0.01
"""Noise that parts equal positions, and lets a layout leave a flat start."""
_COMPONENT_SCATTER = 3.0
"""Geodesics say nothing of where components lie, so each is shifted at random by about this much."""
_FARTHEST = 2.0
"""A start beyond this many times the 90th percentile of the radius is an outlier's, and is drawn in."""
_THIN_DIMENSION = 2.5
"""Below this intrinsic dimension, the points lie on a curve or a sheet."""
_SAMPLE_SIZE = 1000
"""So many rows give the principal axes and the dimension well enough for a start."""
_ROWS_FOR_MEDIAN = 32
_SPARE_AXES = 8
_POWER_STEPS = 2
_N_PIVOTS = 32
_ENTRIES_PER_TASK = 2**18


def choose_init(graph: WorkingGraph, n_axes: int, init: str) -> str:
    """Either "pca" or "geodesic". A projection would fold a curled sheet onto itself, and the forces would tear it."""
    points = graph.points
    if points is None or points.vectors is None:
        return "geodesic"
    if init != "auto":
        return init
    may_be_curled = points.vectors.shape[1] > n_axes and _is_thin(points, graph.arcs)
    return "geodesic" if may_be_curled and not component_labels(graph.arcs).any() else "pca"


def _is_thin(points: Points, arcs: Arcs) -> bool:
    """Whether some rows' lengths grow as on a curve or a sheet, by the estimate of Levina and Bickel (2004)."""
    sample = arcs.take(np.arange(0, arcs.n_rows, arcs.n_rows // _SAMPLE_SIZE + 1))
    squares = points.squares(sample.lengths)
    longest = squares[sample.offsets[1:][sample.sources] - 1]
    is_counted = (squares > 0) & (squares < longest)
    log_ratios = np.log(longest[is_counted] / squares[is_counted]) / 2
    return len(log_ratios) < _THIN_DIMENSION * float(log_ratios.sum())


def fresh_positions(graph: WorkingGraph, n_axes: int, init: str, random: np.random.Generator) -> np.ndarray:
    """A start for every row, by the method that `choose_init` gave."""
    if init == "pca":
        positions = _principal_coordinates(np.asarray(graph.require_points().vectors), n_axes, random)
    else:
        positions = _principal_coordinates(_pivot_features(graph, n_axes, random), n_axes, random)
        components = component_labels(graph.arcs)
        positions += random.normal(0, _COMPONENT_SCATTER, (components.max() + 1, n_axes))[components]
    return positions + jitter(positions.shape, random)


def jitter(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Small noise for some positions."""
    return random.uniform(-_JITTER, _JITTER, shape)


def _pivot_features(graph: WorkingGraph, n_axes: int, random: np.random.Generator) -> np.ndarray:
    """Each row's squared geodesics to random pivots, less their mean. Other components count as farthest."""
    pivots = random.choice(graph.n_rows, min(max(_N_PIVOTS, 2 * n_axes), graph.n_rows), replace=False)
    geodesics = shortest_paths(graph.arcs.undirected, pivots)
    longest = geodesics.max(where=np.isfinite(geodesics), initial=0) or 1.0
    np.minimum(geodesics, longest, out=geodesics)
    geodesics /= longest
    geodesics **= 2
    geodesics -= geodesics.mean(axis=0)
    return geodesics.T


def _principal_coordinates(vectors: np.ndarray, n_axes: int, random: np.random.Generator) -> np.ndarray:
    """The rows on their principal axes, at the scale of a start. Axes that the rows lack are zero."""
    n, width = vectors.shape
    sample = vectors[random.choice(n, min(n, _SAMPLE_SIZE), replace=False)].astype(np.float64, copy=False)
    _centre_and_cap(sample)
    positions = np.zeros((n, n_axes))

    def project(start: int, stop: int) -> None:
        positions[start:stop, : len(axes)] = vectors[start:stop] @ axes.T

    with use_threads():  # BLAS on one thread, so that it rounds alike for any number of ours
        axes = _principal_axes(sample, n_axes, random)
        run_chunks(project, n, _ENTRIES_PER_TASK / width)
    _centre_and_cap(positions)
    return positions * (_SPREAD / (positions[:, 0].std() or 1.0))


def _principal_axes(centred: np.ndarray, n_axes: int, random: np.random.Generator) -> np.ndarray:
    """At most `n_axes` orthonormal rows, the widest direction first."""
    basis = random.normal(size=(centred.shape[1], n_axes + _SPARE_AXES))
    for _ in range(_POWER_STEPS + 1):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    projected = centred @ basis
    rotation = np.linalg.eigh(projected.T @ projected).eigenvectors
    return (basis @ rotation[:, ::-1][:, :n_axes]).T


def _centre_and_cap(rows: np.ndarray) -> None:
    """Centre the rows and cap their radius, in place, so that no outlier sets an axis or the scale."""
    rows -= np.median(rows[:: len(rows) // _ROWS_FOR_MEDIAN + 1], axis=0)
    radii = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    limit = _FARTHEST * np.quantile(radii, 0.9, method="lower")
    if limit > 0:
        is_outlier = radii > limit
        rows[is_outlier] *= (limit / radii[is_outlier])[:, None]
    rows -= rows.mean(axis=0)
