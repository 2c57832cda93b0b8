"""How many edges the vertices have, and how often they are chosen."""

from typing import Any

import numpy as np

from graphmanifold.connectivity.snapshots import snapshot_of
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import figure_of, given_or_new_axes, picture_docs

_MOST_BINS = 80
"""Beyond this, several degrees share a bar, so that bars stay wider than a few pixels."""


@picture_docs
def degrees(graph: NeighborhoodGraph, *, ax: Any = None) -> Any:
    """Draw a histogram of the degrees, and of the arcs into each vertex where that differs.

    The counts are on a log scale, so that a single hub shows.

    Parameters
    ----------
    graph : NeighborhoodGraph
        The graph whose edges are counted.
    $ax

    $returns

    Raises
    ------
    InputTypeError
        If `graph` is not a graph.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.plot.degrees(gm.NeighborhoodGraph([[0], [1], [3], [7]], gm.KNN(1))).axes[0].get_title()
    'Degrees from 1 to 2'
    """
    with snapshot_of(graph) as snapshot:
        n = snapshot.arcs.n_rows
        degree = np.diff(snapshot.arcs.undirected.indptr)
        in_degree = np.bincount(snapshot.arcs.targets, minlength=n)
    highest = int(degree.max(initial=0))
    lowest = int(degree.min(initial=highest))
    bin_width = highest // _MOST_BINS + 1
    bins = np.arange(0, highest + bin_width + 1, bin_width) - 0.5

    axes = given_or_new_axes(ax, 6, 4)
    axes.stairs(*np.histogram(degree, bins), fill=True, alpha=0.6, label="edges")
    if not np.array_equal(degree, in_degree):
        axes.stairs(*np.histogram(in_degree, bins), color="C1", linewidth=1.5, label="times chosen")
        axes.legend(loc="upper right")
    axes.set_ylim(0.7, 1.5 * max(n, 1))  # from just below one vertex to just above all
    axes.set_title(f"Degrees from {lowest:,} to {highest:,}")
    axes.set(xlabel="number at a vertex", ylabel="vertices", yscale="log")
    axes.xaxis.get_major_locator().set_params(integer=True)
    return figure_of(axes)
