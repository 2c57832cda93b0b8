"""The embedders that align patches refuse what would not fit, and only that."""

import tracemalloc

import numpy as np
import pytest

import graphmanifold as gm
from graphmanifold._runtime import memory
from graphmanifold.errors import TooLargeError

CLOUD = np.random.default_rng(0).normal(size=(2500, 30))


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("model", "k"),
    [
        (gm.HessianLLE(15), 10),  # the factors, after the neighbourhoods have been enlarged
        (gm.LTSA(25), 100),  # the factors
        (gm.ModifiedLLE(), 70),  # factors whose width only the data tells
        (gm.LLE(), 60),  # the sum
        (gm.LTSA(), 60),
    ],
    ids=repr,
)
def test_the_total_is_refused_before_it_is_taken(model, k, monkeypatch):
    graph = gm.NeighborhoodGraph(CLOUD, gm.KNN(k))
    limit = 60e6
    monkeypatch.setattr(memory, "available_bytes", lambda: limit)

    def fit():
        with pytest.raises(TooLargeError, match="smaller n_components, smaller neighbourhoods"):
            model.set_params(n_jobs=1).fit(graph)

    assert peak_of(fit) < limit


def test_patches_that_overlap_are_not_counted_as_if_they_did_not(monkeypatch):
    """The patches' matrices have 9 million entries, which would take 220 MB, and their sum has a twentieth."""
    X, truth = gm.datasets.s_curve(2500)
    monkeypatch.setattr(memory, "available_bytes", lambda: 60e6)
    assert gm.datasets.score(gm.LTSA(builder=gm.KNN(60)).fit_transform(X), truth) > 0.99


def test_the_scale_of_very_many_axes_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 200e6)
    with pytest.raises(TooLargeError, match="scale of 100 axes"):
        gm.LTSA(100).fit(np.random.default_rng(0).normal(size=(120, 100)))


def test_wide_patches_count_once_for_each_thread(monkeypatch):
    graph = gm.NeighborhoodGraph(CLOUD[:600, :3], gm.KNN(599), n_jobs=4)
    monkeypatch.setattr(memory, "available_bytes", lambda: 60e6)
    with pytest.raises(TooLargeError, match="599 points on each of 4 thread"):
        gm.LLE(n_jobs=4).fit(graph)
