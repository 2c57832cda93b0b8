"""The tables in Ladybug always equal those of a fresh load."""

import datetime as dt
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmanifold as gm
from tests.stores.arrow_columns import ARROW_COLUMNS
from tests.stores.probes import X, connect, small

pytest.importorskip("ladybug")

VALUES = [3, 2.5, "x", None, True, 2**70, Decimal("-1.5"), Decimal("0.125"), [1, 2], [0.5], dt.date(2020, 1, 1)]
VALUES += [pd.Timestamp("2020-01-01"), pd.Timestamp("2020-01-01", tz="Asia/Tokyo"), pd.Timedelta(hours=-30)]


def contents(graph):
    types = graph.query("CALL table_info('Point') RETURN name, type ORDER BY name")
    points = graph.query("MATCH (a:Point) RETURN a.* ORDER BY a.id").sort_index(axis=1)
    arcs = graph.query("MATCH (a)-[r:NEIGHBOR]->(b) RETURN a.id, b.id, r.length ORDER BY a.id, b.id")
    return types.to_numpy().tolist(), repr(points.to_numpy().tolist()), arcs.to_numpy().tolist()


def assert_fresh(graph):
    with graph.subgraph(graph.ids) as fresh:
        assert contents(graph) == contents(fresh)


def change(graph, step):
    action, name, value, number = step
    id = graph.ids[-1 - number % 3]
    values = {name: pd.Series([value]).array}
    if action == "insert":
        label = f"v{number}" if number % 4 == 0 else number
        graph.insert(pd.DataFrame(X[number : number + 1], [label]), values)
    elif action == "set":
        graph.set_properties(values, [id])
    elif action == "replace":
        graph.set_properties({name: pd.Series([value] * len(graph)).array})
    elif len(graph) > 5:
        graph.delete(id)


STEPS = st.tuples(
    st.sampled_from(["insert", "insert", "set", "replace", "delete"]),
    st.sampled_from("pq"),
    st.sampled_from(VALUES),
    st.integers(100, 130),
)
TRANSACTIONS = st.tuples(st.lists(STEPS, min_size=1, max_size=3), st.booleans())


STORES = {"mirror": gm.MemoryStore, "private": gm.LadybugStore, "shared": lambda: gm.LadybugStore(connect())}


@pytest.mark.parametrize("make_store", STORES.values(), ids=STORES)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(transactions=st.lists(TRANSACTIONS, min_size=2, max_size=4))
def test_changed_tables_equal_a_fresh_load(make_store, transactions):
    with small(make_store(), 8, properties={"p": np.arange(8)}) as graph:
        graph.query("RETURN 1")
        for steps, is_undone in transactions:
            with suppress(ZeroDivisionError), graph.transaction():
                for step in steps:
                    change(graph, step)
                if is_undone:
                    graph.query("RETURN 1")
                    raise ZeroDivisionError
            if not is_undone:
                assert_fresh(graph)
        assert_fresh(graph)


def test_a_type_narrows_again_when_its_odd_value_goes(store):
    graph = small(store, properties={"age": np.arange(30)})
    oldest = "MATCH (a:Point) RETURN max(a.age), max(a.row_label)"
    odd = pd.DataFrame(X[30:31], ["odd"])
    with pytest.raises(ZeroDivisionError), graph.transaction():
        graph.insert(odd, {"age": ["unknown"]})
        assert graph.query(oldest).to_numpy().tolist() == [["unknown", "odd"]]
        raise ZeroDivisionError
    assert graph.query(oldest).to_numpy().tolist() == [[29, 29]]
    ids = graph.insert(odd, {"age": ["unknown"]})
    graph.query(oldest)
    graph.delete(ids)
    assert graph.query(oldest).to_numpy().tolist() == [[29, 29]]


def test_an_id_that_a_rollback_freed_shows_its_new_vertex():
    graph = small()
    with pytest.raises(ZeroDivisionError), graph.transaction():
        graph.insert(pd.DataFrame(X[30:31], [70]))
        graph.query("RETURN 1")
        raise ZeroDivisionError
    graph.insert(pd.DataFrame(X[30:31] + 1e-6, [71]))  # the same arcs, with other lengths
    assert_fresh(graph)


@pytest.mark.parametrize("make_store", [gm.MemoryStore, gm.LadybugStore])
def test_arrow_columns_are_found_by_their_own_values(make_store):
    frame = pd.DataFrame(ARROW_COLUMNS, pd.Index(ARROW_COLUMNS["zoned"]))
    graph = small(make_store(), 3, properties=frame)
    graph.query("RETURN 1")
    graph.insert(X[3:6], frame)
    graph.set_properties({name: column[:1] for name, column in ARROW_COLUMNS.items()}, [2])
    for name, column in ARROW_COLUMNS.items():
        found = graph.query(f"MATCH (a:Point) WHERE a.`{name}` = $value RETURN a.id", {"value": column[0]})
        assert {0, 2, 3} <= set(found["a.id"]) <= {0, 2, 3, 5}, name
    assert graph.query("MATCH (a:Point) WHERE a.`decimal` < 0 RETURN a.`decimal`").iloc[0, 0] == Decimal("-1.5")
    assert graph.query("MATCH (a:Point {id: 0}) RETURN a").iloc[0, 0]["decimal"] == Decimal("-1.5")
    assert_fresh(graph)
