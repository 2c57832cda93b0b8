"""The check for a store of one's own."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist

from graphmanifold._state import EdgeValues, Snapshot
from graphmanifold.builders import KNN
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.stores import GraphStore
from graphmanifold.stores.names import restore
from graphmanifold.testing.samples import require, sample_inputs

_Maker = Callable[..., NeighborhoodGraph]
"""Makes a sample graph, in the store that it is given as `store`."""


def check_store(make_store: Callable[[], GraphStore], reopen: Callable[[Any], NeighborhoodGraph] | None = None) -> None:
    """Test that a kind of store keeps the contract of `GraphStore`.

    After inserts, deletes, moves, edits of the vertices' and the edges' properties, nested transactions and rollbacks,
    down to no points and up again, `load` must give the graph that was committed. That is tried on dense and sparse
    points, precomputed distances, edges alone, and a graph from which edges were removed.

    Parameters
    ----------
    make_store : callable
        Returns a new, empty store at each call.
    reopen : callable, optional
        For a durable store: takes one that was closed, and returns its graph, opened anew.

    Raises
    ------
    AssertionError
        If the store breaks a rule. The message names the rule and the input.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.check_store(gm.MemoryStore)
    """
    for name, make_graph in _sample_graphs():
        store = make_store()
        try:
            _check_one(store, reopen, make_graph)
        except Exception as error:
            raise AssertionError(f"{type(store).__name__} fails on {name}: {error}") from error


def _sample_graphs() -> Iterator[tuple[str, _Maker]]:
    for name, X, metric in sample_inputs():
        yield name, partial(NeighborhoodGraph, X, KNN(3), metric=metric, properties=_properties(X.shape[0]))
    X = np.random.default_rng(0).normal(size=(12, 2))
    frame = pd.DataFrame(X, index=[f"it's {row}" for row in range(len(X))], columns=["x", "y"])
    yield "a DataFrame", partial(NeighborhoodGraph, frame, KNN(3))
    yield "precomputed distances", partial(NeighborhoodGraph, cdist(X, X), KNN(3), metric="precomputed")
    yield "edges alone", partial(NeighborhoodGraph.from_edges, ["a", "b"], ["b", "c"], [0, 2])
    yield "a graph with removed pairs", partial(_curated, X)


def _curated(X: np.ndarray, store: GraphStore) -> NeighborhoodGraph:
    graph = NeighborhoodGraph(X, KNN(3))
    graph.set_edge_properties(_properties(len(graph.edges()[0])))
    u, v, _ = graph.edges()
    return graph.without_edges(u[::5], v[::5], store=store)


def _properties(n: int) -> dict[str, Any]:
    rows = np.arange(n)
    return {"it's": rows, "kind": pd.Categorical(rows % 2), "when": pd.to_datetime(rows, unit="D", utc=True)}


def _check_one(store: GraphStore, reopen: Callable[[Any], NeighborhoodGraph] | None, make_graph: _Maker) -> None:
    with make_graph(store=store) as graph:
        first = graph.frozen()
        _require_stored(store, graph, "a new graph must be kept")
        try:
            store.create(first.among(np.arange(1)))
        except Exception:
            _require_stored(store, graph, "a refused create must change nothing")
        else:
            raise AssertionError("create must refuse a second graph.")
        for rule in _changes(graph):
            _require_stored(store, graph, rule)
    if reopen is None:
        return
    with closing(reopen(store)) as again:
        _require_equal(again.frozen(), graph.frozen(), "a reopened graph must be the one that was closed")
        again.set_properties({"seen": True})
        if _takes_points(again):
            again.insert(first.vertices.points[:1])  # type: ignore[index]
    with closing(reopen(store)) as third:
        _require_equal(third.frozen(), again.frozen(), "a reopened graph must keep its changes")


class _Undo(Exception):
    pass


def _takes_points(graph: NeighborhoodGraph) -> bool:
    return graph.builder is not None and graph.metric != "precomputed"


def _changes(graph: NeighborhoodGraph) -> Iterator[str]:
    """Make the changes that the graph can take, and after each yield the rule that it tests."""
    X = graph.points
    graph.set_properties({"note": "a `b`"}, graph.ids[:1])
    graph.set_properties({"rank": np.arange(len(graph))})
    yield "edits must be kept"
    u, v, _ = graph.edges()
    graph.set_edge_properties({"rank": np.arange(len(u))})
    graph.set_edge_properties({"note": "a `b`"}, u[:1], v[:1])
    yield "the properties of edges must be kept"
    with graph.transaction():
        graph.drop_properties("note")
        graph.drop_edge_properties("note")
        graph.set_properties({"note": "c"}, graph.ids[-1:])
        graph.set_edge_properties({"note": "c"}, u[-1:], v[-1:])
    yield "a property that is dropped must lose its values"
    if graph.builder is None:
        return
    graph.delete(graph.ids[1:2])
    yield "a delete must be kept"
    if not _takes_points(graph):
        return
    graph.insert(X[:2], {"it's": np.full(X[:2].shape[0], 4.7)})
    yield "an insert must be kept, with the types that it widens"
    graph.move(graph.ids[:1], X[-1:])
    yield "a move must be kept"
    with graph.transaction():
        ends = graph.ids[:2]
        home = graph.points[:2]
        graph.move(ends, graph.points[-2:])
        graph.move(ends, home)
    yield "an edge that goes and returns must have lost its properties"
    with suppress(_Undo), graph.transaction():
        graph.insert(X[:1])
        raise _Undo
    with graph.transaction():
        brief = graph.insert(X[-1:])
        graph.set_properties({"note": "brief"}, brief)
        graph.insert(X[:1])
        graph.delete([graph.ids[0], brief[0]])
    yield "the deltas of one commit must be applied in order"
    graph.delete(graph.ids)
    yield "a graph may be emptied"
    graph.insert(X)
    graph.delete(graph.ids[-1:])
    yield "an emptied graph must grow again"


def _require_stored(store: GraphStore, graph: NeighborhoodGraph, rule: str) -> None:
    _require_equal(restore(store.load(read_only=True), None, None), graph.frozen(), rule)
    require(store.revision() == graph.frozen().revision, f"{rule}, and revision must count the deltas.")


def _require_equal(stored: Snapshot, expected: Snapshot, rule: str) -> None:
    def require_same(part: str, holds: bool) -> None:
        require(holds, f"{rule}, but the {part} differ.")

    require_same("ids", np.array_equal(stored.ids, expected.ids) and stored.next_id == expected.next_id)
    require_same("points", _bits(stored.vertices.points) == _bits(expected.vertices.points))
    require_same("arcs", stored.arcs == expected.arcs)
    require_same("labels", stored.labels.tolist() == expected.labels.tolist())
    properties = stored.vertices.properties.set_axis(expected.labels)
    require_same("properties", properties.equals(expected.vertices.properties))
    require_same("properties of the edges", _are_equal(stored.edge_properties, expected.edge_properties))
    require_same("removed pairs", np.array_equal(stored.removed_pairs, expected.removed_pairs))
    require_same("builder, metric and columns", _settings(stored) == _settings(expected))


def _are_equal(one: EdgeValues | None, other: EdgeValues | None) -> bool:
    if one is None or other is None:
        return one is other
    return np.array_equal(one.pairs, other.pairs) and one.frame.equals(other.frame)


def _bits(points: Any) -> Any:
    if points is None:
        return None
    dense = points.toarray() if sparse.issparse(points) else points
    return sparse.issparse(points), dense.dtype, dense.shape, dense.tobytes()


def _settings(snapshot: Snapshot) -> str:
    return repr((snapshot.builder, snapshot.metric, snapshot.metric_params, snapshot.columns, snapshot.weight_property))
