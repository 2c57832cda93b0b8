import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold._runtime import memory
from graphmanifold.errors import InputError, TooLargeError
from tests import reference
from tests.reference import KINDS, awkward_points, rows_of

inputs = st.builds(awkward_points, st.sampled_from(KINDS), st.integers(2, 70), st.sampled_from([1, 2, 6]))


@given(inputs, st.floats(0, 1))
def test_against_the_definition(X, share):
    D = reference.distances(X)
    radius = np.quantile(D, share, method="lower")
    assert rows_of(gm.NeighborhoodGraph(X, gm.Epsilon(radius)).neighborhoods()) == reference.within(D, radius)


@given(inputs)
def test_no_radius_means_the_smallest_that_connects(X):
    D = reference.distances(X)
    radius = reference.spanning_trees(D, 1)[-1][0]
    assert rows_of(gm.NeighborhoodGraph(X, gm.Epsilon()).neighborhoods()) == reference.within(D, radius)


def test_the_radius_is_chosen_anew_until_500_points_and_then_fixed():
    graph = gm.NeighborhoodGraph(np.arange(498)[:, None], gm.Epsilon())
    graph.insert([[499]])
    assert graph.builder.radius is None
    assert graph.neighbors(498).tolist() == [497]
    graph.insert([[502]])
    assert graph.builder.radius == 3
    graph.delete(graph.ids[5:])
    assert graph.builder.radius == 3
    assert graph.neighbors(0).tolist() == [1, 2, 3]


def test_a_query_joins_the_points_in_reach_or_else_the_nearest():
    builder = gm.Epsilon(1.5)
    points = gm.NeighborhoodGraph([[0], [1], [2], [0.5], [9]], builder).frozen().points
    fitted, queries = points.take(slice(3)), points.take([3, 4])
    attached = builder.attach(fitted, builder.build(fitted), queries)
    assert rows_of(attached) == [[(0.5, 0), (0.5, 1), (1.5, 2)], [(7, 2)]]


@pytest.mark.parametrize("d", [2, 8])
def test_a_huge_radius_is_refused_before_any_edge_is_made(d):
    X = np.random.default_rng(0).random((400_000, d))
    gm.NeighborhoodGraph(X[:50], gm.Epsilon(10))  # compile first: tracing the compiler is slow
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match=r"radius=10 makes about [\d,]+ edges.*GB.*smaller radius"):
            gm.NeighborhoodGraph(X, gm.Epsilon(10))
        assert tracemalloc.get_traced_memory()[1] < 4 * X.nbytes
    finally:
        tracemalloc.stop()


def test_an_insert_that_would_not_fit_changes_nothing(monkeypatch):
    graph = gm.NeighborhoodGraph([[0], [1]], gm.Epsilon(1))
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**7)
    with pytest.raises(TooLargeError, match="radius=1"):
        graph.insert(np.zeros((3000, 1)))
    assert reference.edges_of(graph) == [(1, 0, 1)]


@pytest.mark.parametrize("radius", [-1, np.nan, np.inf, "1", True])
def test_a_bad_radius(radius):
    with pytest.raises(InputError, match=r"^radius must be"):
        gm.NeighborhoodGraph(np.eye(3), gm.Epsilon(radius))
