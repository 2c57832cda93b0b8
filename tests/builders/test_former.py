"""Graphs that graphmanifold 0.1 stored under the first rule of `PrunedKNN`.

The files hold the first 501, 60 and 40 rows of ``default_rng(0).normal(size=(501, 5))``, as float32. "given" was built
by ``PrunedKNN(8, mutual=False)``, and the others by default.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import graphmanifold as gm
from graphmanifold._search.dynamic import DynamicPoints, RebuildNeeded
from graphmanifold.builders.pruned.updater import PrunedUpdater
from graphmanifold.errors import InputError
from tests.streams.probes import counting

X = np.random.default_rng(0).normal(size=(501, 5)).astype(np.float32)
NEW = np.full((1, 5), 0.25, np.float32)
FILES = {
    "default": (501, 6005, gm.PrunedKNN()),
    "given": (60, 483, gm.PrunedKNN(8, mutual=False)),
    "unsettled": (40, 481, gm.PrunedKNN()),
}
"""The points, the stored arcs, and the builder that takes over."""


def copy_of(name, folder):
    return shutil.copy(Path(__file__).parent / "former" / f"{name}.db", folder)


def arcs(graph):
    return graph.frozen().arcs


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_it_opens_as_stored_and_its_first_change_rebuilds_it(name, is_saved_again, tmp_path):
    n, n_arcs, builder = FILES[name]
    path = copy_of(name, tmp_path)
    if is_saved_again:
        with gm.NeighborhoodGraph.open(path) as graph:
            graph.set_properties({"row": np.arange(n)})
            path = tmp_path / "again.db"
            graph.save(path)
    fresh = gm.NeighborhoodGraph(np.r_[X[:n], NEW], builder)
    with gm.NeighborhoodGraph.open(path, builder=builder) as graph:
        assert len(arcs(graph)) == n_arcs
        assert arcs(graph.with_builder(graph.builder)) == arcs(gm.NeighborhoodGraph(X[:n], builder))
        graph.insert(NEW)
        assert arcs(graph) == arcs(fresh)
    with gm.NeighborhoodGraph.open(path) as graph:
        assert arcs(graph) == arcs(fresh)
        graph.delete([3])
        fresh.delete([3])
        assert arcs(graph) == arcs(fresh)


def test_later_changes_are_incremental_and_a_rollback_brings_the_old_rule_back(tmp_path):
    with gm.NeighborhoodGraph.open(copy_of("default", tmp_path)) as graph, counting() as counts:
        with pytest.raises(KeyError), graph.transaction():
            graph.insert(NEW)
            raise KeyError
        assert len(arcs(graph)) == 6005
        graph.insert(NEW)
        graph.insert(-NEW)
        assert (counts["rebuilds"], counts["updates"]) == (2, 1)
        assert type(graph.builder) is gm.PrunedKNN and graph.builder.mutual


def test_an_embedder_reads_the_stored_arcs_and_follows_the_rebuild(tmp_path):
    with gm.NeighborhoodGraph.open(copy_of("default", tmp_path)) as graph:
        embedder = gm.Isomap().fit(graph)
        assert np.isfinite(embedder.transform(NEW)).all() and len(arcs(graph)) == 6005
        graph.insert(NEW)
        fresh = gm.Isomap().fit_transform(np.r_[X, NEW])
        assert gm.datasets.score(embedder.update(graph).embedding_, fresh) > 0.999


def test_another_builder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"built by PrunedKNN\(k=8, mutual=False\)"):
        gm.NeighborhoodGraph.open(copy_of("given", tmp_path), builder=gm.PrunedKNN(9))


def test_the_arcs_of_a_subclass_are_not_updated_unless_the_present_rule_drew_them():
    class Mine(gm.PrunedKNN):
        pass

    graph = gm.NeighborhoodGraph(X, gm.KNN(8))
    with pytest.raises(RebuildNeeded):
        PrunedUpdater(Mine(8), DynamicPoints(graph.frozen().points), arcs(graph))
