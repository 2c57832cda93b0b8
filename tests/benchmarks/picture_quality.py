"""The figures of docs/neighbor-embedding.md: `NeighborEmbedding` beside UMAP, and its `transform` and updates.

    python -m tests.benchmarks.picture_quality [--data FOLDER] [--seeds 5] [table ...]

The tables are "umap", "tsne", "transform" and "streams". Data sets that are not at hand are left out.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits

import graphmanifold as gm
from tests.benchmarks import data

FILES = {"COIL-20": "coil20.npz", "Pen digits": "pendigits.npz", "Blood cells": "pbmc700.npz"}
LARGE = 20_000
"""Larger sets are embedded with one seed, and cut to this size for `transform`."""


def labelled_sets(folder):
    """Points and classes from 0, by name."""
    sets = {"Digits": load_digits(return_X_y=True)}
    for name, file in FILES.items():
        if (folder / file).exists():
            arrays = np.load(folder / file)
            sets[name] = arrays["X"].astype(float), pd.factorize(arrays["labels"])[0]
    if (folder / "guo_qpcr.csv").exists():
        cells = pd.read_csv(folder / "guo_qpcr.csv", index_col=0)
        sets["Guo cells"] = cells.to_numpy(), pd.factorize(cells.index)[0]
    if data.FASHION.exists():
        sets["Fashion"] = data.fashion(70_000), data.fashion_labels(70_000)
    return sets


def nearest_in(picture, k):
    return cKDTree(picture).query(picture, k + 1)[1][:, 1:]


def majority(votes):
    return (votes[:, :, None] == np.arange(votes.max() + 1)).sum(axis=1).argmax(axis=1)


def accuracy(picture, classes):
    """The leave-one-out accuracy of the 5 nearest in the picture."""
    return np.mean(majority(classes[nearest_in(picture, 5)]) == classes)


def accuracy_of_new(picture, classes, new, new_classes):
    """The same for new points, among the fitted ones."""
    return np.mean(majority(classes[cKDTree(picture).query(new, 5)[1]]) == new_classes)


def recall(picture, true_nearest):
    """The share of each point's true nearest that are among as many nearest in the picture."""
    found = nearest_in(picture, true_nearest.shape[1])
    return (found[:, :, None] == true_nearest[:, None]).any(axis=2).mean()


def global_correlation(picture, X):
    """Spearman's correlation of all distances among 1,000 points."""
    sample = np.random.default_rng(0).permutation(len(X))[:1000]
    return spearmanr(pdist(picture[sample]), pdist(X[sample])).statistic


def turn_over(X, classes, window, batch, **parameters):
    """Fill a window with the lower half of the classes, and replace it by the upper half, batch by batch.

    Return the accuracy at the end, a fresh fit's, and the largest median move of a step as a share of the radius.
    """
    order = np.random.default_rng(0).permutation(len(X))
    is_upper = classes[order] > classes.max() // 2
    rows = np.concatenate([order[~is_upper][:window], order[is_upper][:window]])
    model = gm.NeighborEmbedding(window=window, **parameters).partial_fit(X[rows[:window]])
    moves = []
    for start in range(window, 2 * window, batch):
        before = model.embedding_
        model.partial_fit(X[rows[start : start + batch]])
        distances = np.linalg.norm(model.embedding_[:-batch] - before[batch:], axis=1)
        moves.append(np.median(distances) / np.sqrt(before.var(axis=0).sum()))
    last = rows[window:]
    fresh = gm.NeighborEmbedding(**parameters).fit_transform(X[last])
    return accuracy(model.embedding_, classes[last]), accuracy(fresh, classes[last]), max(moves)


def umap_picture(X, seed):
    from umap import UMAP

    return UMAP(compatibility_layout=False, random_state=seed).fit_transform(X)


def tsne_picture(X, seed):
    from openTSNE import TSNE

    return np.asarray(TSNE(n_jobs=-1, random_state=seed).fit(X))


def beside_peer(X, classes, seeds, peer, **parameters):
    """Accuracy, recall and global correlation: under the default builder, under KNN(15), and the peer's."""
    graphs = gm.NeighborhoodGraph(X), gm.NeighborhoodGraph(X, gm.KNN(15))
    true_nearest = graphs[1].neighborhoods().indices.reshape(-1, 15)
    scores = []
    for seed in range(seeds if len(X) <= LARGE else 1):
        model = gm.NeighborEmbedding(random_state=seed, **parameters)
        pictures = [*map(model.fit_transform, graphs), peer(X, seed)]
        scores.append([[accuracy(Y, classes), recall(Y, true_nearest), global_correlation(Y, X)] for Y in pictures])
    return np.mean(scores, axis=0).T.ravel()


def held_out(X, classes, seeds):
    """The accuracy of the fitted points and of a new quarter, over four folds."""
    scores = []
    for seed in range(seeds if len(X) <= LARGE else 1):
        order = np.random.default_rng(seed).permutation(len(X))[:LARGE]
        for new in np.array_split(order, 4):
            old = np.setdiff1d(order, new)
            model = gm.NeighborEmbedding(random_state=seed).fit(X[old])
            of_new = accuracy_of_new(model.embedding_, classes[old], model.transform(X[new]), classes[new])
            scores.append([accuracy(model.embedding_, classes[old]), of_new])
    return np.mean(scores, axis=0)


def streamed(X, classes, _):
    """The window is as large as the classes allow, up to 4,000, and turns over in 20 batches."""
    n_upper = np.count_nonzero(classes > classes.max() // 2)
    batch = min(n_upper, len(X) - n_upper, 4000) // 20
    return 20 * batch, *turn_over(X, classes, 20 * batch, batch)


TABLES = {
    "umap": lambda *arguments: beside_peer(*arguments, umap_picture),
    "tsne": lambda *arguments: beside_peer(*arguments, tsne_picture, repulsion=1),
    "transform": held_out,
    "streams": streamed,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    sets = labelled_sets(options.data)
    for table in options.tables:
        print(f"\n{table}")
        for name, (X, classes) in sets.items():
            figures = TABLES[table](X, classes, options.seeds)
            print(f"| {name} |", *(f"{figure:.3f} |" for figure in figures), flush=True)
