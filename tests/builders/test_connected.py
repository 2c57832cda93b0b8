import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold.builders.connected import candidates
from graphmanifold.builders.connected.builder import _lack_paths
from graphmanifold.errors import InputError
from graphmanifold.values.difference import Edges
from tests.builders import definitions
from tests.builders.definitions import SHAPES, all_lengths, arc_set, attached, both_ways, shapes, undirected


def build(X, k):
    return gm.NeighborhoodGraph(X, gm.KVertexConnected(k))


def needed_of_all_pairs(graph, k):
    """The flow test, with no search for candidates."""
    D, (u, v) = all_lengths(graph), np.triu_indices(len(graph), 1)
    order = np.lexsort((v, u, D[u, v]))
    u, v = u[order], v[order]
    needed = _lack_paths(Edges(u, v, D[u, v]), k, np.arange(len(graph)))
    return both_ways(zip(u[needed].tolist(), v[needed].tolist(), strict=True))


@given(st.sampled_from(SHAPES), st.integers(1, 20), st.integers(1, 5), st.integers(0, 99))
def test_against_the_definition(shape, n, k, seed):
    graph = build(shapes(n, seed)[shape], k)
    assert arc_set(graph) == definitions.greedy_connected(all_lengths(graph), k)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_build_and_the_flow_test_alone_against_the_definition(shape):
    graph = build(shapes(32, 0)[shape], 3)
    assert arc_set(graph) == needed_of_all_pairs(graph, 3) == definitions.greedy_connected(all_lengths(graph), 3)


@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_edge_is_missed_among_hundreds_of_points(shape, k):
    graph = build(shapes(300, k)[shape], k)
    assert arc_set(graph) == needed_of_all_pairs(graph, k)


@pytest.mark.parametrize("width", [2, 12])
def test_no_edge_is_missed_where_buffers_are_refilled(width, monkeypatch):
    refills, refill = [], candidates._refill
    monkeypatch.setattr(candidates, "_refill", lambda *args: refills.append(1) or refill(*args))
    graph = build(np.c_[shapes(400, 0)["clusters"], np.zeros((400, width - 2))], 3)
    assert refills and graph.frozen().points.has_tree == (width == 2)
    assert arc_set(graph) == needed_of_all_pairs(graph, 3)


@pytest.mark.parametrize("n, k", [(5, 4), (40, 2), (40, 4)])
@pytest.mark.parametrize("shape", SHAPES)
def test_k_vertex_connected(shape, n, k):
    assert nx.node_connectivity(undirected(build(shapes(n, 1)[shape], k))) >= k


@pytest.mark.parametrize("shape", SHAPES)
def test_one_path_is_the_minimum_spanning_tree(shape):
    graph = build(shapes(100, 2)[shape], 1)
    assert arc_set(graph) == both_ways(definitions.spanning_tree(all_lengths(graph)))


@given(st.sampled_from(SHAPES), st.integers(2, 50), st.integers(1, 4), st.integers(0, 99))
def test_a_query_gets_only_edges_that_an_insert_would_give_it(shape, n, k, seed):
    X = shapes(n, seed)[shape]
    assert attached(build(X[:-1], k), X[-1:]).targets.tolist() == build(X, k).neighbors(n - 1)[:k].tolist()


@pytest.mark.parametrize("k", [0, 2.5, None])
def test_a_bad_k(k):
    with pytest.raises(InputError, match=r"^k must be"):
        build(np.eye(3), k)
