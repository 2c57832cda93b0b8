"""Changes, transactions, and what a caller cannot damage."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import graphmanifold as gm
from graphmanifold.errors import InputError, UnknownIdError
from tests.reference import awkward_points, edges_of, rows_of

X = awkward_points("lattice", 30, 2)


@pytest.fixture(params=["memory", "sqlite", "ladybug"])
def graph(request, tmp_path):
    makers = {"memory": gm.MemoryStore, "sqlite": lambda: gm.SQLiteStore(tmp_path / "g.db"), "ladybug": gm.LadybugStore}
    with gm.NeighborhoodGraph(X, gm.KNN(3), properties={"p": np.arange(30)}, store=makers[request.param]()) as graph:
        yield graph


def state(graph):
    views = graph.neighborhoods(), graph.lengths(), graph.weights(), graph.laplacian(), graph.reconstruction_weights()
    tables = graph.ids, graph.labels, graph.points, graph.properties.to_numpy(), graph.geodesics.matrix()
    return [rows_of(view) for view in views], [table.tolist() for table in tables], repr(graph)


@given(
    st.sampled_from([gm.KNN(3), gm.KNN(2, mutual=True), gm.Epsilon(0.15), gm.Epsilon(), gm.KMST(2)]),
    st.sampled_from([np.asarray, sparse.csr_array]),
    st.lists(st.sampled_from(["insert", "delete", "clear"]), min_size=1, max_size=6),
    st.integers(0, 999),
)
def test_a_changed_graph_equals_a_fresh_build(builder, form, steps, seed):
    random, graph = np.random.default_rng(seed), gm.NeighborhoodGraph(form(X), builder)
    every, living = X, np.arange(len(X))
    for step in steps:
        if step == "insert":
            new = awkward_points("lattice", random.integers(1, 20), 2, random.integers(99))
            ids = graph.insert(new, {"id": len(every) + np.arange(len(new))})
            assert ids.tolist() == graph.properties["id"][ids].tolist() == [len(every) + i for i in range(len(new))]
            every, living = np.r_[every, new], np.r_[living, ids]
        else:
            gone = random.random(len(living)) < (0.4 if step == "delete" else 1)
            graph.delete(random.permutation(living[gone]))
            living = living[~gone]
        assert graph.ids.tolist() == graph.labels.tolist() == living.tolist()
        assert graph.rows(living).tolist() == list(range(len(living)))
        if len(living):
            fresh = gm.NeighborhoodGraph(every[living], builder)
            assert rows_of(graph.neighborhoods()) == rows_of(fresh.neighborhoods())
            assert edges_of(graph) == [(length, living[u], living[v]) for length, u, v in edges_of(fresh)]
            assert rows_of(graph.weights()) == rows_of(fresh.weights())


def test_an_emptied_graph_can_be_read(graph):
    graph.delete(graph.ids)
    assert state(graph)[:2] == ([[]] * 5, [[]] * 5)
    assert "0 vertices, 0 edges, 0 components" in repr(graph)


def test_an_insert_widens_the_points():
    graph = gm.NeighborhoodGraph(np.array([[0], [200]], np.uint8), gm.KNN(1))
    graph.insert([[-0.1]])
    graph.insert(sparse.csr_array([[300]]))
    assert graph.points.ravel().tolist() == [0, 200, -0.1, 300]


def test_a_sparse_graph_takes_dense_rows_of_any_dtype():
    graph = gm.NeighborhoodGraph(sparse.csr_array([[0], [2]]), gm.KNN(1))
    graph.insert(np.array([[0.5]], np.float16))
    assert graph.points.toarray().ravel().tolist() == [0, 2, 0.5]


@pytest.mark.parametrize("ids", [[3, 4], (4, 3, 3), {3, 4}, range(3, 5), np.uint8([3, 4]), pd.Series([3, 4], [7, 8])])
def test_ids_in_any_container(graph, ids):
    graph.delete(ids)
    assert set(range(30)) - set(graph.ids) == {3, 4}


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_rollback_restores_all_but_the_next_id(graph, error):
    before = state(graph)
    with pytest.raises(error), graph.transaction():
        new = graph.insert(X[:2] + 5)
        graph.delete([0, 1, 2])
        assert len(graph) == 29
        assert graph.neighbors(new[0])[0] == new[1]
        raise error
    assert state(graph) == before
    for each in copy.deepcopy(graph), graph.with_builder(gm.KNN(1)), graph:
        assert each.insert(X[:1]).tolist() == [32]


def test_an_inner_rollback_keeps_the_outer_changes(graph):
    with graph.transaction():
        graph.delete(0)
        with pytest.raises(UnknownIdError), graph.transaction():
            graph.delete(1)
            graph.delete(0)
        graph.delete(2)
    assert graph.ids[:2].tolist() == [1, 3]


def test_the_id_of_a_deleted_last_vertex_is_not_given_again(graph):
    graph.delete(29)
    assert pickle.loads(pickle.dumps(graph)).insert(X[:1]).tolist() == graph.insert(X[:1]).tolist() == [30]


def test_inserts_from_several_threads(graph):
    with ThreadPoolExecutor(3) as pool:
        ids = np.concatenate(list(pool.map(graph.insert, X[:9, None] + 7)))
    assert np.array_equal(graph.points[ids], X[:9] + 7)
    assert edges_of(graph) == edges_of(gm.NeighborhoodGraph(graph.points, gm.KNN(3)))


@pytest.mark.parametrize(
    "method, arguments, message",
    [
        ("insert", [[[1, 2, 3]]], "3 columns.*have 2"),
        ("insert", [[[1, 2], [np.nan, 0]]], "row 1, column 0"),
        ("insert", [[["a", "b"]]], "real numbers"),
        ("insert", [[1, 2]], "reshape"),
        ("insert", [X[:2], {"p": [1]}], "properties"),
        ("delete", [[1, 30, -1]], "ids -1 and 30"),
        ("delete", [[1.5]], "integers"),
        ("delete", [np.ones(30, bool)], "mask"),
        ("delete", ["a"], "labels"),
        ("neighbors", [99], "id 99"),
        ("neighbors", [[1, 2]], "one id"),
        ("rows", [None], "integers"),
        ("within_hops", [0, -1], "hops must be"),
        ("subgraph", [[0, 99]], "id 99"),
        ("select", [{"q": 1}], "no property 'q'"),
        ("select", ["p > 3"], "where must be"),
        ("select", [lambda frame: frame["p"]], "boolean"),
        ("select", [lambda frame: frame["p"][::-1] > 3], "order"),
        ("set_properties", [{"p": [1, 2]}], "2 rows"),
        ("set_properties", [{"p": [1, 2]}, [3, 3]], "repeats"),
        ("set_properties", [{"p": 1}, 99], "id 99"),
        ("set_properties", [np.ones((30, 2))], "dict of columns"),
        ("with_builder", [gm.KNN], "builder must be"),
        ("with_builder", [gm.KNN(-1)], "k must be"),
    ],
)
def test_a_refusal_changes_nothing(graph, method, arguments, message):
    before = state(graph)
    with pytest.raises(InputError, match=message):
        getattr(graph, method)(*arguments)
    assert state(graph) == before
    assert graph.insert(X[:1]).tolist() == [30]


@pytest.mark.parametrize(
    "name, value", [("builder", 10), ("n_jobs", 0), ("n_jobs", 1.5), ("store", "a.db"), ("metric_params", 3)]
)
def test_bad_parameters(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        gm.NeighborhoodGraph(X, **{"builder": gm.KNN(3), name: value})


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_the_input_is_not_shared(form):
    points, builder, properties = form(X.copy()), gm.KNN(3), pd.DataFrame({"p": np.arange(30)})
    graph = gm.NeighborhoodGraph(points, builder, properties=properties)
    before = state(graph)
    points[:], builder.k, properties.loc[0, "p"] = 0, 1, 9
    assert state(graph) == before


def test_what_is_returned_is_not_shared(graph):
    inserted = graph.insert(X[:1], {"p": [30]})
    before = state(graph)
    views = graph.neighborhoods(), graph.lengths(), graph.weights(), graph.laplacian(), graph.reconstruction_weights()
    for view in views:
        view.sort_indices()
        view.data[:] = view.indices[:] = view.indptr[:] = 0
    for array in *graph.edges(), graph.neighbors(0), graph.geodesics.matrix(), inserted:
        array[:] = 0
    properties, builder = graph.properties, graph.builder
    properties.iloc[0, 0], builder.k = 9, 1
    for array in graph.ids, graph.points:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.setflags(write=True)
    assert state(graph) == before


def test_sparse_points_are_not_shared():
    matrix = sparse.csr_array(X)
    graph = gm.NeighborhoodGraph(matrix, gm.KNN(3))
    matrix.data[:] = graph.points.data[:] = 0
    assert np.array_equal(graph.points.toarray(), X)


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g)), lambda g: g.with_builder(g.builder)],
)
def test_a_copy_is_equal_and_apart(graph, duplicate):
    graph.delete([0, 5])
    before, other = state(graph), duplicate(graph)
    assert state(other) == before
    other.delete(1)
    assert state(graph) == before


def test_leaving_a_with_block_closes_the_store():
    class Store(gm.MemoryStore):
        closed = False

        def close(self):
            self.closed = True

    with gm.NeighborhoodGraph(X, gm.KNN(3), store=(store := Store())):
        assert not store.closed
    assert store.closed


@given(st.sampled_from([gm.KNN(3), gm.KNN(3, mutual=True), gm.KMST(2)]), st.integers(0, 999))
def test_neighbors_under_an_overlay_are_those_of_the_folded_graph(builder, seed):
    random, graph = np.random.default_rng(seed), gm.NeighborhoodGraph(awkward_points("lattice", 150, 2), builder)
    for step in range(6):
        graph.insert(X[random.integers(30)][None])
        graph.delete(random.choice(graph.ids[-4:] if step % 3 else graph.ids))
    ids = [*graph.ids[::9], *graph.ids[-3:], *graph.neighbors(graph.ids[-1])]
    found, edges = [graph.neighbors(id).tolist() for id in ids], edges_of(graph)
    for id, ends in zip(ids, found, strict=True):
        assert ends == [end for _, end in sorted((length, u + v - id) for length, u, v in edges if id in (u, v))]


def test_hops_agree_with_networkx(graph):
    graph.delete([0, 7])
    network = nx.Graph(zip(*graph.edges()[:2], strict=True))
    for hops in 0, 1, 2, 10**9:
        expected = nx.multi_source_dijkstra_path_length(network, {3, 20}, hops)
        assert graph.within_hops([20, 3], hops).tolist() == sorted(expected)


def test_a_subgraph_keeps_ids_properties_and_the_edges_among_them(graph):
    graph.delete(2)
    ids = graph.select(lambda frame: frame["p"] % 2 == 0)
    part = graph.subgraph(ids[::-1])
    assert part.ids.tolist() == part.properties["p"].tolist() == [0, *range(4, 30, 2)]
    assert edges_of(part) == [edge for edge in edges_of(graph) if not (edge[1] % 2 or edge[2] % 2)] != []
    assert part.builder is None and np.array_equal(part.points, X[ids])
    assert part.with_builder(gm.KNN(2)).insert(X[:1]).tolist() == [30]


@pytest.mark.parametrize("batch", [[], X[:0], pd.DataFrame(X[:0])], ids=["list", "array", "frame"])
def test_an_empty_batch_changes_nothing(batch):
    graph = gm.NeighborhoodGraph(X[:30], gm.KNN(3))
    graph.delete(0)
    before = graph.frozen()
    assert graph.insert(batch, {"p": 1}).tolist() == []
    assert graph.frozen() is before and not len(graph.last_change.deleted)
