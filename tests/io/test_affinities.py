"""Affinities as input."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.manifold import SpectralEmbedding
from sklearn.metrics.pairwise import rbf_kernel

import graphmanifold as gm
from graphmanifold.errors import InputError

Graph = gm.NeighborhoodGraph
X = np.random.default_rng(0).normal(size=(80, 2)) * [2, 1]
DENSE = rbf_kernel(X, gamma=0.7)
THIN = np.where(DENSE > 1e-3, DENSE, 0)


@pytest.mark.parametrize("affinities", [DENSE, DENSE.astype("f4"), THIN > 0, sparse.coo_matrix(THIN * 1e6)])
def test_the_default_weights_are_the_affinities_and_eigenmaps_equal_scikit_learns(affinities):
    graph = Graph.from_affinities(affinities)
    dense = sparse.coo_array(affinities).toarray().astype(float)
    np.testing.assert_allclose(graph.weights().toarray(), dense * (1 - np.eye(80)), rtol=1e-12)
    ours = gm.LaplacianEigenmaps(2).fit_transform(graph)
    theirs = SpectralEmbedding(2, affinity="precomputed", random_state=0).fit_transform(dense)
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=1e-6 * abs(theirs).max())


def test_labels_points_stores_and_subgraphs_keep_the_affinities(tmp_path):
    labels = [f"v{row}" for row in range(80)]
    frame = pd.DataFrame(THIN, labels, labels).iloc[:, ::-1]
    points = pd.DataFrame(X, labels).iloc[::-1]
    Graph.from_affinities(frame, points=points, store=gm.SQLiteStore(tmp_path / "g.db")).close()
    part = Graph.open(tmp_path / "g.db", read_only=True).subgraph(range(20, 50))
    assert part.labels.tolist() == labels[20:50]
    np.testing.assert_allclose(part.weights().toarray(), THIN[20:50, 20:50] * (1 - np.eye(30)))
    u, v, lengths = part.edges()
    np.testing.assert_allclose(lengths, np.linalg.norm(X[u] - X[v], axis=1))


@pytest.mark.parametrize(
    "affinities, message",
    [
        (np.ones((2, 3)), "square"),
        ([[0, -1], [-1, 0]], "row 0 has -1 in column 1"),
        (sparse.csr_array([[0, 1], [0, 0]]), "symmetric"),
        ([[0, np.nan], [np.nan, 0]], "NaN|missing"),
    ],
)
def test_bad_affinities_are_refused(affinities, message):
    with pytest.raises(InputError, match=message):
        Graph.from_affinities(affinities)


def test_an_affinity_that_is_edited_away_is_named():
    graph = Graph.from_affinities(DENSE[:3, :3])
    graph.set_edge_properties({"affinity": -1}, [0], [1])
    with pytest.raises(InputError, match=r"'affinity'.* 1 of the edges"):
        graph.weights()


def test_the_transformer_gives_the_affinities_and_invents_none():
    graph = Graph.from_affinities(THIN, points=X)
    weights = graph.weights().toarray()
    expected = weights + weights.max() * np.eye(len(X))
    transformer = gm.GraphTransformer(mode="weight")
    np.testing.assert_array_equal(transformer.fit_transform(graph).toarray(), expected)
    np.testing.assert_array_equal(transformer.transform(X[[7, 2]]).toarray(), expected[[7, 2]])
    with pytest.raises(gm.errors.UnsupportedError, match="weights were given"):
        transformer.transform(X[:1] + 0.01)


@pytest.mark.parametrize("as_table", [np.asarray, pd.DataFrame])
def test_imported_points_may_have_missing_values_under_nan_euclidean(as_table):
    points = np.array([[0, 0], [3, np.nan], [4, 1]])
    path = np.eye(3, k=1) + np.eye(3, k=-1)
    graph = Graph.from_affinities(path, points=as_table(points), metric="nan_euclidean")
    np.testing.assert_allclose(graph.edges()[2], np.sqrt(2) * np.array([3, 1]))
    with pytest.raises(InputError):
        Graph.from_affinities(path, points=as_table(points))


def test_algebraic_connectivity_takes_the_affinities_as_the_default_weights():
    expected = np.linalg.eigvalsh(np.diag(DENSE.sum(axis=1)) - DENSE)[1]
    assert gm.algebraic_connectivity(Graph.from_affinities(DENSE), None) == pytest.approx(expected, rel=1e-6)
