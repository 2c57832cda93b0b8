"""Turns a value for each point into colours, and says what they mean."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold.comparison.evaluation import align_rows
from graphmanifold.errors import InputError
from graphmanifold.plot.canvas import LegendEntry, import_pyplot

_MOST_CLASSES = 20
"""The size of matplotlib's largest palette of distinct colours."""

_MISSING_COLOR = (0.7, 0.7, 0.7, 1.0)


class Colors(NamedTuple):
    """A colour for each point, and what the colours mean: a legend of classes, or a scale of numbers."""

    of_points: np.ndarray | None
    legend: list[LegendEntry]
    scale: Any = None
    """The matplotlib ScalarMappable for a colour bar, if the values are numbers."""
    name: str = ""


def read_colors(color: Any, index: pd.Index | None, n: int) -> Colors:
    """Floats, and values of many kinds, run along a scale. Other values are classes. Missing ones are grey."""
    if color is None:
        return Colors(None, [])
    frame = align_rows("color", color, index, n)
    if frame.shape[1] != 1:
        raise InputError(f"color must be one column, not {frame.shape[1]}.")
    values = frame.iloc[:, 0].infer_objects()
    name = values.name if isinstance(values.name, str) else ""
    codes, classes = _factorize(values)
    if values.dtype.kind != "f" and len(classes) <= _MOST_CLASSES:
        return _from_palette(codes, classes, name)
    if values.dtype.kind in "fiu":
        return _from_scale(values.to_numpy(float, na_value=np.nan), name)
    ranks = np.where(codes < 0, np.nan, codes)
    return _from_scale(ranks, name)._replace(scale=None)  # a colour bar of ranks would mean nothing


def _factorize(values: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """The rank of each value among the distinct ones, or −1 if it is missing, and the distinct values."""
    try:
        return pd.factorize(values, sort=True)
    except TypeError:  # lists, or values that have no order
        return pd.factorize(values.map(str, na_action="ignore"), sort=True)


def _from_scale(numbers: np.ndarray, name: str) -> Colors:
    pyplot = import_pyplot()
    scale = pyplot.cm.ScalarMappable(cmap=pyplot.colormaps["viridis"].with_extremes(bad=_MISSING_COLOR))
    of_points = scale.to_rgba(np.ma.masked_invalid(numbers))
    has_range = np.isfinite(numbers).any()
    return Colors(of_points, [], scale if has_range else None, name)


def _from_palette(codes: np.ndarray, classes: pd.Index, name: str) -> Colors:
    pyplot = import_pyplot()
    colormap = pyplot.colormaps["tab10" if len(classes) <= 10 else "tab20"]
    palette = np.vstack([colormap(np.arange(len(classes))), _MISSING_COLOR])  # the code −1 picks the last
    texts = [str(value) for value in classes]
    if np.any(codes < 0):
        texts.append("(missing)")
    legend = [
        LegendEntry(text, pyplot.Line2D([], [], color=color, marker="o", linestyle=""))
        for text, color in zip(texts, palette, strict=False)
    ]
    return Colors(palette[codes], legend, None, name)
