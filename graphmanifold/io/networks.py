"""networkx and igraph, both ways."""

import copy
import warnings
from collections.abc import Iterable
from itertools import chain, compress
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.tables import listing
from graphmanifold._state import Snapshot
from graphmanifold._views.weights import Kernel
from graphmanifold.errors import GraphWarning, InputError, InputTypeError
from graphmanifold.io.attributes import NOTE, cells, from_columns, to_columns
from graphmanifold.io.given import arguments


def weighted_edges(graph: Snapshot) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rows u < v of each edge, its length, and its weight under the default kernel."""
    weights = Kernel.fit(graph.arcs, "heat", None).of_edges(graph.arcs).tocoo()
    return *graph.arcs.edges(), weights.data[weights.row < weights.col]


def to_networkx(graph: Snapshot) -> Any:
    """A missing value is an attribute that the node lacks, since networkx's writers refuse None."""
    import networkx

    columns, note = to_columns(graph)
    network, ids = networkx.Graph(**{NOTE: note}), graph.ids.tolist()
    network.add_nodes_from(ids)
    for key, column in columns.items():
        present = {id: value for id, value in zip(ids, _own_cells(column), strict=True) if value is not None}
        networkx.set_node_attributes(network, present, key)
    edges = zip(*(part.tolist() for part in weighted_edges(graph)), strict=True)
    network.add_edges_from((ids[u], ids[v], {"length": length, "weight": weight}) for u, v, length, weight in edges)
    return network


def to_igraph(graph: Snapshot) -> Any:
    import igraph

    (columns, note), (u, v, lengths, weights) = to_columns(graph, ids=True), weighted_edges(graph)
    return igraph.Graph(
        len(graph.ids),
        zip(u.tolist(), v.tolist(), strict=True),
        graph_attrs={NOTE: note},
        vertex_attrs={key: _own_cells(column) for key, column in columns.items()},
        edge_attrs={"length": lengths.tolist(), "weight": weights.tolist()},
    )


def from_networkx(network: Any, length: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """Nodes that are all integers are sorted, so that nodes 0 to n − 1 become those very ids."""
    import networkx

    if not isinstance(network, networkx.Graph):
        raise InputTypeError(f"from_networkx takes a networkx graph, not {type(network).__name__}.")
    nodes = sorted(network) if all(isinstance(node, Integral) for node in network) else list(network)
    rows, held = {node: row for row, node in enumerate(nodes)}, [network.nodes[node] for node in nodes]
    columns = {key: [own.get(key) for own in held] for key in dict.fromkeys(key for own in held for key in own)}
    properties = from_columns(columns, network.graph.get(NOTE), pd.Index(nodes, tupleize_cols=False))
    ends, attributes = list[int](), []
    for a, b, own in network.edges(data=True):  # no tuple is kept, which would wake the garbage collector
        ends += rows[a], rows[b]
        attributes.append(own)
    values = {key: [own.get(key) for own in attributes] for key in (length, "weight")}
    return _arguments(ends, network.is_directed(), values, length, properties, options)


def from_igraph(network: Any, length: str | None, options: dict[str, Any]) -> dict[str, Any]:
    """In a graph that is not an export, the attribute "name" holds the labels."""
    import igraph

    if not isinstance(network, igraph.Graph):
        raise InputTypeError(f"from_igraph takes an igraph.Graph, not {type(network).__name__}.")
    columns = {key: network.vs[key] for key in network.vs.attributes()}
    note = network[NOTE] if NOTE in network.attributes() else None
    names = columns.pop("name") if note is None and "name" in columns else range(network.vcount())
    properties = from_columns(columns, note, pd.Index(names, tupleize_cols=False))
    values = {key: network.es[key] for key in (length, "weight") if key in network.es.attributes()}
    return _arguments(
        chain.from_iterable(network.get_edgelist()), network.is_directed(), values, length, properties, options
    )


def _own_cells(column: pd.Series) -> list[Any]:
    """A cell may be a list or an array, which the graph must not share."""
    return copy.deepcopy(cells(column)) if column.dtype == object else cells(column)


def _arguments(
    flat_ends: Iterable[int],
    is_directed: bool,
    values: dict[Any, list[Any]],
    length: str | None,
    properties: pd.DataFrame,
    options: dict[str, Any],
) -> dict[str, Any]:
    ends = np.fromiter(flat_ends, np.int64).reshape(-1, 2)
    kept = ends[:, 0] != ends[:, 1]
    held = {key: list(compress(column, kept.tolist())) for key, column in values.items()}
    held = {key: column for key, column in held.items() if any(value is not None for value in column)}
    ends, lengths = ends[kept], held.get(length) if length is not None else None
    if lengths is None and length not in (None, "length") and len(ends):
        raise InputError(f"No edge has the attribute {length!r}. Name another as length, or pass length=None.")
    if lengths is None and length is not None and "weight" in held and options.get("points") is None:
        advice = 'Pass length="weight" if the weights are distances, or length=None if they are not.'
        warnings.warn(f'The edges have a "weight" but no "length", so each gets length 1. {advice}', GraphWarning, 4)
    if lacking := [place for place, value in enumerate(lengths or ()) if value is None]:
        first = listing("end", properties.index[ends[lacking[0]]])
        raise InputError(f"{length!r} is missing from {len(lacking):,} of the edges, first from that with the {first}.")
    if not is_directed:
        ends, lengths = np.concatenate([ends, ends[:, ::-1]]), None if lengths is None else lengths * 2
    return arguments(ends[:, 0], ends[:, 1], lengths, properties, options)
