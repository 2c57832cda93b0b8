"""The four experiments of the VK-HLLE paper, on a Swiss roll with a hole. With --timing, its table of times."""

import argparse
import time
import warnings

import numpy as np
from matplotlib import pyplot

import graphmanifold as gm
from graphmanifold.datasets import score, swiss_roll

METHODS = {
    "LLE": gm.LLE(builder=gm.KNN(12)),
    "Isomap": gm.Isomap(builder=gm.KNN(7)),
    "HLLE": gm.HessianLLE(builder=gm.KNN(12)),
    "VK-HLLE": gm.HessianLLE(builder=gm.AdaptiveK(12)),
    "HessianLLE()": gm.HessianLLE(),
}
SAMPLES = {
    "1: 800 points": {"n": 800},
    "2: 400 points": {"n": 400},
    "3: 800, noise variance 0.4": {"n": 800, "noise": 0.4**0.5},
    "3: 800, noise sd 0.4": {"n": 800, "noise": 0.4},
}
SWEEP = {
    f"{name}, k={k}": gm.HessianLLE(builder=builder(k))
    for k in (8, 10, 12, 14, 16)
    for name, builder in [("HLLE", gm.KNN), ("VK-HLLE", gm.AdaptiveK)]
}
NOISY = {
    "4: noise variance 0.3": {"n": 800, "noise": 0.3**0.5},
    "4: noise sd 0.3": {"n": 800, "noise": 0.3},
}


def experiment(samples, methods, seeds, picture):
    """Print the successes (a score of 0.95 or more) and the median score, and draw the first seed."""
    size = 2.2 * len(methods), 2.2 * len(samples)
    figure, panels = pyplot.subplots(len(samples), len(methods), figsize=size, layout="constrained")
    print(f"Successes of {len(seeds)} (median score)", *methods, sep=" | ")
    for row, (title, settings) in zip(panels, samples.items(), strict=True):
        rolls, cells = [swiss_roll(**settings, hole=True, seed=seed) for seed in seeds], []
        for axes, (name, method) in zip(row, methods.items(), strict=True):
            embeddings = [method.fit_transform(X) for X, _ in rolls]
            scores = np.array([score(Y, truth) for Y, (_, truth) in zip(embeddings, rolls, strict=True)])
            cells.append(f"{np.sum(scores >= 0.95)} ({np.median(scores):.2f})")
            axes.scatter(*embeddings[0].T, c=rolls[0][1][:, 0], s=4)
            axes.set(title=f"{name}: {scores[0]:.2f}", xticks=[], yticks=[])
        row[0].set_ylabel(title)
        print(title, *cells, sep=" | ", flush=True)
    figure.savefig(picture, dpi=90)


def timing(seeds):
    """The mean time from array to embedding, after a warm-up."""
    print("| Points | " + " | ".join(f"{name}, ms" for name in METHODS) + " |\n|---|" + "---|" * len(METHODS))
    for n in 500, 1000, 1500, 2000, 2500:
        rolls, cells = [swiss_roll(n, hole=True, seed=seed)[0] for seed in seeds], []
        for method in METHODS.values():
            method.fit(rolls[0])
            start = time.perf_counter()
            for X in rolls:
                method.fit(X)
            cells.append(f"{1000 * (time.perf_counter() - start) / len(rolls):.0f}")
        print(f"| {n:,} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="how many, from 1000 up; the times take at most 5")
    parser.add_argument("--timing", action="store_true")
    options = parser.parse_args()
    seeds = range(1000, 1000 + options.seeds)
    warnings.simplefilter("ignore", gm.errors.GraphWarning)
    if options.timing:
        return timing(seeds[:5])
    experiment(SAMPLES, METHODS, seeds, "vk_hlle.png")
    experiment(NOISY, SWEEP, seeds, "vk_hlle_sweep.png")
    X, truth = swiss_roll(800, hole=True, seed=seeds[0])
    gm.plot.adaptive_sizes(gm.NeighborhoodGraph(X, gm.AdaptiveK(12)), truth).savefig("vk_hlle_sizes.png")
    print("Saved vk_hlle.png, vk_hlle_sweep.png and vk_hlle_sizes.png")


if __name__ == "__main__":
    main()
