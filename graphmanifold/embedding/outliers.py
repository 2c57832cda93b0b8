"""Set aside the points that would bend an embedding or take an axis. They are placed afterwards, as new points are."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._core.csr import positions_among
from graphmanifold._linalg.localization import localized_axes, owners_of_axes
from graphmanifold.embedding.rewiring import (
    add_to_rows,
    keep_rows,
    note_repair,
    open_closed_classes,
    reconnect,
    removed_edges,
    top_up_graph,
)
from graphmanifold.embedding.solution import Solution
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph

_RATIO_FOR_PATCHES = 3
"""How many times longer an outlier's median arc is than its neighbours'. Uneven sampling alone stays below it."""
_RATIO_FOR_EDGES = 6
"""The same for a method that reads only edges, which has no tangent to tilt."""
_FEWEST_POINTS = 20
"""Among fewer, a far point is a good part of the data."""
_COMMON_READING = 5
"""A far point with more copies than this is a cluster to a method that reads only edges."""
_HUB_ARCS = 64
"""A patch up to this size is cheap, whatever the size of the others."""
_HUB_RATIO = 8
"""A hub has this many times the arcs of most of its neighbours. In a dense region, all have many alike."""
_MOST_RETRIES = 3
"""Where one group after another takes the axis, the data has heavy tails, and the first solution stands."""


def set_aside_outliers(graph: WorkingGraph, min_neighbors: int) -> WorkingGraph:
    """An outlier's median arc is several times as long as those of most of its neighbours."""
    ratio = _RATIO_FOR_PATCHES if min_neighbors else _RATIO_FOR_EDGES
    if graph.require_points().metric.is_squared:
        ratio **= 2
    outliers = _far_rows(graph.arcs, ratio)
    if len(outliers) and not min_neighbors:
        readings = np.bincount(graph.rows[graph.rows >= 0])
        outliers = outliers[readings[outliers] <= _COMMON_READING]
    n_kept = graph.n_rows - len(outliers)
    if len(outliers) == 0 or n_kept <= (2 * min_neighbors or _FEWEST_POINTS):
        return graph
    return _without(graph, outliers, min_neighbors)


def set_aside_hubs(graph: WorkingGraph, min_neighbors: int) -> WorkingGraph:
    """A *hub* has far more arcs than its neighbours, as an empty row among texts has. Its patch costs their square."""
    sizes = graph.arcs.sizes
    large = np.flatnonzero(sizes > max(_HUB_ARCS, _HUB_RATIO * sizes.min()))
    if len(large) == 0:
        return graph
    around = graph.arcs.take(large)
    is_far_smaller = _HUB_RATIO * sizes[around.targets] < around.sizes[around.sources]
    hubs = large[2 * np.bincount(around.sources, is_far_smaller) > around.sizes]
    if len(hubs) == 0:
        return graph
    return _without(graph, hubs, min_neighbors, "hubs")


def solve_without_spikes(
    solve: Callable[[WorkingGraph], Solution], graph: WorkingGraph, requirements: Requirements
) -> tuple[WorkingGraph, Solution]:
    """Solve; and while a few points own an axis, set them aside and solve again. Return the graph that was solved."""
    solution = solve(graph)
    if not requirements.set_aside_outliers or "outliers" not in graph.allowed_repairs or graph.points is None:
        return graph, solution
    smaller = graph
    retried = solution
    for _ in range(_MOST_RETRIES):
        owners = owners_of_axes(retried.coordinates)
        n_kept = smaller.n_rows - len(owners)
        if len(owners) == 0 or n_kept <= max(2 * requirements.min_neighbors, solution.coordinates.shape[1] + 1):
            break
        smaller = _without(smaller, owners, requirements.min_neighbors)
        if requirements.single_closed_class and "closed_classes" in graph.allowed_repairs:
            smaller = replace(smaller, arcs=open_closed_classes(smaller.arcs))
        retried = solve(smaller)
        if not localized_axes(retried.coordinates).any():
            return smaller, retried
    return graph, solution


def _far_rows(arcs: Arcs, ratio: float) -> np.ndarray:
    """The rows whose median arc is `ratio` times as long as those of most of their targets."""
    rows = np.flatnonzero(arcs.sizes)
    middles = arcs.offsets[rows] + arcs.sizes[rows] // 2
    medians = np.full(arcs.n_rows, np.inf)
    medians[rows] = arcs.lengths[middles]
    # Three targets say who is worth a count of all. The nearest is not among them, as it may be an outlier too.
    probes = np.stack([middles, (middles + arcs.offsets[rows + 1]) // 2, arcs.offsets[rows + 1] - 1])
    suspects = rows[medians[rows] > ratio * medians[arcs.targets[probes]].min(axis=0)]
    if len(suspects) == 0:
        return suspects
    around = arcs.take(suspects)
    is_much_longer = medians[suspects][around.sources] > ratio * medians[around.targets]
    return suspects[2 * np.bincount(around.sources, is_much_longer) > around.sizes]


def _without(graph: WorkingGraph, outliers: np.ndarray, min_neighbors: int, repair: str = "outliers") -> WorkingGraph:
    """The graph of the other points, connected and with full neighbourhoods again."""
    kept = np.delete(np.arange(graph.n_rows), outliers)
    points = graph.require_points().take(kept)
    arcs = graph.arcs.among(kept)
    if removed_edges(graph) is None:
        arcs = _refill(graph, kept, arcs, min_neighbors)
    smaller = keep_rows(graph, kept, points, arcs)
    smaller = replace(smaller, arcs=top_up_graph(smaller, min_neighbors))
    return note_repair(reconnect(smaller), repair, len(outliers))


def _refill(graph: WorkingGraph, kept: np.ndarray, arcs: Arcs, min_neighbors: int) -> Arcs:
    """Top up from the search of all points, which exists, where it finds enough that are kept."""
    short_rows = np.flatnonzero(arcs.sizes < min_neighbors)
    if len(short_rows) == 0:
        return arcs
    targets, lengths = graph.require_points().nearest_other(kept[short_rows], min(2 * min_neighbors, graph.n_rows - 1))
    targets = positions_among(kept, graph.n_rows)[targets]
    is_taken = (targets >= 0) & (np.cumsum(targets >= 0, axis=1) <= min_neighbors)
    return add_to_rows(arcs, short_rows, np.nonzero(is_taken)[0], targets[is_taken], lengths[is_taken])
