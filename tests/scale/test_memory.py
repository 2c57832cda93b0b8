import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import graphmanifold as gm
from graphmanifold._runtime import memory
from graphmanifold._search import metrics
from graphmanifold.embedding import geodesic_table
from graphmanifold.errors import InputError, TooLargeError

RANDOM = np.random.default_rng(0)
WIDE = RANDOM.normal(size=(3000, 2000)).astype(np.float32)
WIDE[:1500] += 3000  # two far clusters, so that float32 bounds cannot vouch for any row


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_float32_memory_map_is_never_copied_to_float64_as_a_whole(tmp_path, monkeypatch, metric):
    expected = gm.NeighborhoodGraph(WIDE, gm.KNN(3), metric=metric).frozen().arcs
    monkeypatch.setattr(metrics, "_MOST_COPIED", 1000)
    np.save(tmp_path / "points.npy", WIDE)
    points = np.load(tmp_path / "points.npy", mmap_mode="r")
    gm.NeighborhoodGraph(points[1400:1600], gm.KNN(3), metric=metric)  # compiles
    tracemalloc.start()
    try:
        arcs = gm.NeighborhoodGraph(points, gm.KNN(3), metric=metric, n_jobs=1).frozen().arcs
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert arcs == expected
    assert peak < 2.9 * WIDE.nbytes  # a float32 copy and some tiles; with a float64 copy it would be 3 at least


def test_unit_rows_on_demand_do_all_that_stored_ones_do(monkeypatch):
    points, results = WIDE[1500:1800, :80].copy(), []
    points[7] = points[3]
    for most in 10**9, 1000:
        monkeypatch.setattr(metrics, "_MOST_COPIED", most)
        graph = gm.NeighborhoodGraph(points[:280], gm.KMST(3), metric="cosine")
        graph.insert(points[280:281])
        model = gm.LLE().fit(graph.with_builder(gm.PrunedKNN()))
        results.append((graph.frozen().arcs, model.transform(points)))
    assert results[0][0] == results[1][0]
    assert np.allclose(results[0][1], results[1][1], atol=1e-5)
    points[200] = 0
    with pytest.raises(InputError, match="row 200"):
        gm.NeighborhoodGraph(points, metric="cosine")


def test_a_large_table_of_landmarks_is_kept_in_float32_with_the_same_result(monkeypatch):
    roll = gm.datasets.swiss_roll(1500)[0]
    graph = gm.NeighborhoodGraph(roll[:1400])
    plain = gm.Isomap(landmarks=40).fit(graph)
    monkeypatch.setattr(geodesic_table, "_MOST_IN_FLOAT64", 0)
    rounded = gm.Isomap(landmarks=40).fit(graph)
    assert rounded._fitted.solution.cache["table"].storage.values.dtype == np.float32
    assert np.allclose(rounded.transform(roll), plain.transform(roll), atol=1e-4)


def test_an_update_survives_the_deletion_of_landmarks():
    roll, truth = gm.datasets.swiss_roll(2000)
    graph = gm.NeighborhoodGraph(roll)
    model = gm.Isomap(landmarks=50).fit(graph)
    for doomed in slice(10, 11), slice(0, 50):
        living = np.delete(model.landmarks_, doomed)
        graph.delete(model.landmarks_[doomed])
        assert len(model.update(graph).landmarks_) == 50 and np.isin(living, model.landmarks_).all()
        assert gm.datasets.score(model.embedding_, truth[graph.ids]) > 0.99
    assert gm.datasets.score(model.embedding_, gm.Isomap(landmarks=50).fit_transform(graph)) > 1 - 1e-10


def test_a_table_that_cannot_fit_is_refused_with_its_size_and_the_cure(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    with pytest.raises(TooLargeError, match=r"3\.20 GB.*landmarks"):
        gm.Isomap().fit(gm.datasets.swiss_roll(20_000)[0])


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_under_a_real_cap_the_full_table_is_refused_and_landmarks_work():
    code = """
import psutil, pytest, graphmanifold as gm
X, truth = gm.datasets.swiss_roll(20_000)
process = psutil.Process()
process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 2 * 10**9,) * 2)
with pytest.raises(gm.errors.TooLargeError, match="landmarks"):
    gm.Isomap().fit(X)
assert gm.datasets.score(gm.Isomap(landmarks=50, n_jobs=2).fit_transform(X), truth) > 0.99
"""
    subprocess.run([sys.executable, "-c", code], check=True)
