"""The inspection of a graph reads what its build has found."""

from collections import Counter

import numpy as np
import pytest

import graphmanifold as gm

N = 6000


def wide_points():
    """One cloud of many dimensions with a falling spectrum, as images have."""
    random = np.random.default_rng(0)
    return (random.normal(size=(N, 80)) * 0.9 ** np.arange(80)).astype(np.float32)


def count_work(graph, monkeypatch):
    """From now on, count the searches of all points, the single queries, the measured pairs and the builds."""
    work = Counter()

    def spy(owner, name, key, amount):
        plain = getattr(owner, name)

        def counted(*arguments, **options):
            work[key] += amount(*arguments)
            return plain(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)

    search = type(graph.frozen().points._search)
    spy(search, "all_nearest", "searches", lambda *_: 1)
    spy(search, "nearest", "queries", lambda _, queries, *rest: queries.shape[0])
    spy(gm.Points, "lengths", "pairs", lambda _, u, v, *rest: np.broadcast(u, v).size)  # outside the queries
    spy(gm.PrunedKNN, "build", "builds", lambda *_: 1)
    return work


@pytest.mark.parametrize("builder", [gm.KNN(15), gm.KNN(8), None], ids=repr)
def test_no_inspection_searches_all_points_or_runs_a_builder(builder, monkeypatch):
    graph = gm.NeighborhoodGraph(wide_points(), builder)
    work = count_work(graph, monkeypatch)
    for inspect in gm.diagnose, gm.short_circuits, gm.connectivity_profile:
        work.clear()
        repr(inspect(graph))
        assert work["searches"] == work["builds"] == 0
        assert work["queries"] <= 256  # a sample, for near copies
        assert work["pairs"] <= 256 * 121 + N  # a sample of balls, for the dimension, and one pass
    graph.with_builder(gm.KNN(40))
    assert work["searches"] == 1  # the counting works
