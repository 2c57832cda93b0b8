"""The λ and k that `AdaptiveK` gives each point."""

from typing import Any

from graphmanifold.builders import AdaptiveK
from graphmanifold.builders.approximate import rule_of
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import new_figure, picture_docs, scatter
from graphmanifold.plot.layout import read_layout

_TITLES = "λ: straight over geodesic length", "k: neighbours"
"""One for each column of `AdaptiveK.sizes`."""


@picture_docs
def adaptive_sizes(graph: NeighborhoodGraph, layout: Any = None) -> Any:
    """Colour the points of an `AdaptiveK` graph by their λ, and by their number of neighbours.

    Parameters
    ----------
    graph : NeighborhoodGraph
        A graph that `AdaptiveK` built.
    $layout

    $returns

    Raises
    ------
    InputError
        If another builder built the graph, or `layout` does not fit the vertices.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph(gm.datasets.swiss_roll(300)[0], gm.AdaptiveK(12))
    >>> gm.plot.adaptive_sizes(graph).axes[0].get_title()
    'λ: straight over geodesic length'
    """
    builder = rule_of(graph.builder) if isinstance(graph, NeighborhoodGraph) else None
    if not isinstance(builder, AdaptiveK):
        raise InputError("adaptive_sizes takes a graph built by AdaptiveK, such as graph.with_builder(AdaptiveK(12)).")
    coordinates = read_layout(graph.frozen(), layout).coordinates
    sizes = builder.sizes(graph)

    figure = new_figure(10, 4.2)
    projection = "3d" if coordinates.shape[1] == 3 else None
    panels = figure.subplots(1, 2, subplot_kw={"projection": projection})
    for axes, column, title in zip(panels, sizes.columns, _TITLES, strict=True):
        dots = scatter(axes, coordinates, sizes[column])
        figure.colorbar(dots, ax=axes, shrink=0.8)
        axes.set_title(title)
    return figure
