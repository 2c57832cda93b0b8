import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold._algorithms import vertex_flow
from graphmanifold._algorithms.vertex_flow import empty_flow
from graphmanifold._core.difference import Edges
from graphmanifold.builders.vertex_connected import builder, candidates, curves
from graphmanifold.builders.vertex_connected.builder import decide_candidates
from graphmanifold.errors import InputError
from tests.builders import definitions
from tests.builders.definitions import SHAPES, all_lengths, arc_set, attached, both_ways, shapes, undirected


def build(X, k):
    return gm.NeighborhoodGraph(X, gm.KVertexConnected(k))


def needed_of_all_pairs(graph, k):
    """The flow test, with no search for candidates."""
    D, (u, v) = all_lengths(graph), np.triu_indices(len(graph), 1)
    order = np.lexsort((v, u, D[u, v]))
    u, v = u[order], v[order]
    needed = decide_candidates(Edges(u, v, D[u, v]), k, np.arange(len(graph)))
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


def curve_shapes(n, seed=0):
    random, angle = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, n, endpoint=False)

    def circle(angle):
        return np.c_[np.cos(angle), np.sin(angle)]

    side, step = np.divmod(np.arange(n), -(-n // 4))
    square = (step - (step.max() + 1) / 2 * (1 + 1j)) * np.array([1, 1j, -1, -1j])[side]
    return {
        "even": circle(angle),
        "ties": random.permutation(np.c_[square.real, square.imag]),
        "jitter": circle(angle + random.uniform(-0.6, 0.6, n) / n),
        "random": circle(random.uniform(0, 2 * np.pi, n)),
        "noisy": circle(angle) + random.normal(size=(n, 2)) * 4 / n,
        "copies": circle(angle[np.arange(n) // 2 * 2]),
        "open": circle(0.75 * angle),
        "two rings": circle(angle) + 5 * (np.arange(n) % 2)[:, None],
        "eight": np.c_[np.sin(angle), np.sin(2 * angle)],
        "trefoil": np.c_[circle(angle) + 2 * circle(-2 * angle), np.sin(3 * angle)],
    }


CURVES = list(curve_shapes(4))


def assert_segments_give_the_definition(X, k, size):
    graph, n = build(X, k), len(X)
    u, v, _ = candidates.candidate_edges(graph.frozen().points, k)
    ranks = curves.breadth_first_ranks(curves.numbered_graph(n, u, v, np.arange(len(u))))
    needed = curves.decide_along_curve(n, ranks[np.array([u, v])], k, size)
    edges = both_ways(zip(u[needed].tolist(), v[needed].tolist(), strict=True))
    assert edges == arc_set(graph) == definitions.greedy_connected(all_lengths(graph), k)


@pytest.fixture
def bounds(monkeypatch):
    """For each contraction, whether it came after a search that failed."""
    kinds, bound = [], curves._contracted_graph
    monkeypatch.setattr(curves, "_contracted_graph", lambda *args: kinds.append(args[2]) or bound(*args))
    return kinds


@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize("shape", CURVES)
def test_segments_of_a_curve_against_the_definition(shape, k, bounds):
    assert_segments_give_the_definition(curve_shapes(60, k)[shape], k, 10)
    assert bounds


@pytest.mark.parametrize("shape", SHAPES)
def test_segments_are_exact_where_there_is_no_curve(shape):
    assert_segments_give_the_definition(shapes(40, 0)[shape], 3, 7)


@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize("shape", CURVES)
def test_a_long_curve_against_plain_searches(shape, k, bounds, monkeypatch):
    X = curve_shapes(2400, k)[shape]
    edges = arc_set(build(X, k))
    is_cheap = k == 2 and shape in ("random", "copies")  # most searches end nearby, so nothing is contracted
    assert bool(bounds) != is_cheap
    bounds.clear()
    monkeypatch.setattr(
        builder, "breadth_first_ranks", lambda graph: np.random.default_rng(0).permutation(graph.n_rows)
    )
    assert edges == arc_set(build(X, k))
    assert not bounds


@pytest.mark.parametrize("shape, k", [*((shape, 3) for shape in CURVES), ("even", 2), ("even", 5)])
def test_the_work_on_a_curve_is_far_from_quadratic(shape, k, monkeypatch):
    def work(n):
        flows = []
        for module in vertex_flow, curves:
            monkeypatch.setattr(module, "empty_flow", lambda n: flows.append(flow := empty_flow(n)) or flow)
        build(curve_shapes(n)[shape], k)
        return sum(flow.state.arcs_scanned for flow in flows)

    assert work(8000) < 11 * work(2000)  # n^1.5 gives 8, and n² gives 16


@pytest.mark.parametrize("shape", ["cloud", "wide", "roll", "sheet"])
def test_surfaces_and_clouds_are_not_cut_into_segments(shape, monkeypatch):
    monkeypatch.delattr(builder, "decide_along_curve")
    build(np.random.default_rng(0).random((15000, 2)) if shape == "sheet" else shapes(3000, 0)[shape], 3)


@pytest.mark.parametrize("k", [0, 2.5, None])
def test_a_bad_k(k):
    with pytest.raises(InputError, match=r"^k must be"):
        build(np.eye(3), k)
