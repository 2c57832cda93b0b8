"""GraphML, for Gephi. It is written line by line, so that a large graph needs no tree in memory."""

import os
import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from graphmanifold._state import Snapshot
from graphmanifold.errors import InputTypeError
from graphmanifold.io.attributes import NOTE, cells, to_columns
from graphmanifold.io.networks import weighted_edges

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_EDGE = '<edge source="%d" target="%d"><data key="length">%r</data><data key="weight">%r</data></edge>'
_BATCH = 2**16


def to_graphml(graph: Snapshot, path: Any) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"path must be the name of a file, not {path!r:.60}.")
    columns, note = to_columns(graph, spell=lambda name: "id_" if name == "id" else _legal(name))  # readers keep "id"
    typed, edges = {name: _typed(column) for name, column in columns.items()}, weighted_edges(graph)
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in _lines(graph.ids, typed, note, edges))


def _lines(
    ids: np.ndarray, columns: dict[str, tuple[str, list[str | None]]], note: str, edges: tuple[np.ndarray, ...]
) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    yield f'<key id="note" for="graph" attr.name="{NOTE}" attr.type="string"/>'
    for place, (name, (kind, _)) in enumerate(columns.items()):
        yield f'<key id="v{place}" for="node" attr.name="{_text(name)}" attr.type="{kind}"/>'
    for name in "length", "weight":
        yield f'<key id="{name}" for="edge" attr.name="{name}" attr.type="double"/>'
    yield f'<graph edgedefault="undirected"><data key="note">{_text(note)}</data>'
    for id, *row in zip(ids.tolist(), *(texts for _, texts in columns.values()), strict=True):
        data = "".join(f'<data key="v{place}">{text}</data>' for place, text in enumerate(row) if text is not None)
        yield f'<node id="{id}">{data}</node>'
    parts = ids[edges[0]], ids[edges[1]], *edges[2:]
    for start in range(0, len(edges[0]), _BATCH):
        rows = zip(*(part[start : start + _BATCH].tolist() for part in parts), strict=True)
        yield "\n".join(map(_EDGE.__mod__, rows))
    yield "</graph></graphml>"


def _typed(column: pd.Series) -> tuple[str, list[str | None]]:
    """A column has one type in GraphML. What is neither a flag nor a number that fits is text."""
    values = cells(column)
    present = [value for value in values if value is not None]
    types, kind = set(map(type, present)), "string"
    if types == {bool}:
        kind = "boolean"
    elif types == {int} and -(2**63) <= min(present) <= max(present) < 2**63:
        kind = "long"
    elif float in types and all(type(x) is float or (type(x) is int and abs(x) <= 2**53) for x in present):
        kind = "double"
    spell = _text if kind == "string" else lambda text: text.lower().replace("inf", "Infinity")  # as Java reads them
    return kind, [None if value is None else spell(str(value)) for value in values]


def _legal(text: str) -> str:
    """XML cannot hold most control characters at all, so they are spelled out, as in ``\\x00``."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text)


def _text(text: str) -> str:
    return escape(_legal(text), _ENTITIES)
