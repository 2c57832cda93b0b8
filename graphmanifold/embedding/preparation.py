"""Make the working graph from the user's, which is never altered. docs/methods.md lists the steps."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.tables import listing
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.warn import warn
from graphmanifold._search import Points
from graphmanifold._search.metrics import Minkowski
from graphmanifold._state import Snapshot
from graphmanifold.builders.base import attach_beside_nearest, check_arcs, run_builder
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph
from graphmanifold.errors import DisconnectedError, DisconnectedWarning, InputError

_NEAR_COPY_RATIO = 1e-4
"""An arc that is this much shorter than the usual one joins near copies. Real neighbours are hardly ever so close."""
_OUTLIER_RATIO = 3
"""How many times longer an outlier's median arc is than its neighbours'. Uneven sampling alone stays below it."""
_BYTES_PER_NEW_ARC = 48
"""While arcs are added, each is held as found, as a triple, and merged."""


def prepare(snapshot: Snapshot, requirements: Requirements, n_components: int, may_bridge: bool) -> WorkingGraph:
    """The working graph. It is refused unless it has more distinct points than `n_components`."""
    n_samples = len(snapshot.ids)
    builder = None
    if snapshot.builder is not None and snapshot.points is not None:
        builder = snapshot.builder.choose(snapshot.points)
    graph = WorkingGraph(snapshot.arcs, snapshot.points, builder, np.arange(n_samples), snapshot.ids)

    graph = _merge_copies(graph)
    _check_size(graph.n_rows, n_samples, n_components)
    if requirements.merge_near_copies and graph.points is not None:
        graph = _merge_near_copies(graph, n_components)
    _check_memory(graph, requirements)
    graph = _connect(graph, may_bridge)
    if requirements.min_neighbors:
        graph = replace(graph, arcs=_top_up(graph.require_points(), graph.arcs, requirements.min_neighbors))
    if requirements.set_aside_outliers:
        graph = _set_aside_outliers(graph, requirements.min_neighbors)
    if requirements.single_closed_class:
        graph = replace(graph, arcs=_open_closed_classes(graph.arcs))
    return graph


def attach(graph: WorkingGraph, queries: Points, min_neighbors: int) -> Arcs:
    """The arcs from each query into the working graph, by its builder's rule, and at least `min_neighbors` of them."""
    points = graph.require_points()
    if graph.builder is None:
        arcs = attach_beside_nearest(points, graph.arcs, queries)
    else:
        arcs = graph.builder.attach(points, graph.arcs, queries)
        check_arcs(arcs, len(queries), graph.n_rows, f"{type(graph.builder).__name__}.attach")
    return _top_up(points, arcs, min_neighbors, queries)


def _check_size(n_distinct: int, n_samples: int, n_components: int) -> None:
    if n_distinct == 1 and n_samples > 1 and n_components > 0:
        raise InputError(f"All {n_samples:,} rows are identical under the metric, so there is nothing to embed.")
    if n_distinct <= n_components:
        raise InputError(
            f"n_components={n_components} needs at least {n_components + 1} distinct points, "
            f"but there are {n_distinct} among the {n_samples} sample(s)."
        )


def _check_memory(graph: WorkingGraph, requirements: Requirements) -> None:
    if not requirements.min_neighbors and not requirements.bytes_per_arc:
        return
    min_neighbors = min(requirements.min_neighbors, graph.n_rows - 1)
    n_arcs = int(np.maximum(graph.arcs.sizes, min_neighbors).sum())
    n_new_arcs = n_arcs - len(graph.arcs)
    require_memory(
        n_arcs * float(requirements.bytes_per_arc) + n_new_arcs * _BYTES_PER_NEW_ARC,
        f"Embedding {graph.n_rows:,} points with {n_arcs // graph.n_rows:,} neighbours each",
        "Use a smaller n_components, smaller neighbourhoods or fewer points.",
    )


def _keep_rows(graph: WorkingGraph, kept: np.ndarray, replacements: np.ndarray) -> WorkingGraph:
    """Only the rows in `kept`, whose arcs the caller must set. A row becomes its replacement, or −1 if that goes."""
    new_rows = np.full(graph.n_rows, -1)
    new_rows[kept] = np.arange(len(kept))
    return replace(
        graph,
        arcs=Arcs.empty(len(kept)),
        points=graph.require_points().take(kept),
        rows=new_rows[replacements[graph.rows]],
        ids=graph.ids[kept],
    )


def _median_lengths(arcs: Arcs, min_size: int) -> np.ndarray:
    """The median length in each row that has at least `min_size` arcs. Rows are sorted by length."""
    middles = arcs.offsets[:-1] + arcs.sizes // 2
    return arcs.lengths[middles[arcs.sizes >= min_size]]


# Copies


def _merge_copies(graph: WorkingGraph) -> WorkingGraph:
    points = graph.points
    if points is None or len(points) == 0:
        return graph
    # Under other metrics the search for copies is slow, so it waits for an arc of length zero to betray one.
    if not isinstance(points.metric, Minkowski) and graph.arcs.lengths.all():
        return graph
    return _merge(graph, points.originals())


def _merge_near_copies(graph: WorkingGraph, n_components: int) -> WorkingGraph:
    """Merge them only if they crowd a neighbourhood, so that some point's median arc is within the tolerance."""
    points = graph.require_points()
    medians = _median_lengths(graph.arcs, min_size=2)
    if len(medians) == 0:
        return graph
    ratio = _NEAR_COPY_RATIO**2 if points.metric.is_squared else _NEAR_COPY_RATIO
    tolerance = ratio * float(np.median(medians))
    if tolerance == 0 or medians.min() > tolerance:
        return graph

    rows = np.arange(graph.n_rows)
    groups = component_labels(graph.arcs.where(graph.arcs.lengths <= tolerance))
    first_of_group = np.unique(groups, return_index=True)[1][groups]
    is_copy = (first_of_group != rows) & (points.lengths(rows, first_of_group) <= tolerance)
    copies = rows[is_copy]
    kept = rows[~is_copy]
    if len(kept) <= n_components:
        return graph

    # Each copy goes to the nearest point that is kept, as it would in `transform`.
    nearest = points.take(kept).nearest_to(points.take(copies), 1)
    originals = rows.copy()
    originals[copies] = kept[nearest.rows.ravel()]
    return replace(_merge(graph, originals), tolerance=tolerance)


def _merge(graph: WorkingGraph, originals: np.ndarray) -> WorkingGraph:
    """Run the same builder on the originals. Without a builder, the arcs of copies pass to their original."""
    kept = np.flatnonzero(originals == np.arange(len(originals)))
    if len(kept) == len(originals):
        return graph
    merged = _keep_rows(graph, kept, originals)
    if merged.builder is not None:
        return replace(merged, arcs=run_builder(merged.builder, merged.require_points()))
    sources = np.searchsorted(kept, originals[graph.arcs.sources])
    targets = np.searchsorted(kept, originals[graph.arcs.targets])
    is_arc = sources != targets
    return replace(merged, arcs=merged.arcs.adding(sources[is_arc], targets[is_arc], graph.arcs.lengths[is_arc]))


# Components


def _connect(graph: WorkingGraph, may_bridge: bool) -> WorkingGraph:
    """Join the components by their shortest bridges, with a warning, or refuse."""
    components = component_labels(graph.arcs)
    if not components.any():
        return graph
    sizes = np.sort(np.bincount(components[graph.rows]))[::-1]
    n_bridges = len(sizes) - 1
    fault = f"The graph has {len(sizes):,} components, of {listing('size', sizes, most=8)}."
    cure = "A builder that always connects, such as KMST(3), mends this; so may a larger k or radius."
    if graph.points is None:
        raise DisconnectedError(f"{fault} It has no points by which to join them. Pass points=, or embed each alone.")
    if not may_bridge:
        raise DisconnectedError(f"{fault} {cure}")
    repair = f"They were joined by the {n_bridges:,} shortest bridges, so places between them mean little."
    warn(f"{fault} {repair} {cure}", DisconnectedWarning)
    return replace(graph, arcs=_add_bridges(graph.points, graph.arcs, components), n_bridges=n_bridges)


def _add_bridges(points: Points, arcs: Arcs, components: np.ndarray) -> Arcs:
    u, v, lengths = spanning_forest(points, labels=components)
    return arcs.adding(np.r_[u, v], np.r_[v, u], np.r_[lengths, lengths])


# Neighbourhoods


def _top_up(points: Points, arcs: Arcs, min_neighbors: int, queries: Points | None = None) -> Arcs:
    """Rows with too few arcs gain arcs to their `min_neighbors` nearest points. With `queries`, the rows are those."""
    n_candidates = len(points) - 1 if queries is None else len(points)
    k = min(min_neighbors, n_candidates)
    short_rows = np.flatnonzero(arcs.sizes < k)
    if len(short_rows) == 0:
        return arcs
    if queries is None:
        targets, lengths = points.nearest_other(short_rows, k)
    else:
        targets, lengths = points.nearest_to(queries.take(short_rows), k)
    return arcs.adding(np.repeat(short_rows, k), targets.ravel(), lengths.ravel())


def _set_aside_outliers(graph: WorkingGraph, min_neighbors: int) -> WorkingGraph:
    """An outlier's median arc is more than `_OUTLIER_RATIO` times as long as those of most of its neighbours."""
    arcs = graph.arcs
    medians = np.sqrt(graph.require_points().squares(_median_lengths(arcs, min_size=1)))
    is_much_longer = np.repeat(medians, arcs.sizes) > _OUTLIER_RATIO * medians[arcs.targets]
    votes = np.add.reduceat(is_much_longer, arcs.offsets[:-1], dtype=np.int64)
    kept = np.flatnonzero(2 * votes <= arcs.sizes)
    if len(kept) == graph.n_rows or len(kept) <= 2 * min_neighbors:
        return graph

    inliers = _keep_rows(graph, kept, np.arange(graph.n_rows))
    points = inliers.require_points()
    arcs = _top_up(points, arcs.among(kept), min_neighbors)
    components = component_labels(arcs)
    if components.any():
        arcs = _add_bridges(points, arcs, components)
    return replace(inliers, arcs=arcs)


def _open_closed_classes(arcs: Arcs) -> Arcs:
    """Open every closed class but the largest, by adding the reverse of the shortest arc that enters it.

    A class is a strongly connected component, and it is closed if no arc leaves it.
    """
    while True:
        n_classes, classes = connected_components(arcs.matrix(np.ones(len(arcs))), connection="strong")
        if n_classes == 1:
            return arcs
        crossing = arcs.where(np.repeat(classes, arcs.sizes) != classes[arcs.targets])
        is_closed = np.bincount(classes[crossing.sources], minlength=n_classes) == 0
        largest = np.argmax(np.bincount(classes) * is_closed)
        is_closed[largest] = False
        if not is_closed.any():
            return arcs
        entering = crossing.where(is_closed[classes[crossing.targets]])
        by_length = np.argsort(entering.lengths, kind="stable")
        first_of_class = np.unique(classes[entering.targets[by_length]], return_index=True)[1]
        shortest = by_length[first_of_class]
        arcs = arcs.adding(entering.targets[shortest], entering.sources[shortest], entering.lengths[shortest])
