"""What all pictures share: the figure, legends, a scatter of points, and the text of their docstrings."""

from typing import Any, NamedTuple

import numpy as np

from graphmanifold._core.docstrings import shared_docs
from graphmanifold.errors import InputTypeError

PLAIN_TEXT = {"parse_math": False, "usetex": False}
"""The options under which matplotlib shows a user's text as it is."""

_TOTAL_DOT_AREA = 6000
"""Square points that the dots of a scatter share, so that more points get smaller dots."""

_MOST_VECTOR_DOTS = 5000
"""More dots than this are rasterised, which keeps a PDF small."""

picture_docs = shared_docs(
    ax="""
        ax : matplotlib.axes.Axes, default=None
            Where to draw. None makes a new figure.
    """,
    layout="""
        layout : array-like, DataFrame or fitted embedder, default=None
            Coordinates in row order; a DataFrame that has the graph's labels is matched by them. Three columns are
            drawn in 3-d, and of more, the first two. By default, points of up to three columns are drawn as they are,
            wider ones on their two principal axes, and a graph with no dense points is laid out by its geodesics.
    """,
    returns="""
        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the picture.
    """,
)


class LegendEntry(NamedTuple):
    """A line of a legend: its text, and the matplotlib artist whose look it shows."""

    text: str
    handle: Any


def import_pyplot() -> Any:
    """Return matplotlib's pyplot, or say how to install it."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError('Pictures need matplotlib. Install it with: pip install "graphmanifold[plot]"') from error
    return pyplot


def new_figure(width: float, height: float) -> Any:
    """A figure of pyplot's, so that `pyplot.show` and notebooks show it. Its size is in inches."""
    return import_pyplot().figure(figsize=(width, height), layout="constrained")


def given_or_new_axes(ax: Any, width: float, height: float, projection: str | None = None) -> Any:
    """The user's axes, or those of a new figure."""
    if ax is None:
        return new_figure(width, height).add_subplot(projection=projection)
    if not isinstance(ax, import_pyplot().Axes):
        raise InputTypeError(f"ax must be one matplotlib Axes or None, not {type(ax).__name__}.")
    return ax


def figure_of(axes: Any) -> Any:
    """The whole figure, also for axes in a subfigure."""
    return axes.figure.figure


def is_3d(axes: Any) -> bool:
    """Whether the axes draw three coordinates."""
    return axes.name == "3d"


def add_legend(owner: Any, entries: list[LegendEntry], title: str = "", **options: Any) -> None:
    """Give axes or a figure a legend. The texts are set last, since matplotlib hides one that starts with "_"."""
    handles = [entry.handle for entry in entries]
    legend = owner.legend(handles, ["."] * len(entries), title=title or None, **options)
    legend.get_title().set(text=title, **PLAIN_TEXT)
    for placeholder, entry in zip(legend.get_texts(), entries, strict=True):
        placeholder.set(text=entry.text, **PLAIN_TEXT)


def scatter(axes: Any, coordinates: np.ndarray, color: Any, **options: Any) -> Any:
    """Draw the first two coordinates, or three on 3-d axes. A single one is drawn against the row."""
    n, width = coordinates.shape
    if width == 1:
        coordinates = np.column_stack([np.arange(n), coordinates])
    shown = coordinates[:, : 3 if is_3d(axes) else 2]
    area = float(np.clip(_TOTAL_DOT_AREA / max(n, 1), 0.5, 20))
    return axes.scatter(*shown.T, c=color, s=area, linewidths=0, rasterized=n > _MOST_VECTOR_DOTS, **options)
