"""The λ and k that `AdaptiveK` gives each point."""

from typing import Any

from graphmanifold.builders import AdaptiveK
from graphmanifold.comparison.judge import by_row
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.inputs.tables import read_table
from graphmanifold.plot.canvas import new_figure, scatter


def adaptive_sizes(graph: NeighborhoodGraph, positions: Any = None) -> Any:
    """Colour the points of an `AdaptiveK` graph by their λ, and by their number of neighbours.

    Parameters
    ----------
    graph : NeighborhoodGraph
    positions : array or DataFrame of one to three columns, optional
        Where to draw each point, such as an embedding. By default the points themselves, if they are that narrow.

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
    if not isinstance(graph, NeighborhoodGraph) or not isinstance(builder := graph.builder, AdaptiveK):
        raise InputError("adaptive_sizes takes a graph built by AdaptiveK, such as graph.with_builder(AdaptiveK(12)).")
    positions = graph.points if positions is None else by_row("positions", positions, graph.labels, len(graph))
    if (width := positions.shape[1]) > 3:
        raise InputError(f"{width:,} columns cannot be drawn. Pass positions of one to three, such as an embedding.")
    values = read_table(positions.toarray() if hasattr(positions, "toarray") else positions).values
    sizes, figure = builder.sizes(graph), new_figure(10, 4.2)
    panels = figure.subplots(1, 2, subplot_kw={"projection": "3d" if width == 3 else None})
    for axes, column, title in zip(panels, sizes, ["λ: straight over geodesic length", "k: neighbours"], strict=True):
        figure.colorbar(scatter(axes, values, sizes[column]), ax=axes, shrink=0.8)
        axes.set_title(title)
    return figure
