"""Graphs that the user already has, and what each kind of graph can do."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphmanifold as gm
from graphmanifold.errors import InputError, UnsupportedError
from tests import reference
from tests.reference import edges_of, rows_of

from_edges, from_sparse = gm.NeighborhoodGraph.from_edges, gm.NeighborhoodGraph.from_sparse
X = reference.awkward_points("lattice", 40, 2)


@pytest.fixture
def built():
    return gm.NeighborhoodGraph(X, gm.KNN(6))


def test_round_trips_keep_zero_lengths_and_directions(built):
    assert (built.edges()[2] == 0).any()
    assert edges_of(from_edges(*built.edges())) == edges_of(built)
    assert edges_of(from_edges(*built.edges()[:2], points=X)) == edges_of(built)
    for form in sparse.csr_matrix, sparse.coo_array, sparse.csc_array:
        assert rows_of(from_sparse(form(built.neighborhoods())).neighborhoods()) == rows_of(built.neighborhoods())


def test_loops_and_repeats_are_dropped():
    graph = from_edges([0, 1, 1, 2], [1, 0, 1, 1], n_vertices=5)
    assert (len(graph), edges_of(graph)) == (5, [(1, 0, 1), (1, 1, 2)])
    assert edges_of(from_sparse(sparse.csr_array([[5, 2], [0, 0]]))) == [(2, 0, 1)]
    assert edges_of(from_edges([], [], n_vertices=2)) == []


def test_the_padding_of_blocks_is_no_edge():
    matrix = sparse.bsr_array(np.diag([1.0, 2, 3], 1), blocksize=(2, 2))
    assert edges_of(from_sparse(matrix)) == [(1, 0, 1), (2, 1, 2), (3, 2, 3)]


@pytest.mark.parametrize("dtype", [int, float, object, "uint64", "Int32", "Float64", "category"])
def test_whole_numbers_are_rows_in_any_dtype(dtype):
    graph = from_edges(pd.Series([3, 1], dtype=dtype), pd.Series([1, 0], dtype=dtype), [5, 6])
    assert edges_of(graph) == [(5, 1, 3), (6, 0, 1)]


def test_other_ends_are_labels():
    assert from_edges(["b", "a"], ["a", "c"]).labels.tolist() == ["b", "a", "c"]
    assert from_edges([(0, 0), (0, 1)], [(0, 1), (1, 1)]).labels.tolist() == [(0, 0), (0, 1), (1, 1)]
    frame = pd.DataFrame({"x": [0, 2, 7]}, [30, 20, 10])
    assert edges_of(from_edges([10], [20], points=frame)) == [(5, 1, 2)]
    graph = from_edges([10], [20], properties=frame)
    assert edges_of(graph) == [(1, 1, 2)]
    pd.testing.assert_frame_equal(graph.properties, frame)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: from_edges([0, 1], [1]), "same length"),
        (lambda: from_edges(0, 1), "u must be"),
        (lambda: from_edges([0, None], [1, 2]), "missing from edge 1"),
        (lambda: from_edges([0, -1], [1, 2]), "end -1"),
        (lambda: from_edges([0], [5], n_vertices=3), "end 5"),
        (lambda: from_edges([0], [1], n_vertices=3, points=X), "n_vertices"),
        (lambda: from_edges([0], [1], [-1]), "ends 0 and 1 has the length -1"),
        (lambda: from_edges(["a"], ["b"], [np.nan]), "ends 'a' and 'b' has the length nan"),
        (lambda: from_edges([0], [1], [1, 2]), "lengths"),
        (lambda: from_edges([0], [1], ["1"]), "lengths"),
        (lambda: from_edges([], []), "empty"),
        (lambda: from_sparse(np.eye(2)), "precomputed"),
        (lambda: from_sparse(sparse.eye_array(2, 3)), "square"),
        (lambda: from_sparse(sparse.eye_array(3), points=X), "40 rows"),
        (lambda: from_sparse(sparse.csr_array([[0, np.inf], [0, 0]])), "ends 0 and 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_huge_number_of_vertices_is_refused():
    with pytest.raises(MemoryError, match="vertices"):
        from_edges([0], [1], n_vertices=10**13)


def test_precomputed_distances_can_do_all_but_insert(built):
    graph = gm.NeighborhoodGraph(reference.distances(X), gm.KNN(6), metric="precomputed")
    with pytest.raises(UnsupportedError, match="insert needs points"):
        graph.insert(np.ones((1, 40)))
    for each in graph, built:
        each.delete([3, 17])
    assert edges_of(graph) == edges_of(built)
    assert edges_of(graph.with_builder(gm.KMST(2))) == edges_of(built.with_builder(gm.KMST(2)))


def test_points_without_a_builder_can_be_studied_and_made_changeable(built):
    graph = from_sparse(built.neighborhoods(), points=X)
    assert graph.builder is None
    assert (graph.reconstruction_weights() != built.reconstruction_weights()).nnz == 0
    for change in lambda: graph.insert(X), lambda: graph.delete(0):
        with pytest.raises(UnsupportedError, match="with_builder"):
            change()
    assert graph.with_builder(gm.KNN(2)).insert(X[:1]).tolist() == [40]


def test_edges_alone_can_be_studied(built):
    graph = from_sparse(built.neighborhoods())
    assert graph.points is None
    assert (graph.laplacian() != built.laplacian()).nnz == 0
    assert np.array_equal(graph.geodesics.matrix(), built.geodesics.matrix())
    calls = lambda: graph.insert(X), lambda: graph.delete(0), lambda: graph.with_builder(gm.KNN(2))
    for call in *calls, graph.reconstruction_weights:
        with pytest.raises(UnsupportedError, match="needs points"):
            call()
