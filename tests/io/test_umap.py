import numpy as np
import pytest
from sklearn.manifold import trustworthiness
from sklearn.neighbors import NearestNeighbors

import graphmanifold as gm
from graphmanifold.errors import InputError

X = gm.datasets.s_curve(300)[0]


def test_the_lists_are_those_of_a_search():
    options = gm.NeighborhoodGraph(X, gm.KNN(9)).to_umap()
    (indices, distances), (lengths, rows) = options["precomputed_knn"], NearestNeighbors().fit(X).kneighbors(X, 10)
    assert (indices.dtype, distances.dtype, options["n_neighbors"]) == (np.int32, np.float32, 10)
    assert np.array_equal(indices, rows) and np.allclose(distances, lengths)


def test_a_point_comes_before_its_copies_and_short_rows_are_padded():
    indices, distances = gm.NeighborhoodGraph([[0], [0], [1], [9]], gm.Epsilon(1.0)).to_umap()["precomputed_knn"]
    assert indices.tolist() == [[0, 1, 2], [1, 0, 2], [2, 0, 1], [3, -1, -1]]
    assert distances.tolist() == [[0, 0, 1], [0, 0, 1], [0, 1, 1], [0, 0, 0]]


def test_padding_is_finite_and_lies_beyond_the_neighbours():
    graph = gm.NeighborhoodGraph.from_edges([0, 0, 0, 1], [1, 2, 3, 2], [1, 2, 3, 2])
    assert graph.to_umap()["precomputed_knn"][1][1].tolist() == [0, 1, 2, 17]
    bounded = gm.NeighborhoodGraph(np.random.default_rng(0).normal(size=(60, 9)), gm.KMST(2), metric="cosine")
    indices, distances = bounded.to_umap()["precomputed_knn"]
    assert (indices < 0).any() and distances.max() < 2 and np.all(np.diff(distances) >= 0)


def test_lengths_beyond_float32_are_refused():
    with pytest.raises(InputError, match="float32"):
        gm.NeighborhoodGraph.from_edges([0], [1], [1e45]).to_umap()


@pytest.mark.heavy
@pytest.mark.parametrize("builder", [gm.KNN(10), gm.KMST(4), gm.PrunedKNN()], ids=repr)
def test_umap_embeds_our_edges_and_no_others(builder):
    import umap

    graph = gm.NeighborhoodGraph(X, builder)
    fitted = umap.UMAP(**graph.to_umap(), random_state=0).fit(X)
    theirs, ours = fitted.graph_.toarray() > 0, graph.weights().toarray() > 0
    assert not np.any(theirs & ~ours) and theirs.sum() > 0.95 * ours.sum()
    assert np.mean(fitted.graph_.data < 0.99) > 0.3
    assert trustworthiness(X, fitted.embedding_) > 0.95
