import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin

import graphmanifold as gm
from graphmanifold._search import methods
from graphmanifold._search.distributed import blocks, search, tasks
from graphmanifold._search.tiles import bounds
from graphmanifold.errors import InputError, TooLargeError

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 3, (500, 12)) + 50 * (np.arange(500) % 3)[:, None] + 1.0  # ties, and clusters that need refills
X[400:440] = X[0]


@pytest.fixture(scope="module")
def client():
    address = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **address) as cluster, Client(cluster) as client:
        yield client


def arcs_of(points, builder, **options):
    return gm.NeighborhoodGraph(points, builder, **options).frozen().arcs


def counted(monkeypatch, owner, name):
    function, results = getattr(owner, name), []
    monkeypatch.setattr(owner, name, lambda *arguments: results.append(function(*arguments)) or results[-1])
    return results


def cut_into_cells(monkeypatch):
    monkeypatch.setattr(methods, "_suits_subspace", lambda metric, points: len(points) > len(X) / 2)


@pytest.mark.parametrize("metric, has_cells", [("euclidean", False), ("manhattan", False), ("cosine", True)])
@pytest.mark.parametrize(
    "builder", [gm.KNN(7), gm.Epsilon(), gm.KMST(2), gm.KVertexConnected(2), gm.PrunedKNN()], ids=repr
)
def test_tasks_give_the_same_graph(monkeypatch, builder, metric, has_cells):
    expected = arcs_of(X, builder, metric=metric)
    monkeypatch.setattr(search, "LEAST_PAIRS_FOR_DASK", 40 * len(X))
    monkeypatch.setattr(blocks, "_MOST_ROWS", 99)
    if has_cells:
        cut_into_cells(monkeypatch)
    prepared = counted(monkeypatch, tasks, "search_of")
    with dask.config.set(scheduler="synchronous"):
        assert arcs_of(da.from_array(X, chunks=(130, 5)), builder, metric=metric) == expected
    assert len(prepared) >= 5


def test_cells_that_are_far_apart_do_not_meet(monkeypatch):
    expected = arcs_of(X, gm.KNN(7))
    monkeypatch.setattr(blocks, "_MOST_ROWS", 60)
    cut_into_cells(monkeypatch)
    prepared, visits = counted(monkeypatch, tasks, "search_of"), counted(monkeypatch, tasks, "nearest_in")
    with dask.config.set(scheduler="synchronous"):
        assert arcs_of(da.from_array(X), gm.KNN(7)) == expected
    assert 0 < len(visits) < len(prepared) * (len(prepared) - 1) / 2


def test_blocks_without_bounds_take_each_pair_once(monkeypatch):
    flat = RANDOM.normal(size=(4096, 70))
    monkeypatch.setattr(blocks, "_MOST_ROWS", 1024)
    products = counted(monkeypatch, bounds.ProductBounds, "products")
    with dask.config.set(scheduler="synchronous"):
        arcs = arcs_of(da.from_array(flat), gm.KNN(3))
    assert sum(tile.size for tile in products) < 0.6 * len(flat) ** 2
    assert arcs == arcs_of(flat, gm.KNN(3))


def test_the_users_array_is_computed_once():
    calls = []
    shuffled = dask.delayed(lambda: calls.append(1) or np.random.default_rng(len(calls)).permutation(X))()
    with dask.config.set(scheduler="synchronous"):
        graph = gm.NeighborhoodGraph(da.from_delayed(shuffled, X.shape, float).rechunk(100), gm.KNN(5))
        for builder in gm.KNN(7), gm.Epsilon(2):
            assert graph.with_builder(builder).frozen().arcs == arcs_of(graph.points, builder)
    assert len(calls) == 1


def test_the_client_is_never_handed_all_pairs():
    with pytest.raises(InputError, match="Dask"):
        gm.NeighborhoodGraph(da.zeros((9, 9)), metric="precomputed")
    with pytest.raises(TooLargeError, match="Dask"):
        gm.NeighborhoodGraph(da.zeros((10**6, 10**6)), metric="precomputed")


def test_a_graph_outlives_the_client_that_built_it(client):
    with Client(client.cluster):
        graph = gm.NeighborhoodGraph(da.from_array(X, chunks=100), gm.Epsilon(2))
    assert graph.frozen().arcs == arcs_of(X, gm.Epsilon(2))
    assert graph.with_builder(gm.KNN(7)).frozen().arcs == arcs_of(X, gm.KNN(7))


class Killer(SchedulerPlugin):
    """Kills the worker that finishes the tenth search, and with it the results that it holds."""

    name = "killer"

    def __init__(self, pids):
        self.pids, self.tiles, self.killed = pids, 0, None

    def transition(self, key, start, finish, *args, worker=None, **kwargs):
        self.tiles += finish == "memory" and "nearest" in str(key)
        if self.tiles == 10 and self.killed is None:
            self.killed = worker
            os.kill(self.pids[worker], signal.SIGKILL)


def test_a_cluster_builds_places_and_compares_and_survives_the_loss_of_a_worker(client, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_ROWS", 70)
    assert arcs_of(da.from_array(X, chunks=100), gm.KNN(7)) == arcs_of(X, gm.KNN(7))

    roll, truth = gm.datasets.swiss_roll(600)
    model = gm.LaplacianEigenmaps().fit(roll[:400])
    placed = model.transform(da.from_array(roll, chunks=(250, 2)))
    assert isinstance(placed, da.Array)
    assert np.array_equal(placed.compute(), model.transform(roll))

    pairs = [gm.KNN(8), gm.PrunedKNN()], [gm.LaplacianEigenmaps(), gm.LTSA(4)]
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    there, here = (gm.compare(points, *pairs, truth=truth) for points in (da.from_array(roll, chunks=-1), roll))
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(after.values()) - sum(before.values()) >= 4
    assert there[["edges", "score", "error"]].equals(here[["edges", "score", "error"]])

    client.register_plugin(Killer(client.run(os.getpid)))
    assert arcs_of(da.from_array(X, chunks=100), gm.KNN(7)) == arcs_of(X, gm.KNN(7))
    assert client.cluster.scheduler.plugins["killer"].killed in before
