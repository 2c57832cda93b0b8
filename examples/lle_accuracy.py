"""Measure the leave-one-out 5-NN accuracy of default LLE, beside scikit-learn's at its best k.

Each argument is an .npz file with the arrays X and labels. With none, it reads scikit-learn's bundled sets.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from quality import accuracy
from sklearn import datasets
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.preprocessing import scale

import graphmanifold as gm

NEIGHBORS = 5, 8, 10, 12, 15, 20, 30


def labelled_sets(paths):
    """The name, points and labels of each set."""
    for path in paths:
        with np.load(path) as arrays:
            yield Path(path).stem, arrays["X"].astype(float), arrays["labels"]
    if not paths:
        yield "digits", *datasets.load_digits(return_X_y=True)
        for name, bundle in ("wine", datasets.load_wine()), ("breast cancer", datasets.load_breast_cancer()):
            yield f"{name}, standardised", scale(bundle.data), bundle.target


def accuracies(X, labels):
    """Ours, and scikit-learn's at each k."""
    row = {"ours": accuracy(gm.LLE().fit_transform(X), labels)}
    for k in NEIGHBORS:
        row[f"k={k}"] = accuracy(LocallyLinearEmbedding(n_neighbors=k, eigen_solver="dense").fit_transform(X), labels)
    return row


if __name__ == "__main__":
    warnings.simplefilter("ignore", gm.errors.GraphWarning)
    table = pd.DataFrame({name: accuracies(X, labels) for name, X, labels in labelled_sets(sys.argv[1:])}).T
    table["best k of each set"] = table.drop(columns="ours").max(axis=1)
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())
