"""Copies, outliers and hubs must not make a build or a change cost more. The costs are counted, and not timed."""

from unittest import mock

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import graphmanifold as gm
from graphmanifold._search import dynamic
from graphmanifold._search.dynamic import DynamicPoints
from graphmanifold._search.metrics import Minkowski
from graphmanifold._search.overlay import OverlaidRows
from graphmanifold.builders._updating import new_pairs
from graphmanifold.builders.vertex_connected.builder import _greedy_edges
from tests.streams.probes import assert_fresh, counting

CONNECTING = [gm.KMST(1), gm.KMST(3), gm.KVertexConnected(3), gm.PrunedKNN(8)]
ALL = [*CONNECTING, gm.KNN(4), gm.KNN(4, mutual=True), gm.Epsilon(1.0), gm.AdaptiveK(3)]


@pytest.fixture
def measured(monkeypatch):
    """The number of pairs in each call of a compiled metric."""
    counts = []
    original = Minkowski.pairs

    def pairs(self, a, u, b, v):
        counts.append(len(u))
        return original(self, a, u, b, v)

    monkeypatch.setattr(Minkowski, "pairs", pairs)
    return counts


def churn(graph, more, random):
    with counting() as counts:
        for step in range(0, more.shape[0], 2):
            graph.insert(more[step : step + 1])
            graph.move(random.choice(graph.ids, 1), more[step + 1 : step + 2])
            graph.delete(random.choice(graph.ids))
            if step % 6 == 0:
                assert_fresh(graph)
    assert_fresh(graph)
    assert counts["updates"] > 2 * counts["rebuilds"]


def awkward(kind, n, random):
    if kind == "ties":
        return random.integers(0, 7, (n, 2)) + 100.0 * random.integers(0, 2, (n, 1))
    if kind == "copies":
        return random.random((n, 2)) * (random.random((n, 1)) > 0.3) + 50.0 * (np.arange(n)[:, None] % 40 == 0)
    return random.standard_cauchy((n, 2 if kind == "tails" else 9))


@pytest.mark.parametrize("builder", CONNECTING, ids=repr)
@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        ("ties", "euclidean"),
        ("copies", "euclidean"),
        ("tails", "euclidean"),
        ("wide", "euclidean"),
        ("ties", "chebyshev"),
    ],
)
def test_ruling_pairs_out_gives_the_fresh_graph(builder, kind, metric, monkeypatch):
    monkeypatch.setattr(DynamicPoints, "few_near", lambda *arguments: None)
    monkeypatch.setattr(new_pairs, "_OCCLUDERS", 3)
    monkeypatch.setattr(new_pairs, "_LEAST_RATIO", 0)
    random = np.random.default_rng(0)
    X = awkward(kind, 140, random)
    churn(gm.NeighborhoodGraph(X[:110], builder, metric=metric), X[110:], random)


@pytest.mark.parametrize("builder", ALL, ids=repr)
@pytest.mark.parametrize("form", ["narrow", "overlaid", "sparse"])
def test_a_moved_point_keeps_its_place_among_ties(builder, form, monkeypatch):
    random = np.random.default_rng(1)
    X = random.integers(0, 5, (84, 2)) if form == "narrow" else random.integers(0, 2, (84, 7))
    if form == "overlaid":
        monkeypatch.setattr(dynamic, "_MOST_COPIED_VALUES", 0)
        monkeypatch.setattr(dynamic, "_MOST_COPIED_COLUMNS", 0)
    X = sparse.csr_array(X) if form == "sparse" else X
    churn(gm.NeighborhoodGraph(X[:60], builder), X[60:], random)


@pytest.mark.parametrize("builder", [gm.KMST(2), gm.KVertexConnected(3), gm.PrunedKNN(8), gm.KNN(5)], ids=repr)
@pytest.mark.parametrize("kind", ["outlier", "deleted outlier", "two clusters", "heavy tails"])
def test_an_insert_measures_few_pairs_whatever_the_longest_edge_is(builder, kind, measured):
    random = np.random.default_rng(0)
    X = random.standard_cauchy((6020, 2)) if kind == "heavy tails" else random.random((6020, 2))
    if kind == "two clusters":
        X[::2] += 50
    graph = gm.NeighborhoodGraph(X[:6000], builder)
    outlier = graph.insert([[50.0, 50.0]])
    if kind == "deleted outlier":
        graph.delete(outlier)
    measured.clear()
    for row in range(6000, 6020):
        graph.insert(X[row : row + 1])
    assert sum(measured) / 20 < 6000 / 8
    assert_fresh(graph)


def test_a_further_copy_is_not_measured_to_all_the_others(measured):
    graph = gm.NeighborhoodGraph(np.zeros((5000, 2)), gm.KNN(3))
    graph.delete(graph.insert([[0, 0]]))
    graph.delete(2500)
    assert sum(measured) < 100
    assert_fresh(graph)


@pytest.mark.parametrize("builder", [gm.KNN(5), gm.PrunedKNN(8)], ids=repr)
def test_the_first_insert_of_wide_points_copies_and_searches_nothing_again(builder, measured, monkeypatch):
    monkeypatch.setattr(dynamic, "_MOST_COPIED_VALUES", 1000)
    random = np.random.default_rng(0)
    X = random.random((2001, 3)) @ random.random((3, 70))
    X[0] += 100
    graph = gm.NeighborhoodGraph(X[:2000], builder)
    points = graph.frozen().points
    with mock.patch.object(points._search, "all_nearest", side_effect=AssertionError):
        graph.insert(X[2000:])
    followed = graph._planner._updater._points
    assert followed._search is points._search
    assert isinstance(followed.points.coordinates, OverlaidRows)
    assert followed.points.coordinates.base is points.coordinates
    measured.clear()
    graph.insert(X[2000:] + 0.01)
    assert sum(measured) < 2000 / 4
    assert_fresh(graph)


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "jaccard", "precomputed"])
@pytest.mark.parametrize("k", [1, 2, 4])
def test_surplus_copies_get_the_edges_of_the_plain_method(metric, k):
    for seed in range(4):
        random = np.random.default_rng(seed)
        X = random.integers(0, 3, (1 + 4 * seed, 4))[random.integers(0, 1 + 4 * seed, 50)]
        X = cdist(X, X) if metric == "precomputed" else X
        plain = gm.Arcs.from_edges(50, *_greedy_edges(gm.Points(X, metric), k))
        assert gm.KVertexConnected(k).build(gm.Points(X, metric)) == plain


@pytest.mark.parametrize("builder", CONNECTING, ids=repr)
@pytest.mark.parametrize("kind", ["copies", "equidistant"])
def test_a_build_finds_linearly_many_neighbours_among_ties(builder, kind):
    def neighbors_found(n):
        random = np.random.default_rng(0)
        X = random.random((n, 2)) * (random.random((n, 1)) > 0.9) if kind == "copies" else sparse.eye_array(n).tocsr()
        with mock.patch.object(gm.Points, "_search_others", autospec=True, side_effect=gm.Points._search_others) as spy:
            gm.NeighborhoodGraph(X, builder)
        first_lists = 10 * n
        return first_lists + sum(len(call.args[1]) * call.args[2] for call in spy.call_args_list)

    assert neighbors_found(800) < 8 * neighbors_found(200)
