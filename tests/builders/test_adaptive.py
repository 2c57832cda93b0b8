import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold.errors import InputError
from tests.builders import definitions
from tests.builders.definitions import SHAPES, all_lengths, arc_set, attached, hairpin, shapes


def assert_as_defined(X, k):
    graph = gm.NeighborhoodGraph(X, gm.AdaptiveK(k))
    D, sizes = all_lengths(graph), graph.builder.sizes(graph)
    np.testing.assert_allclose(sizes["lambda"], definitions.flatness(D, k), rtol=1e-12)
    assert sizes["k"].tolist() == np.diff(graph.neighborhoods().indptr).tolist()
    assert arc_set(graph) == definitions.adaptive(D, k, sizes["lambda"].to_numpy())


@given(st.sampled_from(SHAPES), st.integers(1, 40), st.integers(1, 12), st.integers(0, 99))
def test_against_the_definition(shape, n, k, seed):
    assert_as_defined(shapes(n, seed)[shape], k)


@pytest.mark.parametrize("shape", SHAPES)
def test_against_the_definition_on_every_shape(shape):
    assert_as_defined(shapes(70, 0)[shape], 9)


def test_a_line_and_a_heap_of_copies_are_flat():
    for X in np.arange(50.0)[:, None], np.ones((50, 2)):
        sizes = gm.AdaptiveK(8).sizes(gm.NeighborhoodGraph(X, gm.KNN(1)))
        assert (sizes["lambda"] == 1).all() and (sizes["k"] == 8).all()


def test_sizes_have_the_labels_of_the_graph():
    frame = pd.DataFrame(shapes(30, 0)["cloud"], index=[f"p{i}" for i in range(30)])
    graph = gm.NeighborhoodGraph(frame, gm.AdaptiveK(6))
    graph.delete([0])
    assert graph.builder.sizes(graph).index.equals(frame.index[1:])


def test_where_two_folds_are_close_points_and_queries_get_too_few_neighbours_to_cross():
    X = hairpin()
    X = np.r_[X, np.c_[6 + np.arange(600) / 10, np.zeros(600)]]  # a long flat tail, which sets the mean
    query, builders = [[4.02, 0.0]], (gm.AdaptiveK(10), gm.KNN(10))
    adaptive, plain = (gm.NeighborhoodGraph(X, builder) for builder in builders)
    assert X[plain.neighbors(19), 1].any() and X[attached(plain, query).targets, 1].any()
    assert not X[adaptive.neighbors(19), 1].any() and not X[attached(adaptive, query).targets, 1].any()


def test_a_query_gets_as_many_as_its_nearest_point_has():
    X, _ = gm.datasets.swiss_roll(450)
    graph = gm.NeighborhoodGraph(X[:400], gm.AdaptiveK(12))
    sizes, order = graph.builder.sizes(graph)["k"], np.argsort(np.linalg.norm(X[400:, None] - X[:400], axis=2))
    assert sizes[order[:, 0]].nunique() > 2
    assert attached(graph, X[400:]).targets.tolist() == [j for row in order for j in row[: sizes[row[0]]]]


@pytest.mark.parametrize("k", [0, 2.5, None])
def test_a_bad_k(k):
    with pytest.raises(InputError, match=r"^k must be"):
        gm.NeighborhoodGraph(np.eye(3), gm.AdaptiveK(k))
