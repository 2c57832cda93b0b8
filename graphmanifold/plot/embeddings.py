"""The embeddings of a comparison, side by side."""

import textwrap
from typing import Any

import pandas as pd

from graphmanifold.errors import InputError
from graphmanifold.plot.canvas import add_legend, new_figure, picture_docs, scatter
from graphmanifold.plot.colors import read_colors

_NEEDED_COLUMNS = {"builder", "embedder", "embedding"}

_CAPTION_MEASURES = "score", "accuracy", "trustworthiness"
"""A panel shows the first of these that its row has."""


@picture_docs
def grid(table: pd.DataFrame, color: Any = None) -> Any:
    """Draw the embeddings of a comparison: builders down, and embedders across.

    Each panel has the first two axes, and says how well the pair did, or why it failed.

    Parameters
    ----------
    table : DataFrame
        The table that `compare` gave, or some of its rows.
    color : array-like or Series, default=None
        A number or a class for each point. Up to 20 classes get a legend.

    $returns

    Raises
    ------
    InputError
        If the table is empty, is not from `compare` or repeats a pair, or `color` does not fit the points.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.s_curve(300)
    >>> table = gm.compare(X, [gm.KNN(10), gm.KMST(4)], [gm.Isomap(), gm.LTSA()])
    >>> len(gm.plot.grid(table, color=truth[:, 0]).axes)
    4
    """
    if not isinstance(table, pd.DataFrame) or table.empty or not _NEEDED_COLUMNS.issubset(table.columns):
        raise InputError("grid takes one or more rows from compare, with the columns builder, embedder and embedding.")
    if table.duplicated(["builder", "embedder"]).any():
        raise InputError("The table has two rows for one builder and embedder. Rename one, or draw them apart.")
    has_embedding = table["embedding"].notna().to_numpy()
    succeeded = table[has_embedding].to_dict("records")
    failed = table[~has_embedding].to_dict("records")
    colors = [read_colors(color, row["embedding"].index, len(row["embedding"].coordinates)) for row in succeeded]

    figure, panels = _make_panels(table)
    for axes, row, row_colors in zip(panels[has_embedding], succeeded, colors, strict=True):
        scatter(axes, row["embedding"].coordinates, row_colors.of_points)
        axes.set_xlabel(_caption(row), fontsize=9)
    for axes, row in zip(panels[~has_embedding], failed, strict=True):
        reason = textwrap.fill(str(row.get("error", "failed")), 36, max_lines=9)
        axes.text(0.5, 0.5, reason, ha="center", va="center", fontsize=9, color="firebrick", parse_math=False)
    if colors and colors[0].legend:
        add_legend(figure, colors[0].legend, loc="outside right center")
    return figure


def _make_panels(table: pd.DataFrame) -> tuple[Any, Any]:
    """A figure with the names of the builders and the embedders, and the axes for each row of the table."""
    down, builders = pd.factorize(table["builder"])
    across, embedders = pd.factorize(table["embedder"])
    figure = new_figure(3 * len(embedders) + 0.6, 2.7 * len(builders) + 0.3)
    panels = figure.subplots(len(builders), len(embedders), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for axes, name in zip(panels[0], embedders, strict=True):
        axes.set_title(textwrap.fill(str(name), 32), fontsize=10, parse_math=False)
    for axes, name in zip(panels[:, 0], builders, strict=True):
        axes.set_ylabel(textwrap.fill(str(name), 28), fontsize=10, parse_math=False)
    return figure, panels[down, across]


def _caption(row: dict[Any, Any]) -> str:
    """The most telling measure of a pair, and whether it collapsed."""
    measures = [f"{name} {row[name]:.3f}" for name in _CAPTION_MEASURES if pd.notna(row.get(name))]
    parts = measures[:1]
    if row.get("collapsed") is True:
        parts.append("collapsed")
    return ", ".join(parts)
