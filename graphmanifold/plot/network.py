"""A graph over its points or an embedding, with some edges, vertices or a path marked."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.ids import find_rows, read_ids
from graphmanifold._core.inputs.tables import listing
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputError, InputTypeError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import (
    PLAIN_TEXT,
    LegendEntry,
    add_legend,
    figure_of,
    given_or_new_axes,
    is_3d,
    picture_docs,
    scatter,
)
from graphmanifold.plot.colors import Colors, read_colors
from graphmanifold.plot.layout import Layout, align_with_vertices, read_layout
from graphmanifold.plot.lines import draw_edges, mark_edges, mark_path, mark_vertices

_LEGEND_STYLE: dict[str, Any] = {"frameon": False, "fontsize": 9}


@picture_docs
def graph(
    graph: NeighborhoodGraph,
    layout: Any = None,
    *,
    color: Any = None,
    edges: Any = None,
    vertices: Any = None,
    path: Any = None,
    ax: Any = None,
) -> Any:
    """Draw a graph's vertices and edges, and mark some of them.

    Of more than 50,000 edges, the 2,000 that are longest in the picture and a fixed sample of the others are drawn,
    and the picture says so. All vertices and all marks are always drawn.

    Parameters
    ----------
    graph : NeighborhoodGraph
        The graph to draw.
    $layout
    color : str, array-like or Series, default=None
        The name of a property, or a value for each vertex. Numbers get a colour bar, and up to 20 classes a legend.
        Missing values are grey.
    edges : tuple (u, v) of array-like, default=None
        Pairs of ids to mark in red, whether or not they are edges. A third array, as from `short_circuits`, is
        ignored. What is not a tuple is read as a list of pairs.
    vertices : array-like of int, default=None
        The ids of vertices to ring.
    path : array-like of int, default=None
        The ids of a path to trace, as from ``graph.geodesics.path``.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. It decides between 2-d and 3-d. None makes a new figure.

    $returns

    Raises
    ------
    InputError
        If the graph is empty, an id or a property is unknown, or `layout` or `color` does not fit the vertices.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.swiss_roll(300)
    >>> roll = gm.NeighborhoodGraph(X, gm.KNN(6))
    >>> gm.plot.graph(roll, color=truth[:, 0], path=roll.geodesics.path(0, 1)).axes[0].name
    '3d'
    """
    if not isinstance(graph, NeighborhoodGraph):
        raise InputTypeError(f"graph must be a NeighborhoodGraph, not {type(graph).__name__}. Build one first.")
    snapshot = graph.frozen()
    if len(snapshot.ids) == 0:
        raise InputError("The graph has no vertex to draw.")

    # All arguments are read before a figure is made, so that an error leaves none behind.
    colors = _read_color(snapshot, color)
    marked_pairs = _read_pairs(snapshot, edges)
    marked_rows = _read_rows(snapshot, "vertices", vertices)
    path_rows = _read_rows(snapshot, "path", path)
    layout = read_layout(snapshot, layout)

    axes = given_or_new_axes(ax, 7.5, 6, "3d" if layout.coordinates.shape[1] == 3 else None)
    layout = _with_width(layout, 3 if is_3d(axes) else 2)
    u, v, _ = snapshot.arcs.edges()
    draw_edges(axes, layout.coordinates, np.column_stack([u, v]))
    no_shading = {"depthshade": False} if is_3d(axes) else {}
    scatter(axes, layout.coordinates, colors.of_points, zorder=2, **no_shading)

    marks = []
    if len(path_rows):
        marks.append(mark_path(axes, layout.coordinates, path_rows))
    if len(marked_pairs):
        marks.append(mark_edges(axes, layout.coordinates, marked_pairs))
    if len(marked_rows):
        marks.append(mark_vertices(axes, layout.coordinates, marked_rows))
    _style_axes(axes, layout)
    _add_color_bar(axes, colors)
    _add_legend(axes, colors, marks)
    return figure_of(axes)


def _read_color(graph: Snapshot, color: Any) -> Colors:
    """The colours for the name of a property, or for a value at each vertex."""
    if color is None:
        return Colors(None, [])
    if pd.api.types.is_scalar(color):
        properties = graph.vertices.properties
        if color not in properties.columns:
            names = f"the {listing('name', properties.columns, most=10)}" if properties.shape[1] else "none"
            raise InputError(f"color={color!r} is no property: the graph has {names}. Or pass a value for each vertex.")
        color = properties[color]
    return read_colors(align_with_vertices("color", color, graph), None, len(graph.ids))


def _read_rows(graph: Snapshot, name: str, ids: Any) -> np.ndarray:
    """The rows of the ids in the argument `name`."""
    return find_rows(graph.ids, read_ids([] if ids is None else ids, name)).ravel()


def _read_pairs(graph: Snapshot, edges: Any) -> np.ndarray:
    """The rows of the ends of some edges, in two columns."""
    if isinstance(edges, tuple) and len(edges) in (2, 3):
        u = _read_rows(graph, "edges", edges[0])
        v = _read_rows(graph, "edges", edges[1])
        if len(u) != len(v):
            raise InputError(f"edges must have as many ids in u as in v, not {len(u):,} and {len(v):,}.")
        return np.column_stack([u, v])
    pairs = read_ids([] if edges is None else edges, "edges")
    if pairs.size and pairs.shape[1:] != (2,):
        raise InputError(f"edges must be a tuple (u, v) of ids or a list of pairs, not of the shape {pairs.shape}.")
    return find_rows(graph.ids, pairs).reshape(-1, 2)


def _with_width(layout: Layout, width: int) -> Layout:
    """Cut or pad a layout to as many coordinates as the axes have. A single one is drawn against the row."""
    coordinates = layout.coordinates[:, :width]
    axis_names = layout.axis_names[:width]
    if coordinates.shape[1] == 1:
        coordinates = np.column_stack([np.arange(len(coordinates)), coordinates])
        axis_names = ["row", *axis_names]
    coordinates = np.pad(coordinates, [(0, 0), (0, width - coordinates.shape[1])])
    return Layout(coordinates, axis_names, layout.has_units)


def _style_axes(axes: Any, layout: Layout) -> None:
    for name, letter in zip(layout.axis_names, "xyz", strict=False):
        getattr(axes, f"set_{letter}label")(name, **PLAIN_TEXT)
    if is_3d(axes):
        axes.computed_zorder = False  # or the points would hide the marks
        axes.locator_params(nbins=4)
    elif not layout.has_units:
        axes.set(xticks=[], yticks=[])
        axes.set_aspect("equal", "datalim")


def _add_color_bar(axes: Any, colors: Colors) -> None:
    if colors.scale is not None:
        bar = axes.figure.colorbar(colors.scale, ax=axes, shrink=0.7, pad=0.08 if is_3d(axes) else 0.02)
        bar.set_label(colors.name, **PLAIN_TEXT)


def _add_legend(axes: Any, colors: Colors, marks: list[LegendEntry]) -> None:
    """The legend stands outside the axes, where it hides no point: to the right if it lists classes, and else below."""
    if colors.legend:
        anchor = (1.1 if is_3d(axes) else 1, 0.5)
        add_legend(axes, colors.legend + marks, colors.name, loc="center left", bbox_to_anchor=anchor, **_LEGEND_STYLE)
    elif marks:
        anchor = (0.5, -_room_below(axes))
        add_legend(axes, marks, loc="upper center", bbox_to_anchor=anchor, ncols=3, **_LEGEND_STYLE)


def _room_below(axes: Any) -> float:
    """What the ticks and the name of the horizontal axis need, as a share of the height of the axes."""
    if is_3d(axes) or len(axes.get_xticks()) == 0:
        return 0.05
    return 0.13 if axes.get_xlabel() else 0.08
