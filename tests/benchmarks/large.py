"""Fit each embedder on large inputs, each in a process of its own, and print the figures of docs/scale.md."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import graphmanifold as gm
from tests.benchmarks.data import curved, roll

EMBEDDERS = gm.LaplacianEigenmaps, gm.DiffusionMap, gm.LLE, gm.LTSA, gm.HessianLLE
INPUTS = {
    "1M roll": partial(roll, 10**6),
    **{f"200k box of {d} dimensions": partial(curved, 200_000, d, d + 4) for d in (3, 5, 10)},
}


def fit(embedder, name):
    X = INPUTS[name]()
    start = time.perf_counter()
    try:
        Y = embedder().fit_transform(X)
    except gm.errors.TooLargeError:
        return "refused"
    cell = used_since(start)
    if name.endswith("roll"):  # the first three spend both axes on the length of a long roll
        axes = 1 if embedder in EMBEDDERS[:3] else 2
        cell += f", score {gm.datasets.score(Y, gm.datasets.swiss_roll(len(X))[1][:, :axes]):.3f}"
    return cell


def fit_wide():
    X = curved(10**6, 12, 100).astype(np.float32)
    start = time.perf_counter()
    graph = gm.NeighborhoodGraph(X, gm.Approximate(gm.KNN(10)))
    built = time.perf_counter() - start
    gm.LaplacianEigenmaps().fit(graph)
    return (
        f"{used_since(start)}, of which {built:.0f} s for the graph; recall {graph.builder.measured_recall(graph):.3f}"
    )


def used_since(start):
    return f"{time.perf_counter() - start:.0f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.large", description=__doc__)
    parser.add_argument("filters", nargs="*", help="run the inputs whose name holds any of these")
    filters = parser.parse_args().filters or [""]
    print("| Input |", " | ".join(f"`{kind.__name__}`" for kind in EMBEDDERS), "|\n" + "|---" * 6 + "|")
    for name in INPUTS:
        if any(word in name for word in filters):
            print(f"| {name} |", end="")
            for embedder in EMBEDDERS:
                with ProcessPoolExecutor(1) as process:
                    print("", process.submit(fit, embedder, name).result(), "|", end="", flush=True)
            print()
    if any(word in "wide" for word in filters):
        with ProcessPoolExecutor(1) as process:
            print("Eigenmaps of 1M × 100, wide:", process.submit(fit_wide).result())


if __name__ == "__main__":
    main()
