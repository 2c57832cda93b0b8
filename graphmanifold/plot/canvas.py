"""What all pictures share: the figure, colours, and a scatter of points."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold._state import Snapshot
from graphmanifold.comparison.judge import by_row
from graphmanifold.errors import InputError, InputTypeError

PLAIN = {"parse_math": False, "usetex": False}
"""The options under which matplotlib shows a user's text as it is."""

_MOST_CLASSES = 20
_MISSING = (0.7, 0.7, 0.7, 1.0)


def _pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError('Pictures need matplotlib. Install it with: pip install "graphmanifold[plot]"') from error
    return pyplot


def new_figure(width: float, height: float) -> Any:
    """A figure of pyplot's, so that `pyplot.show` and notebooks show it."""
    return _pyplot().figure(figsize=(width, height), layout="constrained")


def own_axes(ax: Any, width: float, height: float, projection: str | None = None) -> Any:
    """The user's axes, or those of a new figure."""
    if ax is None:
        return new_figure(width, height).add_subplot(projection=projection)
    if not isinstance(ax, _pyplot().Axes):
        raise InputTypeError(f"ax must be one matplotlib Axes or None, not {type(ax).__name__}.")
    return ax


def figure_of(axes: Any) -> Any:
    """The whole figure, also for axes in a subfigure."""
    return axes.figure.figure


def add_legend(owner: Any, entries: list[tuple[str, Any]], title: str = "", **options: Any) -> None:
    """The words are set last, since matplotlib would hide those that start with an underscore."""
    legend = owner.legend([handle for _, handle in entries], ["."] * len(entries), title=title or None, **options)
    for text, words in zip([legend.get_title(), *legend.get_texts()], [title, *(w for w, _ in entries)], strict=True):
        text.set(text=words, **PLAIN)


def matched(name: str, values: Any, graph: Snapshot) -> pd.DataFrame:
    """Values for the vertices: by label where the values have the graph's labels, and else in row order.

    Where both have labels of their own, and they differ, it is an error.
    """
    index = values.index if isinstance(values, pd.Series | pd.DataFrame) else None
    is_plain = index is None or index.equals(pd.RangeIndex(len(index))) or np.array_equal(graph.labels, graph.ids)
    has_labels = index is not None and graph.labels.isin(index).all()
    return by_row(name, values, graph.labels if has_labels or not is_plain else None, len(graph.ids))


class Colors(NamedTuple):
    """A colour for each point, and what the colours mean: classes with the colour of each, or a scale of numbers."""

    of_points: Any
    of_classes: list[tuple[str, Any]]
    scale: Any = None
    name: str = ""

    def entries(self) -> list[tuple[str, Any]]:
        return [(name, _pyplot().Line2D([], [], color=color, marker="o", ls="")) for name, color in self.of_classes]

    def explain(self, figure: Any) -> None:
        if self.of_classes:
            add_legend(figure, self.entries(), loc="outside right center")


def read_colors(color: Any, index: pd.Index | None, n: int) -> Colors:
    """Floats, and integers of many values, run along a scale. Other values are classes. Missing ones are grey."""
    pyplot = _pyplot()
    if color is None:
        return Colors(None, [])
    frame = by_row("color", color, index, n)
    if frame.shape[1] != 1:
        raise InputError(f"color must be one column, not {frame.shape[1]}.")
    values = frame.iloc[:, 0].infer_objects()
    name = values.name if isinstance(values.name, str) else ""
    try:
        codes, classes = pd.factorize(values, sort=True)
    except TypeError:  # lists, or values that have no order
        codes, classes = pd.factorize(values.map(str, na_action="ignore"), sort=True)
    if values.dtype.kind == "f" or len(classes) > _MOST_CLASSES:
        is_number = values.dtype.kind in "fiu"
        places = values.to_numpy(float, na_value=np.nan) if is_number else np.where(codes < 0, np.nan, codes)
        scale = pyplot.cm.ScalarMappable(cmap=pyplot.colormaps["viridis"].with_extremes(bad=_MISSING))
        of_points = scale.to_rgba(np.ma.masked_invalid(places))
        return Colors(of_points, [], scale if is_number and np.isfinite(places).any() else None, name)
    palette = np.r_[pyplot.colormaps["tab10" if len(classes) <= 10 else "tab20"](np.arange(len(classes))), [_MISSING]]
    names = [*map(str, classes), *["(missing)"] * bool(np.any(codes < 0))]
    return Colors(palette[codes], list(zip(names, palette, strict=False)), None, name)


def scatter(axes: Any, coordinates: np.ndarray, color: Any, **options: Any) -> Any:
    """The first two axes, or three on 3-d axes. A single axis is drawn against the row."""
    n, width = coordinates.shape
    columns = (np.arange(n), coordinates[:, 0]) if width == 1 else coordinates.T[: 3 if axes.name == "3d" else 2]
    size = float(np.clip(6000 / max(n, 1), 0.5, 20))
    return axes.scatter(*columns, c=color, s=size, linewidths=0, rasterized=n > 5000, **options)
