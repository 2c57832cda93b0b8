"""LLE on the S-curve at k = 20, 30 and 40, beside Isomap, as in Panagiotelis's slides."""

import argparse

import pandas as pd

import graphmanifold as gm

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=20, help="how many, from 1000 up")
tables = []
for seed in range(1000, 1000 + parser.parse_args().seeds):
    X, truth = gm.datasets.s_curve(1000, seed=seed)
    table = gm.compare(X, [gm.KNN(20), gm.KNN(30), gm.KNN(40)], [gm.LLE(), gm.Isomap()], truth=truth)
    tables.append(table.assign(length=[gm.datasets.score(Y.coordinates, truth[:, 0]) for Y in table["embedding"]]))
    if len(tables) == 1:
        gm.plot.grid(tables[0], color=truth[:, 0]).savefig("lle_s_curve.png")

pairs = pd.concat(tables).groupby(["embedder", "builder"])
summary = pairs[["score", "length", "trustworthiness"]].median()
print("Medians (length is R^2 of the arc length alone), and the number of scores of 0.95 or more")
print(summary.assign(successes=pairs["score"].agg(lambda scores: (scores >= 0.95).sum())).round(3).to_string())
print("Saved lle_s_curve.png")
