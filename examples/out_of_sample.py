"""Laplacian eigenmaps with new points placed afterwards, as Jia, Yin, Huang and Hu did, at k = 8."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from scipy.io import loadmat
from scipy.spatial import cKDTree

import graphmanifold as gm

METHODS = "differential", "submanifold"


def errors(X, old, kernel):
    """Fit `old` points and place the rest. Return each method's embedding, and errors against a fit of all points.

    An error is the RMS distance in standard deviations of the full fit, after the affine map that best takes the old
    points there. The old points' own error is how far a refit moves them, which no placement can be expected to beat.
    """
    full = gm.LaplacianEigenmaps(builder=gm.KNN(8), kernel=kernel).fit_transform(X)
    full, placed = full / full.std(axis=0), {}
    for method in METHODS:
        model = gm.LaplacianEigenmaps(builder=gm.KNN(8), kernel=kernel, out_of_sample=method).fit(X[:old])
        placed[method] = np.r_[model.embedding_, model.transform(X[old:])]
    placed["copy the nearest"] = model.embedding_[cKDTree(X[:old]).query(X)[1]]
    affine, found = np.linalg.lstsq(np.c_[model.embedding_, np.ones(old)], full[:old])[0], {}
    for name, Y in placed.items():
        squares = np.mean((np.c_[Y, np.ones(len(Y))] @ affine - full) ** 2, axis=1)
        found |= {"old points": np.sqrt(squares[:old].mean()), name: np.sqrt(squares[old:].mean())}
    return placed, found


def experiment(title, samples, old, kernel, row):
    """Print the median errors, and draw the first sample. Each sample is points and their colours."""
    results = [errors(X, old, kernel) for X, _ in samples]
    medians = {name: np.median([found[name] for _, found in results]) for name in results[0][1]}
    print(title, *(f"{name} {value:.3f}" for name, value in medians.items()), sep=" | ", flush=True)
    color, placed = samples[0][1], results[0][0]
    style = {"s": 8, "vmin": color.min(), "vmax": color.max()}
    row[0].scatter(*placed[METHODS[0]][:old].T, c=color[:old], **style)
    row[0].set(title=f"{title}: {old} fitted")
    for axes, method in zip(row[1:], METHODS, strict=True):
        axes.scatter(*placed[method][:old].T, c="lightgrey", s=8)
        axes.scatter(*placed[method][old:].T, c=color[old:], **style)
        axes.set(title=f"{len(color) - old} placed, {method}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="how many, from 1000 up")
    parser.add_argument("--frey", type=Path, help="frey_rawface.mat, or an .npz with one face to a row of X")
    options = parser.parse_args()
    seeds, rows = range(1000, 1000 + options.seeds), 3 if options.frey else 2
    blank = {"xticks": [], "yticks": []}
    figure, panels = pyplot.subplots(rows, 3, figsize=(10, 3 * rows), layout="constrained", subplot_kw=blank)
    for row, title, make in (panels[0], "Roll", gm.datasets.swiss_roll), (panels[1], "S-curve", gm.datasets.s_curve):
        samples = [make(600, seed=seed) for seed in seeds]
        experiment(title, [(X, truth[:, 0]) for X, truth in samples], 300, "heat", row)
    if options.frey:
        faces = loadmat(options.frey)["ff"].T if options.frey.suffix == ".mat" else np.load(options.frey)["X"]
        frames = [np.random.default_rng(seed).permutation(len(faces))[:1100] for seed in seeds]
        experiment("Frey faces", [(faces[some].astype(float), some) for some in frames], 500, "binary", panels[2])
    figure.savefig("out_of_sample.png")
    print("Saved out_of_sample.png")


if __name__ == "__main__":
    main()
