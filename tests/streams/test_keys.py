"""Labels as keys, moves, masks, dropped properties and `last_change`."""

import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphmanifold as gm
from graphmanifold._state import Snapshot, labels, version
from graphmanifold.errors import InputError, UnknownIdError, UnsupportedError
from tests.streams.probes import BUILDERS, assert_fresh, assert_geodesics, counting

X = np.random.default_rng(0).normal(size=(600, 2))
N = 40
INDEXES = {
    "text": pd.Index([f"it's {row}" for row in range(N)]),
    "int32": pd.Index(np.arange(N, dtype=np.int32)[::-1] * 7),
    "huge": pd.Index(2**63 + np.arange(N, dtype=np.uint64)),
    "floats": pd.Index([np.nan, *np.arange(1, N) / 3]),
    "times": pd.date_range("2024-01-01", periods=N, freq="h", tz="Europe/Zurich"),
    "periods": pd.period_range("2024-01", periods=N, freq="M"),
    "intervals": pd.interval_range(0, N),
    "categories": pd.CategoricalIndex([f"c{row}" for row in range(N)]),
    "levels": pd.MultiIndex.from_product([["a", "b"], range(N // 2)]),
    "mixed": pd.Index([*range(N - 3), "0", (1, 2), 0.5], tupleize_cols=False),
}


def airports():
    frame = pd.DataFrame({"x": [0, 1, 3, 7], "y": 0}, ["JFK", "LAX", "ORD", "SFO"])
    return gm.NeighborhoodGraph(frame, gm.KNN(1), properties={"runways": [4, 4, 8, 4], "open": True})


def without_folding():
    return mock.patch.object(Snapshot, "after", side_effect=AssertionError("a pass over the graph"))


@pytest.mark.parametrize("name", INDEXES)
def test_labels_of_any_type_are_found_among_old_and_new_vertices(name):
    index = INDEXES[name]
    frame = pd.DataFrame(X[:N], index)
    graph = gm.NeighborhoodGraph(frame.iloc[:-3], gm.KNN(2))
    assert graph.find(index[0]) == 0
    for row in range(N - 3, N):
        assert graph.upsert(frame.iloc[[row, 5]]).tolist() == [row, 5]
    graph.delete(1)
    for wanted in index[2:], list(index[2:]), iter(index[2:]), index[2:].to_numpy():
        assert graph.find(wanted).tolist() == list(range(2, N))
    assert graph.find([index[0], index[-1], index[0]]).tolist() == [0, N - 1, 0]
    assert graph.find([]).shape == (0,)
    for unknown in index[1], "2025", -5, None if name != "floats" else "nan", ("a",):
        with pytest.raises(UnknownIdError, match="no vertex with label"):
            graph.find([unknown])


def test_text_names_one_moment():
    graph = gm.NeighborhoodGraph(pd.DataFrame(X[:N], INDEXES["times"]), gm.KNN(1))
    assert graph.find(["2024-01-02", "2024-01-01 03:00", "2024-01-01T03:00Z"]).tolist() == [24, 3, 4]


def test_a_repeated_label_is_refused_only_while_it_repeats():
    graph = gm.NeighborhoodGraph(pd.DataFrame(X[:4], ["a", "b", "a", "c"]), gm.KNN(1))
    graph.insert(pd.DataFrame(X[4:5], ["b"]))
    assert graph.find("c") == 3
    for label in "ab":
        with pytest.raises(InputError, match=f"repeats label '{label}'"):
            graph.find(["c", label])
        with pytest.raises(InputError, match=f"repeats label '{label}'"):
            graph.upsert(pd.DataFrame(X[:1], [label]))
    graph.delete([0, 1])
    assert graph.find(["a", "b"]).tolist() == [2, 4]


def test_the_index_of_labels_stays_small_in_a_stream(monkeypatch):
    monkeypatch.setattr(version, "MOST_PENDING", 16)
    graph = gm.NeighborhoodGraph(X[:100], gm.KNN(2))
    for step in range(250):
        (id,) = graph.insert(X[100 + step :][:1])
        graph.delete(graph.ids[0])
        if step < 200:
            assert graph.find(id) == id
            tables = graph._history.version._labels.tables
            assert len(tables) <= 3 and sum(len(table.ids) for table in tables) < 130
    assert graph._history.version._labels is None
    assert np.array_equal(graph.find(graph.labels), graph.ids)


def test_keys_and_the_last_change_take_no_pass_over_the_graph():
    frame = pd.DataFrame(X, [f"p{row}" for row in range(len(X))])
    graph = gm.NeighborhoodGraph(frame[:-2], gm.KNN(3))
    graph.find("p0")
    graph.insert(frame[-2:-1])
    with without_folding(), mock.patch.object(labels, "LabelTable", wraps=labels.LabelTable) as tables:
        graph.set_edge_properties({"kind": "road"}, 7, graph.neighbors(7)[0])
        with graph.transaction():
            graph.insert(frame[-1:])
            graph.delete(graph.find("p5"))
        change = graph.last_change
        assert repr(change).startswith("Change(1 inserted, 1 deleted, ") and len(change.removed_edges.u) >= 3
        ids = graph.find(["p599", "p3", "p598"])
        graph.set_properties(pd.DataFrame({"seen": [1, 2, 3]}, ["p3", "p598", "p599"]), ids)
    assert all(len(call.args[0]) <= 2 for call in tables.call_args_list)
    assert graph.properties["seen"].dropna().to_dict() == {"p3": 1, "p598": 2, "p599": 3}


def test_the_last_change_of_a_transaction_with_reads_inside():
    graph = airports()
    with graph.transaction():
        graph.move([0, 1], [[9, 0], [2, 0]])
        graph.edges()
        graph.move(1, [1, 0])
        graph.delete(2)
    assert repr(graph.last_change) == "Change(0 inserted, 1 deleted, 1 moved, 2 edges added, 3 removed)"
    assert graph.last_change.moved.tolist() == [0]


def test_upsert_keeps_ids_and_the_properties_that_it_leaves_out():
    graph = airports()
    frame = pd.DataFrame({"y": [0, 0.5], "x": [20, 6]}, ["ZRH", "JFK"])
    assert graph.upsert(frame, pd.DataFrame({"runways": [5, 3]}, ["JFK", "ZRH"])).tolist() == [4, 0]
    assert graph.points.tolist() == [[6, 0.5], [1, 0], [3, 0], [7, 0], [20, 0]]
    assert graph.properties["runways"].to_dict() == {"JFK": 5, "LAX": 4, "ORD": 8, "SFO": 4, "ZRH": 3}
    assert graph.properties["open"].isna().tolist() == [False] * 4 + [True]
    assert graph.frozen().revision == 1 and graph.last_change.moved.tolist() == [0]
    assert graph.upsert(pd.Series({"x": 2, "y": 2}, name="LAX")).tolist() == [1]
    assert graph.upsert([[4, 4]], pd.DataFrame({"runways": [1]}, ["ORD"])).tolist() == [2]
    assert graph.upsert(frame[:0]).tolist() == []
    assert_fresh(graph)


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_moves_among_ties_are_updates_and_equal_a_fresh_build(builder):
    random = np.random.default_rng(0)
    graph = gm.NeighborhoodGraph(random.integers(0, 12, (60, 2)), builder)
    earlier = graph.frozen()
    points = earlier.vertices.points.copy()
    for _ in range(12):
        with counting() as counts:
            graph.move(random.choice(graph.ids), random.integers(0, 12, 2))
        assert_fresh(graph)
        assert_geodesics(graph)
        assert not counts["rebuilds"] or isinstance(builder, gm.KVertexConnected)
    assert np.array_equal(earlier.vertices.points, points)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("form", [np.float32, sparse.csr_array])
def test_moves_of_wide_and_sparse_points_survive_a_file(metric, form, tmp_path):
    wide = np.random.default_rng(1).integers(0, 3, (70, 30))
    graph = gm.NeighborhoodGraph(form(wide[:60]), gm.KNN(3), metric=metric, store=gm.SQLiteStore(tmp_path / "g.db"))
    for row in range(60, 70):
        graph.move([row % 4], wide[[row]] + 0.1)
        assert graph.last_change.moved.tolist() == [row % 4]
    assert_fresh(graph)
    graph.close()
    with gm.NeighborhoodGraph.open(tmp_path / "g.db") as again:
        assert again.frozen().arcs == graph.frozen().arcs
        assert np.array_equal(sparse.csr_array(again.points)[[1]].toarray(), wide[[69]] + 0.1)


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda g: g.move([9], [[0, 0]]), UnknownIdError, "id 9"),
        (lambda g: g.move([1, 1], [[0, 0], [1, 1]]), InputError, "repeats id 1"),
        (lambda g: g.move([0, 1], [[0, 0]]), InputError, "1 rows, but there are 2 ids"),
        (lambda g: g.move([0], [[0, np.nan]]), InputError, "row 0, column 1"),
        (lambda g: g.move([0], [[0, 0, 0]]), InputError, "3 columns"),
        (lambda g: g.move(["JFK"], [[0, 0]]), InputError, "graph.find"),
        (lambda g: g.upsert([[0, 0]]), InputError, "no labels"),
        (lambda g: g.upsert(pd.DataFrame({"x": [1, 2], "y": 0}, ["A", "A"])), InputError, "repeats label 'A'"),
        (lambda g: g.upsert(pd.DataFrame({"x": [1], "y": 0}, ["JFK"]), {"a": [1, 2]}), InputError, "2 rows"),
        (lambda g: g.find([["JFK"], ["LAX"]]), InputError, "cannot be a label"),
        (lambda g: g.drop_properties(["open", "gates"]), InputError, "'gates'"),
        (lambda g: g.subgraph([True, False]), InputError, "each of the 4 vertices"),
        (lambda g: g.subgraph(pd.Series([True] * 4)), InputError, "lacks labels 'JFK'"),
        (lambda g: g.subgraph([0, 1]).move(0, [1, 1]), UnsupportedError, "builder"),
    ],
)
def test_bad_input_changes_nothing(call, error, message):
    graph = airports()
    before = graph.frozen()
    with pytest.raises(error, match=message):
        call(graph)
    assert graph.frozen() is before


def test_precomputed_distances_cannot_move():
    graph = gm.NeighborhoodGraph([[0, 1], [1, 0]], gm.KNN(1), metric="precomputed")
    with pytest.raises(UnsupportedError, match="precomputed"):
        graph.move(0, [0, 2])


def test_subgraph_takes_a_mask():
    graph = airports()
    graph.delete(0)
    mask = graph.properties["runways"] < 5
    missing = pd.array([True, None, True])
    for form in mask, mask[::-1][["ORD", "LAX", "SFO"]], mask.tolist(), mask.to_numpy(), missing:
        assert graph.subgraph(form).ids.tolist() == [1, 3]


@pytest.mark.parametrize("is_read_between", [False, True])
def test_a_dropped_property_returns_without_its_values_or_its_type(is_read_between):
    graph = airports()
    steps = [
        lambda: graph.drop_properties("runways"),
        lambda: graph.insert([[9, 0]], {"open": False}),
        lambda: graph.set_properties({"runways": 0.5}, [1]),
    ]
    first = graph.frozen()
    with mock.patch.object(gm.MemoryStore, "commit") as commit:
        for step in steps:
            step()
            if is_read_between:
                graph.frozen()
    replayed = first.after([call.args[0][0] for call in commit.call_args_list]).vertices.properties
    for frame in graph.properties, replayed, pickle.loads(pickle.dumps(graph)).properties:
        assert frame.dtypes.to_dict() == {"open": bool, "runways": float} and list(frame) == ["open", "runways"]
        assert frame["runways"].dropna().to_dict() == {"LAX": 0.5}
