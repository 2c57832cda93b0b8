"""Draws the edges of a graph, and the marks on some edges, vertices and a path.

Layers lie in this order, from the back: edges, vertices, the path, marked edges, marked vertices.
"""

from typing import Any

import numpy as np

from graphmanifold.plot.canvas import LegendEntry

_MOST_EDGES = 50_000
"""More edges than this only darken a picture, and take long to draw."""

_LONGEST_KEPT = 2_000
"""Of too many edges, this many of the longest are always drawn, since the short circuits are among them."""

_EDGES_PER_LINE = 2_000
"""The edges in one matplotlib line. A line for each edge is slow, and one for all overflows the renderer."""

_MOST_VECTOR_EDGES = 10_000
"""More edges than this are rasterised, which keeps a PDF small."""

_MOST_BOLD_MARKS = 200
"""More marks than this are drawn thinly, or they would hide the graph."""


def draw_edges(axes: Any, coordinates: np.ndarray, pairs: np.ndarray) -> None:
    """Draw pairs of rows as grey lines: all of them, or a sample with a note that says so."""
    if len(pairs) > _MOST_EDGES:
        note = f"{_MOST_EDGES:,} of {len(pairs):,} edges, with the longest"
        axes.annotate(note, (0.01, 0.01), xycoords="axes fraction", fontsize=8, color="0.35")
        pairs = _sample_edges(coordinates, pairs)
    width = float(np.clip(30 / np.sqrt(len(pairs) + 1), 0.3, 0.9))  # thinner as there are more
    _draw_segments(axes, coordinates, pairs, color="0.65", alpha=0.6, linewidth=width, zorder=1, gid="edges")


def mark_path(axes: Any, coordinates: np.ndarray, rows: np.ndarray) -> LegendEntry:
    """Join some rows in order, with a dot at each end."""
    (line,) = axes.plot(
        *coordinates[rows].T,
        color="black",
        linewidth=2,
        marker="o",
        markersize=5,
        markevery=[0, -1],
        path_effects=_white_rim(),
        zorder=3,
        gid="path",
    )
    return LegendEntry("path", line)


def mark_edges(axes: Any, coordinates: np.ndarray, pairs: np.ndarray) -> LegendEntry:
    """Draw pairs of rows in red. Each has dots at its ends, so that it shows where it is shorter than a pixel."""
    style: dict[str, Any] = {"markersize": 1}
    if len(pairs) <= _MOST_BOLD_MARKS:
        style = {"linewidth": 1.8, "markersize": 3, "path_effects": _white_rim()}
    lines = _draw_segments(axes, coordinates, pairs, color="red", marker="o", zorder=4, gid="marked edges", **style)
    noun = "edge" if len(pairs) == 1 else "edges"
    return LegendEntry(f"{len(pairs):,} marked {noun}", lines[0])


def mark_vertices(axes: Any, coordinates: np.ndarray, rows: np.ndarray) -> LegendEntry:
    """Draw a ring around some rows."""
    (rings,) = axes.plot(
        *coordinates[rows].T,
        color="magenta",
        linestyle="",
        marker="o",
        markersize=10 if len(rows) <= _MOST_BOLD_MARKS else 4,
        markeredgewidth=1.5,
        fillstyle="none",
        zorder=5,
        gid="marked vertices",
    )
    noun = "vertex" if len(rows) == 1 else "vertices"
    return LegendEntry(f"{len(rows):,} marked {noun}", rings)


def _sample_edges(coordinates: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The edges that are longest in the picture, and a fixed random sample of the others."""
    ranges = np.ptp(coordinates, axis=0)
    as_drawn = coordinates / np.where(ranges > 0, ranges, 1)  # each axis is scaled to fill the picture
    squared_lengths = np.square(as_drawn[pairs[:, 0]] - as_drawn[pairs[:, 1]]).sum(axis=1)
    longest = np.argpartition(-squared_lengths, _LONGEST_KEPT)[:_LONGEST_KEPT]
    ranks = np.random.default_rng(0).random(len(pairs))
    ranks[longest] = -1
    return pairs[np.argpartition(ranks, _MOST_EDGES)[:_MOST_EDGES]]


def _draw_segments(axes: Any, coordinates: np.ndarray, pairs: np.ndarray, **style: Any) -> list[Any]:
    """Draw a segment for each pair, and return the matplotlib lines that hold them."""
    width = coordinates.shape[1]
    lines = []
    for start in range(0, len(pairs), _EDGES_PER_LINE):
        ends = coordinates[pairs[start : start + _EDGES_PER_LINE]]
        breaks = np.full((len(ends), 1, width), np.nan)  # a line is not drawn through NaN
        corners = np.concatenate([ends, breaks], axis=1).reshape(-1, width)
        lines += axes.plot(*corners.T, rasterized=len(pairs) > _MOST_VECTOR_EDGES, **style)
    return lines


def _white_rim() -> list[Any]:
    """The path effects that set a line off from what lies behind it."""
    from matplotlib.patheffects import withStroke

    return [withStroke(linewidth=3.5, foreground="white")]
