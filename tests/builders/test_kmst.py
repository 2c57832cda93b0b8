import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree

import graphmanifold as gm
from graphmanifold.errors import InputError
from tests import reference
from tests.reference import KINDS, awkward_points, edges_of, rows_of


@given(st.sampled_from(KINDS), st.integers(1, 60), st.sampled_from([1, 2, 6]), st.integers(1, 5), st.integers(0, 99))
def test_against_kruskal(kind, n, d, k, seed):
    X = awkward_points(kind, n, d, seed)
    assert edges_of(gm.NeighborhoodGraph(X, gm.KMST(k))) == reference.spanning_trees(reference.distances(X), k)


@pytest.mark.parametrize("d", [2, 6])
@pytest.mark.parametrize("kind", KINDS)
def test_against_kruskal_where_the_lists_of_nearest_points_run_out(kind, d):
    X = awkward_points(kind, 170, d)
    assert edges_of(gm.NeighborhoodGraph(X, gm.KMST(3))) == reference.spanning_trees(reference.distances(X), 3)


def test_the_tree_search_of_large_clusters_agrees_with_the_tiles():
    random = np.random.default_rng(0)
    X = random.integers(0, 40, (3500, 2)) + 100 * random.integers(0, 3, (3500, 2))
    wide = np.c_[X, np.zeros((len(X), 18))]
    narrow, wide = (gm.NeighborhoodGraph(points, gm.KMST(2)).frozen() for points in (X, wide))
    assert narrow.points.has_tree and not wide.points.has_tree
    assert narrow.arcs == wide.arcs


def test_one_tree_against_scipy():
    X = awkward_points("cloud", 700, 3)
    expected = np.sort(minimum_spanning_tree(reference.distances(X)).data)
    assert np.array_equal(np.sort(gm.NeighborhoodGraph(X, gm.KMST(1)).edges()[2]), expected)


@pytest.mark.parametrize("kind", ["cloud", "copies", "far clusters"])
@pytest.mark.parametrize("n, k", [(5, 4), (50, 1), (50, 3)])
def test_k_edge_connected(kind, n, k):
    u, v, _ = gm.NeighborhoodGraph(awkward_points(kind, n, 2), gm.KMST(k)).edges()
    graph = nx.Graph(zip(u, v, strict=True))
    assert len(graph) == n
    assert nx.edge_connectivity(graph) >= k


def test_edges_of_length_zero_are_edges():
    x = np.array([0.0, 1, 2, 3, 3, 3])
    graph = gm.NeighborhoodGraph(x[:, None], gm.KMST(1))
    assert sorted(graph.edges()[2]) == [0, 0, 1, 1, 1]
    assert np.array_equal(graph.geodesics.matrix(), np.abs(x[:, None] - x))


@given(st.sampled_from(KINDS), st.integers(2, 50), st.integers(1, 4), st.integers(0, 99))
def test_a_query_gets_only_edges_that_an_insert_would_give_it(kind, n, k, seed):
    builder = gm.KMST(k)
    whole = gm.NeighborhoodGraph(awkward_points(kind, n, 2, seed), builder).frozen()
    fitted = whole.points.take(slice(-1))
    attached = builder.attach(fitted, builder.build(fitted), whole.points.take([n - 1]))
    assert rows_of(attached) == [rows_of(whole.arcs)[-1][:k]]


def test_a_bad_k():
    with pytest.raises(InputError, match=r"^k must be"):
        gm.NeighborhoodGraph(np.eye(3), gm.KMST(0))
