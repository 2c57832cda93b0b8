"""Ways to see which path a change took, and the comparisons with a fresh build."""

import collections
import contextlib
import gc
import sys
import types
from unittest import mock

import numpy as np
from scipy.sparse.csgraph import dijkstra

import graphmanifold as gm
from graphmanifold._algorithms.shortest_paths import AllPairs, FromSources
from graphmanifold.builders._updating import Updater, changes

BUILDERS = [
    gm.KNN(3),
    gm.KNN(3, mutual=True),
    gm.Epsilon(1.0),
    gm.KMST(1),
    gm.KMST(3),
    gm.KVertexConnected(2),
    gm.KVertexConnected(3),
    gm.AdaptiveK(3),
    gm.PrunedKNN(8),
    gm.PrunedKNN(3, mutual=False),
]


@contextlib.contextmanager
def counting():
    """Count the calls that succeed inside: "updates", "rebuilds", "all pairs repaired" and "sources repaired"."""
    counts = collections.Counter()

    def counted(owner, attribute, name):
        original = getattr(owner, attribute)

        def call(*arguments):
            result = original(*arguments)
            counts[name] += result is not False
            return result

        return mock.patch.object(owner, attribute, call)

    with (
        contextlib.ExitStack() as updaters,
        counted(changes, "rebuild", "rebuilds"),
        counted(AllPairs, "_repair", "all pairs repaired"),
        counted(FromSources, "_repair", "sources repaired"),
    ):
        for kind in Updater.__subclasses__():
            updaters.enter_context(counted(kind, "update", "updates"))
        yield counts


@contextlib.contextmanager
def updating_batches(share=0.3):
    """Inside, batches up to this share of the points go to the updaters, so that small graphs exercise them."""
    with contextlib.ExitStack() as stack:
        for kind in Updater.__subclasses__():
            stack.enter_context(mock.patch.object(kind, "largest_batch_share", share))
        yield


def held_bytes(root):
    """The size of all the data that an object keeps alive."""
    seen, waiting = {}, [root]
    while waiting:
        thing = waiting.pop()
        if id(thing) not in seen and not isinstance(thing, type | types.ModuleType | types.FunctionType):
            seen[id(thing)] = thing
            waiting += [thing.base] if isinstance(thing, np.ndarray) else gc.get_referents(thing)
    return sum(map(sys.getsizeof, seen.values()))


def assert_same_arcs(graph, fresh):
    ours, theirs = graph.neighborhoods(), fresh.neighborhoods()
    for name in "indptr", "indices", "data":
        assert np.array_equal(getattr(ours, name), getattr(theirs, name)), name


def assert_fresh(graph):
    assert_same_arcs(graph, graph.with_builder(graph.builder))


def assert_geodesics(graph, sources=None):
    expected = dijkstra(graph.lengths(), indices=None if sources is None else graph.rows(sources))
    np.testing.assert_allclose(graph.geodesics.matrix(sources), expected, rtol=1e-9, atol=0)
