"""The check for a store of one's own."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold.builders import KNN
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.stores import GraphStore
from graphmanifold.testing.samples import require, sample_inputs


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
    for name, X, metric in sample_inputs():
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
        require(store.depth == 2, "depth must count the open transactions.")
        store.rollback(0)
        require(store.version() is version, "version must return one object until the graph changes.")
        for rule in _store_steps(X, graph, twin):
            _require_equal(graph, twin, rule)
        require(store.depth == 0, "no transaction may be left open.")
    if reopen is not None:
        with closing(reopen(store)) as again:
            _require_equal(again, twin, "a reopened graph must be the one that was closed")
            require(again.insert(X[:1]) == twin.insert(X[:1]), "a reopened graph must go on with the next id.")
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
            require(graph.ids[-1] == new[0], "reads inside a transaction must see its changes.")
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
        require(holds, f"{rule}, but the {part} differ.")
