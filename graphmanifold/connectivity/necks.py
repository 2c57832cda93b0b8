"""Narrow passages between large parts of a graph."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._state import Snapshot
from graphmanifold.connectivity.cells import sparse_cut, walk
from graphmanifold.connectivity.reading import Pattern, reading
from graphmanifold.graph import NeighborhoodGraph


@dataclass(frozen=True, eq=False)
class Bottleneck:
    """The edges between two large parts."""

    edges: tuple[np.ndarray, np.ndarray]
    """Ids u < v, sorted by (u, v)."""
    sides: tuple[np.ndarray, np.ndarray]
    """The ids of the smaller part, and of the larger."""
    conductance: float
    """The number of edges over the smaller sum of degrees."""
    narrowness: float
    """The number of edges over the usual cross-section of the thinner side. A small value is a true neck."""

    def __repr__(self) -> str:
        between = f"{len(self.edges[0]):,} edge(s) between {len(self.sides[0]):,} and {len(self.sides[1]):,} vertices"
        return f"Bottleneck({between}, narrowness={self.narrowness:.2g})"


def bottlenecks(graph: NeighborhoodGraph, count: int = 1, min_size: int | None = None) -> list[Bottleneck]:
    """Cuts with few edges between large parts.

    The first splits a component. Each further one splits another component, or a part that the earlier ones left;
    the narrowest is taken each time. The sparsest cut is NP-hard to find, so this is a search without a guarantee:
    a spectral sweep of a coarsened graph, refined by a maximum flow. Each cut takes a few passes over its part.

    Parameters
    ----------
    graph : NeighborhoodGraph
    count : int
        The most cuts to return. There are fewer if no part is left to split.
    min_size : int, optional
        The fewest vertices on a side. By default 2% of the graph, and at least 2.

    Examples
    --------
    >>> (neck,) = bottlenecks(NeighborhoodGraph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5]))
    >>> neck.edges, neck.sides
    ((array([2]), array([3])), (array([0, 1, 2]), array([3, 4, 5])))
    """
    count = check_integer("count", count)
    with reading(graph) as frozen:
        least = max(len(frozen.ids) // 50, 2) if min_size is None else check_integer("min_size", min_size)
        return list(itertools.islice(splits(frozen, component_labels(frozen.arcs), least), count))


def splits(frozen: Snapshot, labels: np.ndarray, least: int) -> Iterator[Bottleneck]:
    """Bottlenecks, each sought only when it is asked for. `labels` are the components."""
    edges, ids = frozen.arcs.both_ways(), frozen.ids
    found = list(_of_components(edges, ids, labels, least))
    while found:
        found.sort(key=lambda neck: neck.narrowness)
        yield (neck := found.pop(0))
        for side in neck.sides:
            part = edges.among(np.searchsorted(ids, side))
            found += _of_components(part, side, component_labels(part), least)


def _of_components(edges: Arcs, ids: np.ndarray, labels: np.ndarray, least: int) -> Iterator[Bottleneck]:
    for label in np.flatnonzero(np.bincount(labels) >= 2 * least):
        rows = np.flatnonzero(labels == label)
        part = edges if len(rows) == edges.n_rows else edges.among(rows)
        graph = Pattern(part.offsets.copy(), part.targets.copy())
        if (side := sparse_cut(graph, least)) is not None:
            yield _measure(graph, ids[rows], side)


def _measure(graph: Pattern, ids: np.ndarray, side: np.ndarray) -> Bottleneck:
    """A cross-section is the edges between two layers of a walk from the cut. The usual one is the median edge's."""
    u, v = graph.crossing(side)
    steps = walk(graph, np.union1d(u, v).astype(np.int32))[1]
    onward, usual = _count_onward(graph, steps), []
    for mask in side, ~side:
        sections = np.sort(np.bincount(steps[mask], onward[mask]))
        usual.append(sections[np.searchsorted(np.cumsum(sections), sections.sum() / 2)])
    smaller, larger = sorted([ids[side], ids[~side]], key=lambda part: (len(part), part[0]))
    volume = min(graph.degrees[side].sum(), graph.degrees[~side].sum())
    return Bottleneck((ids[u], ids[v]), (smaller, larger), float(len(u) / volume), float(len(u) / max(min(usual), 1)))


@kernel(allocates=True)
def _count_onward(graph: Pattern, steps: np.ndarray) -> np.ndarray:
    onward = np.zeros(len(steps), np.int32)
    for v in range(len(steps)):
        for arc in range(graph.offsets[v], graph.offsets[v + 1]):
            onward[v] += steps[index(graph.targets[index(arc)])] > steps[v]
    return onward
