"""The embedders, from array to coordinates: on the peer's graph rule, and again with the default builder."""

from functools import partial

import numpy as np
from scipy.linalg import subspace_angles
from sklearn import manifold

import graphmanifold as gm
from tests.benchmarks.data import curved, roll, s_curve
from tests.benchmarks.harness import Agreement, Case, Peer, best_jobs, growth

K = 12


def within(degrees):
    """Embeddings are compared by the largest angle between the planes that their centred axes span."""

    def compare(ours, theirs):
        angle = np.degrees(subspace_angles(ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)).max())
        return Agreement(angle <= degrees, f"{angle:.2f}° apart")

    return compare


def fit(embedder, k=None):
    return lambda X: embedder(builder=k and gm.KNN(k)).fit_transform(X)


def case(name, data, n, embedder, k, peers, **more):
    return Case(name, data, n, fit(embedder, k), peers, {"default builder": fit(embedder)}, **more)


def theirs(name, estimator, target, degrees, **params):
    return Peer(name, lambda X: estimator(n_jobs=best_jobs(X), **params).fit_transform(X), target, within(degrees))


def isomap(target):
    return theirs("scikit-learn", manifold.Isomap, target, 0.01, n_neighbors=10)


def local(method, target):
    """Its "hessian" and "ltsa" leave a point out of its own patch, so they come close to ours, and are not equal."""
    degrees, params = 1 if method in ("standard", "modified") else 5, {"n_neighbors": K, "random_state": 0}
    return theirs("scikit-learn", manifold.LocallyLinearEmbedding, target, degrees, method=method, **params)


def spectral(solver, target, degrees=10):
    """It counts the point among its neighbours, and halves the weight of an edge that only one end chose."""
    name, params = "scikit-learn" + f" `{solver}`" * bool(solver), {"n_neighbors": 11, "random_state": 0}
    return theirs(name, manifold.SpectralEmbedding, target, degrees, eigen_solver=solver, **params)


def one_table(X):
    return 1.2 * 8 * len(X) ** 2


EIGENMAPS = partial(gm.LaplacianEigenmaps, kernel="binary")
ON_THIN = [spectral(None, 3), spectral("amg", 1, degrees=90)]  # amg stops early, so its angle is only shown
ON_THICK = [spectral("lobpcg", 3)]

CASES = [
    case("Isomap, 10k roll", roll, 10_000, gm.Isomap, 10, [isomap(15)], memory_limit=one_table),
    case("Isomap, 10k S-curve", s_curve, 10_000, gm.Isomap, 10, [isomap(15)], memory_limit=one_table),
    case("Isomap, 5k × 784 curved", partial(curved, dimension=8, width=784), 5000, gm.Isomap, 10, [isomap(5)]),
    case("LLE, 20k roll", roll, 20_000, gm.LLE, K, [local("standard", 5)]),
    case("LLE, 20k S-curve", s_curve, 20_000, gm.LLE, K, [local("standard", 5)]),
    case("Modified LLE, 20k roll", roll, 20_000, gm.ModifiedLLE, K, [local("modified", 20)]),
    case("Hessian LLE, 20k roll", roll, 20_000, gm.HessianLLE, K, [local("hessian", 20)]),
    case("LTSA, 20k roll", roll, 20_000, gm.LTSA, K, [local("ltsa", 20)]),
    case("LTSA, 20k S-curve", s_curve, 20_000, gm.LTSA, K, [local("ltsa", 20)]),
    case("Eigenmaps, 200k roll", roll, 200_000, EIGENMAPS, 10, ON_THIN),
    case("Eigenmaps, 10k of dimension 8", partial(curved, dimension=8, width=50), 10_000, EIGENMAPS, 10, ON_THICK),
    case("Small: Isomap, 500", s_curve, 500, gm.Isomap, 10, [isomap(1)]),
    case("Small: LLE, 500", s_curve, 500, gm.LLE, K, [local("standard", 1)]),
    case("Small: modified LLE, 500", s_curve, 500, gm.ModifiedLLE, K, [local("modified", 1)]),
    case("Small: Hessian LLE, 500", s_curve, 500, gm.HessianLLE, K, [local("hessian", 1)]),
    case("Small: LTSA, 500", s_curve, 500, gm.LTSA, K, [local("ltsa", 1)]),
    case("Small: eigenmaps, 500", s_curve, 500, EIGENMAPS, 10, [spectral(None, 1)]),
    growth("Isomap on 100 landmarks, 100k roll", roll, 100_000, fit(partial(gm.Isomap, landmarks=100), 10)),
    growth("LLE, 100k roll", roll, 100_000, fit(gm.LLE, K)),
    growth("LTSA, 100k roll", roll, 100_000, fit(gm.LTSA, K)),
    growth("eigenmaps, 200k roll", roll, 200_000, fit(gm.LaplacianEigenmaps, 10)),
]
