"""How the components merge as k or the radius grows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._algorithms.union_find import find_root
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_choice, check_integer
from graphmanifold._runtime.jit import kernel
from graphmanifold._search import Points
from graphmanifold.connectivity.reading import reading
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph

_FIRST_K = 32
_MOST_ARCS = 2**24


@dataclass(frozen=True, eq=False)
class Profile:
    """The components of `KNN(k)` for each k, or of `Epsilon(radius)` at 0 and at each radius where they change."""

    over: str
    """Either "k" or "radius"."""
    values: np.ndarray
    components: np.ndarray
    """Their number, at each value."""
    largest: np.ndarray
    """The number of vertices in the largest, at each value."""

    @property
    def connecting(self) -> float | None:
        """The smallest value that connects the graph, or None if none of these does."""
        enough = self.values[self.components <= 1]
        return enough[0].item() if len(enough) else None

    def to_frame(self) -> pd.DataFrame:
        index = pd.Index(self.values, name=self.over)
        return pd.DataFrame({"components": self.components, "largest": self.largest}, index)

    def __repr__(self) -> str:
        if self.connecting is None:
            return f"Profile(still {self.components[-1]:,} components at {self.over}={self.values[-1]:g})"
        return f"Profile(connected from {self.over}={self.connecting:g})"


def connectivity_profile(graph: NeighborhoodGraph, over: str = "k", max_k: int | None = None) -> Profile:
    """The number of components and the size of the largest, for every k or radius, without building those graphs.

    The graph gives its points and metric; its builder plays no part. A graph of edges alone gives its own arcs: the k
    shortest of each vertex, or those within the radius.

    Parameters
    ----------
    graph : NeighborhoodGraph
    over : {"k", "radius"}
        All k come from one search for the largest, and all radii from one minimum spanning tree.
    max_k : int, optional
        By default 32, and four times as many while the graph is in pieces, up to 16 million arcs.

    Examples
    --------
    >>> graph = NeighborhoodGraph([[0], [1], [3], [10], [11], [13]])
    >>> profile = connectivity_profile(graph)
    >>> profile.components, profile.largest, profile.connecting
    (array([2, 2, 1, 1, 1]), array([3, 3, 6, 6, 6]), 3)
    >>> connectivity_profile(graph, over="radius")
    Profile(connected from radius=7)
    """
    max_k = None if max_k is None else check_integer("max_k", max_k)
    if check_choice("over", over, ("k", "radius")) == "radius" and max_k is not None:
        raise InputError('max_k belongs to over="k". The profile over the radius is always whole.')
    with reading(graph) as frozen:
        arcs, points = frozen.arcs, frozen.points
        if over == "radius":
            edges = arcs.edges() if points is None else spanning_forest(points, points.nearest(8))
            return _over_radius(arcs.n_rows, *edges)
        if points is None or max_k is not None:
            return over_k(arcs if points is None else _nearest(points, max_k or 0), max_k)
        k = _FIRST_K
        while (profile := over_k(_nearest(points, k))).connecting is None and 4 * k * len(points) <= _MOST_ARCS:
            k *= 4
        return profile


def _nearest(points: Points, k: int) -> Arcs:
    return Arcs.from_lists(*points.nearest(k))


def over_k(arcs: Arcs, most: int | None = None) -> Profile:
    """The profile of the first k arcs of each row."""
    widest = int(arcs.sizes.max(initial=0))
    values = np.arange(1, max(min(widest, most or widest), 1) + 1)
    merger, rows, states = Merger(arcs.n_rows), np.arange(arcs.n_rows), []
    for k in values:
        if merger.count > 1:
            rows = rows[arcs.offsets[rows + 1] - arcs.offsets[rows] >= k]
            merger.join(rows, arcs.targets[arcs.offsets[rows] + k - 1])
        states.append((merger.count, merger.largest))
    return Profile("k", values, *np.array(states).T)


def _over_radius(n: int, u: np.ndarray, v: np.ndarray, lengths: np.ndarray) -> Profile:
    order = np.argsort(lengths)
    sizes = Merger(n).join(u[order], v[order])
    values, largest = np.r_[0.0, lengths[order][sizes > 0]], np.maximum.accumulate(np.r_[min(n, 1), sizes[sizes > 0]])
    last = np.flatnonzero(np.diff(values, append=np.inf))
    return Profile("radius", values[last], n - last, largest[last])


class Merger:
    """A union-find that knows its number of sets, and the size of the largest."""

    def __init__(self, n: int) -> None:
        self.parents, self.sizes = np.arange(n, dtype=np.int32), np.ones(n, np.int32)
        self.count, self.largest = n, min(n, 1)

    def join(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Join pairs in turn. Return the size of the set that each one made, or 0 if it closed a cycle."""
        made = np.zeros(len(u), np.int64)
        _join(self.parents, self.sizes, u.astype(np.int32), v.astype(np.int32), made)
        self.count, self.largest = self.count - int(np.count_nonzero(made)), int(made.max(initial=self.largest))
        return made


@kernel
def _join(parents: np.ndarray, sizes: np.ndarray, u: np.ndarray, v: np.ndarray, made: np.ndarray) -> None:
    for i in range(len(u)):
        a, b = find_root(parents, u[i]), find_root(parents, v[i])
        if a != b:
            a, b = (a, b) if sizes[a] >= sizes[b] else (b, a)
            made[i] = sizes[a] + sizes[b]
            parents[b], sizes[a] = a, made[i]
