"""What it means for a graph to have come back, and for Cypher to show it."""

import importlib.util

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphmanifold as gm

HAS_LADYBUG = importlib.util.find_spec("ladybug") is not None  # it has no wheel for the newest Python at first
X = np.random.default_rng(0).normal(size=(400, 2))


def small(store=None, n=30, **options):
    return gm.NeighborhoodGraph(X[:n], gm.KNN(3), store=store, **options)


def connect(path=":memory:"):
    ladybug = pytest.importorskip("ladybug")
    return ladybug.Connection(ladybug.Database(path, buffer_pool_size=2**28, max_db_size=2**28))


def read(path, **options):
    return gm.NeighborhoodGraph.open(path, read_only=True, **options)


def bits(points):
    if sparse.issparse(points):
        return points.shape, bits(points.data), points.indices.tolist(), points.indptr.tolist()
    return points if points is None else (points.dtype, points.shape, points.tobytes())


def assert_same(graph, other, **options):
    ours, theirs = graph.frozen(), other.frozen()
    assert graph.ids.tolist() == other.ids.tolist()
    assert bits(graph.points) == bits(other.points)
    assert ours.arcs == theirs.arcs
    pd.testing.assert_frame_equal(graph.properties, other.properties, check_exact=True, **options)
    assert repr(graph.labels.tolist()) == repr(other.labels.tolist())
    for name in "columns", "metric", "metric_params", "builder":
        assert repr(getattr(ours, name)) == repr(getattr(theirs, name))


def assert_shown(graph, *names):
    """Cypher gives the graph's vertices, arcs and some properties."""
    if not HAS_LADYBUG:
        return
    fields = "".join(f", a.`{name}`" for name in names)
    points = graph.query(f"MATCH (a:Point) RETURN a.id, a.coordinates{fields} ORDER BY a.id")
    assert points["a.id"].tolist() == graph.ids.tolist()
    assert [row.tolist() for row in points["a.coordinates"]] == graph.points.tolist()
    for name in names:
        assert listed(points[f"a.{name}"]) == listed(graph.properties[name]), name
    arcs, matrix = graph.query("MATCH (a)-[r:NEIGHBOR]->(b) RETURN a.id, b.id, r.length"), graph.neighborhoods().tocoo()
    expected = np.c_[graph.ids[matrix.row], graph.ids[matrix.col], matrix.data]
    assert sorted(arcs.to_numpy().tolist()) == sorted(expected.tolist())


def listed(column):
    return [None if gap else value for value, gap in zip(column.tolist(), column.isna(), strict=True)]
