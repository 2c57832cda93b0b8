"""What all pictures share: the figure, colours, and a scatter of points."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold.comparison.judge import by_row
from graphmanifold.errors import InputError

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


class Colors(NamedTuple):
    """A colour for each point, and for classes the colour of each."""

    of_points: Any
    of_classes: dict[str, Any]

    def explain(self, figure: Any) -> None:
        if self.of_classes:
            dots = [_pyplot().Line2D([], [], color=color, marker="o", ls="") for color in self.of_classes.values()]
            for text in figure.legend(dots, list(self.of_classes), loc="outside right center").get_texts():
                text.set_parse_math(False)


def read_colors(color: Any, index: pd.Index | None, n: int) -> Colors:
    """Floats, and integers of many values, run along a scale. Other values are classes. Missing ones are grey."""
    pyplot = _pyplot()
    if color is None:
        return Colors(None, {})
    frame = by_row("color", color, index, n)
    if frame.shape[1] != 1:
        raise InputError(f"color must be one column, not {frame.shape[1]}.")
    values = frame.iloc[:, 0]
    codes, classes = pd.factorize(values, sort=True)
    if values.dtype.kind == "f" or len(classes) > _MOST_CLASSES:
        is_number = values.dtype.kind in "fiu"
        places = values.to_numpy(float, na_value=np.nan) if is_number else np.where(codes < 0, np.nan, codes)
        scale = pyplot.colormaps["viridis"].with_extremes(bad=_MISSING)
        return Colors(scale(pyplot.Normalize()(np.ma.masked_invalid(places))), {})
    palette = np.r_[pyplot.colormaps["tab10" if len(classes) <= 10 else "tab20"](np.arange(len(classes))), [_MISSING]]
    return Colors(palette[codes], dict(zip(map(str, classes), palette, strict=False)))


def scatter(axes: Any, coordinates: np.ndarray, color: Any) -> Any:
    """The first two axes, or three on 3-d axes. A single axis is drawn against the row."""
    n, width = coordinates.shape
    columns = (np.arange(n), coordinates[:, 0]) if width == 1 else coordinates.T[: 3 if axes.name == "3d" else 2]
    size = float(np.clip(6000 / max(n, 1), 0.5, 20))
    return axes.scatter(*columns, c=color, s=size, linewidths=0, rasterized=n > 5000)
