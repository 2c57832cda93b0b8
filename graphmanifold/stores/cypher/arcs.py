"""The table `NEIGHBOR`: a relationship for each arc, with its length and the properties of its edge.

A rewired vertex has all its arcs written anew, while a delta brings only the values that it changes. So the values of
the edges are also kept here, as the table of an earlier snapshot under an overlay of the edits since.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._state import Delta, EdgeValues, Snapshot
from graphmanifold._state.pairs import NO_PAIRS, as_pairs, distinct_pairs
from graphmanifold.errors import StoreError
from graphmanifold.stores.cypher.columns import declared, read_expression, to_arrow
from graphmanifold.stores.cypher.engine import Engine
from graphmanifold.stores.cypher.schema import Column, edge_columns_of, keeps_type, needs_rewrite
from graphmanifold.stores.cypher.syntax import quoted

_ARCS_PER_STATEMENT = 10_000
"""Roughly so many arcs are scanned in the time that it takes to plan and run one statement."""
_PAIR = np.dtype([("u", np.int64), ("v", np.int64)])
"""Pairs as single values, which numpy can search."""


class ArcTable:
    """Writes the table. The caller holds the transaction."""

    def __init__(self, engine: Engine, snapshot: Snapshot) -> None:
        self._engine = engine
        self._n_arcs = len(snapshot.arcs)  # as of the last snapshot that was seen
        self.columns = edge_columns_of(snapshot)
        self.values: _Values | None = _Values(snapshot.edge_properties)  # None once a failed commit has been at them

    def create(self, snapshot: Snapshot) -> None:
        """Make the table, and load all arcs."""
        self._n_arcs = len(snapshot.arcs)
        self.columns = edge_columns_of(snapshot)
        self.values = _Values(snapshot.edge_properties)
        schema = "".join(f", {quoted(column.name)} {declared(column.type)}" for column in self.columns.values())
        self._engine.run(f"CREATE REL TABLE NEIGHBOR(FROM Point TO Point, length DOUBLE{schema})")
        sources = snapshot.ids[snapshot.arcs.sources]
        targets = snapshot.ids[snapshot.arcs.targets]
        expressions = ["c0", "c1", "c2", *self._expressions(first=3).values()]
        needs_conversion = not all(expression.isidentifier() for expression in expressions)
        rows = f"(LOAD FROM $rows RETURN {', '.join(expressions)})" if needs_conversion else "$rows"
        arrays = [sources, targets, snapshot.arcs.lengths, *self._arrays(sources, targets)]
        self._engine.load(f"COPY NEIGHBOR FROM {rows}", arrays)

    def drop(self) -> None:
        """Remove the table."""
        self._engine.run("DROP TABLE NEIGHBOR")

    def keeps_types(self, delta: Delta) -> bool:
        """Whether a delta is sure to leave the columns as they are."""
        if self.values is None or delta.dropped_from_edges:
            return False
        return keeps_type(self.columns, loses_rows=delta.ended is not None, edit=delta.edge_edit)

    def must_be_reloaded(self, deltas: Sequence[Delta], result: Snapshot) -> bool:
        """Whether some deltas have added, dropped or replaced a column, or changed its type."""
        wanted = edge_columns_of(result)
        replaces = any(delta.edge_edit is not None and delta.edge_edit.kind == "whole" for delta in deltas)
        if replaces or any(delta.dropped_from_edges for delta in deltas) or list(wanted) != list(self.columns):
            return True
        return any(needs_rewrite(self.columns[key], column) for key, column in wanted.items())

    def edit(self, deltas: Sequence[Delta], result: Snapshot | None) -> None:
        """Learn the values after some deltas, and give them to the arcs that are there."""
        if result is not None:
            self.columns = edge_columns_of(result)
            self.values = _Values(result.edge_properties)
        elif self.columns and self.values is not None:
            for delta in deltas:
                self.values.follow(delta, self.columns)
        edited = [delta.edge_edit.pairs for delta in deltas if delta.edge_edit is not None]
        if not edited or not self.columns:
            return
        pairs = distinct_pairs(*edited)
        self._set(*np.concatenate([pairs, pairs[:, ::-1]]).T.copy())

    def add(self, sources: np.ndarray, targets: np.ndarray, lengths: np.ndarray) -> None:
        """Add arcs between ids."""
        fields = "".join(f", {name}: {value}" for name, value in self._expressions(first=3).items())
        variables = "".join(f", c{3 + position}" for position in range(len(self.columns)))
        # One MATCH of both ends would pair all points with all.
        created = self._engine.load(
            f"LOAD FROM $rows MATCH (a:Point {{id: c0}}) WITH a, c1, c2{variables} MATCH (b:Point {{id: c1}}) "
            f"CREATE (a)-[:NEIGHBOR {{length: c2{fields}}}]->(b) RETURN count(*)",
            [sources, targets, lengths, *self._arrays(sources, targets)],
        )
        if len(targets) and created != [[len(targets)]]:  # an arc to a missing point is skipped in silence
            raise StoreError("The table Point lacks some of the graph's vertices. Delete them with graph.delete only.")

    def remove(self, sources: np.ndarray) -> None:
        """Remove the arcs that leave some ids."""
        self._engine.run_for_each("MATCH (:Point {id: $id})-[r:NEIGHBOR]->(:Point) DELETE r", sources)

    def _set(self, sources: np.ndarray, targets: np.ndarray) -> None:
        """Give some arcs their values, where they exist. Ladybug finds them in bulk only by a scan of all arcs."""
        assignments = ", ".join(f"r.{name} = {value}" for name, value in self._expressions(first=2).items())
        arrays = [sources, targets, *self._arrays(sources, targets)]
        if len(sources) * _ARCS_PER_STATEMENT >= self._n_arcs:
            arcs = "(a:Point {id: c0})-[r:NEIGHBOR]->(b:Point) WHERE b.id = c1"
            self._engine.load(f"LOAD FROM $rows MATCH {arcs} SET {assignments}", arrays)
            return
        for row, (source, target) in enumerate(zip(sources, targets, strict=True)):
            arc = f"(:Point {{id: {source:d}}})-[r:NEIGHBOR]->(:Point {{id: {target:d}}})"
            values = [array[row : row + 1] for array in arrays]
            self._engine.load(f"LOAD FROM $rows MATCH {arc} SET {assignments}", values)

    def _expressions(self, first: int) -> dict[str, str]:
        """Return the quoted name of each property, and the expression that reads it from `Engine.load`'s columns."""
        columns = enumerate(self.columns.values(), first)
        return {quoted(column.name): read_expression(f"c{position}", column.type) for position, column in columns}

    def _arrays(self, sources: np.ndarray, targets: np.ndarray) -> list[Any]:
        """Return each property's values at some arcs."""
        assert self.values is not None
        return self.values.at(as_pairs(sources, targets), self.columns) if self.columns else []


class _Values:
    """Looks up the properties of edges, at a cost that does not grow with the graph."""

    def __init__(self, table: EdgeValues | None) -> None:
        self._table = EdgeValues(NO_PAIRS, pd.DataFrame()) if table is None else table
        self._keys = _as_keys(self._table.pairs)
        self._overlay: dict[tuple[int, int], dict[Any, Any]] = {}  # Arrow's scalars, or None, by the property's key

    def follow(self, delta: Delta, columns: dict[Any, Column]) -> None:
        """Take in a delta that keeps the types. The overlay lists no edge that is neither living nor in the table."""
        if delta.ended is not None:
            for pair, row in zip(delta.ended_records(), self._rows(delta.ended), strict=True):
                if row >= 0:
                    self._overlay[pair] = dict.fromkeys(columns)
                else:
                    self._overlay.pop(pair, None)
        if delta.edge_edit is not None:
            pairs = delta.edge_edit.pairs.tolist()
            for key, values in delta.edge_edit.frame.items():
                for (u, v), value in zip(pairs, to_arrow(values, columns[key].type), strict=True):
                    self._overlay.setdefault((u, v), {})[key] = value

    def at(self, pairs: np.ndarray, columns: dict[Any, Column]) -> list[Any]:
        """Return an Arrow array for each property, with a value for each pair."""
        import pyarrow as pa

        rows = self._rows(pairs)
        listed = np.flatnonzero(rows >= 0)
        edits = [self._overlay.get((u, v), {}) for u, v in pairs.tolist()] if self._overlay else []
        arrays = []
        for key, values in self._table.frame.items():
            older = to_arrow(values.iloc[rows[listed]], columns[key].type)
            older = older.combine_chunks() if isinstance(older, pa.ChunkedArray) else older
            edited = [position for position, edit in enumerate(edits) if key in edit]
            newer = pa.array([edits[position][key] for position in edited], older.type)
            sources = np.full(len(pairs), -1)
            sources[listed] = np.arange(len(listed))
            sources[edited] = len(listed) + np.arange(len(edited))
            arrays.append(pa.concat_arrays([older, newer]).take(pa.array(sources, mask=sources < 0)))
        return arrays

    def _rows(self, pairs: np.ndarray) -> np.ndarray:
        """Return the row of each pair in the table, or -1."""
        if not len(self._keys):
            return np.full(len(pairs), -1)
        rows = np.searchsorted(self._keys, _as_keys(pairs)).clip(max=len(self._keys) - 1)
        return np.where((self._table.pairs[rows] == pairs).all(axis=1), rows, -1)


def _as_keys(pairs: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pairs, np.int64).view(_PAIR).ravel()
