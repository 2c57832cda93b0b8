"""How a graph's components merge as k or the radius grows."""

import re
from typing import Any

from graphmanifold.connectivity import Profile, connectivity_profile
from graphmanifold.errors import InputTypeError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.plot.canvas import figure_of, given_or_new_axes, picture_docs

_MOST_MARKERS = 30
"""A curve of more steps than this is drawn without a dot at each."""


@picture_docs
def profile(source: Profile | NeighborhoodGraph, *, ax: Any = None) -> Any:
    """Draw the number of components and the size of the largest, and mark the smallest value that connects.

    Parameters
    ----------
    source : Profile or NeighborhoodGraph
        What `connectivity_profile` gave, or a graph, for the profile of its own builder.
    $ax

    $returns

    Raises
    ------
    InputTypeError
        If `source` is neither a profile nor a graph.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> graph = gm.NeighborhoodGraph([[0], [1], [3], [10], [11], [13]], gm.KNN(2))
    >>> gm.plot.profile(graph).axes[0].get_title()
    'Connected from k = 3'
    """
    if not isinstance(source, Profile | NeighborhoodGraph):
        raise InputTypeError(f"profile takes a graph or its connectivity_profile, not {type(source).__name__}.")
    curve = source if isinstance(source, Profile) else connectivity_profile(source)
    # Nothing changes once the graph is connected, so only a little of that is shown.
    last_shown = curve.values[-1] if curve.connecting is None else 1.25 * curve.connecting + 2
    is_shown = curve.values <= last_shown
    values = curve.values[is_shown]
    marker = "o" if len(values) <= _MOST_MARKERS else ""

    axes = given_or_new_axes(ax, 6, 4)
    for counts, name in (curve.components, "components"), (curve.largest, "vertices in the largest"):
        axes.step(values, counts[is_shown], where="post", label=name, marker=marker, markersize=4)
    if curve.connecting is None:
        axes.set_title(f"Still {curve.components[-1]:,} components at {curve.over} = {values[-1]:.4g}")
    else:
        axes.axvline(curve.connecting, color="grey", linestyle=":")
        axes.set_title(f"Connected from {curve.over} = {curve.connecting:.4g}")
    axes.set(xlabel=curve.over, ylabel="count", yscale="log")
    axes.xaxis.get_major_locator().set_params(integer=curve.over == "k")
    axes.legend(loc="center right", title=_name_of(curve))
    return figure_of(axes)


def _name_of(curve: Profile) -> str:
    """The builder, without the value of the parameter that varies."""
    if curve.builder is None:
        return "the graph's own arcs"
    return re.sub(rf"\b{curve.over}=[^,)]*", curve.over, repr(curve.builder)).replace("$", r"\$")
