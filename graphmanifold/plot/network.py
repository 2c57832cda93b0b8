"""A graph over its points or an embedding, with some edges, vertices or a path marked."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.ids import find_rows, read_ids
from graphmanifold._core.inputs.tables import listing
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputError, InputTypeError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import PLAIN, Colors, add_legend, figure_of, matched, own_axes, read_colors, scatter
from graphmanifold.plot.layout import Layout, read_layout

_MOST_EDGES = 50_000
_LONGEST = 2_000
_STROKE = 2_000
"""The edges in one matplotlib line. A line for each edge is slow, and one for all overflows the renderer."""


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
    layout : array, DataFrame or fitted embedder, optional
        Coordinates in row order; a DataFrame that has the graph's labels is matched by them. Three columns are drawn
        in 3-d, and of more, the first two. By default, points of up to three columns are drawn as they are, wider
        ones on their two principal axes, and a graph with no dense points is laid out by its geodesics.
    color : name of a property, array or Series, optional
        Numbers get a colour bar, and up to 20 classes a legend. Missing values are grey.
    edges : tuple (u, v) of ids, optional
        Pairs to mark in red, whether or not they are edges. A third array, as from `short_circuits`, is ignored.
        What is not a tuple is read as a list of pairs.
    vertices : ids, optional
        Vertices to ring.
    path : ids, optional
        A walk to trace, as from ``graph.geodesics.path``.
    ax : matplotlib Axes, optional
        Where to draw. It decides between 2-d and 3-d.

    Returns
    -------
    matplotlib.figure.Figure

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
    frozen = graph.frozen()
    if not len(frozen.ids):
        raise InputError("The graph has no vertex to draw.")
    colors, pairs = _read_color(frozen, color), _read_pairs(frozen, edges)
    ringed, walk = _read_rows(frozen, "vertices", vertices), _read_rows(frozen, "path", path)
    found = read_layout(frozen, layout)
    axes = own_axes(ax, 7.5, 6, "3d" if found.coordinates.shape[1] == 3 else None)
    is_solid = axes.name == "3d"
    places, names = _fit_to(found, 3 if is_solid else 2)
    _draw_edges(axes, places, np.column_stack(frozen.arcs.edges()[:2]))
    scatter(axes, places, colors.of_points, zorder=2, **({"depthshade": False} if is_solid else {}))
    entries = colors.entries() + _draw_marks(axes, places, pairs, ringed, walk)
    for name, axis in zip(names, "xyz", strict=False):
        getattr(axes, f"set_{axis}label")(name, **PLAIN)
    if is_solid:
        axes.computed_zorder = False  # or the points would hide the marks
        axes.locator_params(nbins=4)
    elif not found.has_units:
        axes.set(xticks=[], yticks=[])
        axes.set_aspect("equal", "datalim")
    _explain(axes, colors, entries)
    return figure_of(axes)


def _read_color(graph: Snapshot, color: Any) -> Colors:
    if color is not None and pd.api.types.is_scalar(color):
        properties = graph.vertices.properties
        if color not in properties.columns:
            has = f"the {listing('name', properties.columns, most=10)}" if properties.shape[1] else "none"
            raise InputError(f"color={color!r} is no property: the graph has {has}. Or pass a value for each vertex.")
        color = properties[color]
    return read_colors(None if color is None else matched("color", color, graph), None, len(graph.ids))


def _read_rows(graph: Snapshot, name: str, ids: Any) -> np.ndarray:
    return find_rows(graph.ids, read_ids([] if ids is None else ids, name)).ravel()


def _read_pairs(graph: Snapshot, edges: Any) -> np.ndarray:
    if isinstance(edges, tuple) and len(edges) in (2, 3):
        u, v = (_read_rows(graph, "edges", ends) for ends in edges[:2])
        if len(u) != len(v):
            raise InputError(f"edges must have as many ids in u as in v, not {len(u):,} and {len(v):,}.")
        return np.column_stack([u, v])
    pairs = read_ids([] if edges is None else edges, "edges")
    if pairs.size and pairs.shape[1:] != (2,):
        raise InputError(f"edges must be a tuple (u, v) of ids or a list of pairs, not of the shape {pairs.shape}.")
    return find_rows(graph.ids, pairs).reshape(-1, 2)


def _fit_to(layout: Layout, width: int) -> tuple[np.ndarray, list[str]]:
    """As many coordinates as the axes have. A single one is drawn against the row."""
    places, names = layout.coordinates[:, :width], layout.names[:width]
    if places.shape[1] == 1:
        places, names = np.column_stack([np.arange(len(places)), places]), ["row", *names]
    return np.pad(places, [(0, 0), (0, width - places.shape[1])]), names


def _draw_edges(axes: Any, places: np.ndarray, pairs: np.ndarray) -> None:
    """The edges that are longest in the picture are never left out, since the short circuits are among them."""
    if (count := len(pairs)) > _MOST_EDGES:
        scaled = places / np.where((extent := np.ptp(places, axis=0)) > 0, extent, 1)
        ranks = np.random.default_rng(0).random(count)
        ranks[
            np.argpartition(-np.square(scaled[pairs[:, 0]] - scaled[pairs[:, 1]]).sum(axis=1), _LONGEST)[:_LONGEST]
        ] = -1
        pairs = pairs[np.argpartition(ranks, _MOST_EDGES)[:_MOST_EDGES]]
        note = f"{_MOST_EDGES:,} of {count:,} edges, with the longest"
        axes.annotate(note, (0.01, 0.01), xycoords="axes fraction", fontsize=8, color="0.35")
    width = float(np.clip(30 / np.sqrt(len(pairs) + 1), 0.3, 0.9))
    _strokes(axes, places, pairs, color="0.65", alpha=0.6, linewidth=width, zorder=1, gid="edges")


def _strokes(axes: Any, places: np.ndarray, pairs: np.ndarray, **style: Any) -> list[Any]:
    lines = []
    for start in range(0, len(pairs), _STROKE):
        ends = np.pad(places[pairs[start : start + _STROKE]], [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
        lines += axes.plot(*ends.reshape(-1, places.shape[1]).T, rasterized=len(pairs) > 10_000, **style)
    return lines


def _draw_marks(
    axes: Any, places: np.ndarray, pairs: np.ndarray, ringed: np.ndarray, walk: np.ndarray
) -> list[tuple[str, Any]]:
    """A mark has dots at its ends, so that it shows where it is shorter than a pixel, and a white rim."""
    from matplotlib.patheffects import withStroke

    entries, rim = [], [withStroke(linewidth=3.5, foreground="white")]
    if len(walk):
        style = {"color": "black", "marker": "o", "markersize": 5, "markevery": [0, -1], "path_effects": rim}
        entries.append(("path", axes.plot(*places[walk].T, linewidth=2, zorder=3, gid="path", **style)[0]))
    if len(pairs):
        style = {"linewidth": 1.8, "markersize": 3, "path_effects": rim} if len(pairs) <= 200 else {"markersize": 1}
        lines = _strokes(axes, places, pairs, color="red", marker="o", zorder=4, gid="marked edges", **style)
        entries.append((f"{len(pairs):,} marked edge{'s' * (len(pairs) > 1)}", lines[0]))
    if len(ringed):
        style = {"color": "magenta", "marker": "o", "markersize": 10 if len(ringed) <= 200 else 4, "fillstyle": "none"}
        (rings,) = axes.plot(*places[ringed].T, ls="", markeredgewidth=1.5, zorder=5, gid="marked vertices", **style)
        entries.append((f"{len(ringed):,} marked {'vertices' if len(ringed) > 1 else 'vertex'}", rings))
    return entries


def _explain(axes: Any, colors: Colors, entries: list[tuple[str, Any]]) -> None:
    """The colour bar and the legend stand outside the axes, where they hide no point."""
    is_solid = axes.name == "3d"
    style: dict[str, Any] = {"frameon": False, "fontsize": 9}
    if colors.scale is not None:
        bar = axes.figure.colorbar(colors.scale, ax=axes, shrink=0.7, pad=0.08 if is_solid else 0.02)
        bar.set_label(colors.name, **PLAIN)
    if colors.of_classes:
        add_legend(axes, entries, colors.name, loc="center left", bbox_to_anchor=(1.1 if is_solid else 1, 0.5), **style)
    elif entries:
        below = -0.05 if is_solid or not len(axes.get_xticks()) else -0.13 if axes.get_xlabel() else -0.08
        add_legend(axes, entries, loc="upper center", bbox_to_anchor=(0.5, below), ncols=3, **style)
