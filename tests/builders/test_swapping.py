"""The connected, adaptive and pruned builders under every metric and every embedder."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import graphmanifold as gm
from tests.builders import definitions
from tests.builders.definitions import all_lengths, arc_set

BUILDERS = gm.KVertexConnected(4), gm.AdaptiveK(12), gm.PrunedKNN()
EMBEDDERS = gm.Isomap, gm.LaplacianEigenmaps, gm.DiffusionMap, gm.LLE, gm.ModifiedLLE, gm.LTSA, gm.HessianLLE
X = np.random.default_rng(0).random((22, 6)) + 0.01
NAMES = "euclidean sqeuclidean manhattan chebyshev cosine correlation braycurtis canberra jensenshannon"
INPUTS = {name: (X, name, None) for name in NAMES.split()} | {
    **{name: (np.c_[X > 0.5, np.ones(22, bool)], name, None) for name in ("dice", "hamming", "jaccard")},
    "minkowski": (X, "minkowski", {"p": 3}),
    "mahalanobis": (X, "mahalanobis", {"VI": np.linalg.inv(np.cov(X.T))}),
    "seuclidean": (X, "seuclidean", {"V": X.var(axis=0)}),
    "haversine": (X[:, :2], "haversine", None),
    "precomputed": (cdist(X, X), "precomputed", None),
    "callable": (X, lambda a, b: np.abs(a - b).sum() ** 0.5, None),
    "sparse": (sparse.csr_array(X * (X > 0.3)), "euclidean", None),
}


@pytest.mark.parametrize("name", INPUTS)
def test_every_metric_gives_the_graph_of_the_definition(name):
    points, metric, params = INPUTS[name]
    graph = gm.NeighborhoodGraph(points, gm.KVertexConnected(2), metric=metric, metric_params=params)
    D = all_lengths(graph)
    assert arc_set(graph) == definitions.greedy_connected(D, 2)
    assert arc_set(graph.with_builder(gm.AdaptiveK(7))) == definitions.adaptive(D, 7, definitions.flatness(D, 7))
    distances = np.sqrt(graph.frozen().points.squares(D))
    assert arc_set(graph.with_builder(gm.PrunedKNN(9))) == definitions.pruned(distances, 9)


@pytest.mark.parametrize("embedder", EMBEDDERS)
@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_every_embedder_finds_the_length_of_a_bent_strip_and_places_new_points(builder, embedder):
    random = np.random.default_rng(0)
    truth = random.random((360, 2)) * [3, 1.2]
    points = np.c_[np.cos(truth[:, 0]), np.sin(truth[:, 0]), truth[:, 1]]
    model = embedder(builder=builder).fit(points[:300])
    assert gm.datasets.score(np.r_[model.embedding_, model.transform(points[300:])], truth[:, 0]) > 0.9
    assert np.array_equal(model.transform(points[:20]), model.embedding_[:20])


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_the_contract(builder):
    gm.check_builder(builder)
