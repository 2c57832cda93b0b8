"""The builder that docs/builders.md gives as its example, against its definition and at scale."""

import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import graphmanifold as gm
from tests.builders.definitions import SHAPES, all_lengths, shapes


@pytest.fixture(scope="module")
def continuous_knn():
    page = (Path(__file__).parents[2] / "docs" / "builders.md").read_text("utf-8")
    names = {"gm": gm, "np": np}
    exec(re.search(r"^class ContinuousKNN.*?\n\n\n", page, re.MULTILINE | re.DOTALL)[0], names)
    return names["ContinuousKNN"]


@pytest.mark.parametrize("delta", [0.8, 1, 1.5])
@pytest.mark.parametrize("shape", SHAPES)
def test_against_the_definition(continuous_knn, shape, delta):
    graph = gm.NeighborhoodGraph(shapes(70, seed=0)[shape], continuous_knn(5, delta))
    D = all_lengths(graph)
    radii = delta * np.sort(D, axis=1)[:, 5]
    expected = np.nonzero(np.triu(np.sqrt(np.outer(radii, radii)) >= D, 1))
    assert np.array_equal(graph.edges()[:2], expected)


def test_memory_grows_with_the_edges_on_unevenly_spread_points(continuous_knn):
    random = np.random.default_rng(0)
    X = random.normal(size=(50_000, 2)) * 10 ** random.uniform(-3, 3, (50_000, 1))
    gm.NeighborhoodGraph(X[:3000], continuous_knn())  # so that nothing is compiled while memory is traced
    tracemalloc.start()
    try:
        graph = gm.NeighborhoodGraph(X, continuous_knn())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    n_edges = len(graph.edges()[0])
    assert 4 * len(X) < n_edges < 10 * len(X)
    assert peak < 500 * n_edges
