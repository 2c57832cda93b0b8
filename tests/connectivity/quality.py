"""Print the table of short circuits on noisy rolls in docs/inspecting.md."""

import numpy as np

import graphmanifold as gm

ROLLS = (800, 0.3), (1000, 0.6), (1000, 0.8), (2000, 0.8), (3000, 0.8)
SEEDS = range(100, 110)
JUMP = 20


def count(n, noise, seed):
    """The true short circuits, those of them that are reported, and the sound edges that are reported."""
    X, truth = gm.datasets.swiss_roll(n, noise=noise, seed=seed)
    graph = gm.NeighborhoodGraph(X, gm.KNN(12))
    a, b, _ = graph.edges()
    u, v, _ = gm.short_circuits(graph)
    is_true = abs(truth[u, 0] - truth[v, 0]) > JUMP
    return np.sum(abs(truth[a, 0] - truth[b, 0]) > JUMP), is_true.sum(), np.sum(~is_true)


if __name__ == "__main__":
    print("| n | Noise | True short circuits | Of those, reported | Sound edges reported |\n|---|---|---|---|---|")
    for n, noise in ROLLS:
        true, found, sound = np.sum([count(n, noise, seed) for seed in SEEDS], axis=0)
        print(f"| {n:,} | {noise} | {true} | {found} | {sound} |", flush=True)
