"""networkx and igraph, both ways."""

import copy
from dataclasses import dataclass
from itertools import chain, compress
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.edges import Ends
from graphmanifold._runtime.warn import warn
from graphmanifold._state import Snapshot
from graphmanifold.errors import GraphWarning, InputError, InputTypeError
from graphmanifold.io.attributes import SCHEMA_KEY, from_attributes, python_values, read_schema, to_attributes
from graphmanifold.io.edge_attributes import exported_edges, imported_edges
from graphmanifold.io.imports import Imported, from_sparse_arguments


def to_networkx(graph: Snapshot) -> Any:
    """A `networkx.Graph` whose nodes are the ids.

    A missing value is an attribute that the node or edge lacks, since networkx's writers refuse None.
    """
    import networkx

    edges = exported_edges(graph)
    attributes, schema = to_attributes(graph, edges=edges.schema)
    ids = graph.ids.tolist()
    network = networkx.Graph(**{SCHEMA_KEY: schema})
    network.add_nodes_from(ids)
    for key, column in attributes.items():
        present = {node: value for node, value in zip(ids, _copied_values(column), strict=True) if value is not None}
        networkx.set_node_attributes(network, present, key)
    ends = graph.ids[edges.u].tolist(), graph.ids[edges.v].tolist()
    length_key, weight_key = edges.schema.length, edges.schema.weight
    ours = zip(edges.lengths.tolist(), edges.weights.tolist(), strict=True)
    edge_data = ({length_key: length, weight_key: weight} for length, weight in ours)
    network.add_edges_from(zip(*ends, edge_data, strict=True))
    for key, column in edges.properties.items():
        values = zip(*ends, _copied_values(column), strict=True)
        networkx.set_edge_attributes(network, {(u, v): value for u, v, value in values if value is not None}, key)
    return network


def to_igraph(graph: Snapshot) -> Any:
    """An `igraph.Graph` whose vertices are the rows, with the ids as an attribute."""
    import igraph

    edges = exported_edges(graph)
    attributes, schema = to_attributes(graph, with_ids=True, edges=edges.schema)
    ours = {edges.schema.length: edges.lengths.tolist(), edges.schema.weight: edges.weights.tolist()}
    return igraph.Graph(
        len(graph.ids),
        zip(edges.u.tolist(), edges.v.tolist(), strict=True),
        graph_attrs={SCHEMA_KEY: schema},
        vertex_attrs={key: _copied_values(column) for key, column in attributes.items()},
        edge_attrs=ours | {key: _copied_values(column) for key, column in edges.properties.items()},
    )


def from_networkx(network: Any, length: str | None, options: dict[str, Any]) -> Imported:
    """Nodes that are all integers are sorted, so nodes 0 to n − 1 become those ids."""
    import networkx

    if not isinstance(network, networkx.Graph):
        raise InputTypeError(f"from_networkx takes a networkx graph, not {type(network).__name__}.")
    nodes = list(network)
    if all(isinstance(node, Integral) for node in nodes):
        nodes.sort()
    node_data = [network.nodes[node] for node in nodes]
    keys = dict.fromkeys(chain.from_iterable(node_data))
    attributes = {key: [data.get(key) for data in node_data] for key in keys}

    row_of_node = {node: row for row, node in enumerate(nodes)}
    flat_ends: list[int] = []  # a list of many tuples would keep the garbage collector busy
    edge_data = []
    for u, v, data in network.edges(data=True):
        flat_ends += row_of_node[u], row_of_node[v]
        edge_data.append(data)
    edge_keys = dict.fromkeys(chain.from_iterable(edge_data))
    schema = network.graph.get(SCHEMA_KEY)
    return _Network(
        schema=schema,
        properties=from_attributes(attributes, schema, pd.Index(nodes, tupleize_cols=False)),
        pairs=np.array(flat_ends, np.int64).reshape(-1, 2),
        edge_attributes={key: [data.get(key) for data in edge_data] for key in edge_keys},
        is_directed=network.is_directed(),
    ).imported(length, options)


def from_igraph(network: Any, length: str | None, options: dict[str, Any]) -> Imported:
    """In a graph that is not an export, the attribute "name" holds the labels."""
    import igraph

    if not isinstance(network, igraph.Graph):
        raise InputTypeError(f"from_igraph takes an igraph.Graph, not {type(network).__name__}.")
    attributes = {key: network.vs[key] for key in network.vs.attributes()}
    schema = network[SCHEMA_KEY] if SCHEMA_KEY in network.attributes() else None
    labels = range(network.vcount())
    if schema is None:
        labels = attributes.pop("name", labels)
    return _Network(
        schema=schema,
        properties=from_attributes(attributes, schema, pd.Index(labels, tupleize_cols=False)),
        pairs=np.fromiter(chain.from_iterable(network.get_edgelist()), np.int64).reshape(-1, 2),
        edge_attributes={key: network.es[key] for key in network.es.attributes()},
        is_directed=network.is_directed(),
    ).imported(length, options)


def _copied_values(column: pd.Series) -> list[Any]:
    """A value may be a list or an array, which the export must not share with the graph."""
    values = python_values(column)
    return copy.deepcopy(values) if column.dtype == object else values


@dataclass(frozen=True)
class _Network:
    """What an import reads of a graph of either library."""

    schema: str | None
    properties: pd.DataFrame
    pairs: np.ndarray
    """The two rows of each edge, loops included."""
    edge_attributes: dict[Any, list[Any]]
    """A value for each pair, or None where the edge lacks the attribute."""
    is_directed: bool

    def imported(self, length: str | None, options: dict[str, Any]) -> Imported:
        """The attribute `length` gives the lengths. All others become properties, but for those that an export adds."""
        schema = read_schema(self.schema).edges
        is_default = length == "length"
        if schema is not None and is_default:
            length = schema.length
        is_kept = self._is_kept()
        pairs = self.pairs[is_kept]
        u, v = pairs.T
        ends = Ends(u, v, self.properties.index)
        lengths = None
        if length is not None:
            lengths = self._lengths(length, ends, is_default=is_default, has_points=options.get("points") is not None)
        if not self.is_directed:
            ends = Ends(np.r_[u, v], np.r_[v, u], ends.labels)
            lengths = None if lengths is None else lengths + lengths
        arguments = from_sparse_arguments(ends, lengths, self.properties, options)

        ours = {length} if schema is None else {schema.length, schema.weight}
        theirs = {
            key: list(compress(values, is_kept.tolist()))
            for key, values in self.edge_attributes.items()
            if key not in ours
        }
        edges = imported_edges(pairs, arguments["matrix"].data[: len(pairs)], theirs, schema)
        has_weights = schema is not None and edges is not None and schema.weight_property in edges.frame
        return Imported(arguments, edges, schema.weight_property if schema is not None and has_weights else None)

    def _is_kept(self) -> np.ndarray:
        """A mask of the pairs that are not loops."""
        return self.pairs[:, 0] != self.pairs[:, 1]

    def _attribute(self, key: str) -> list[Any] | None:
        """The attribute's value for each kept edge, or None if none of them has it."""
        values = list(compress(self.edge_attributes.get(key, ()), self._is_kept().tolist()))
        return values if any(value is not None for value in values) else None

    def _lengths(self, key: str, ends: Ends, *, is_default: bool, has_points: bool) -> list[Any] | None:
        """The attribute that holds the lengths. All edges must have it; only the default one may be absent."""
        lengths = self._attribute(key)
        if lengths is not None:
            lacking = [edge for edge, value in enumerate(lengths) if value is None]
            if lacking:
                first = ends.name(lacking[0])
                raise InputError(
                    f"{key!r} is missing from {len(lacking):,} of the edges, first from that with the {first}."
                )
            return lengths
        if not is_default and len(ends.u):
            raise InputError(f"No edge has the attribute {key!r}. Name another as length, or pass length=None.")
        if not has_points and self._attribute("weight") is not None:
            warn(
                'The edges have a "weight" but no "length", so each gets length 1. '
                'Pass length="weight" if the weights are distances, or length=None if they are not.',
                GraphWarning,
            )
        return None
