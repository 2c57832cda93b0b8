from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold._algorithms.shortest_paths import contraction_hierarchy, shortest_paths
from graphmanifold._algorithms.shortest_paths.label_correcting import search_batch
from graphmanifold._algorithms.shortest_paths.landmarks import spread_landmarks
from graphmanifold._algorithms.shortest_paths.multi_source import empty_distances
from graphmanifold._algorithms.shortest_paths.near_far import near_far
from graphmanifold._algorithms.shortest_paths.table import ENGINES
from graphmanifold._core.csr import CSR
from graphmanifold._runtime.threads import use_threads
from graphmanifold.errors import DisconnectedError, InputError, TooLargeError, UnknownIdError
from tests import reference
from tests.reference import KINDS, awkward_points

METHODS = *ENGINES, None


def assert_all_methods(graph, sources):
    expected = reference.geodesics(graph)
    for method in METHODS:
        np.testing.assert_allclose(shortest_paths(graph.lengths(), None, method), expected, rtol=1e-13, err_msg=method)
        np.testing.assert_allclose(shortest_paths(graph.lengths(), sources, method), expected[sources], rtol=1e-13)


@pytest.mark.parametrize("builder", [gm.KNN(6), gm.KNN(3, mutual=True), gm.KMST(1)], ids=repr)
@pytest.mark.parametrize("kind", KINDS)
def test_every_method_against_scipy(kind, builder):
    sources = np.random.default_rng(0).integers(0, 300, 70)
    assert_all_methods(gm.NeighborhoodGraph(awkward_points(kind, 300, 2), builder), sources)


@given(st.integers(1, 40), st.integers(0, 150), st.integers(0, 999))
def test_any_graph_with_zero_lengths_ties_and_pieces(n, m, seed):
    random = np.random.default_rng(seed)
    u, v = np.unique(np.sort(random.integers(0, n, (m, 2)), axis=1), axis=0).T
    graph = gm.NeighborhoodGraph.from_edges(u, v, random.integers(0, 4, len(u)) * 0.1, n_vertices=n)
    assert_all_methods(graph, random.integers(0, n, 3))


def test_edges_that_are_longer_than_their_detours_make_no_search_quadratic():
    n = 5000
    rows, distances = np.arange(1, n), np.full(n, np.inf)
    u, v, lengths = np.r_[rows - 1, 0 * rows[1:]], np.r_[rows, rows[1:]], np.r_[np.ones(n - 1), 3 * rows[1:]]
    names = np.r_[0, np.random.default_rng(0).permutation(rows)]
    edges = gm.NeighborhoodGraph.from_edges(names[u], names[v], lengths).lengths()
    assert 8 * n <= near_far(CSR.from_scipy(edges), 0, distances) <= 9 * n
    assert np.array_equal(distances[names], np.arange(n))
    assert not search_batch(CSR.from_scipy(edges), np.zeros(1, np.int32), empty_distances(n))
    assert np.array_equal(
        shortest_paths(edges, names[:2], "label_correcting")[:, names], np.abs(np.arange(n) - [[0], [1]])
    )


@pytest.mark.parametrize("method", METHODS)
def test_threads_do_not_change_a_bit(method):
    edges, tables = gm.NeighborhoodGraph(awkward_points("cloud", 600, 2), gm.KNN(6)).lengths(), []
    for threads in 1, 3:
        with use_threads(threads):
            tables.append(shortest_paths(edges, None, method))
    assert np.array_equal(*tables)


def test_shortcuts_that_cannot_fit_in_memory_are_not_made(monkeypatch):
    monkeypatch.setattr(contraction_hierarchy, "fits", lambda _: False)
    monkeypatch.setattr(contraction_hierarchy, "contract", lambda *_: pytest.fail("it was contracted"))
    graph = gm.NeighborhoodGraph(awkward_points("cloud", 100, 2), gm.KNN(6))
    table = shortest_paths(graph.lengths(), None, "contraction_hierarchy")
    np.testing.assert_allclose(table, reference.geodesics(graph), rtol=1e-13)


def test_distances_and_paths_take_ids_and_follow_changes():
    graph = gm.NeighborhoodGraph(awkward_points("lattice", 80, 2), gm.KMST(2))
    geodesics = graph.geodesics
    geodesics.matrix()
    graph.delete(graph.ids[::3])
    expected, lengths = reference.geodesics(graph), graph.lengths().toarray()
    edges = {(u, v) for _, u, v in reference.edges_of(graph)}
    np.testing.assert_allclose(geodesics.matrix(), expected)
    np.testing.assert_allclose(geodesics.matrix(sources=[79, 1]), expected[[-1, 0]])
    assert geodesics.matrix(sources=[]).shape == (0, len(graph))
    for row, target in enumerate(graph.ids):
        path = geodesics.path(1, target)
        assert (path[0], path[-1]) == (1, target)
        assert all((min(pair), max(pair)) in edges for pair in pairwise(path))
        walked = lengths[graph.rows(path[:-1]), graph.rows(path[1:])].sum()
        assert [walked, geodesics.distance(1, target)] == pytest.approx([expected[0, row]] * 2)


def test_refusals():
    geodesics = gm.NeighborhoodGraph.from_edges([0, 2], [1, 3]).geodesics
    assert geodesics.distance(0, 3) == np.inf
    with pytest.raises(DisconnectedError, match="ids 0 and 3"):
        geodesics.path(0, 3)
    with pytest.raises(UnknownIdError, match="id 4"):
        geodesics.matrix(sources=[0, 4])
    with pytest.raises(InputError, match="one id"):
        geodesics.distance([0, 1], 2)


def test_a_table_that_cannot_fit_is_refused_with_the_way_out():
    geodesics = gm.NeighborhoodGraph.from_edges([0], [1], n_vertices=2 * 10**6).geodesics
    with pytest.raises(TooLargeError, match=r"32,000\.00 GB.*landmarks"):
        geodesics.matrix()


@pytest.mark.parametrize("builder", [gm.KMST(2), gm.KNN(2)], ids=repr)
@pytest.mark.parametrize("kind", ["cloud", "copies", "identical"])
@pytest.mark.parametrize("count", [1, 9, 90])
def test_each_landmark_is_the_farthest_from_the_earlier_ones(kind, builder, count):
    graph = gm.NeighborhoodGraph(awkward_points(kind, 90, 2), builder)
    table, chosen = reference.geodesics(graph), [0]
    while len(chosen) < count:
        gaps = table[chosen].min(axis=0)
        gaps[chosen] = -1
        chosen.append(gaps.argmax())
    assert spread_landmarks(graph.lengths(), count).tolist() == sorted(chosen)
