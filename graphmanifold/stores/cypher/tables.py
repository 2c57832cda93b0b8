"""A graph as `Point` nodes and `NEIGHBOR` relationships, one for each arc."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._state import Delta, Snapshot, Vertices
from graphmanifold.errors import StoreError
from graphmanifold.stores.cypher.columns import MIXED, column_names, declared, fits, quoted, to_arrow, type_of
from graphmanifold.stores.cypher.engine import Engine

WIDEST = 128
"""Dense points of up to so many columns are shown, as `coordinates`."""
_LABELS = object()  # the key of the labels among the properties


class Column(NamedTuple):
    name: str
    kind: str


class Tables:
    """Writes the two tables. The caller holds the transaction, and keeps `columns` as they were if that fails."""

    def __init__(self, engine: Engine, snapshot: Snapshot) -> None:
        points = snapshot.vertices.points
        self.engine, self.columns = engine, _columns_for(snapshot.vertices)
        self._has_points = isinstance(points, np.ndarray) and points.shape[1] <= WIDEST and not snapshot.is_precomputed

    def create(self, snapshot: Snapshot) -> None:
        ids, arcs = snapshot.vertices.ids, snapshot.arcs
        fields = ["id INT64 PRIMARY KEY", *["coordinates DOUBLE[]"] * self._has_points]
        fields += [f"{quoted(name)} {declared(kind)}" for name, kind in self.columns.values()]
        self._define(f"CREATE NODE TABLE Point({', '.join(fields)})")
        self._define("CREATE REL TABLE NEIGHBOR(FROM Point TO Point, length DOUBLE)")
        self.engine.load("COPY Point FROM $t", *self._fields(snapshot.vertices).values())
        self.engine.load("COPY NEIGHBOR FROM $t", ids[arcs.sources], ids[arcs.targets], arcs.lengths)

    def adopt(self) -> None:
        """Take up tables that an earlier run wrote. A column may be wider than its living values need."""
        found = {row[1]: row[2] for row in self.engine.run("CALL table_info('Point') RETURN *")}
        for key, (name, kind) in self.columns.items():
            if name not in found:
                raise StoreError(
                    f"The table Point has lost its column {name!r}. Leave the graph's tables to the graph."
                )
            if found[name] != declared(kind):
                self.columns[key] = Column(name, MIXED if found[name] == "STRING" else found[name])

    def apply(self, deltas: Sequence[Delta], read_result: Callable[[], Snapshot]) -> None:
        """The whole graph is read only for a column that is new or too narrow, or for edits beside inserts.

        Once a column has been dropped, Ladybug 0.22 crashes or garbles values when a row is set in the transaction
        that created it. So only older rows are set, and new ones are created with their final values.
        """
        added = [delta.added for delta in deltas if delta.added is not None]
        edits = [delta.edit for delta in deltas if delta.edit is not None]
        new = np.concatenate([np.empty(0, np.int64), *(vertices.ids for vertices in added)])
        stale = {key for delta in deltas for key in self._stale(delta)}
        if stale or (added and edits):
            whole = read_result().vertices
            is_new = np.isin(whole.ids, new)
            self._redefine({key: column for key, column in _columns_for(whole).items() if key in stale})
            for key, values in _items(whole):
                if key in stale:
                    self._set(key, whole.ids[~is_new], values[~is_new])
            self.engine.load("LOAD FROM $t CREATE (:Point {id: c0})", np.setdiff1d(new, whole.ids))  # deleted below
            added = [whole.take(np.flatnonzero(is_new), square=False)]
        for edit in edits:
            is_old = ~np.isin(edit.ids, new)
            for key, values in edit.frame.items():
                if key not in stale:
                    self._set(key, edit.ids[is_old], values[is_old])
        for vertices in added:
            fields = self._fields(vertices)
            pairs = ", ".join(f"{quoted(name)}: c{place}" for place, name in enumerate(fields))
            self.engine.load(f"LOAD FROM $t CREATE (:Point {{{pairs}}})", *fields.values())
        for delta in deltas:
            self._rewire(delta)

    def _stale(self, delta: Delta) -> Iterator[Any]:
        items = [] if delta.added is None else list(_items(delta.added))
        if delta.edit is not None and delta.edit.kind == "whole":
            yield from delta.edit.frame.columns
        elif delta.edit is not None:
            items += delta.edit.frame.items()
        yield from (key for key, values in items if key not in self.columns or not fits(values, self.columns[key].kind))

    def _redefine(self, wanted: dict[Any, Column]) -> None:
        for key, (name, kind) in wanted.items():
            old = self.columns.get(key)
            if old is None or declared(old.kind) != declared(kind):
                if old is not None:
                    self._define(f"ALTER TABLE Point DROP {quoted(name)}")
                self._define(f"ALTER TABLE Point ADD {quoted(name)} {declared(kind)}")
        self.columns = self.columns | wanted

    def _define(self, statement: str) -> None:
        self.engine.forget_plans()
        self.engine.run(statement)

    def _rewire(self, delta: Delta) -> None:
        engine, added = self.engine, delta.added
        for id in (delta.rewired if added is None else np.setdiff1d(delta.rewired, added.ids)).tolist():
            engine.run("MATCH (:Point {id: $id})-[r:NEIGHBOR]->(:Point) DELETE r", id=id)
        for id in delta.removed.tolist():
            engine.run("MATCH (a:Point {id: $id}) DETACH DELETE a", id=id)
        # One MATCH of both ends would pair all points with all, and an arc to a missing point is skipped in silence.
        made = engine.load(
            "LOAD FROM $t MATCH (a:Point {id: c0}) WITH a, c1, c2 MATCH (b:Point {id: c1}) "
            "CREATE (a)-[:NEIGHBOR {length: c2}]->(b) RETURN count(*)",
            *(np.repeat(delta.rewired, delta.sizes), delta.targets, delta.lengths),
        )
        if len(delta.targets) and made != [[len(delta.targets)]]:
            raise StoreError("The table Point lacks some of the graph's vertices. Delete them with graph.delete only.")

    def _set(self, key: Any, ids: np.ndarray, values: pd.Series) -> None:
        """Ladybug reads Arrow's timestamps without their zone, and SET does not cast them back by itself."""
        name, kind = self.columns[key]
        statement = f"LOAD FROM $t MATCH (a:Point {{id: c0}}) SET a.{quoted(name)} = CAST(c1 AS {declared(kind)})"
        self.engine.load(statement, ids, to_arrow(values, kind))

    def _fields(self, vertices: Vertices) -> dict[str, Any]:
        import pyarrow

        fields: dict[str, Any] = {"id": vertices.ids}
        if self._has_points:
            points: Any = vertices.points
            points = np.asarray(points.toarray() if sparse.issparse(points) else points, np.float64)
            offsets = np.arange(len(points) + 1) * points.shape[1]
            fields["coordinates"] = pyarrow.ListArray.from_arrays(offsets, points.ravel())
        for key, values in _items(vertices):
            fields[self.columns[key].name] = to_arrow(values, self.columns[key].kind)
        return fields


def _items(vertices: Vertices) -> Iterator[tuple[Any, pd.Series]]:
    yield _LABELS, pd.Series(vertices.properties.index.to_flat_index())
    yield from vertices.properties.items()


def _columns_for(vertices: Vertices) -> dict[Any, Column]:
    names = ["row_label", *column_names(vertices.properties.columns)]
    return {key: Column(name, type_of(values)) for name, (key, values) in zip(names, _items(vertices), strict=True)}
