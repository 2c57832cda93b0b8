"""The updaters on long runs and on every kind of input, against a fresh build."""

import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold._search.dynamic import DynamicPoints
from tests import reference
from tests.builders.definitions import SHAPES, shapes
from tests.embedding.samples import tilted
from tests.streams.probes import BUILDERS, assert_fresh, counting, updating_batches

ONE_OF_EACH = [gm.KNN(4), gm.Epsilon(1.0), gm.KMST(2), gm.KVertexConnected(3), gm.AdaptiveK(3), gm.PrunedKNN(8)]
each_kind = pytest.mark.parametrize("builder", ONE_OF_EACH, ids=repr)


def churn(graph, more, every=1, sizes=(1, 1, 3)):
    """Insert all of `more`, with as many random deletes. Return the counts of the paths that were taken."""
    random, at, step = np.random.default_rng(0), 0, 0
    with updating_batches(), counting() as counts:
        while at < more.shape[0]:
            size, step = int(random.choice(sizes)), step + 1
            graph.insert(more[at : at + size])
            graph.delete(random.choice(graph.ids, size, replace=False))
            at += size
            if step % every == 0:
                assert_fresh(graph)
    assert_fresh(graph)
    return counts


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_awkward_shapes(builder):
    for shape in SHAPES:
        X = shapes(80, seed=3)[shape]
        counts = churn(gm.NeighborhoodGraph(X[:60], builder), X[60:], every=2)
        assert counts["updates"] > counts["rebuilds"], shape


@each_kind
def test_a_drifting_window_outlives_its_index_and_its_updater(builder):
    X = np.random.default_rng(0).normal(size=(500, 2)) + np.arange(500)[:, None] / 30
    graph = gm.NeighborhoodGraph(X[:100], builder)
    with (
        counting() as counts,
        mock.patch.object(DynamicPoints, "__init__", autospec=True, side_effect=DynamicPoints.__init__) as started,
        mock.patch.object(DynamicPoints, "_index", autospec=True, side_effect=DynamicPoints._index) as indexed,
    ):
        for step in range(100, 500):
            graph.insert(X[step : step + 1])
            graph.delete(graph.ids[:1])
            if step % 20 == 0:
                assert_fresh(graph)
    assert counts["updates"] > 750
    assert 3 <= started.call_count < indexed.call_count


@pytest.mark.parametrize("builder", [*ONE_OF_EACH, gm.KMST(3), gm.PrunedKNN()], ids=repr)
def test_thousands_of_points_with_a_far_cluster(builder):
    X = gm.datasets.swiss_roll(3100, noise=0.3)[0]
    X[::3] += 200
    counts = churn(gm.NeighborhoodGraph(X[:3000], builder), X[3000:], every=8, sizes=(1, 1, 1, 10))
    assert counts["updates"] > 3 * counts["rebuilds"]


@each_kind
@pytest.mark.parametrize("form", ["wide", "wide on a tree", "sparse", "sparse into dense", "dense into sparse"])
def test_many_columns(builder, form):
    random = np.random.default_rng(0)
    if form.startswith("wide"):
        n, width = (2500, 6) if "tree" in form else (150, 100)
        X = tilted(random.random((n, 2)) * n**0.5 * 0.7, width)
        first, more = X[:-20], X[-20:]
        assert gm.NeighborhoodGraph(first, gm.KNN(1)).frozen().points.has_tree == ("tree" in form)
    else:
        X = sparse.random_array((90, 30), density=0.1, rng=random, format="csr")
        first = X[:70].toarray() if form.endswith("dense") else X[:70]
        more = X[70:].toarray() if form.startswith("dense") else X[70:]
    counts = churn(gm.NeighborhoodGraph(first, builder), more, every=5)
    assert counts["updates"] > counts["rebuilds"]


def roots(x, y):
    return float(np.sqrt(np.abs(x - y)).sum())


@each_kind
@pytest.mark.parametrize("metric", ["manhattan", "cosine", "haversine", "canberra", "hamming", roots])
def test_other_metrics(builder, metric):
    X = np.random.default_rng(0).uniform(0.1, 1.5, (44, 2 if metric == "haversine" else 3))
    X = X.round() if metric == "hamming" else X
    counts = churn(gm.NeighborhoodGraph(X[:32], builder, metric=metric), X[32:], every=4)
    assert counts["updates"] > counts["rebuilds"]


@each_kind
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_memory_map_is_read_and_never_written(builder, metric, tmp_path):
    X = np.random.default_rng(0).normal(size=(70, 8))
    np.save(tmp_path / "X.npy", X[:60])
    counts = churn(gm.NeighborhoodGraph(np.load(tmp_path / "X.npy", mmap_mode="r"), builder, metric=metric), X[60:], 3)
    assert counts["updates"] > counts["rebuilds"]
    assert np.array_equal(np.load(tmp_path / "X.npy"), X[:60])


@each_kind
def test_deletes_from_precomputed_distances(builder):
    X = np.random.default_rng(0).integers(0, 9, (50, 2))
    graph = gm.NeighborhoodGraph(cdist(X, X), builder, metric="precomputed")
    with counting() as counts:
        for id in np.random.default_rng(1).permutation(50):
            graph.delete([id])
            assert np.array_equal(graph.points, cdist(X[graph.ids], X[graph.ids]))
            assert_fresh(graph)
    assert counts["updates"] >= 30


@each_kind
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_an_insert_widens_the_points(builder, dtype):
    random = np.random.default_rng(0)
    X, more = (
        random.integers(0, 8, (60, 2)).astype(dtype),
        random.integers(0, 8, (12, 2)) + 1e-9 * random.random((12, 2)),
    )
    graph = gm.NeighborhoodGraph(X[:55], builder)
    assert churn(graph, X[55:])["updates"] and graph.points.dtype == dtype
    assert churn(graph, more)["updates"]
    graph.insert(more[:1])
    assert np.array_equal(graph.points[-1], more[0])


def test_the_result_is_that_of_the_definition():
    X = shapes(90, seed=0)["ties"]
    nearest, trees = gm.NeighborhoodGraph(X[:60], gm.KNN(3)), gm.NeighborhoodGraph(X[:60], gm.KMST(3))
    assert churn(nearest, X[60:], 99)["updates"] and churn(trees, X[60:], 99)["updates"]
    D = reference.distances(nearest.points)
    assert reference.rows_of(nearest.neighborhoods()) == reference.nearest(D, 3)
    assert reference.edges_of(trees) == [(d, *trees.ids[[u, v]]) for d, u, v in reference.spanning_trees(D, 3)]


def test_a_new_point_whose_near_pairs_all_go_to_the_first_trees_gets_a_far_one_in_the_last():
    X = [[5, 11], [4, 0], [6, 23], [8, 6], [10, 23], [24, 16], [23, 1], [10, 28], [0, 18], [8, 20]]
    graph = gm.NeighborhoodGraph(X[:9], gm.KMST(3))
    with counting() as counts:
        graph.insert(X[9:])
    assert counts == {"updates": 1}
    assert reference.edges_of(graph) == reference.spanning_trees(reference.distances(graph.points), 3)


class Shorter(gm.KNN):
    def build(self, points):
        arcs = super().build(points)
        return arcs.where(arcs.lengths < 0.5)


class Rooted(gm.KNN):
    def choose(self, points):
        return self if self.k is not None else Rooted(int(len(points) ** 0.5))


class Renamed(gm.KNN):
    pass


@pytest.mark.parametrize(("builder", "is_updated"), [(Shorter(4), False), (Rooted(None), False), (Renamed(4), True)])
def test_a_subclass_keeps_the_updater_only_if_it_keeps_the_rule(builder, is_updated):
    X = np.random.default_rng(0).normal(size=(60, 2))
    assert bool(churn(gm.NeighborhoodGraph(X[:48], builder), X[48:])["updates"]) == is_updated


@pytest.mark.parametrize("builder", [gm.Epsilon(), gm.PrunedKNN()], ids=repr)
def test_updates_begin_once_the_parameters_have_settled(builder):
    X = gm.datasets.swiss_roll(510)[0]
    graph = gm.NeighborhoodGraph(X[:497], builder)
    with counting() as counts:
        for x in X[497:]:
            graph.insert([x])
            assert_fresh(graph)
    assert (counts["rebuilds"], counts["updates"]) == (3, 10)
    assert repr(graph.builder) == repr(gm.NeighborhoodGraph(X[:500], builder).builder) != repr(builder)


@pytest.mark.parametrize("k", [1, 3, 5])
def test_a_delete_that_is_over_budget_keeps_the_witnesses_of_a_connected_graph(k):
    with mock.patch("graphmanifold.builders.vertex_connected.updater._BUDGET", 0):
        for shape, X in shapes(52, seed=k).items():
            counts = churn(gm.NeighborhoodGraph(X[:40], gm.KVertexConnected(k)), X[40:])
            assert counts["updates"] and not counts["rebuilds"], shape


def test_a_small_batch_is_updated_and_a_large_one_is_rebuilt_once():
    X = gm.datasets.swiss_roll(1500)[0]
    graph = gm.NeighborhoodGraph(X[:1000], gm.KNN(5))
    for batch, path in (X[1000:1005], "updates"), (X[1005:], "rebuilds"):
        with counting() as counts:
            graph.insert(batch)
        assert counts == {path: 1}
        assert_fresh(graph)


def test_a_batch_among_many_copies_is_rebuilt_before_it_makes_all_their_pairs():
    graph = gm.NeighborhoodGraph(np.zeros((8000, 70)), gm.KNN(3))  # too wide for a tree, which finds none of them
    with counting() as counts:
        graph.delete(np.arange(100, 290))
    assert counts == {"rebuilds": 1}
    assert_fresh(graph)


@pytest.mark.parametrize("builder", [gm.KMST(2), gm.KVertexConnected(2), gm.PrunedKNN(6)], ids=repr)
def test_the_hub_of_many_copies_can_be_deleted(builder):
    graph = gm.NeighborhoodGraph(np.r_[np.zeros((200, 2)), np.random.default_rng(0).normal(size=(30, 2))], builder)
    for id in range(4):
        graph.delete([id])
        assert_fresh(graph)


@each_kind
def test_a_pickle_taken_between_changes_goes_on_alone(builder):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(70, 2)), index=[f"p{i}" for i in range(70)])
    graph = gm.NeighborhoodGraph(X[:50], builder)
    churn(graph, X[50:60], 99)
    twin = pickle.loads(pickle.dumps(graph))
    for each in graph, twin:
        assert churn(each, X[60:], 99)["updates"]
    assert reference.edges_of(twin) == reference.edges_of(graph) and twin.labels.equals(graph.labels)
