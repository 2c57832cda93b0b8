"""The small changes of arcs and rows from which the repairs of a graph are made."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.csr import positions_among
from graphmanifold._core.difference import positions_in
from graphmanifold._search import Points
from graphmanifold.embedding.working_graph import WorkingGraph
from graphmanifold.errors import DisconnectedError


def note_repair(graph: WorkingGraph, name: str, count: int) -> WorkingGraph:
    """Record that a repair concerned so many more points."""
    if count == 0:
        return graph
    return replace(graph, repairs={**graph.repairs, name: graph.repairs.get(name, 0) + int(count)})


def with_repaired_arcs(graph: WorkingGraph, name: str, arcs: Arcs) -> WorkingGraph:
    """The graph under other arcs, with a record of the rows that gained or lost some."""
    if arcs is graph.arcs:
        return graph
    return note_repair(replace(graph, arcs=arcs), name, int(np.count_nonzero(arcs.sizes != graph.arcs.sizes)))


def keep_rows(graph: WorkingGraph, kept: np.ndarray, points: Points, arcs: Arcs) -> WorkingGraph:
    """Only the rising rows in `kept`, with these points and arcs. The others are left to be placed afterwards."""
    new_rows = np.append(positions_among(kept, graph.n_rows), -1).astype(np.int64)  # −1 stays −1
    return replace(graph, arcs=arcs, points=points, rows=new_rows[graph.rows], ids=graph.ids[kept])


def removed_edges(graph: WorkingGraph) -> Arcs | None:
    """The pairs that the user has removed, as arcs both ways between the rows here; or None if there are none."""
    pairs = graph.cache["removed_pairs"]
    if len(pairs) == 0:
        return None
    u, v = positions_in(pairs.ravel(), graph.ids).reshape(-1, 2).T
    is_edge = (u >= 0) & (v >= 0) & (u != v)
    if not is_edge.any():
        return None
    u = u[is_edge]
    v = v[is_edge]
    return Arcs.empty(graph.n_rows).adding(np.r_[u, v], np.r_[v, u], np.ones(2 * len(u)))


def add_bridges(graph: WorkingGraph, components: np.ndarray) -> WorkingGraph:
    """Join the components by the shortest edges that will do, other than those that the user has removed."""
    removed = removed_edges(graph)
    without = None if removed is None else removed.matrix(removed.lengths).sorted_indices()
    u, v, lengths = spanning_forest(graph.require_points(), labels=components, without=without)
    if len(u) < components.max():
        raise DisconnectedError(
            "The graph has parts that only pairs which without_edges has removed could join. "
            "Remove fewer edges, or embed each part alone."
        )
    return replace(graph, arcs=graph.arcs.adding(np.r_[u, v], np.r_[v, u], np.r_[lengths, lengths]))


def reconnect(graph: WorkingGraph) -> WorkingGraph:
    """Bridge what a repair has parted."""
    components = component_labels(graph.arcs)
    return add_bridges(graph, components) if components.any() else graph


def top_up(points: Points, arcs: Arcs, min_neighbors: int, queries: Points | None = None) -> Arcs:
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
    return add_to_rows(arcs, short_rows, np.repeat(np.arange(len(short_rows)), k), targets.ravel(), lengths.ravel())


def top_up_graph(graph: WorkingGraph, min_neighbors: int) -> Arcs:
    """`top_up` for the graph's own rows, which passes over the pairs that the user has removed."""
    points = graph.require_points()
    removed = removed_edges(graph)
    if removed is None:
        return top_up(points, graph.arcs, min_neighbors)
    short_rows = np.flatnonzero(graph.arcs.sizes < min_neighbors)
    if len(short_rows) == 0:
        return graph.arcs
    k = min(min_neighbors + int(removed.sizes[short_rows].max()), graph.n_rows - 1)
    targets, lengths = points.nearest_other(short_rows, k)
    is_allowed = ~removed.has(np.repeat(short_rows, k), targets.ravel()).reshape(targets.shape)
    is_taken = is_allowed & (np.cumsum(is_allowed, axis=1) <= min_neighbors)
    return add_to_rows(graph.arcs, short_rows, np.nonzero(is_taken)[0], targets[is_taken], lengths[is_taken])


def add_to_rows(arcs: Arcs, rows: np.ndarray, sources: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> Arcs:
    """`Arcs.adding`, which sorts only the rows that gain. Each source is a position in `rows`, which rise."""
    grown = arcs.take(rows).adding(sources, targets, lengths)
    sizes = np.zeros(arcs.n_rows, np.int64)
    sizes[rows] = grown.sizes
    replacements = Arcs._unchecked(np.r_[0, np.cumsum(sizes)], grown.targets, grown.lengths)
    return arcs.where(np.repeat(sizes == 0, arcs.sizes), then=replacements)


def open_closed_classes(arcs: Arcs) -> Arcs:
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
        entering = crossing.where(is_closed[classes[crossing.targets]])
        if len(entering) == 0:
            return arcs
        by_length = np.argsort(entering.lengths, kind="stable")
        first_of_class = np.unique(classes[entering.targets[by_length]], return_index=True)[1]
        shortest = by_length[first_of_class]
        arcs = arcs.adding(entering.targets[shortest], entering.sources[shortest], entering.lengths[shortest])
