"""How many axes a graph needs: its spectrum, and the residual variance of an embedding."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold.comparison import measures
from graphmanifold.comparison.evaluation import RowSample
from graphmanifold.embedding import Embedder, Isomap
from graphmanifold.embedding.eigenmaps import laplacian_eigenpairs
from graphmanifold.errors import FlatAxisWarning, InputError, InputTypeError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import figure_of, given_or_new_axes, picture_docs

_DEFAULT_EIGENVALUES = 10
_DEFAULT_AXES = 8

# Exact Isomap takes quadratic memory, so a graph of more vertices is embedded with landmarks.
_MOST_FOR_EXACT_ISOMAP = 2000
_LANDMARKS = 200


@picture_docs
def spectrum(source: NeighborhoodGraph | Embedder, count: int | None = None, *, ax: Any = None) -> Any:
    """Draw the smallest eigenvalues of a graph's symmetric Laplacian, or the `eigenvalues_` of a fitted embedder.

    A graph has a zero for each component, and a value near zero for each further part that is weakly attached. A
    vertex with no edge is a component.

    Parameters
    ----------
    source : NeighborhoodGraph or fitted Embedder
        A graph, or an embedder that has `eigenvalues_`.
    count : int, default=None
        The most eigenvalues to draw. By default 10 of a graph, and all of an embedder.
    $ax

    $returns

    Raises
    ------
    InputError
        If `source` is neither a graph nor an embedder, or `count` is not a positive integer.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> two_parts = gm.NeighborhoodGraph.from_edges([0, 1, 3], [1, 2, 4])
    >>> gm.plot.spectrum(two_parts).axes[0].lines[0].get_ydata().round(6)
    array([0., 0., 1., 2., 2.])
    """
    _check_arguments(source, count)
    if isinstance(source, NeighborhoodGraph):
        values = _laplacian_eigenvalues(source, count or _DEFAULT_EIGENVALUES)
        return _draw_curve(ax, values, "rank", "eigenvalue of the symmetric Laplacian")
    return _draw_curve(ax, source.eigenvalues_[:count], "axis", f"eigenvalue of {type(source).__name__}")


@picture_docs
def residual_variance(
    source: NeighborhoodGraph | Embedder, count: int | None = None, *, sample: int = 1000, ax: Any = None
) -> Any:
    """Draw 1 − r² between the geodesics and the distances in the first 1, 2, 3, … axes of an embedding.

    The curve stops falling at the dimension of the data [1]_.

    Parameters
    ----------
    source : NeighborhoodGraph or fitted Embedder
        A graph is embedded by `Isomap`, with 200 landmarks if it has more than 2,000 vertices.
    count : int, default=None
        The most axes. By default 8 for a graph, and all of an embedder.
    sample : int, default=1000
        With more points than this, the measure is estimated, as in `compare`.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. Curves on the same axes can be compared. None makes a new figure.

    $returns

    Raises
    ------
    InputError
        If `source` is neither a graph nor an embedder, or the embedder's graph has changed since the fit.

    References
    ----------
    .. [1] J. B. Tenenbaum, V. de Silva and J. C. Langford, "A global geometric framework for nonlinear dimensionality
       reduction", Science 290, 2000.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> roll = gm.NeighborhoodGraph(gm.datasets.swiss_roll(600)[0])
    >>> one, two, three = gm.plot.residual_variance(roll, 3).axes[0].lines[0].get_ydata()
    >>> bool(two < one / 5)
    True
    """
    _check_arguments(source, count)
    check_integer("sample", sample, 2)
    embedder = _fit_isomap(source, count or _DEFAULT_AXES) if isinstance(source, NeighborhoodGraph) else source
    graph = embedder.graph_
    if not np.array_equal(graph.ids, embedder.ids_):
        raise InputError("The graph has changed since the embedder was fitted. Call its update(graph) first.")

    sampled = RowSample(len(graph), sample)
    geodesics = sampled.geodesics(graph)
    # These are in the order of their eigenvalues. `update` rotates `embedding_`, which mixes its axes.
    coordinates = embedder._fitted.coordinates[:, :count]
    values = []
    for n_axes in range(1, coordinates.shape[1] + 1):
        embedded = measures.euclidean(np.ascontiguousarray(coordinates[:, :n_axes]))
        values.append(measures.residual_variance(geodesics, embedded, sampled.sources, sampled.rows))
    return _draw_curve(ax, np.array(values), "number of axes", "residual variance")


def _check_arguments(source: Any, count: int | None) -> None:
    if count is not None:
        check_integer("count", count)
    if isinstance(source, Embedder):
        check_is_fitted(source)
    elif not isinstance(source, NeighborhoodGraph):
        raise InputTypeError(f"source must be a NeighborhoodGraph or a fitted embedder, not {type(source).__name__}.")


def _laplacian_eigenvalues(graph: NeighborhoodGraph, count: int) -> np.ndarray:
    """The smallest eigenvalues. The spectrum of a graph is the union of those of its components, each with one zero."""
    component_of = component_labels(graph.frozen().arcs)
    weights = graph.weights()
    components = np.unique(component_of)
    n_positive = count - len(components)
    if n_positive <= 0:
        return np.zeros(count)
    values = [np.zeros(len(components))]
    for component in components:
        rows = np.flatnonzero(component_of == component)
        if len(rows) > 1:
            values.append(laplacian_eigenpairs(weights[rows][:, rows], min(n_positive, len(rows) - 1), None).values)
    return np.sort(np.concatenate(values))[:count]


def _fit_isomap(graph: NeighborhoodGraph, count: int) -> Isomap:
    """Isomap with `count` axes, or with as many as the distinct points can span."""
    points = graph.frozen().points
    n_distinct = len(graph) if points is None else len(np.unique(points.originals()))
    n_axes = max(min(count, n_distinct - 1), 1)
    landmarks = max(_LANDMARKS, count + 1) if len(graph) > _MOST_FOR_EXACT_ISOMAP else None
    with warnings.catch_warnings(action="ignore", category=FlatAxisWarning):  # the curve shows it
        return Isomap(n_axes, landmarks=landmarks).fit(graph)


def _draw_curve(ax: Any, values: np.ndarray, xlabel: str, ylabel: str) -> Any:
    """Draw values against 1, 2, 3, …, and return the figure."""
    axes = given_or_new_axes(ax, 5.5, 3.8)
    axes.plot(np.arange(1, len(values) + 1), values, marker="o")
    axes.update_datalim([(1, 0)])  # zero is always in view
    axes.locator_params("x", integer=True)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.grid(True, alpha=0.3)
    return figure_of(axes)
