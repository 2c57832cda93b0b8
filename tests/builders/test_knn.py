import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import kneighbors_graph

import graphmanifold as gm
from graphmanifold.errors import InputError
from tests import reference
from tests.reference import KINDS, awkward_points, rows_of

inputs = st.builds(awkward_points, st.sampled_from(KINDS), st.integers(2, 70), st.sampled_from([1, 2, 6]))


@given(inputs, st.integers(1, 9), st.booleans())
def test_against_the_definition(X, k, mutual):
    rows = reference.nearest(reference.distances(X), k)
    arcs = gm.NeighborhoodGraph(X, gm.KNN(k, mutual)).neighborhoods()
    assert rows_of(arcs) == (reference.mutual(rows) if mutual else rows)


def test_against_scikit_learn():
    X = awkward_points("cloud", 300, 20)
    ours = gm.NeighborhoodGraph(X, gm.KNN(8)).neighborhoods()
    np.testing.assert_allclose(ours.toarray(), kneighbors_graph(X, 8, mode="distance").toarray())


@given(inputs, st.integers(1, 9), st.booleans())
def test_a_query_gets_the_row_that_an_insert_would_give_it(X, k, mutual):
    builder = gm.KNN(k, mutual)
    points = gm.NeighborhoodGraph(X, builder).frozen().points
    fitted, query = points.take(slice(-1)), points.take([len(X) - 1])
    rows = reference.nearest(reference.distances(X), k)
    expected = sorted({rows[-1][0], *reference.mutual(rows)[-1]}) if mutual else rows[-1]
    assert rows_of(builder.attach(fitted, builder.build(fitted), query)) == [expected]


def test_the_clamp_of_k_is_not_stored():
    graph = gm.NeighborhoodGraph([[0], [1]], gm.KNN(3))
    graph.insert([[2], [3], [4]])
    assert graph.builder.k == 3
    assert graph.neighborhoods().nnz == 15


@pytest.mark.parametrize("name, value", [("k", 0), ("k", 2.5), ("k", True), ("k", "3"), ("k", None), ("mutual", "no")])
def test_bad_parameters(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        gm.NeighborhoodGraph(np.eye(3), gm.KNN(**{name: value}))


def test_a_k_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="smaller k"):
        gm.NeighborhoodGraph(np.arange(2e6)[:, None], gm.KNN(10**6))
