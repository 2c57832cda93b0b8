from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import graphmanifold as gm
from graphmanifold._state import Vertices, version
from graphmanifold.builders._updating.rebuild import rebuild
from graphmanifold.errors import InputError
from tests import reference

X = reference.awkward_points("lattice", 60, 2)


@pytest.fixture
def history():
    """Snapshots of a sliding window, and the deltas between them. Some vertices both come and go."""
    snapshots, deltas = [gm.NeighborhoodGraph(X[:10], gm.KNN(3)).frozen()], []
    for start in range(10, 60, 5):
        ids = np.arange(start, start + 5)
        added = Vertices(ids, X[ids], pd.DataFrame(index=ids))
        deltas.append(rebuild(snapshots[-1], added, snapshots[-1].vertices.ids[1:8:2], start + 5, None))
        snapshots.append(snapshots[-1].after(deltas[-1:]))
    return snapshots, deltas


@pytest.mark.parametrize("most_pending", [3, 100])
def test_an_overlay_of_many_deltas_reads_as_a_fresh_build(history, monkeypatch, most_pending):
    monkeypatch.setattr(version, "MOST_PENDING", most_pending)
    (first, *_, last), deltas = history
    now = version.Version(first)
    for delta in deltas:
        now = now.after(delta)
    snapshot, ids = now.snapshot, last.vertices.ids
    assert snapshot is now.snapshot and snapshot.revision == now.revision == len(deltas)
    assert snapshot.vertices.ids.tolist() == snapshot.vertices.properties.index.tolist() == ids.tolist()
    assert np.array_equal(snapshot.vertices.points, X[ids])
    assert reference.rows_of(snapshot.arcs) == reference.nearest(reference.distances(X[ids]), 3)
    assert snapshot.next_id == 60


def test_transactions_nest_and_only_the_outermost_commits():
    commits = []

    class Watched(gm.MemoryStore):
        def commit(self, deltas, result):
            commits.append([delta.removed.tolist() for delta in deltas])
            super().commit(deltas, result)

    graph = gm.NeighborhoodGraph(X[:10], gm.KNN(3), store=Watched())
    with graph.transaction():
        graph.delete(0)
        with suppress(KeyError), graph.transaction():
            graph.delete(1)
            raise KeyError
        with graph.transaction():
            graph.delete(2)
        assert not commits
    assert commits == [[[0], [2]]] and graph.last_change.deleted.tolist() == [0, 2]


def test_a_delta_holds_only_the_neighbourhoods_that_change():
    old = gm.NeighborhoodGraph(np.arange(50)[:, None], gm.KNN(2)).frozen()
    assert rebuild(old, None, np.array([20]), 50, None).rewired.tolist() == [19, 21]


def test_a_store_holds_one_graph():
    store = gm.MemoryStore()
    graph = gm.NeighborhoodGraph(X, gm.KNN(3), store=store)
    with pytest.raises(InputError, match="holds a graph already"):
        gm.NeighborhoodGraph(X[:5], gm.KNN(3), store=store)
    assert len(graph) == len(X)
