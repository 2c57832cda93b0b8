"""Small separators for nested dissection: a minimum vertex cut within a band of breadth-first layers.

This is the idea of Inertial Flow (Schild and Sommer), with layers in place of coordinates, and a band around the
thinnest layer in place of the whole middle. By Menger's theorem, the cut has one vertex on each of a largest set of
disjoint paths across the band. Those are found by augmenting paths, many in each search. On rolls, sheets and curves,
the order fills in within about a tenth of what METIS's does.

A vertex carries at most one path, so the search sees it as an *entry* and an *exit*. An exit leads to the entry of
every neighbour, and back to its own. The entry of a free vertex leads to its own exit. That of a vertex on a path leads
only backwards, to the exit of its predecessor.
"""

from typing import NamedTuple

import numpy as np

from graphmanifold._algorithms.breadth_first import sort_into_layers
from graphmanifold._algorithms.dissection import LEFT, RIGHT, SEPARATOR, Level, split_by_stamps, thinnest_layer
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.jit import index, kernel

_LEAF_SIZE = 8
"""A part this small is not cut, since its order hardly changes the fill."""
_BAND_LAYERS = 4
"""The most layers of the band on each side of the thinnest. A wider band takes longer, and its cuts gain little."""
_LEAST_SHARE = 0.2
"""The band ends where less than this share of the part is left, which keeps the tree shallow."""

# The stamps of the band's vertices during a search.
_UNENTERED = RIGHT + 1
_ENTERED = RIGHT + 2

# What stands for a vertex before another: none at all, or the left side.
_FREE = -1
_SOURCE = -2


class _Search(NamedTuple):
    """The paths so far, and a forest of augmenting paths with a tree for each free source. Indexed by vertex."""

    predecessors: np.ndarray
    """The vertex before this on its path."""
    entered_from: np.ndarray
    """The exit that led to this entry."""
    exited_from: np.ndarray
    """The entry that led to this exit."""
    roots: np.ndarray
    """The source of this exit's tree."""


@kernel(allocates=True)
def bisect_by_flow(graph: CSR, order: np.ndarray, stamps: np.ndarray, level: Level, first: int, stop: int) -> None:
    """Cut a range of the parts of a level. The band is of inner layers, so neither side is empty."""
    search = _Search(np.empty_like(order), np.empty_like(order), np.empty_like(order), np.empty_like(order))
    for i in range(first, stop):
        part = order[level.starts[i] : level.stops[i]]
        if len(part) <= _LEAF_SIZE:
            continue
        queue = np.empty(len(part) + 1, np.int32)
        layer_ends = np.empty(2 * len(part), np.int32)
        n_layers = sort_into_layers(graph, part, queue, layer_ends, stamps)
        thinnest = thinnest_layer(layer_ends[:n_layers])
        if thinnest == 0:
            continue
        least = _LEAST_SHARE * len(part)
        low = high = thinnest
        while low > max(thinnest - _BAND_LAYERS, 1) and layer_ends[low - 1] >= least:
            low -= 1
        while high < min(thinnest + _BAND_LAYERS, n_layers - 2) and len(part) - layer_ends[high] >= least:
            high += 1
        for v in part[layer_ends[high] :]:
            stamps[v] = RIGHT
        band = part[layer_ends[low - 1] : layer_ends[high]]
        sources = part[layer_ends[low - 1] : layer_ends[low]]
        _cut_band(graph, band, sources, stamps, search, queue)
        for place in range(len(part)):
            queue[place] = part[place]
        split_by_stamps(queue[: len(part)], stamps, order, level, i)


@kernel
def _cut_band(
    graph: CSR, band: np.ndarray, sources: np.ndarray, stamps: np.ndarray, search: _Search, queue: np.ndarray
) -> None:
    """Stamp the band as left, separator and right, with the fewest vertices that part `sources` from the right side.

    The trees of a search share no entry or exit, so each may add one path. Once a search adds none, every neighbour of
    a reached exit has been entered. So the vertices that were entered but not left are a cut, with one on each path.
    """
    predecessors, entered_from, exited_from, roots = search
    for v in band:
        predecessors[v] = _FREE
    tail = 0
    has_grown = True
    while has_grown:
        has_grown = False
        for v in band:
            stamps[v] = _UNENTERED
        head = tail = 0  # the queue holds exits
        for v in sources:
            stamps[v] = _ENTERED
            entered_from[v] = _SOURCE
            if predecessors[v] == _FREE:
                exited_from[v] = roots[v] = queue[tail] = v
                tail += 1
        while head < tail:
            v = queue[head]
            head += 1
            if predecessors[roots[v]] != _FREE:  # this tree has added its path
                continue
            for arc in range(graph.starts[v], graph.stops[v] + 1):
                u = graph.targets[index(arc)] if arc < graph.stops[v] else v  # last comes its own entry
                if stamps[index(u)] == _UNENTERED:
                    stamps[u] = _ENTERED
                    entered_from[u] = v
                    onward = u if predecessors[u] == _FREE else predecessors[u]
                    exited_from[onward] = u
                    roots[onward] = roots[v]
                    queue[tail] = onward
                    tail += 1
                elif stamps[index(u)] == RIGHT:
                    _augment(search, v)
                    has_grown = True
                    break
    for v in band:
        stamps[v] = SEPARATOR if stamps[v] == _ENTERED else RIGHT
    for v in queue[:tail]:
        stamps[v] = LEFT


@kernel(inline=True)
def _augment(search: _Search, last_exit: int) -> None:
    """Reroute the paths along a branch of the forest. A vertex that was entered from its own exit becomes free."""
    v = last_exit
    while v != _SOURCE:
        entry = search.exited_from[v]
        v = search.entered_from[entry]
        search.predecessors[entry] = _FREE if v == entry else v
