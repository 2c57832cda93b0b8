"""Build a graph of scikit-learn's digits, embed it and a Swiss roll, and save the picture as quickstart.png."""

from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import graphmanifold as gm

print("Building a graph of the digits.", flush=True)
pixels, digit = load_digits(return_X_y=True)
graph = gm.NeighborhoodGraph(pixels, properties={"digit": digit})
print(graph)
print("The neighbours of the first 0 are the digits", digit[graph.rows(graph.neighbors(0))[:10]])
digits = gm.Isomap().fit_transform(graph)

roll, truth = gm.datasets.swiss_roll(2000, hole=True)
unrolled = gm.LTSA().fit_transform(roll)
print(f"LTSA explains the roll's true coordinates with R^2 = {gm.datasets.score(unrolled, truth):.3f}")

figure = Figure(figsize=(12, 6), layout="constrained")
panels = figure.subplot_mosaic("ab;ac", height_ratios=[2, 1], per_subplot_kw={"b": {"projection": "3d"}})
dots = panels["a"].scatter(*digits.T, c=graph.properties["digit"], cmap="tab10", s=8)
panels["a"].legend(*dots.legend_elements(), title="Digit", loc="center left", bbox_to_anchor=(1, 0.5))
panels["a"].set(title="Handwritten digits, by Isomap")
panels["b"].scatter(*roll.T, c=truth[:, 0], s=4)
panels["b"].view_init(elev=12, azim=-78)
panels["b"].set(title="A Swiss roll with a hole", xticks=[], yticks=[], zticks=[])
panels["c"].scatter(*unrolled.T, c=truth[:, 0], s=4)
panels["c"].set(title="The roll, unrolled to scale by LTSA", aspect="equal")
figure.savefig("quickstart.png", dpi=120)
print("Saved quickstart.png")
