"""Run every embedder, and UMAP, on a sheet, clusters and a trajectory. Print their quality, and save choosing.png.

Without umap-learn, its panels and its row are left out.
"""

import argparse
import importlib.util

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits, load_sample_image
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import graphmanifold as gm

EMBEDDERS = [
    gm.NeighborEmbedding,
    gm.Isomap,
    gm.LaplacianEigenmaps,
    gm.DiffusionMap,
    gm.LLE,
    gm.ModifiedLLE,
    gm.HessianLLE,
    gm.LTSA,
]


def sheet(seed):
    """A Swiss roll with a hole, and its true coordinates."""
    return gm.datasets.swiss_roll(1500, hole=True, noise=0.1, seed=seed)


def clusters(seed):
    """1,500 of scikit-learn's handwritten digits, and their classes."""
    X, digits = load_digits(return_X_y=True)
    rows = np.random.default_rng(seed).permutation(len(X))[:1500]
    return X[rows], digits[rows, None]


def trajectory(seed):
    """500 noisy frames of a camera that pans across a photograph, and the camera's position."""
    random = np.random.default_rng(seed)
    photo = Image.fromarray(load_sample_image("china.jpg")).convert("L")
    positions = random.uniform(0, 440, 500)
    frames = np.array([np.ravel(photo.resize((16, 16), box=(left, 120, left + 200, 320))) for left in positions])
    return frames + random.normal(0, 5, frames.shape), positions[:, None]


def accuracy(Y, truth):
    """The leave-one-out accuracy of the 5 nearest in the picture."""
    return KNeighborsClassifier(5).fit(Y, truth[:, 0]).score(None, truth[:, 0])


def order(Y, truth):
    """Spearman's correlation of the distances in the picture with those along the trajectory."""
    return spearmanr(pdist(Y), pdist(truth)).statistic


TASKS = {
    "Sheet": (sheet, "R²", gm.datasets.score, "viridis"),
    "Clusters": (clusters, "accuracy", accuracy, "tab10"),
    "Trajectory": (trajectory, "order", order, "plasma"),
}


def pictures(X, seed):
    """Each method's embedding with its defaults, by name."""
    graph = gm.NeighborhoodGraph(X)
    found = {embedder.__name__: embedder().fit_transform(graph) for embedder in EMBEDDERS}
    if importlib.util.find_spec("umap"):
        from umap import UMAP

        found["UMAP"] = UMAP(compatibility_layout=False, random_state=seed, n_jobs=1).fit_transform(X)
    return found


def draw(figure, column, title, found, colors, color_map):
    """Draw one data set's embeddings down a column, each with the same scale on both axes."""
    for row, (name, Y) in enumerate(found.items()):
        ax = figure.add_subplot(len(found), len(TASKS), row * len(TASKS) + column + 1)
        ax.scatter(*Y.T, c=colors, cmap=color_map, s=4, linewidths=0)
        ax.set_aspect("equal", adjustable="datalim")
        ax.set(xticks=[], yticks=[])
        if row == 0:
            ax.set_title(title)
        if column == 0:
            ax.set_ylabel(name, rotation=0, horizontalalignment="right")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="how many samples of each data set")
    seeds = range(parser.parse_args().seeds)

    results = []
    figure = Figure(figsize=(9, 12), layout="constrained")
    for column, (task, (make, measure, score, color_map)) in enumerate(TASKS.items()):
        for seed in seeds:
            X, truth = make(seed)
            found = pictures(X, seed)
            for name, Y in found.items():
                results.append((name, f"{task}: {measure}", score(Y, truth)))
                results.append((name, f"{task}: trust", trustworthiness(X, Y, n_neighbors=10)))
            if seed == 0:
                draw(figure, column, task, found, truth[:, 0], color_map)
    figure.savefig("choosing.png")

    table = pd.DataFrame(results, columns=["method", "measure", "value"])
    print(table.pivot_table("value", "method", "measure", "mean", sort=False).round(3).to_string())
    print("Saved choosing.png")


if __name__ == "__main__":
    main()
