import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import graphmanifold as gm
from graphmanifold.comparison import measures
from graphmanifold.comparison.measures import euclidean


@given(st.integers(8, 80), st.integers(1, 3), st.integers(0, 99))
def test_trustworthiness_against_scikit_learn(n, k, seed):
    X = np.random.default_rng(seed).normal(size=(n, 4))
    found = measures.trustworthiness(euclidean(X), euclidean(X[:, :2].copy()), np.arange(n), k)
    assert found == pytest.approx(trustworthiness(X, X[:, :2], n_neighbors=k))


@given(st.integers(3, 40), st.integers(1, 30), st.integers(0, 99))
def test_trustworthiness_with_ties_and_copies_against_the_definition(n, k, seed):
    X, Y = np.random.default_rng(seed).integers(0, 4, (2, n, 2)).astype(float)
    found, k = measures.trustworthiness(euclidean(X), euclidean(Y), np.arange(n), k), min(k, (n - 1) // 2)
    before, after = (np.argsort(cdist(Z, Z) - np.eye(n), kind="stable").tolist() for Z in (X, Y))
    penalty = sum(max(before[i].index(j) - k, 0) for i in range(n) for j in after[i][1 : k + 1])
    assert found == pytest.approx(1 - 2 * penalty / (n * k * (2 * n - 3 * k - 1)))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_measure_in_the_table_against_its_reference(metric):
    X, truth = gm.datasets.swiss_roll(300, noise=0.5)
    labels = np.random.default_rng(0).integers(0, 3, 300) + (truth[:, 0] > 50)
    row = gm.compare(X, [gm.KNN(12)], [gm.LLE()], truth=truth, labels=labels, k=7, metric=metric).iloc[0]
    graph = gm.NeighborhoodGraph(X, gm.KNN(12), metric=metric)
    Y, geodesics = gm.LLE().fit_transform(graph), squareform(shortest_path(graph.lengths()), checks=False)
    ranks = np.argsort(np.argsort(cdist(Y, Y)))
    lost = np.take_along_axis(ranks, np.argsort(cdist(X, X, metric))[:, 1:8], axis=1) - 7
    assert np.array_equal(row["embedding"].coordinates, Y)
    assert (row["edges"], row["components"]) == (len(graph.edges()[0]), 1)
    assert row["trustworthiness"] == pytest.approx(trustworthiness(X, Y, n_neighbors=7, metric=metric))
    assert row["continuity"] == pytest.approx(1 - 2 * lost.clip(0).sum() / (300 * 7 * (600 - 22)))
    assert row["residual_variance"] == pytest.approx(1 - np.corrcoef(geodesics, pdist(Y))[0, 1] ** 2)
    assert row["score"] == pytest.approx(gm.datasets.score(Y, truth))
    assert row["accuracy"] == pytest.approx(KNeighborsClassifier(5).fit(Y, labels).score(None, labels))


def test_a_sample_is_close_to_the_whole_and_always_the_same():
    X, _ = gm.datasets.swiss_roll(1200, noise=0.8)
    columns = ["trustworthiness", "continuity", "residual_variance"]
    whole, part, again = (gm.compare(X, [gm.KNN(20)], sample=size)[columns] for size in (1200, 300, 300))
    assert part.equals(again) and not part.equals(whole)
    np.testing.assert_allclose(part, whole, atol=0.02)


def test_a_collapse_is_flagged_though_it_keeps_every_neighbour():
    random = np.random.default_rng(0)
    spread, centres = random.normal(size=(300, 2)), np.repeat([[0, 0], [1, 0], [0, 1]], 100, axis=0)
    X, Y = spread + 10 * centres, 1e-6 * spread + centres
    assert measures.trustworthiness(euclidean(X), euclidean(Y), np.arange(300), 10) == 1
    assert measures.is_collapsed(Y) and not measures.is_collapsed(X)
    assert measures.is_collapsed(np.r_[spread, [[1e4, 0]]]) and measures.is_collapsed(np.zeros((50, 2)))
    assert not measures.is_collapsed(spread * [1, 0]) and not measures.is_collapsed(spread * 1e-9)
