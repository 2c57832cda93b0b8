import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin

import graphmanifold as gm
from graphmanifold._search.tiles import tasks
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


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize(
    "builder", [gm.KNN(7), gm.Epsilon(), gm.KMST(2), gm.KVertexConnected(2), gm.PrunedKNN()], ids=repr
)
def test_tasks_give_the_same_graph(monkeypatch, builder, metric):
    monkeypatch.setattr(tasks, "LEAST_PAIRS_FOR_DASK", 40 * len(X))
    visit, visits = tasks._visit, []
    monkeypatch.setattr(tasks, "_visit", lambda *arguments: visits.append(1) or visit(*arguments))
    with dask.config.set(scheduler="synchronous"):
        assert arcs_of(da.from_array(X, chunks=(130, 5)), builder, metric=metric) == arcs_of(X, builder, metric=metric)
    assert len(visits) >= 64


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
    """Kills the worker that finishes the tenth tile, and with it the results that it holds."""

    name = "killer"

    def __init__(self, pids):
        self.pids, self.tiles, self.killed = pids, 0, None

    def transition(self, key, start, finish, *args, worker=None, **kwargs):
        self.tiles += finish == "memory" and "visit" in str(key)
        if self.tiles == 10 and self.killed is None:
            self.killed = worker
            os.kill(self.pids[worker], signal.SIGKILL)


def test_a_cluster_builds_places_and_compares_and_survives_the_loss_of_a_worker(client):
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
