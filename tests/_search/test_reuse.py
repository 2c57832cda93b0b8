"""One search for one set of points: what is remembered is right, cannot be spoiled, and spares the searches."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._search import NeighborLists, found
from graphmanifold._search.approximate import ApproximatePoints
from graphmanifold._search.kdtree import TreeSearch
from graphmanifold._search.tiles import TileSearch


@pytest.fixture
def searched(monkeypatch):
    """The number of queries of each search for the nearest points."""
    counts = []

    def count(kind, name, size):
        original = getattr(kind, name)

        def counting(self, first, *rest, **named):
            counts.append(size(self, first))
            return original(self, first, *rest, **named)

        monkeypatch.setattr(kind, name, counting)

    count(TreeSearch, "all_nearest", lambda search, k: len(search.order))
    for kind in TreeSearch, TileSearch:
        count(kind, "nearest", lambda search, queries: queries.shape[0])
    return counts


def cloud(d, n=600):
    return np.random.default_rng(0).random((n, d))


def edge_set(edges):
    return {(min(u, v), max(u, v), length) for u, v, length in zip(*edges, strict=True)}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**30), st.sampled_from([2, 9]), st.integers(2, 60), st.integers(1, 12), st.integers(1, 12))
def test_results_do_not_depend_on_what_was_found_before(seed, d, n, earlier_k, k):
    random = np.random.default_rng(seed)
    X = random.integers(0, 3, (n, d))[random.integers(0, n, n)]
    used = gm.Points(X)
    used.nearest(earlier_k)
    spanning_forest(used)

    rows = random.integers(0, n, 5)
    radius = random.integers(0, 3, 5)
    np.testing.assert_equal(
        used.nearest_other(rows, k, radius=radius), gm.Points(X).nearest_other(rows, k, None, radius)
    )
    labels = np.unique(random.integers(0, 5, n), return_inverse=True)[1]
    np.testing.assert_equal(spanning_forest(used, labels=labels), spanning_forest(gm.Points(X), labels=labels))
    for kept in used.originals() == np.arange(n), (random.random(n) < 0.8) | (np.arange(n) == 0):
        np.testing.assert_equal(used.take(kept).nearest(k), gm.Points(X[kept]).nearest(k))
        assert edge_set(spanning_forest(used.take(kept))) == edge_set(spanning_forest(gm.Points(X[kept])))
    np.testing.assert_equal(used.nearest(k), gm.Points(X).nearest(k))


def test_callers_cannot_spoil_what_is_kept():
    points = gm.Points(cloud(2))
    for _ in range(2):
        for array in *points.nearest(5), *points.nearest_other(slice(None), 5), *spanning_forest(points):
            array[:] = 0
    fresh = gm.Points(cloud(2))
    np.testing.assert_equal(points.nearest(5), fresh.nearest(5))
    assert edge_set(spanning_forest(points)) == edge_set(spanning_forest(fresh))


def test_what_is_kept_is_bounded_or_is_the_arcs(monkeypatch):
    points = gm.Points(cloud(2))
    points.nearest(200)
    assert points._found.width == found.MOST_KEPT
    assert points._found.lists.rows.base is None
    monkeypatch.setattr(found, "_FREE_BYTES", 600 * 12 * 7)
    points = gm.Points(cloud(2))
    points.nearest(20)
    assert points._found.width == 7
    snapshot = gm.NeighborhoodGraph(cloud(2), gm.KNN(100)).frozen()
    assert np.shares_memory(snapshot.points._found.lists.lengths, snapshot.arcs.lengths)


@pytest.mark.parametrize("d", [2, 20])
def test_other_builders_search_nothing_after_the_default_one(d, searched):
    graph = gm.NeighborhoodGraph(cloud(d), gm.PrunedKNN(20))
    searched.clear()
    for builder in gm.KNN(20), gm.KNN(5, mutual=True), gm.KMST(1), gm.PrunedKNN(10), gm.AdaptiveK(4):
        graph.with_builder(builder)
    points = graph.frozen().points
    points.nearest_other([3, 4], 20)
    spanning_forest(points, labels=np.arange(600) % 7)
    assert not searched


def test_a_rising_k_costs_one_more_search_of_wide_points(searched):
    graph = gm.NeighborhoodGraph(cloud(20), gm.KNN(5))
    for k in 8, 12, 20, 30:
        graph.with_builder(gm.KNN(k))
    assert searched == [600, 600]


@pytest.mark.parametrize("d", [2, 20])
def test_narrow_lists_serve_the_tree_and_the_distinct_points(d, searched):
    X = cloud(d)
    X[:3] = X[-3:]
    points = gm.NeighborhoodGraph(X, gm.KNN(6)).frozen().points
    searched.clear()
    spanning_forest(points)
    distinct = points.take(points.originals() == np.arange(600))
    distinct.nearest(6)
    spanning_forest(distinct)
    assert sum(searched) < 600 / 2  # all three together cost less than half a search


def test_a_file_and_a_changed_graph_have_their_lists_in_their_arcs(tmp_path, searched):
    graph = gm.NeighborhoodGraph(cloud(20), gm.KNN(8))
    graph.delete(3)
    graph.save(tmp_path / "graph.db")
    expected = gm.NeighborhoodGraph(graph.points, gm.KNN(5)).frozen().arcs
    searched.clear()
    with gm.NeighborhoodGraph.open(tmp_path / "graph.db") as opened:
        for each in graph, opened:
            assert each.with_builder(gm.KNN(5)).frozen().arcs == expected
    assert not searched


def test_approximate_lists_are_kept_apart(monkeypatch):
    calls = []

    def all_but_the_nearest(self, k):
        calls.append(k)
        rows, lengths = gm.Points(self.coordinates).nearest(k + 1)
        return NeighborLists(rows[:, 1:].copy(), lengths[:, 1:].copy())

    monkeypatch.setattr(ApproximatePoints, "nearest", all_but_the_nearest)
    graph = gm.NeighborhoodGraph(cloud(20), gm.Approximate(gm.KNN(8)))
    graph.with_builder(gm.Approximate(gm.KMST(1)))
    assert calls == [8]
    for builder in gm.KMST(1), gm.KNN(8):
        assert graph.with_builder(builder).frozen().arcs == gm.NeighborhoodGraph(cloud(20), builder).frozen().arcs
    assert graph.with_builder(graph.builder).frozen().arcs == graph.frozen().arcs


@pytest.mark.parametrize("builder", [gm.KNN(15), None], ids=repr)
def test_inspection_embedding_and_the_first_insert_repeat_no_search(builder, searched):
    X = gm.datasets.s_curve(601)[0] @ cloud(20, 3)
    graph = gm.NeighborhoodGraph(X[:600], builder)
    assert searched.count(600) == 1
    gm.Isomap().fit(graph)
    graph.insert(X[600:])
    assert searched.count(600) == 1
