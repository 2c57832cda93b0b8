"""Make the working graph from the user's, which is never altered. docs/methods.md lists the steps."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.tables import listing
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.warn import warn
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold.builders.base import attach_beside_nearest, check_arcs
from graphmanifold.embedding.merging import merge_copies, thin_near_copies
from graphmanifold.embedding.outliers import set_aside_hubs, set_aside_outliers
from graphmanifold.embedding.repairs import read_repairs
from graphmanifold.embedding.rewiring import add_bridges, open_closed_classes, top_up, top_up_graph, with_repaired_arcs
from graphmanifold.embedding.working_graph import Requirements, WorkingGraph
from graphmanifold.errors import DisconnectedError, DisconnectedWarning, InputError

_BYTES_PER_NEW_ARC = 48
"""While arcs are added, each is held as found, as a triple, and merged."""


def prepare(
    snapshot: Snapshot,
    requirements: Requirements,
    n_components: int,
    may_bridge: bool,
    repairs: Any = "all",
    last: WorkingGraph | None = None,
) -> WorkingGraph:
    """The working graph, given that of the `last` fit. It needs more distinct points than `n_components`."""
    n_samples = len(snapshot.ids)
    allowed = read_repairs(repairs)
    if snapshot.weight_property is not None and not requirements.min_neighbors:
        allowed -= {"near_copies", "outliers"}  # the lengths say less than the weights that were given
    builder = None
    if snapshot.builder is not None and snapshot.points is not None:
        builder = snapshot.builder.choose(snapshot.points)
    rows = np.arange(n_samples)
    graph = WorkingGraph(snapshot.arcs, snapshot.points, builder, rows, snapshot.ids, allowed_repairs=allowed)
    graph.cache["snapshot"] = snapshot
    graph.cache["removed_pairs"] = snapshot.removed_pairs

    graph = merge_copies(graph, last)
    _check_size(graph.n_rows, n_samples, n_components)
    if requirements.merge_near_copies and "near_copies" in allowed and graph.points is not None:
        graph = thin_near_copies(graph, n_components)
    _check_memory(graph, requirements)
    if requirements.connected or not may_bridge:
        graph = _connect(graph, may_bridge)
    if requirements.min_neighbors:
        graph = _size_neighborhoods(graph, requirements.min_neighbors)
    if requirements.set_aside_outliers and "outliers" in allowed and graph.points is not None:
        graph = set_aside_outliers(graph, requirements.min_neighbors)
    if requirements.single_closed_class and "closed_classes" in allowed:
        graph = with_repaired_arcs(graph, "closed_classes", open_closed_classes(graph.arcs))
    return graph


def attach(graph: WorkingGraph, queries: Points, min_neighbors: int) -> Arcs:
    """The arcs from each query into the working graph, by its builder's rule, and at least `min_neighbors` of them."""
    points = graph.require_points()
    if graph.builder is None:
        arcs = attach_beside_nearest(points, graph.arcs, queries)
    else:
        arcs = graph.builder.attach(points, graph.arcs, queries)
        check_arcs(arcs, len(queries), graph.n_rows, f"{type(graph.builder).__name__}.attach")
    return top_up(points, arcs, min_neighbors, queries)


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


def _connect(graph: WorkingGraph, may_bridge: bool) -> WorkingGraph:
    """Join the components by their shortest bridges, with a warning, or refuse."""
    components = component_labels(graph.arcs)
    if not components.any():
        return graph
    sizes = np.sort(np.bincount(components[graph.rows[graph.rows >= 0]]))[::-1]
    n_bridges = len(sizes) - 1
    fault = f"The graph has {len(sizes):,} components, of {listing('size', sizes, most=8)}."
    cure = "A builder that always connects, such as KMST(3), mends this; so may a larger k or radius."
    if graph.points is None:
        raise DisconnectedError(f"{fault} It has no points by which to join them. Pass points=, or embed each alone.")
    if not may_bridge:
        raise DisconnectedError(f"{fault} {cure}")
    joined = add_bridges(graph, components)
    repair = f"They were joined by the {n_bridges:,} shortest bridges, so places between them mean little."
    warn(f"{fault} {repair} {cure}", DisconnectedWarning)
    return replace(joined, n_bridges=n_bridges)


def _size_neighborhoods(graph: WorkingGraph, min_neighbors: int) -> WorkingGraph:
    """Give each patch enough arcs, and set aside the hubs, which have too many."""
    if "small_neighborhoods" in graph.allowed_repairs:
        graph = with_repaired_arcs(graph, "small_neighborhoods", top_up_graph(graph, min_neighbors))
    short_ids = graph.ids[graph.arcs.sizes < min(min_neighbors, graph.n_rows - 1)]
    if len(short_ids):
        raise InputError(
            f"The method needs {min_neighbors} neighbours for each point, and has fewer at {listing('id', short_ids)}. "
            "Use a builder with larger neighbourhoods, or add 'small_neighborhoods' to repairs."
        )
    if "hubs" in graph.allowed_repairs:
        graph = set_aside_hubs(graph, min_neighbors)
    return graph
