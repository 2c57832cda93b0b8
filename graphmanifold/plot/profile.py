"""How a graph's components merge as k or the radius grows."""

from typing import Any

from graphmanifold.connectivity import Profile, connectivity_profile
from graphmanifold.errors import InputTypeError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import figure_of, own_axes


def profile(source: Profile | NeighborhoodGraph, *, ax: Any = None) -> Any:
    """Draw the number of components and the size of the largest, and mark the smallest value that connects.

    Parameters
    ----------
    source : Profile or NeighborhoodGraph
        What `connectivity_profile` gave, or a graph, for its profile over k.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph([[0], [1], [3], [10], [11], [13]])
    >>> gm.plot.profile(graph).axes[0].get_title()
    'Connected from k = 3'
    """
    if not isinstance(source, Profile | NeighborhoodGraph):
        raise InputTypeError(f"profile takes a graph or its connectivity_profile, not {type(source).__name__}.")
    found = source if isinstance(source, Profile) else connectivity_profile(source)
    axes, connecting = own_axes(ax, 6, 4), found.connecting
    # Nothing changes once the graph is connected, so only a little of that is shown.
    shown = found.values <= (found.values[-1] if connecting is None else 1.25 * connecting + 2)
    values = found.values[shown]
    for counts, name in (found.components, "components"), (found.largest, "vertices in the largest"):
        axes.step(values, counts[shown], where="post", label=name, marker="o" if len(values) <= 30 else "", ms=4)
    if connecting is None:
        axes.set_title(f"Still {found.components[-1]:,} components at {found.over} = {values[-1]:.4g}")
    else:
        axes.axvline(connecting, color="grey", ls=":")
        axes.set_title(f"Connected from {found.over} = {connecting:.4g}")
    axes.set(xlabel=found.over, ylabel="count", yscale="log")
    axes.xaxis.get_major_locator().set_params(integer=found.over == "k")
    axes.legend(loc="center right")
    return figure_of(axes)
