"""Steps of a sliding window against our own refit: Isomap on landmarks, and each embedder, with and without copies."""

from functools import partial

import numpy as np
from sklearn.base import clone

import graphmanifold as gm
from tests.benchmarks.cases.streams import scaled, timed
from tests.benchmarks.data import roll
from tests.benchmarks.harness import Agreement, Row, Script, best_time
from tests.streams.probes import held_bytes

WARM_UP_STEPS = 2


def with_copies(n):
    """Every tenth reading repeats the one before."""
    X = roll(n)
    X[9::10] = X[8:-1:10]
    return X


def window(method, data, steps, target, n, scale):
    X = data(n + WARM_UP_STEPS + scaled(steps, scale))
    embedder = clone(method).set_params(window=n).partial_fit(X[:n])
    seconds = np.mean([timed(embedder.partial_fit, [x]) for x in X[n:]][WARM_UP_STEPS:])
    refit, fresh = best_time(partial(clone(method).fit_transform, X[-n:]), scale / 2)
    score = gm.datasets.score(embedder.embedding_, fresh)
    agreement = Agreement(score > 0.99, f"R² = {score:.4f} against it")
    return [Row("step", seconds, held_bytes(embedder), None, "our refit", refit, target, agreement)]


def sliding(name, method, n, target, data=roll):
    return Script(f"Step: {name}", n, partial(window, method, data, 20, target), ["step"])


KINDS = gm.Isomap, gm.LaplacianEigenmaps, gm.DiffusionMap, gm.LLE, gm.ModifiedLLE, gm.HessianLLE, gm.LTSA
CASES = [
    sliding("Isomap, KNN(10), 5k roll", gm.Isomap(builder=gm.KNN(10)), 5000, 3),
    sliding("Isomap, 200 landmarks, 100k roll", gm.Isomap(landmarks=200, builder=gm.KNN(10)), 100_000, 3),
    *(sliding(f"{kind.__name__}, 5k roll", kind(), 5000, 1) for kind in KINDS),
    *(sliding(f"{kind.__name__}, 5k roll with copies", kind(), 5000, 1, with_copies) for kind in KINDS),
]
