"""Animate Isomap on a stream that samples a Swiss roll ever more unevenly, under KNN and under KMST.

The stream starts evenly, and then dwells on three bands of the roll. As the points between them leave the window, the
nearest-neighbour graph falls into pieces that hang by single bridges. The spanning trees keep several edges across:
their picture bends while a last few points in a gap draw all of those, and then lies flat again.
"""

import argparse
import warnings

import numpy as np
from matplotlib import animation, pyplot
from matplotlib.collections import LineCollection

import graphmanifold as gm

WINDOW = 2000
BUILDERS = {"KNN(8)": gm.KNN(8), "KMST(5)": gm.KMST(5)}


def skewed_stream():
    """Points and their true coordinates. After half a window, those between the bands are missed."""
    X, truth = gm.datasets.swiss_roll(3 * WINDOW)
    along = (truth[:, 0] - truth[:, 0].min()) / np.ptp(truth[:, 0])
    is_between = (np.abs(along - 0.36) < 0.02) | (np.abs(along - 0.68) < 0.02)
    is_seen = ~is_between | (np.arange(len(X)) < WINDOW // 2)
    return X[is_seen][: 2 * WINDOW], truth[is_seen][: 2 * WINDOW]


def draw(axes, name, isomap, truth):
    graph, Y = isomap.graph_, isomap.embedding_
    u, v, _ = graph.edges()
    axes.clear()
    axes.add_collection(LineCollection(np.stack([Y[graph.rows(u)], Y[graph.rows(v)]], axis=1), colors="0.7", lw=0.4))
    axes.scatter(*Y.T, c=truth[isomap.ids_, 0], s=3, vmin=truth[:, 0].min(), vmax=truth[:, 0].max(), zorder=2)
    title = f"{name}: {isomap.n_bridges_ + 1} piece(s), R² = {gm.datasets.score(Y, truth[isomap.ids_]):.2f}"
    axes.set(title=title, xlim=(-55, 70), ylim=(-30, 24), aspect="equal", xticks=[], yticks=[])
    return title


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=40)
    frames = parser.parse_args().frames
    warnings.simplefilter("ignore", gm.errors.DisconnectedWarning)  # the titles show it
    X, truth = skewed_stream()
    isomaps = {name: gm.Isomap(builder=builder, window=WINDOW) for name, builder in BUILDERS.items()}
    figure, panels = pyplot.subplots(2, figsize=(6.4, 6), layout="constrained")
    writer = animation.PillowWriter(fps=6)
    with writer.saving(figure, "skewed_stream.gif", dpi=80):
        for batch in [X[:WINDOW], *np.array_split(X[WINDOW:], frames - 1)]:
            titles = [
                draw(axes, name, isomap.partial_fit(batch), truth)
                for axes, (name, isomap) in zip(panels, isomaps.items(), strict=True)
            ]
            writer.grab_frame()
            print(*titles, sep="    ")
    print("Saved skewed_stream.gif")


if __name__ == "__main__":
    main()
