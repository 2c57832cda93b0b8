import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import cluster, manifold
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import graphmanifold as gm
from graphmanifold.errors import InputError, UnsupportedError

X = gm.datasets.s_curve(200)[0]
NEW = X[:20] + 0.01
BLOBS, CLASSES = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
BUILDERS = [gm.KNN(8), gm.Epsilon(0.9), gm.KMST(3), gm.KVertexConnected(3), gm.AdaptiveK(12), None]


def assert_same(found, expected):
    assert type(found) is type(expected) and found.indices.dtype == np.int32 and found.shape == expected.shape
    assert np.array_equal(found.indptr, expected.indptr) and np.array_equal(found.indices, expected.indices)
    assert np.allclose(found.data, expected.data)


@pytest.mark.parametrize("options", [{}, {"builder": gm.KMST(2), "mode": "weight"}])
def test_the_contract_of_scikit_learn(options):
    check_estimator(gm.GraphTransformer(**options), on_skip=None)


@pytest.mark.parametrize(("mode", "k"), [("distance", 6), ("connectivity", 7)])
def test_knn_gives_scikit_learns_matrix(mode, k):
    ours = gm.GraphTransformer(gm.KNN(6), mode=mode)
    assert_same(ours.fit_transform(X), KNeighborsTransformer(n_neighbors=k, mode=mode).fit_transform(X))
    assert_same(ours.transform(NEW), KNeighborsTransformer(n_neighbors=k - 1, mode=mode).fit(X).transform(NEW))


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_each_row_is_transformed_alone_and_a_fitted_one_gets_its_own(builder):
    transformer = gm.GraphTransformer(builder)
    square, mixed = transformer.fit_transform(X), np.stack([NEW, X[:20]], axis=1).reshape(-1, 3)
    assert_same(transformer.transform(X), square)
    found = transformer.transform(mixed).toarray()
    assert np.array_equal(found[1::2], square.toarray()[:20])
    assert np.array_equal(found[::2], transformer.transform(NEW).toarray()) and found.any(axis=1).all()
    assert np.allclose(found[found > 0], cdist(mixed, X)[found > 0])


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_isomap_finds_our_geodesics_also_among_copies(builder):
    isomap = manifold.Isomap(n_neighbors=None, radius=np.inf, metric="precomputed")
    pipeline = make_pipeline(gm.GraphTransformer(builder), isomap).fit(np.r_[X, X[:5]])
    assert np.allclose(isomap.dist_matrix_, pipeline[0].graph_.geodesics.matrix())
    assert np.abs(pipeline.transform(NEW) - isomap.embedding_[:20]).max() < 0.5


def test_tsne_and_the_clusterers():
    tsne = manifold.TSNE(perplexity=5, metric="precomputed", init="random", random_state=0, max_iter=300)
    assert (
        manifold.trustworthiness(BLOBS, make_pipeline(gm.GraphTransformer(gm.KNN(16)), tsne).fit_transform(BLOBS)) > 0.9
    )
    for transformer, clusterer in [
        (gm.GraphTransformer(gm.KMST(10), symmetric=True), cluster.HDBSCAN(20, 5, metric="precomputed", copy=True)),
        (
            gm.GraphTransformer(gm.KMST(4), mode="weight"),
            cluster.SpectralClustering(3, affinity="precomputed", random_state=0),
        ),
    ]:
        assert adjusted_rand_score(make_pipeline(transformer, clusterer).fit_predict(BLOBS), CLASSES) == 1


def test_a_grid_search_reaches_the_builder():
    pipeline = make_pipeline(gm.GraphTransformer(), KNeighborsClassifier(1, metric="precomputed"))
    search = GridSearchCV(pipeline, {"graphtransformer__builder__k": [6, 9]}, cv=2, error_score="raise")
    assert search.fit(BLOBS, CLASSES).best_score_ == 1 and search.best_estimator_[0].graph_.builder.k == 6


def test_weights_and_symmetric_rows_are_the_graphs():
    graph = gm.NeighborhoodGraph(X, gm.KNN(4))
    assert np.allclose(gm.GraphTransformer(mode="weight").fit_transform(graph).toarray(), graph.weights() + np.eye(200))
    assert np.array_equal(gm.GraphTransformer(symmetric=True).fit_transform(graph).toarray(), graph.lengths().toarray())


def test_neither_the_result_nor_the_graph_can_change_the_fit():
    graph, transformer = gm.NeighborhoodGraph(X, gm.KNN(4)), gm.GraphTransformer()
    matrix = transformer.fit_transform(graph)
    expected = matrix.copy()
    matrix.sort_indices()
    matrix.data[:] = 7
    graph.delete([0, 1])
    assert_same(transformer.transform(X), expected)


def test_precomputed_distances_and_graphs_without_a_builder():
    given, plain = gm.GraphTransformer(gm.KNN(5), metric="precomputed"), gm.GraphTransformer(gm.KNN(5))
    assert_same(given.fit_transform(cdist(X, X)), plain.fit_transform(X))
    assert_same(given.transform(cdist(NEW, X)), plain.transform(NEW))
    cut = gm.NeighborhoodGraph.from_edges([0], [1], points=[[0], [1], [5]])
    assert gm.GraphTransformer().fit(cut).transform([[2]]).toarray().tolist() == [[2, 1, 0]]
    with pytest.raises(UnsupportedError, match="edges alone"):
        gm.GraphTransformer().fit(gm.NeighborhoodGraph.from_edges([0], [1])).transform([[2]])


def test_refusals():
    for options, words in (
        ({"mode": "length"}, "mode must be"),
        ({"symmetric": 1}, "True or"),
        ({"builder": 5}, "Builder"),
    ):
        with pytest.raises(InputError, match=words):
            gm.GraphTransformer(**options).fit(X)
    with pytest.raises(InputError, match="lacks column 0 and adds column 3"):
        gm.GraphTransformer().fit(pd.DataFrame(X)).transform(pd.DataFrame(X, columns=[1, 2, 3]))


def test_metric_parameters_must_be_those_of_a_given_graph():
    graph = gm.NeighborhoodGraph(X, gm.KNN(3), metric="seuclidean", metric_params={"V": np.ones(3)})
    for params in None, {"V": [1, 1, 1]}:
        assert gm.GraphTransformer(metric_params=params).fit(graph).graph_ is graph
    for params in {"V": [1, 1, 2]}, {"p": 1}:
        with pytest.raises(InputError, match="metric_params"):
            gm.GraphTransformer(metric="seuclidean", metric_params=params).fit(graph)
