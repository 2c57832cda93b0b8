"""Checks for users' own builders and stores."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from graphmanifold.builders import KNN, Builder
from graphmanifold.builders.base import check_arcs, check_is_builder
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.stores import GraphStore


def check_builder(builder: Builder) -> None:
    """Raise `AssertionError`, naming the rule and the input, unless a builder keeps the contract.

    On ordinary points, ties, copies, sparse input, another metric and tiny inputs, it must give well-formed arcs
    with the metric's own lengths, the same at every run and for any number of threads; leave its parameters alone;
    attach new points; and follow inserts and deletes, down to no points and up again, as a fresh build would.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.check_builder(gm.KNN(4))
    """
    check_is_builder(builder)
    for name, X, metric in _inputs():
        try:
            _check_build(clone(builder), X, metric)
            _check_changes(builder, X, metric)
        except Exception as error:
            raise AssertionError(f"{type(builder).__name__} fails on {name}: {error}") from error


def _inputs() -> Iterator[tuple[str, Any, str]]:
    random = np.random.default_rng(0)
    cloud = random.normal(size=(60, 3))
    yield "a cloud of points", cloud, "euclidean"
    yield "ties and copies", random.integers(0, 5, (60, 2)), "euclidean"
    yield "far clusters", cloud + 1e3 * (np.arange(60) % 3)[:, None], "euclidean"
    yield "a sparse matrix under the cosine metric", sparse.csr_array(random.random((40, 12))), "cosine"
    yield "identical points", np.ones((12, 2)), "euclidean"
    for n in 1, 2, 3:
        yield f"{n} point(s)", cloud[:n], "euclidean"


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


def _check_build(builder: Builder, X: Any, metric: str) -> None:
    frozen = NeighborhoodGraph(X, builder, metric=metric).frozen()
    points, arcs, before = frozen.points_for("check_builder"), frozen.arcs, pickle.dumps(sorted(vars(builder).items()))
    check_arcs(arcs, len(points), len(points), "build")
    _require(np.array_equal(arcs.lengths, points.lengths(arcs.sources, arcs.targets)), "lengths must be the metric's.")
    chosen = builder.choose(points)
    _require(builder.build(points) == arcs, "two builds of the same points must be equal.")
    _require(NeighborhoodGraph(X, builder, metric=metric, n_jobs=1).frozen().arcs == arcs, "threads must not matter.")
    attached = chosen.attach(points, arcs, points)
    check_arcs(attached, len(points), len(points), "attach")
    is_home = attached.sizes.all() and not attached.lengths[attached.offsets[:-1]].any()
    _require(is_home, "attach must give each query an arc to its nearest point.")
    _require(pickle.dumps(sorted(vars(builder).items())) == before, "a builder must not change itself.")


def _check_changes(builder: Builder, X: Any, metric: str) -> None:
    graph = NeighborhoodGraph(X, builder, metric=metric)
    steps = (
        lambda: graph.insert(X[:1]),
        lambda: graph.delete(graph.ids[:1]),
        lambda: graph.insert(X[::3]),
        lambda: graph.delete(graph.ids[1::2]),
        lambda: graph.delete(graph.ids),
        lambda: graph.insert(X),
    )
    for step in steps:
        step()
        fresh = graph.with_builder(graph.builder)
        _require(graph.frozen().arcs == fresh.frozen().arcs, "a changed graph must equal a fresh build.")


def check_store(make_store: Callable[[], GraphStore], reopen: Callable[[Any], NeighborhoodGraph] | None = None) -> None:
    """Raise `AssertionError`, naming the rule and the input, unless a kind of store keeps the contract.

    A graph in it must equal one in memory through inserts, deletes, edits, nested transactions, rollbacks and a commit
    that fails, down to no points and up again.

    Parameters
    ----------
    make_store : callable
        Returns a new, empty store at each call.
    reopen : callable, optional
        For a durable store: takes one that was closed, and returns its graph.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.check_store(gm.MemoryStore)
    """
    for name, X, metric in _inputs():
        store = make_store()
        try:
            _check_store(store, reopen, X, metric)
        except Exception as error:
            raise AssertionError(f"{type(store).__name__} fails on {name}: {error}") from error


class _Undo(Exception):
    pass


def _check_store(store: Any, reopen: Callable[[Any], NeighborhoodGraph] | None, X: Any, metric: str) -> None:
    rows = np.arange(X.shape[0])
    properties = {"it's": rows, "kind": pd.Categorical(rows % 2), "when": pd.to_datetime(rows, unit="D", utc=True)}
    twin = NeighborhoodGraph(X, KNN(3), metric=metric, properties=properties)
    with NeighborhoodGraph(X, KNN(3), metric=metric, properties=properties, store=store) as graph:
        try:
            store.create(twin.frozen())
        except Exception:
            _require_equal(graph, twin, "a refused create must change nothing")
        else:
            raise AssertionError("create must refuse a second graph.")
        version = store.version()
        store.begin()
        store.begin()
        _require(store.depth == 2, "depth must count the open transactions.")
        store.rollback(0)
        _require(store.version() is version, "version must return one object until the graph changes.")
        for rule in _store_steps(X, graph, twin):
            _require_equal(graph, twin, rule)
        _require(store.depth == 0, "no transaction may be left open.")
    if reopen is not None:
        with closing(reopen(store)) as again:
            _require_equal(again, twin, "a reopened graph must be the one that was closed")
            _require(again.insert(X[:1]) == twin.insert(X[:1]), "a reopened graph must go on with the next id.")
            _require_equal(again, twin, "a reopened graph must follow changes")


def _store_steps(X: Any, *graphs: NeighborhoodGraph) -> Iterator[str]:
    """Make the same changes to each graph, and yield the rule that each one tests."""
    for graph in graphs:
        graph.insert(X[:2], {"it's": np.full(X[:2].shape[0], 4.7)})
        graph.delete(graph.ids[:1])
        graph.set_properties({"note": "a `b`"}, graph.ids[:1])
    yield "changes must be kept"
    for graph in graphs:
        with suppress(_Undo), graph.transaction():
            with graph.transaction():
                new = graph.insert(X[:1])
            _require(graph.ids[-1] == new[0], "reads inside a transaction must see its changes.")
            raise _Undo
    yield "a rollback must undo an inner commit"
    for graph in graphs:
        with graph.transaction():
            graph.insert(X[-1:])
            with suppress(_Undo), graph.transaction():
                graph.delete(graph.ids[::2])
                raise _Undo
            graph.delete(graph.ids[:1])
    yield "an inner rollback must keep the outer changes"
    for graph in graphs:
        store, depth = graph._store, graph._store.depth
        store.begin()
        graph.delete(graph.ids[-1:])
        store.rollback(depth)  # as the graph does when the commit raises
    yield "a change whose commit fails must leave no trace"
    for graph in graphs:
        graph.delete(graph.ids)
    yield "a graph may be emptied"
    for graph in graphs:
        graph.insert(X)
        graph.delete(graph.ids[-1:])
    yield "an emptied graph must grow again"


def _require_equal(graph: NeighborhoodGraph, twin: NeighborhoodGraph, rule: str) -> None:
    points = [each.toarray() if sparse.issparse(each) else each for each in (graph.points, twin.points)]
    parts = {
        "ids": np.array_equal(graph.ids, twin.ids),
        "points": points[0].dtype == points[1].dtype and points[0].tobytes() == points[1].tobytes(),
        "arcs": graph.frozen().arcs == twin.frozen().arcs,
        "properties": graph.properties.equals(twin.properties),
        "builder and metric": (repr(graph.builder), graph.metric) == (repr(twin.builder), twin.metric),
    }
    for part, holds in parts.items():
        _require(holds, f"{rule}, but the {part} differ.")
