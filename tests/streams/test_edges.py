"""The properties of edges, and graphs from which edges were removed."""

import pickle

import pandas as pd
import pytest

import graphmanifold as gm
from graphmanifold.errors import InputError, UnknownIdError
from graphmanifold.stores import log
from tests.streams.probes import BUILDERS, counting

X, _ = gm.datasets.swiss_roll(240)


def chain():
    """The edges are (0, 1), (1, 2) and (2, 3)."""
    graph = gm.NeighborhoodGraph([[0], [2], [6], [12]], gm.KMST(1))
    graph.set_edge_properties({"rank": [1, 2, 3]})
    return graph


def values(graph, name="rank"):
    return graph.edge_properties[name].dropna().to_dict()


def pairs_of(u, v, *_):
    return set(zip(u.tolist(), v.tolist(), strict=True))


def test_a_graph_without_edge_properties_has_a_frame_without_columns():
    frame = gm.NeighborhoodGraph.from_edges([5, 2**62], [1, 5]).edge_properties
    assert frame.index.tolist() == [(1, 5), (5, 2**62)] and frame.index.names == ["u", "v"] and frame.shape == (2, 0)


def test_huge_ids_name_edges():
    graph = gm.NeighborhoodGraph.from_edges([2**62, 2**32, 1], [1, 0, 0])
    graph.set_edge_properties({"rank": [3, 2]}, [1, 0], [2**62, 2**32])
    assert values(graph) == {(0, 2**32): 2, (1, 2**62): 3}


def test_values_are_matched_by_pair_or_by_position():
    graph = chain()
    backwards = pd.MultiIndex.from_tuples([(3, 2), (0, 1)])
    graph.set_edge_properties(pd.DataFrame({"rank": [30, 10]}, backwards))
    graph.set_edge_properties({"a": pd.Series(["x", "y"], backwards)}, [1, 2], [0, 3])
    table = pd.DataFrame({"u": [2, 1], "v": [3, 2], "b": [True, False]}, [7, 4])
    graph.set_edge_properties(table[["b"]], table["u"], table["v"])
    assert values(graph) == {(0, 1): 10, (1, 2): 2, (2, 3): 30}
    assert values(graph, "a") == {(0, 1): "y", (2, 3): "x"}
    assert values(graph, "b") == {(1, 2): False, (2, 3): True}
    graph.set_edge_properties(graph.edge_properties[["rank"]][::-1].astype(str))
    own = graph.edge_properties
    own.iloc[0, 0] = "not the graph's"
    assert values(graph) == {(0, 1): "10", (1, 2): "2", (2, 3): "30"}


@pytest.mark.parametrize("is_read_between", [False, True])
def test_an_edge_that_goes_and_returns_has_no_values(is_read_between):
    graph = chain()
    with graph.transaction():
        between = graph.insert([[4]])
        if is_read_between:
            graph.frozen()
        graph.delete(between)
        graph.move(3, [20])
    assert graph.edge_properties.index.tolist() == [(0, 1), (1, 2), (2, 3)]
    assert values(graph) == {(0, 1): 1, (2, 3): 3} and graph.edge_properties["rank"].dtype == "Int64"


def test_values_follow_into_derived_graphs():
    graph = chain()
    assert values(graph.subgraph([1, 2, 3])) == {(1, 2): 2, (2, 3): 3}
    assert values(graph.with_builder(gm.Epsilon(4.0))) == {(0, 1): 1, (1, 2): 2}
    assert values(pickle.loads(pickle.dumps(graph))) == values(graph)
    curated = graph.without_edges(2, 1)
    assert values(curated) == values(curated.with_builder(gm.KNN(3), restore_edges=True)) == {(0, 1): 1, (2, 3): 3}


@pytest.mark.parametrize(
    "arguments, error, message",
    [
        (({"a": 1}, 0, 2), InputError, "no edge between the ids 0 and 2"),
        (({"a": 1}, 1, 1), InputError, "no edge between the ids 1 and 1"),
        (({"a": 1}, 0, 9), UnknownIdError, "id 9"),
        (({"a": 1}, [0, 1], [1, 0]), InputError, "more than once"),
        (({"a": 1}, [0, 1], [1]), InputError, "same length"),
        (({"a": 1}, [0]), InputError, "both u and v"),
        (({"a": [1, 2]},), InputError, "2 rows, but there are 3 edges"),
        ((pd.DataFrame({"a": [1, 2, 3]}, list("xyz")),), InputError, "pairs of ids"),
        ((pd.Series([1], pd.MultiIndex.from_tuples([(0, 1)])), 1, 2), InputError, "no row for the edge"),
        (([1, 2, 3],), InputError, "DataFrame or a dict"),
    ],
)
def test_a_bad_edit_changes_nothing(arguments, error, message):
    graph = chain()
    before = graph.frozen()
    with pytest.raises(error, match=message):
        graph.set_edge_properties(*arguments)
    assert graph.frozen() is before


def test_only_a_known_property_is_dropped():
    graph = chain()
    graph.drop_edge_properties(["rank"])
    assert graph.frozen().edge_properties is None
    with pytest.raises(InputError, match="'rank'"):
        graph.drop_edge_properties("rank")


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_a_curated_graph_is_updated_and_is_a_fresh_build_less_its_pairs(builder):
    graph = gm.NeighborhoodGraph(X[:100] / 4, builder)
    u, v, _ = graph.edges()
    graph = graph.without_edges(u[:20:2], v[:20:2]).without_edges(v[21], u[21])
    removed = pairs_of(u[:20:2], v[:20:2]) | {(u[21], v[21])}
    with counting() as counts:
        graph.insert(X[u[:1]] / 4 + 0.01)
        graph.move(v[2], X[v[2]] / 4 + 0.01)
        graph.delete(u[21])
    assert counts["updates"] >= 3
    assert pairs_of(*graph.removed_pairs) == {pair for pair in removed if u[21] not in pair}
    uncut = pairs_of(*graph.with_builder(builder, restore_edges=True).edges())
    assert uncut & removed and pairs_of(*graph.edges()) == uncut - removed
    assert graph.with_builder(builder).frozen().arcs == graph.frozen().arcs


@pytest.mark.parametrize("least_log", [0, log.LEAST_LOG], ids=["compacted", "logged"])
def test_a_file_keeps_edge_properties_and_removed_pairs(least_log, tmp_path, monkeypatch):
    monkeypatch.setattr(log, "LEAST_LOG", least_log)
    with chain().without_edges(0, 1, store=gm.SQLiteStore(tmp_path / "g.db")) as graph:
        graph.set_edge_properties({"when": pd.Timestamp("2024-01-01", tz="UTC"), "gone": 1}, 2, 3)
        graph.drop_edge_properties("gone")
        graph.insert([[4]])
    with gm.NeighborhoodGraph.open(tmp_path / "g.db") as again:
        pd.testing.assert_frame_equal(again.edge_properties, graph.edge_properties)
        again.delete(4)
        assert pairs_of(*again.edges()) == {(1, 2), (2, 3)} and values(again) == {(2, 3): 3}
