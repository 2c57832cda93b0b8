"""The connected, pruned and adaptive builders. No peer builds their graphs, so each is held to a plain search."""

from functools import partial

from scipy.spatial import cKDTree

import graphmanifold as gm
from tests.benchmarks.data import clusters, roll
from tests.benchmarks.harness import Case, Peer, growth


def building(builder):
    return partial(gm.NeighborhoodGraph, builder=builder)


def scipy_search(most):
    return Peer("cKDTree, 10-NN, one thread", lambda X: cKDTree(X).query(X, 11), 1 / most)


def own_search(k, most):
    return Peer(f"our KNN({k})", building(gm.KNN(k)), 1 / most)


JOBS = [
    ("KVertexConnected(3)", gm.KVertexConnected(3), "100k", 10**5, scipy_search(5)),
    ("KVertexConnected(5)", gm.KVertexConnected(5), "100k", 10**5, scipy_search(15)),
    ("PrunedKNN(30)", gm.PrunedKNN(30), "1M", 10**6, own_search(30, 4)),
    ("AdaptiveK(12)", gm.AdaptiveK(12), "1M", 10**6, own_search(36, 4)),
]
CASES = [
    *(
        Case(f"{name}, {size} × 3 {shape.__name__}", shape, n, building(builder), [baseline])
        for name, builder, size, n, baseline in JOBS
        for shape in (roll, clusters)
    ),
    *(growth(f"{name}, 200k roll", roll, 200_000, building(builder)) for name, builder, *_ in JOBS),
]
