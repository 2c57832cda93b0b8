"""Moves, dropped properties and the properties of edges, on the graph's copy and in a user's database."""

from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import graphmanifold as gm
from graphmanifold.errors import StoreError
from tests.stores.probes import X, assert_shown, connect, listed, small

pytest.importorskip("ladybug")

STORES = {"copy": gm.MemoryStore, "shared": lambda: gm.LadybugStore(connect())}


def assert_edges_shown(graph):
    """Both arcs of an edge have its values."""
    arcs = graph.query("MATCH (a)-[r:NEIGHBOR]->(b) RETURN a.id, b.id, r.*").to_numpy(object)
    expected = graph.edge_properties.loc[[tuple(sorted(ends)) for ends in arcs[:, :2]]]
    assert arcs.shape == (len(graph.frozen().arcs), 3 + expected.shape[1])
    for position, (name, column) in enumerate(expected.items(), 3):
        assert listed(pd.Series(arcs[:, position])) == listed(column), name


def change(graph, random):
    u, v, _ = graph.edges()
    some = random.choice(len(u), 4, replace=False)
    id = graph.ids[-1 - random.integers(4)]
    point = random.normal(size=(1, 2))
    steps = [
        lambda: graph.insert(point, {"p": [7]}),
        lambda: graph.delete(id),
        lambda: graph.move([id], point),
        lambda: graph.upsert(pd.DataFrame(np.r_[point, -point], [graph.labels[-1], 99 + graph.ids[-1]]), {"p": [1, 2]}),
        lambda: graph.set_properties({"q": 0.5}, [id]),
        lambda: graph.drop_properties(list(graph.properties)[:1]),
        lambda: graph.set_edge_properties({"toll": some}, u[some], v[some]),
        lambda: graph.set_edge_properties({"toll": some + 1}, v[some], u[some]),
        lambda: graph.set_edge_properties({"kind": ["road", None, "it's", "rail"]}, u[some], v[some]),
        lambda: graph.drop_edge_properties(list(graph.edge_properties)[1:]),
    ]
    steps[random.integers(len(steps))]()


@pytest.mark.parametrize("make_store", STORES.values(), ids=STORES)
def test_any_changes_are_shown(make_store, seed=0):
    random = np.random.default_rng(seed)
    graph = small(make_store(), 12, properties={"p": np.arange(12)})
    for turn in range(10):
        with suppress(ZeroDivisionError), graph.transaction():
            for _ in range(random.integers(1, 5)):
                change(graph, random)
            if turn % 4 == 3:
                assert_edges_shown(graph)
                raise ZeroDivisionError
        assert_shown(graph, *graph.properties)
        assert graph.query("MATCH (a:Point) RETURN a.*").shape[1] == 3 + graph.properties.shape[1]
        assert_edges_shown(graph)


@pytest.mark.parametrize("arcs_per_statement", [0, 10_000], ids=["one by one", "in bulk"])
@pytest.mark.parametrize("make_store", STORES.values(), ids=STORES)
def test_edges_take_every_type_and_any_name(make_store, arcs_per_statement, monkeypatch):
    monkeypatch.setattr("graphmanifold.stores.cypher.arcs._ARCS_PER_STATEMENT", arcs_per_statement)
    days = pd.to_datetime(["2020-01-01 12:00", None, "1960-06-01 01:00"])
    values = {"length": [2**60 + 1, 0, 1], "From": [True, False, True], "to": days, "_id": days - days[0]}
    values |= {"a`b": days.tz_localize("Asia/Tokyo"), "id": ["'", None, "}) DELETE r //"]}
    graph = small(make_store(), 8)
    u, v, _ = graph.edges()
    graph.set_edge_properties(values, u[:3], v[:3])
    assert_edges_shown(graph)
    graph.set_edge_properties(values, u[2:5], v[2:5])
    graph.move(u[:1], X[u[:1]] + 0.01)
    assert_edges_shown(graph)
    graph.set_edge_properties({"price": [Decimal("-1.5"), None, Decimal("2.25")]}, u[:3], v[:3])
    graph.set_edge_properties({"length": [0.5]}, u[:1], v[:1])
    assert_edges_shown(graph)
    assert graph.query("MATCH ()-[r]->() RETURN min(r.length_2), min(r.length) > 0").iloc[0].tolist() == [0, True]


def test_a_move_keeps_the_users_relationships_and_a_dropped_name_is_free_again():
    graph = small(gm.LadybugStore(connection := connect()), properties={"age": 1, "Age": 2})
    connection.execute("CREATE REL TABLE KNOWS(FROM Point TO Point)")
    connection.execute("MATCH (a:Point {id: 3}), (b:Point {id: 4}) CREATE (a)-[:KNOWS]->(b)")
    graph.upsert(pd.DataFrame([[9.0, 9.0], [8.0, 8.0]], [3, 77]))
    graph.drop_properties("age")
    graph.set_edge_properties({"toll": 1}, [3], [30])
    found = graph.query("MATCH (a)-[:KNOWS]->(b) RETURN a.coordinates[1], a.Age, b.id")
    assert found.to_numpy().tolist() == [[9, 2, 4]]


def test_the_values_of_edges_outlast_a_failed_commit_and_a_restart():
    graph = small(gm.LadybugStore(connection := connect()))
    u, v, _ = graph.edges()
    graph.set_edge_properties({"toll": u}, u, v)
    connection.execute("CREATE (:Point {id: 30})")
    with pytest.raises(StoreError), graph.transaction():
        graph.set_edge_properties({"toll": -1}, u, v)
        graph.insert(X[30:31])
    for _ in range(2):
        graph.move([0], graph.points[:1] + 0.01)
        assert_edges_shown(graph)
        graph.close()
        graph = gm.NeighborhoodGraph.open(gm.LadybugStore(connection))
