"""The fuzzy weights, held to their definition and to UMAP's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

import graphmanifold as gm
from graphmanifold._views import fuzzy

X = np.random.default_rng(0).normal(size=(120, 4))


def plain_memberships(lengths):
    if not lengths.any():
        return np.ones(len(lengths))
    nearest = lengths[lengths > 0].min()
    excess = np.maximum(lengths - nearest, 0)

    def surplus(scale):
        return np.exp(-excess / scale).sum() - np.log2(len(lengths) + 1)

    least = 1e-3 * nearest
    scale = least if surplus(least) >= 0 else brentq(surplus, least, 1e6 * lengths.max())
    return np.maximum(np.exp(-excess / scale), 0.01)


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from([gm.KNN(1), gm.KNN(7), gm.KNN(5, mutual=True), gm.Epsilon(1.5)]))
def test_weights_follow_the_definition_with_ties_copies_and_empty_rows(seed, builder):
    points = np.round(np.random.default_rng(seed).standard_t(2, (40, 2)), seed % 3)
    graph = gm.NeighborhoodGraph(points, builder)
    arcs, directed = graph.frozen().arcs, np.zeros((40, 40))
    for row in range(40):
        own = arcs.take([row])
        directed[row, own.targets] = plain_memberships(own.lengths)
    weights = graph.weights("fuzzy")
    np.testing.assert_allclose(weights.toarray(), directed + directed.T - directed * directed.T, atol=1e-4)
    assert (weights != weights.T).nnz == 0
    np.testing.assert_array_equal(weights.indices, graph.lengths().indices)


def test_a_row_depends_neither_on_the_other_rows_nor_on_the_unit(monkeypatch):
    arcs = gm.NeighborhoodGraph(X, gm.KNN(9)).frozen().arcs
    together = fuzzy.fuzzy_memberships(arcs)
    monkeypatch.setattr(fuzzy, "_ARCS_PER_TASK", 1)
    np.testing.assert_array_equal(fuzzy.fuzzy_memberships(arcs), together)
    np.testing.assert_allclose(
        fuzzy.fuzzy_memberships(gm.Arcs(arcs.offsets, arcs.targets, arcs.lengths * 1e-90)), together
    )


def test_edges_of_one_length_all_weigh_one():
    assert set(gm.NeighborhoodGraph.from_edges([0, 0, 0, 1], [1, 2, 3, 2]).weights("fuzzy").data) == {1}


def test_the_laplacian_and_the_spectral_embedders_take_them():
    graph = gm.NeighborhoodGraph(X[:100], gm.KNN(9))
    weights = graph.weights("fuzzy").toarray()
    laplacian = graph.laplacian(kernel="fuzzy", normalization="unnormalized").toarray()
    np.testing.assert_allclose(laplacian, np.diag(weights.sum(axis=1)) - weights)
    model = gm.LaplacianEigenmaps(kernel="fuzzy").fit(graph)
    Y = model.embedding_
    np.testing.assert_allclose(laplacian @ Y, weights.sum(axis=1)[:, None] * Y * model.eigenvalues_, atol=1e-7)
    rows, lengths = gm.Points(X[:100]).nearest_to(gm.Points(X[100:101]), 9)
    expected = np.average(Y[rows[0]], axis=0, weights=plain_memberships(lengths[0]))
    np.testing.assert_allclose(model.transform(X[100:101])[0], expected, atol=1e-6)


@pytest.mark.heavy
def test_they_are_umaps():
    from umap.umap_ import fuzzy_simplicial_set

    rows, lengths = gm.Points(X).nearest(14)
    with_self = np.c_[np.arange(len(X)), rows].astype(np.int32), np.c_[np.zeros(len(X)), lengths].astype(np.float32)
    theirs = fuzzy_simplicial_set(X, 15, np.random.RandomState(0), "euclidean", {}, *with_self)[0]
    np.testing.assert_allclose(
        gm.NeighborhoodGraph(X, gm.KNN(14)).weights("fuzzy").toarray(), theirs.toarray(), atol=0.02
    )
