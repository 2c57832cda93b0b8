"""How many axes a graph needs: its spectrum, and the residual variance of an embedding."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold.comparison import measures
from graphmanifold.comparison.judge import Judge
from graphmanifold.embedding import Embedder, Isomap
from graphmanifold.embedding.eigenmaps import smoothest
from graphmanifold.errors import FlatAxisWarning, InputError, InputTypeError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import figure_of, own_axes

_LANDMARKS = 200
_MOST_EXACT = 2000


def spectrum(source: NeighborhoodGraph | Embedder, count: int | None = None, *, ax: Any = None) -> Any:
    """Draw the smallest eigenvalues of a graph's symmetric Laplacian, or the `eigenvalues_` of a fitted embedder.

    A graph has a zero for each component, and a value near zero for each further part that is weakly attached. A
    vertex with no edge is a component.

    Parameters
    ----------
    source : NeighborhoodGraph or fitted Embedder
    count : int, optional
        The most eigenvalues to draw. By default 10 of a graph, and all of an embedder.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import graphmanifold as gm
    >>> two_parts = gm.NeighborhoodGraph.from_edges([0, 1, 3], [1, 2, 4])
    >>> gm.plot.spectrum(two_parts).axes[0].lines[0].get_ydata().round(6)
    array([0., 0., 1., 2., 2.])
    """
    _check(source, count)
    if not isinstance(source, NeighborhoodGraph):
        return _curve(ax, source.eigenvalues_[:count], "axis", f"eigenvalue of {type(source).__name__}")
    return _curve(ax, _smallest(source, count or 10), "rank", "eigenvalue of the symmetric Laplacian")


def residual_variance(
    source: NeighborhoodGraph | Embedder, count: int | None = None, *, sample: int = 1000, ax: Any = None
) -> Any:
    """Draw 1 − r² between the geodesics and the distances in the first 1, 2, 3, … axes of an embedding.

    The curve stops falling at the dimension of the data (Tenenbaum, de Silva and Langford, 2000).

    Parameters
    ----------
    source : NeighborhoodGraph or fitted Embedder
        A graph is embedded by `Isomap`, with 200 landmarks if it has more than 2,000 vertices.
    count : int, optional
        The most axes. By default 8 for a graph, and all of an embedder.
    sample : int
        With more points than this, the measure is estimated, as in `compare`.
    ax : matplotlib Axes, optional
        Curves on the same axes can be compared.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import graphmanifold as gm
    >>> roll = gm.NeighborhoodGraph(gm.datasets.swiss_roll(600)[0])
    >>> one, two, three = gm.plot.residual_variance(roll, 3).axes[0].lines[0].get_ydata()
    >>> bool(two < one / 5)
    True
    """
    _check(source, count)
    check_integer("sample", sample, 2)
    embedder = _isomap(source, count or 8) if isinstance(source, NeighborhoodGraph) else source
    graph = embedder.graph_
    if not np.array_equal(graph.ids, embedder.ids_):
        raise InputError("The graph has changed since the embedder was fitted. Call its update(graph) first.")
    judge = Judge(graph, None, None, None, 1, sample)
    geodesics, axes = judge.geodesics(graph), embedder._fitted.coordinates[:, :count]  # `update` mixes embedding_'s
    leading = (measures.euclidean(np.ascontiguousarray(axes[:, : d + 1])) for d in range(axes.shape[1]))
    values = [measures.residual_variance(geodesics, points, judge.sources, judge.rows) for points in leading]
    return _curve(ax, np.array(values), "number of axes", "residual variance")


def _check(source: Any, count: int | None) -> None:
    if count is not None:
        check_integer("count", count)
    if isinstance(source, Embedder):
        check_is_fitted(source)
    elif not isinstance(source, NeighborhoodGraph):
        raise InputTypeError(f"source must be a NeighborhoodGraph or a fitted embedder, not {type(source).__name__}.")


def _smallest(graph: NeighborhoodGraph, count: int) -> np.ndarray:
    """The spectrum of a graph is the union of those of its components."""
    labels, weights = component_labels(graph.frozen().arcs), graph.weights()
    parts = np.unique(labels)
    values = [np.zeros(len(parts))]
    for part in parts if len(parts) < count else ():
        if len(rows := np.flatnonzero(labels == part)) > 1:
            values.append(smoothest(weights[rows][:, rows], min(count - len(parts), len(rows) - 1), None).values)
    return np.sort(np.concatenate(values))[:count]


def _isomap(graph: NeighborhoodGraph, count: int) -> Isomap:
    points = graph.frozen().points
    distinct = len(graph) if points is None else len(np.unique(points.originals()))
    landmarks = max(_LANDMARKS, count + 1) if len(graph) > _MOST_EXACT else None
    with warnings.catch_warnings(action="ignore", category=FlatAxisWarning):  # the curve shows it
        return Isomap(max(min(count, distinct - 1), 1), landmarks=landmarks).fit(graph)


def _curve(ax: Any, values: np.ndarray, across: str, up: str) -> Any:
    axes = own_axes(ax, 5.5, 3.8)
    axes.plot(np.arange(1, len(values) + 1), values, marker="o")
    axes.update_datalim([(1, 0)])
    axes.locator_params("x", integer=True)
    axes.set(xlabel=across, ylabel=up)
    axes.grid(True, alpha=0.3)
    return figure_of(axes)
