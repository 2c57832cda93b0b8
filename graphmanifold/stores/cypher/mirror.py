"""The copy in Ladybug that answers queries for other stores. It catches up by comparing snapshots."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.difference import positions_in
from graphmanifold._state import Delta, Snapshot
from graphmanifold._state.properties import Part
from graphmanifold.stores.cypher.columns import to_arrow, type_of
from graphmanifold.stores.cypher.engine import Engine
from graphmanifold.stores.cypher.query import run_query
from graphmanifold.stores.cypher.tables import Tables


class Mirror:
    """It is loaded anew when that is cheaper, and when it is worn, since Ladybug does not reuse deleted rows."""

    def __init__(self) -> None:
        self._held: tuple[Snapshot, Tables] | None = None
        self._wear = 0

    def query(self, snapshot: Snapshot, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame:
        held, self._held = self._held, None  # so that a copy whose update fails is dropped
        tables = held[1] if held is not None and self._catch_up(*held, snapshot) else self._load(snapshot)
        self._held = snapshot, tables
        return run_query(tables.engine, cypher, parameters)

    def close(self) -> None:
        held, self._held = self._held, None
        if held is not None:
            held[1].engine.close()

    def _load(self, snapshot: Snapshot) -> Tables:
        tables, self._wear = Tables(Engine.in_memory(snapshot), snapshot), 0
        tables.create(snapshot)
        return tables

    def _catch_up(self, old: Snapshot, tables: Tables, new: Snapshot) -> bool:
        if old is new:
            return True
        names, n = list(old.vertices.properties), len(new.vertices)
        if list(new.vertices.properties)[: len(names)] == names:  # a rollback can take a property away
            deltas = _difference(old, new)
            size = len(deltas[0].rewired) + len(deltas[0].removed)
            self._wear += size + sum(len(delta.edit.ids) // 16 for delta in deltas if delta.edit is not None)
            if size <= max(n // 16, 200) and self._wear <= max(2 * n, 4000):
                with tables.engine.transaction():
                    tables.apply(deltas, lambda: new)
                return True
        tables.engine.close()
        return False


def _difference(old: Snapshot, new: Snapshot) -> list[Delta]:
    """The change of structure, and then one of each property. After a rollback, old ids can be among the added."""
    ids, places = new.vertices.ids, positions_in(new.vertices.ids, old.vertices.ids)
    kept, fresh = np.flatnonzero(places >= 0), np.flatnonzero(places < 0)
    is_rewired = places < 0
    if old.arcs is not new.arcs:
        is_rewired[kept] = old.arcs.sizes[places[kept]] != new.arcs.sizes[kept]
        alike = np.flatnonzero(~is_rewired)
        before, after = old.arcs.take(places[alike]), new.arcs.take(alike)
        is_rewired[alike[after.sources[before.targets != places[after.targets]]]] = True
    arcs = new.arcs.take(np.flatnonzero(is_rewired))
    added = new.vertices.take(fresh, square=new.is_precomputed) if len(fresh) else None
    removed = np.delete(old.vertices.ids, places[kept])
    deltas = [Delta(added, removed, ids[is_rewired], arcs.sizes, ids[arcs.targets], arcs.lengths, None, new.next_id)]
    was, now = dict(old.vertices.properties.iloc[places[kept]].items()), new.vertices.properties.iloc[kept]
    for place, (name, column) in enumerate(now.items()):
        rows = _changed_rows(was[name], column) if name in was else None
        if rows is None:
            deltas.append(Delta.of_edit(Part(ids[kept], now.iloc[:, [place]], "whole"), None, new.next_id))
        elif len(rows):
            deltas.append(Delta.of_edit(Part(ids[kept[rows]], now.iloc[rows, [place]], "some"), None, new.next_id))
    return deltas


def _changed_rows(before: pd.Series, after: pd.Series) -> np.ndarray | None:
    """None if the type has changed."""
    import pyarrow.compute as pc

    if before.dtype != object and before.array.equals(after.array):
        return np.empty(0, np.int64)
    if (kind := type_of(after)) != type_of(before):
        return None
    a, b = to_arrow(before, kind), to_arrow(after, kind)
    return np.flatnonzero(np.asarray(pc.coalesce(pc.not_equal(a, b), pc.xor(a.is_null(), b.is_null()))))
