"""The λ and k that `AdaptiveK` gives each point."""

from typing import Any

from graphmanifold.builders import AdaptiveK
from graphmanifold.builders.approximate import rule_of
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import new_figure, scatter
from graphmanifold.plot.layout import read_layout


def adaptive_sizes(graph: NeighborhoodGraph, layout: Any = None) -> Any:
    """Colour the points of an `AdaptiveK` graph by their λ, and by their number of neighbours.

    Parameters
    ----------
    graph : NeighborhoodGraph
    layout : array, DataFrame or fitted embedder, optional
        Where to draw each point, as for `graph`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph(gm.datasets.swiss_roll(300)[0], gm.AdaptiveK(12))
    >>> gm.plot.adaptive_sizes(graph).axes[0].get_title()
    'λ: straight over geodesic length'
    """
    if not isinstance(graph, NeighborhoodGraph) or not isinstance(builder := rule_of(graph.builder), AdaptiveK):
        raise InputError("adaptive_sizes takes a graph built by AdaptiveK, such as graph.with_builder(AdaptiveK(12)).")
    values = read_layout(graph.frozen(), layout).coordinates
    sizes, figure = builder.sizes(graph), new_figure(10, 4.2)
    panels = figure.subplots(1, 2, subplot_kw={"projection": "3d" if values.shape[1] == 3 else None})
    for axes, column, title in zip(panels, sizes, ["λ: straight over geodesic length", "k: neighbours"], strict=True):
        figure.colorbar(scatter(axes, values, sizes[column]), ax=axes, shrink=0.8)
        axes.set_title(title)
    return figure
