"""GraphML, for Gephi. networkx reads it. It is written line by line, so that a large graph needs no tree in memory."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.tables import EXACT_INTEGERS
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputError, InputTypeError
from graphmanifold.io.attributes import SCHEMA_KEY, python_values, to_attributes
from graphmanifold.io.edge_attributes import ExportedEdges, exported_edges
from graphmanifold.io.imports import Imported
from graphmanifold.io.networks import from_networkx

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_EDGE = '<edge source="%d" target="%d"><data key="length">%r</data><data key="weight">%r</data>%s</edge>'
_INTEGER = re.compile("0|-?[1-9][0-9]{0,18}")
_EDGES_PER_BATCH = 2**16
"""So many edges at a time become Python objects, which take far more memory than their arrays."""


class _Attribute(NamedTuple):
    """A column as GraphML holds it."""

    key: str
    name: str
    type: str
    texts: list[str | None]
    """The escaped text of each value, or None where it is missing."""


def to_graphml(graph: Snapshot, path: Any) -> None:
    """Write the file. It is opened only when all values have been converted."""
    _check_path(path)
    edges = exported_edges(graph, _legal_name)
    columns, schema = to_attributes(graph, legal_name=_legal_name, edges=edges.schema)
    of_nodes = [_attribute(f"v{place}", *item) for place, item in enumerate(columns.items())]
    of_edges = [_attribute(f"e{place}", *item) for place, item in enumerate(edges.properties.items())]
    ours = [_Attribute(key, getattr(edges.schema, key), "double", []) for key in ("length", "weight")]
    header = _header({"node": of_nodes, "edge": ours + of_edges}, schema)
    with open(path, "w", encoding="utf-8") as file:
        for lines in header, _node_lines(graph.ids, of_nodes), _edge_lines(graph.ids, edges, of_edges):
            file.writelines(f"{line}\n" for line in lines)
        file.write("</graph></graphml>\n")


def from_graphml(path: Any, length: str | None, options: dict[str, Any]) -> Imported:
    """Read the file's first graph. GraphML names nodes by text, which is read as integers if all of it spells them."""
    import networkx

    _check_path(path)
    try:
        network = networkx.read_graphml(path, force_multigraph=True)  # or else the ids of edges become an attribute
    except (ParseError, networkx.NetworkXError, ValueError, KeyError) as error:
        raise InputError(f"{os.fspath(path)!r} cannot be read as GraphML: {error}.") from error
    for kind, items in ("node", network.nodes(data=True)), ("edge", network.edges(data=True)):
        for key, value in network.graph.get(f"{kind}_default", {}).items():
            for *_, data in items:
                data.setdefault(key, value)
    if all(map(_INTEGER.fullmatch, network)):
        network = networkx.relabel_nodes(network, int)
    return from_networkx(network, length, options)


def _check_path(path: Any) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"path must be the name of a file, not {path!r:.60}.")


def _header(attributes: dict[str, list[_Attribute]], schema: str) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    yield f'<key id="schema" for="graph" attr.name="{SCHEMA_KEY}" attr.type="string"/>'
    for kind, of_kind in attributes.items():
        for key, name, graphml_type, _ in of_kind:
            yield f'<key id="{key}" for="{kind}" attr.name="{_escape(name)}" attr.type="{graphml_type}"/>'
    yield f'<graph edgedefault="undirected"><data key="schema">{_escape(schema)}</data>'


def _node_lines(ids: np.ndarray, attributes: list[_Attribute]) -> Iterator[str]:
    for node, data in zip(ids.tolist(), _data(attributes, range(len(ids))), strict=True):
        yield f'<node id="{node}">{data}</node>'


def _edge_lines(ids: np.ndarray, edges: ExportedEdges, attributes: list[_Attribute]) -> Iterator[str]:
    columns = ids[edges.u], ids[edges.v], edges.lengths, edges.weights
    for start in range(0, len(edges.u), _EDGES_PER_BATCH):
        stop = min(start + _EDGES_PER_BATCH, len(edges.u))
        batch = [column[start:stop].tolist() for column in columns]
        yield "\n".join([_EDGE % edge for edge in zip(*batch, _data(attributes, range(start, stop)), strict=True)])


def _data(attributes: list[_Attribute], rows: range) -> list[str]:
    """The elements that hold the values of each of some nodes or edges."""
    elements = [""] * len(rows)
    for key, _, _, texts in attributes:
        for place, text in enumerate(texts[rows.start : rows.stop]):
            if text is not None:
                elements[place] += f'<data key="{key}">{text}</data>'
    return elements


def _attribute(key: str, name: str, column: pd.Series) -> _Attribute:
    values = python_values(column)
    graphml_type = _common_type([value for value in values if value is not None])
    spell = _escape if graphml_type == "string" else _as_java_literal
    return _Attribute(key, name, graphml_type, [None if value is None else spell(str(value)) for value in values])


def _common_type(values: list[Any]) -> str:
    """A column has one type in GraphML. What is neither a flag nor a number that fits is text."""
    types = set(map(type, values))
    if types == {bool}:
        return "boolean"
    if types == {int} and min(values) >= -(2**63) and max(values) < 2**63:
        return "long"
    if types in ({float}, {float, int}) and all(abs(value) <= EXACT_INTEGERS for value in values if type(value) is int):
        return "double"
    return "string"


def _as_java_literal(text: str) -> str:
    """GraphML spells flags and numbers as Java does."""
    return text.lower().replace("inf", "Infinity")


def _legal_name(name: str) -> str:
    """Readers keep the attribute "id" for a node's or an edge's own name."""
    return "id_" if name == "id" else _spell_out_controls(name)


def _spell_out_controls(text: str) -> str:
    """XML cannot hold most control characters at all, so they are spelled out, as in ``\\x00``."""
    return _NOT_XML.sub(lambda found: ascii(found[0]).strip("'"), text)


def _escape(text: str) -> str:
    return escape(_spell_out_controls(text), _ENTITIES)
