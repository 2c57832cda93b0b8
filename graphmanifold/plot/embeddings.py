"""The embeddings of a comparison, side by side."""

import textwrap
from typing import Any

import pandas as pd

from graphmanifold.errors import InputError
from graphmanifold.plot.canvas import new_figure, read_colors, scatter

_SHOWN = "score", "accuracy", "trustworthiness"


def grid(table: pd.DataFrame, color: Any = None) -> Any:
    """Draw the table that `compare` gave, or some of its rows: builders down, and embedders across.

    Each panel has the first two axes, and says how well the pair did, or why it failed.

    Parameters
    ----------
    table : DataFrame
    color : array or Series, optional
        A number or a class for each point.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.s_curve(300)
    >>> table = gm.compare(X, [gm.KNN(10), gm.KMST(4)], [gm.Isomap(), gm.LTSA()])
    >>> len(gm.plot.grid(table, color=truth[:, 0]).axes)
    4
    """
    if not isinstance(table, pd.DataFrame) or table.empty or not {"builder", "embedder", "embedding"} <= set(table):
        raise InputError("grid takes one or more rows from compare, with the columns builder, embedder and embedding.")
    if table.duplicated(["builder", "embedder"]).any():
        raise InputError("The table has two rows for one builder and embedder. Rename one, or draw them apart.")
    (down, builders), (across, embedders) = pd.factorize(table["builder"]), pd.factorize(table["embedder"])
    drawn = table["embedding"].dropna().tolist()
    colors = [read_colors(color, embedding.index, len(embedding.coordinates)) for embedding in drawn]
    figure = new_figure(3 * len(embedders) + 0.6, 2.7 * len(builders) + 0.3)
    panels = figure.subplots(len(builders), len(embedders), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for axes, name in zip(panels[0], embedders, strict=True):
        axes.set_title(textwrap.fill(str(name), 32), fontsize=10, parse_math=False)
    for axes, name in zip(panels[:, 0], builders, strict=True):
        axes.set_ylabel(textwrap.fill(str(name), 28), fontsize=10, parse_math=False)
    cells, is_drawn = panels[down, across], table["embedding"].notna().to_numpy()
    for axes, row, own in zip(cells[is_drawn], table[is_drawn].to_dict("records"), colors, strict=True):
        scatter(axes, row["embedding"].coordinates, own.of_points)
        axes.set_xlabel(_verdict(row), fontsize=9)
    for axes, row in zip(cells[~is_drawn], table[~is_drawn].to_dict("records"), strict=True):
        reason = textwrap.fill(str(row.get("error", "failed")), 36, max_lines=9)
        axes.text(0.5, 0.5, reason, ha="center", va="center", fontsize=9, color="firebrick", parse_math=False)
    if colors:
        colors[0].explain(figure)
    return figure


def _verdict(row: dict[Any, Any]) -> str:
    measured = [f"{name} {row[name]:.3f}" for name in _SHOWN if pd.notna(row.get(name))]
    return ", ".join(measured[:1] + ["collapsed"] * (row.get("collapsed") is True))
