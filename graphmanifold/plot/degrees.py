"""How many edges the vertices have, and how often they are chosen."""

from typing import Any

import numpy as np

from graphmanifold.connectivity.reading import reading
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import figure_of, own_axes

_MOST_BINS = 80


def degrees(graph: NeighborhoodGraph, *, ax: Any = None) -> Any:
    """Draw a histogram of the degrees, and of the arcs into each vertex where that differs.

    The counts are on a log scale, so that a single hub shows.

    Parameters
    ----------
    graph : NeighborhoodGraph
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.plot.degrees(gm.NeighborhoodGraph([[0], [1], [3], [7]], gm.KNN(1))).axes[0].get_title()
    'Degrees from 1 to 2'
    """
    with reading(graph) as frozen:
        edges = np.diff(frozen.arcs.undirected.indptr)
        chosen = np.bincount(frozen.arcs.targets, minlength=len(edges))
    axes, most = own_axes(ax, 6, 4), int(edges.max(initial=0))
    width = most // _MOST_BINS + 1
    bins = np.arange(0, most + width + 1, width) - 0.5
    axes.stairs(np.histogram(edges, bins)[0], bins, fill=True, alpha=0.6, label="edges")
    if not np.array_equal(edges, chosen):
        axes.stairs(np.histogram(chosen, bins)[0], bins, color="C1", lw=1.5, label="times chosen")
        axes.legend(loc="upper right")
    axes.set_ylim(0.7, 1.5 * max(len(edges), 1))
    title = f"Degrees from {edges.min(initial=most):,} to {most:,}"
    axes.set(title=title, xlabel="number at a vertex", ylabel="vertices", yscale="log")
    axes.xaxis.get_major_locator().set_params(integer=True)
    return figure_of(axes)
