"""Search in real, wide data, beside the approximate search that UMAP uses."""

from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.neighbors import kneighbors_graph

import graphmanifold as gm
from tests.benchmarks.cases.graphs import same_lengths
from tests.benchmarks.data import curved, fashion, patches, sentence_vectors, tf_idf
from tests.benchmarks.harness import Agreement, Case, Peer, best_jobs

K = 15


def exact(X, metric="euclidean"):
    return gm.NeighborhoodGraph(X, gm.KNN(K), metric=metric)


def rinnd(X):
    from rinnd import RINND

    return RINND(X, n_neighbors=K, graph_only=True, random_state=0).neighbor_graph[0]


def recall(points, neighbors):
    """On 2,000 rows. A neighbour that ties with the k-th counts as found."""
    rows = np.random.default_rng(2).permutation(len(points))[:2000]
    radii = points.nearest_other(rows, K).lengths[:, -1:]
    return float(np.mean(points.lengths(rows[:, None], neighbors[rows]) <= radii))


def recalls(graph, neighbors):
    points = gm.Points(graph.points)
    ours, theirs = recall(points, graph.frozen().arcs.targets.reshape(-1, K)), recall(points, neighbors)
    return Agreement(ours >= theirs, f"recall {ours:.3f}, against {theirs:.3f}")


class AtRecall(NamedTuple):
    X: np.ndarray
    recall: float
    """The peer's, for which we are asked."""


def at_the_peers_recall(shape):
    def data(n):
        X = shape(n).astype(np.float32)
        return AtRecall(X, recall(gm.Points(X), rinnd(X)))

    return data


def approximate(data):
    return gm.NeighborhoodGraph(data.X, gm.Approximate(gm.KNN(K), data.recall))


def sklearn(metric, target, tolerance=1e-6):
    def lengths(X):
        return kneighbors_graph(X, K, mode="distance", metric=metric, n_jobs=best_jobs(X)).data

    return Peer("scikit-learn", lengths, target, partial(same_lengths, tolerance=tolerance))


def word_sets(n):
    return tf_idf(n) != 0


def with_gaps(n):
    X = curved(n, dimension=8, width=50)
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


def sklearn_jaccard(X):
    """scikit-learn takes no sparse rows under this metric."""
    return kneighbors_graph(X.toarray(), K, mode="distance", metric="jaccard", n_jobs=best_jobs(X)).data


EXACT = [Peer("rinnd", rinnd, 2 / 3, recalls)]
STOPPED = [Peer("rinnd", lambda data: rinnd(data.X), 2, recalls)]
CURVED = partial(curved, dimension=12, width=100)
COSINE = partial(exact, metric="cosine")

CASES = [
    Case("Exact KNN(15), Fashion", fashion, 70_000, exact, EXACT),
    Case("Exact KNN(15), 70k patches of a photograph", patches, 70_000, exact, EXACT),
    Case("Approximate KNN(15), Fashion", at_the_peers_recall(fashion), 70_000, approximate, STOPPED),
    Case("Approximate KNN(15), 70k patches", at_the_peers_recall(patches), 70_000, approximate, STOPPED),
    Case("Approximate KNN(15), 200k × 100 curved", at_the_peers_recall(CURVED), 200_000, approximate, STOPPED),
    Case(
        "Exact KNN(15), 20k sentence vectors",
        sentence_vectors,
        20_000,
        exact,
        [sklearn("euclidean", 2, 1e-3), Peer("rinnd", rinnd, None, recalls)],
    ),
    Case("Exact KNN(15), 50k TF-IDF rows, cosine", tf_idf, 50_000, COSINE, [sklearn("cosine", 3)]),
    Case(
        "Exact KNN(15), 2k sparse word sets, Jaccard",
        word_sets,
        2000,
        partial(exact, metric="jaccard"),
        [Peer("scikit-learn, on dense rows", sklearn_jaccard, 1, same_lengths)],
    ),
    Case(
        "Exact KNN(15), 10k × 50 with missing values",
        with_gaps,
        10_000,
        partial(exact, metric="nan_euclidean"),
        [sklearn("nan_euclidean", 1)],
    ),
]
