"""GraphML, for Gephi. It is written line by line, so that a large graph needs no tree in memory."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.tables import EXACT_INTEGERS
from graphmanifold._state import Snapshot
from graphmanifold.errors import InputTypeError
from graphmanifold.io.attributes import SCHEMA_KEY, python_values, to_attributes
from graphmanifold.io.networks import WeightedEdges, weighted_edges

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_EDGE = '<edge source="%d" target="%d"><data key="length">%r</data><data key="weight">%r</data></edge>'
_EDGES_PER_BATCH = 2**16
"""So many edges at a time become Python objects, which take far more memory than their arrays."""


class _NodeAttribute(NamedTuple):
    """A column as GraphML holds it."""

    name: str
    type: str
    texts: list[str | None]
    """The escaped text of each value, or None where it is missing."""


def to_graphml(graph: Snapshot, path: Any) -> None:
    """Write the file. It is opened only when all values have been converted."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"path must be the name of a file, not {path!r:.60}.")
    columns, schema = to_attributes(graph, legal_name=_legal_name)
    attributes = [_node_attribute(name, column) for name, column in columns.items()]
    edges = weighted_edges(graph)
    with open(path, "w", encoding="utf-8") as file:
        for lines in _header(attributes, schema), _node_lines(graph.ids, attributes), _edge_lines(graph.ids, edges):
            file.writelines(f"{line}\n" for line in lines)
        file.write("</graph></graphml>\n")


def _header(attributes: list[_NodeAttribute], schema: str) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    yield f'<key id="schema" for="graph" attr.name="{SCHEMA_KEY}" attr.type="string"/>'
    for place, attribute in enumerate(attributes):
        yield f'<key id="v{place}" for="node" attr.name="{_escape(attribute.name)}" attr.type="{attribute.type}"/>'
    for name in "length", "weight":
        yield f'<key id="{name}" for="edge" attr.name="{name}" attr.type="double"/>'
    yield f'<graph edgedefault="undirected"><data key="schema">{_escape(schema)}</data>'


def _node_lines(ids: np.ndarray, attributes: list[_NodeAttribute]) -> Iterator[str]:
    for node, *texts in zip(ids.tolist(), *(attribute.texts for attribute in attributes), strict=True):
        data = "".join(f'<data key="v{place}">{text}</data>' for place, text in enumerate(texts) if text is not None)
        yield f'<node id="{node}">{data}</node>'


def _edge_lines(ids: np.ndarray, edges: WeightedEdges) -> Iterator[str]:
    columns = ids[edges.u], ids[edges.v], edges.lengths, edges.weights
    for start in range(0, len(edges.u), _EDGES_PER_BATCH):
        batch = [column[start : start + _EDGES_PER_BATCH].tolist() for column in columns]
        yield "\n".join([_EDGE % edge for edge in zip(*batch, strict=True)])


def _node_attribute(name: str, column: pd.Series) -> _NodeAttribute:
    values = python_values(column)
    graphml_type = _common_type([value for value in values if value is not None])
    spell = _escape if graphml_type == "string" else _as_java_literal
    return _NodeAttribute(name, graphml_type, [None if value is None else spell(str(value)) for value in values])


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
    """Readers keep the attribute "id" for a node's own name."""
    return "id_" if name == "id" else _spell_out_controls(name)


def _spell_out_controls(text: str) -> str:
    """XML cannot hold most control characters at all, so they are spelled out, as in ``\\x00``."""
    return _NOT_XML.sub(lambda found: ascii(found[0]).strip("'"), text)


def _escape(text: str) -> str:
    return escape(_spell_out_controls(text), _ENTITIES)
