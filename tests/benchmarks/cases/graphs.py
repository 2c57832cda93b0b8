"""Exact search, and the builders that stand straight on it."""

from functools import partial

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import cKDTree
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import graphmanifold as gm
from tests.benchmarks.data import clusters, cube, curved, gaussian, roll
from tests.benchmarks.harness import Agreement, Case, Peer, best_jobs, growth

K = 10


def knn(X):
    return gm.NeighborhoodGraph(X, gm.KNN(K))


def kmst(X):
    return gm.NeighborhoodGraph(X, gm.KMST(3))


def epsilon(data):
    return gm.NeighborhoodGraph(data[0], gm.Epsilon(data[1]))


def with_radius(shape):
    """The points, and a radius within which the median point has K others."""

    def data(n):
        X = shape(n)
        return X, 1.000001 * float(np.median(cKDTree(X).query(X[:1000], K + 1)[0][:, K]))

    return data


def close(ours, theirs, tolerance=1e-6):
    if ours.size != theirs.size:
        return Agreement(False, f"{ours.size:,} lengths against {theirs.size:,}")
    error = np.abs(ours.ravel() - theirs.ravel()).max() / ours.max()
    return Agreement(error <= tolerance, f"lengths within {error:.0e}" if error else "equal lengths")


def same_lengths(graph, lengths, tolerance=1e-6):
    return close(graph.neighborhoods().data, lengths, tolerance)


def same_edges(graph, matrix):
    return close(graph.lengths().data, matrix.sorted_indices().data)


def same_first_tree(graph, lengths):
    return close(np.sort(minimum_spanning_tree(graph.lengths()).data), np.sort(lengths))


def sklearn_knn(X):
    return kneighbors_graph(X, K, mode="distance", n_jobs=best_jobs(X)).data


def sklearn_radius(data):
    return radius_neighbors_graph(*data, mode="distance", n_jobs=best_jobs(data[0]))


def scipy_knn(X):
    return cKDTree(X).query(X, K + 1, workers=-1)[0][:, 1:]


def quitefastmst_knn(X):
    import quitefastmst

    return quitefastmst.knn_euclid(X, K)[0]


def quitefastmst_tree(X):
    import quitefastmst

    return quitefastmst.mst_euclid(X)[0]


def faiss_knn(X):
    import faiss

    index, X = faiss.IndexFlatL2(X.shape[1]), X.astype(np.float32)
    index.add(X)
    return np.sqrt(index.search(X, K + 1)[0][:, 1:])


def sklearn(target):
    return Peer("scikit-learn", sklearn_knn, target, same_lengths)


FASTEST = Peer("quitefastmst", quitefastmst_knn, 1, same_lengths)
TREES = [FASTEST, Peer("cKDTree", scipy_knn, None, same_lengths), sklearn(None)]
FLAT = [sklearn(3), Peer("faiss flat (float32)", faiss_knn, 3, partial(same_lengths, tolerance=1e-2))]
RADIUS = partial(Peer, "scikit-learn", sklearn_radius, compare=same_edges)
ONE_TREE = [Peer("quitefastmst, one tree", quitefastmst_tree, 1 / 3, same_first_tree)]

CASES = [
    Case("KNN(10), 1M × 3 roll", roll, 10**6, knn, TREES),
    Case("KNN(10), 1M × 3 clusters", clusters, 10**6, knn, [FASTEST]),
    Case("KNN(10), 50k × 50 Gaussian", partial(gaussian, width=50), 50_000, knn, FLAT),
    Case("KNN(10), 50k × 50 clusters", partial(clusters, width=50), 50_000, knn, FLAT),
    Case("KNN(10), 20k × 784 curved", partial(curved, dimension=8, width=784), 20_000, knn, FLAT),
    Case("Epsilon, 1M × 3 roll", with_radius(roll), 10**6, epsilon, [RADIUS(4)]),
    Case("Epsilon, 1M × 3 cube", with_radius(cube), 10**6, epsilon, [RADIUS(4)]),
    Case("KMST(3), 1M × 3 roll", roll, 10**6, kmst, ONE_TREE),
    Case("KMST(3), 1M × 3 clusters", clusters, 10**6, kmst, ONE_TREE),
    Case("Small: KNN(10), 500 × 3", roll, 500, knn, [sklearn(1)]),
    Case("Small: KNN(10), 500 × 50", partial(gaussian, width=50), 500, knn, [sklearn(1)]),
    Case("Small: Epsilon, 500 × 3", with_radius(roll), 500, epsilon, [RADIUS(1)]),
    growth("KNN(10), 500k roll", roll, 500_000, knn),
    growth("Epsilon, 500k roll", with_radius(roll), 500_000, epsilon),
    growth("KMST(3), 200k roll", roll, 200_000, kmst),
]
