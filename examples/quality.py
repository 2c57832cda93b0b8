"""Measure how often the defaults unroll a manifold, and how well they keep real classes apart."""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import manifold
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

import graphmanifold as gm
from graphmanifold.datasets import helix, s_curve, score, swiss_roll

HARD = {
    "Holed roll, 800": partial(swiss_roll, 800, hole=True),
    "Holed roll, 400": partial(swiss_roll, 400, hole=True),
    "Holed roll, 800, noise sd 0.4": partial(swiss_roll, 800, hole=True, noise=0.4),
    "Holed roll, 800, noise variance 0.4": partial(swiss_roll, 800, hole=True, noise=0.4**0.5),
    "Uneven roll, 1,200, skew 2.5": partial(swiss_roll, 1200, skew=2.5),
    "Tight roll, 1,200, 2.25 turns": partial(swiss_roll, 1200, turns=2.25),
}
NOISY = {
    "Roll, 2,000, noise sd 0.8": partial(swiss_roll, 2000, noise=0.8),
    "Roll, 2,500, noise sd 0.9": partial(swiss_roll, 2500, noise=0.9),
    "Roll, 3,000, noise sd 1.0": partial(swiss_roll, 3000, noise=1.0),
}
EASY = {
    "Roll, 3,000": partial(swiss_roll, 3000),
    "Roll, 3,000, noise sd 0.3": partial(swiss_roll, 3000, noise=0.3),
    "Roll, 3,000, noise sd 0.5": partial(swiss_roll, 3000, noise=0.5),
    "S-curve, 1,000": partial(s_curve, 1000),
    "Helix, 1,000": partial(helix, 1000),
}
UNROLLERS = gm.Isomap, gm.LTSA, gm.HessianLLE
RIVALS = {
    gm.Isomap: manifold.Isomap,
    gm.LaplacianEigenmaps: partial(manifold.SpectralEmbedding, random_state=0),
    gm.LLE: partial(manifold.LocallyLinearEmbedding, eigen_solver="dense"),
}


def successes(make, seeds, builder=None):
    """For each embedder, the number of seeds on which it scores 0.95 or more."""
    counts = pd.Series(0, [method.__name__ for method in UNROLLERS])
    for seed in seeds:
        X, truth = make(seed=seed)
        graph = gm.NeighborhoodGraph(X, builder)
        counts += [score(method(truth.shape[1]).fit_transform(graph), truth) >= 0.95 for method in UNROLLERS]
    return counts


def noisy_successes(make, seeds, builder=None):
    """The number of seeds on which Isomap scores 0.95 or more. The noise itself allows about 0.97."""
    samples = (make(seed=seed) for seed in seeds)
    return sum(score(gm.Isomap(builder=builder, landmarks=300).fit_transform(X), truth) >= 0.95 for X, truth in samples)


def stays_closed(seed, noise, builder=None):
    """Whether points on a circle are as near along the graph as around it. A tear doubles the longest geodesic."""
    random = np.random.default_rng(seed)
    angle = random.uniform(0, 2 * np.pi, 500)
    X = np.c_[np.cos(angle), np.sin(angle)] + random.normal(0, noise, (500, 2))
    return gm.NeighborhoodGraph(X, builder).geodesics.matrix().max() < 1.25 * np.pi


def accuracy(Y, labels):
    """Leave-one-out 5-NN accuracy."""
    return KNeighborsClassifier(5).fit(Y, labels).score(None, labels)


def accuracies(X, labels, ours):
    """Ours with no parameter, and scikit-learn's at k = 5, 10 and 20."""
    with warnings.catch_warnings(action="ignore"):  # its graphs fall apart
        theirs = [RIVALS[ours](n_neighbors=k).fit_transform(X) for k in (5, 10, 20)]
    return [accuracy(Y, labels) for Y in [ours().fit_transform(X), *theirs]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="how many, from 1000 up")
    parser.add_argument("--labelled", nargs="*", default=[], help=".npz files with the arrays X and labels")
    options = parser.parse_args()
    seeds = range(1000, 1000 + options.seeds)
    warnings.simplefilter("ignore", gm.errors.GraphWarning)
    print(f"Successes of {len(seeds)}: default builder (KNN(12))", *(m.__name__ for m in UNROLLERS), sep=" | ")
    for name, make in (HARD | EASY).items():
        both = zip(successes(make, seeds), successes(make, seeds, gm.KNN(12)), strict=True)
        print(name, *(f"{ours} ({plain})" for ours, plain in both), sep=" | ", flush=True)
    for name, make in NOISY.items():
        print(f"{name} | {noisy_successes(make, seeds)} ({noisy_successes(make, seeds, gm.KNN(12))})", flush=True)
    for noise in 0, 0.02:
        ours, plain = (sum(stays_closed(seed, noise, builder) for seed in seeds) for builder in (None, gm.KNN(12)))
        print(f"A circle of 500 with noise sd {noise} stays closed | {ours} ({plain})")
    sets = {"Digits": load_digits(return_X_y=True)}
    sets |= {path: (np.load(path)["X"].astype(float), np.load(path)["labels"]) for path in options.labelled}
    print("5-NN accuracy | Embedder | Ours | scikit-learn, k = 5 | 10 | 20")
    for name, (X, labels) in sets.items():
        for ours in RIVALS:
            print(name, ours.__name__, *(f"{x:.3f}" for x in accuracies(X, labels, ours)), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
