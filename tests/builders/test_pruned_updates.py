"""`PrunedKNN`'s updater on data large and noisy enough to have outliers, gaps and many bridges."""

import numpy as np
import pytest

import graphmanifold as gm
from tests.builders.definitions import shapes
from tests.streams.probes import counting, updating_batches


@pytest.mark.parametrize(
    "shape, k, mutual",
    [
        ("cloud", 3, True),
        ("cloud", 24, True),
        ("wide", 12, True),
        ("ties", 12, True),
        ("ties", 9, False),
        ("copies", 12, True),
        ("line", 3, True),
        ("ring", 12, True),
        ("clusters", 9, False),
        ("scales", 12, True),
        ("roll", 24, True),
    ],
)
def test_each_change_gives_a_fresh_build(shape, k, mutual):
    X, random = shapes(220, k)[shape], np.random.default_rng(k)
    graph = gm.NeighborhoodGraph(X[:150], gm.PrunedKNN(k, mutual))
    with counting() as counts, updating_batches():
        for step in range(18):
            size = random.integers(1, 5)
            rows = X[150 + random.choice(70, size, replace=False)]
            ids = random.choice(graph.ids, size, replace=False)
            if step % 3 == 0:
                graph.insert(rows)
            elif step % 3 == 1:
                graph.delete(ids)
            else:
                graph.move(ids, rows)
            assert graph.frozen().arcs == graph.with_builder(graph.builder).frozen().arcs
    assert counts["updates"] >= 12
