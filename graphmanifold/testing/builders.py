"""The check for a builder of one's own."""

import pickle
from typing import Any

import numpy as np
from sklearn.base import clone

from graphmanifold.builders import Builder
from graphmanifold.builders.base import check_arcs, check_is_builder
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.testing.samples import require, sample_inputs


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
    for name, X, metric in sample_inputs():
        try:
            _check_build(clone(builder), X, metric)
            _check_changes(builder, X, metric)
        except Exception as error:
            raise AssertionError(f"{type(builder).__name__} fails on {name}: {error}") from error


def _check_build(builder: Builder, X: Any, metric: str) -> None:
    frozen = NeighborhoodGraph(X, builder, metric=metric).frozen()
    points, arcs, before = frozen.points_for("check_builder"), frozen.arcs, pickle.dumps(sorted(vars(builder).items()))
    check_arcs(arcs, len(points), len(points), "build")
    require(np.array_equal(arcs.lengths, points.lengths(arcs.sources, arcs.targets)), "lengths must be the metric's.")
    chosen = builder.choose(points)
    require(builder.build(points) == arcs, "two builds of the same points must be equal.")
    require(NeighborhoodGraph(X, builder, metric=metric, n_jobs=1).frozen().arcs == arcs, "threads must not matter.")
    attached = chosen.attach(points, arcs, points)
    check_arcs(attached, len(points), len(points), "attach")
    is_home = attached.sizes.all() and not attached.lengths[attached.offsets[:-1]].any()
    require(is_home, "attach must give each query an arc to its nearest point.")
    require(pickle.dumps(sorted(vars(builder).items())) == before, "a builder must not change itself.")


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
        require(graph.frozen().arcs == fresh.frozen().arcs, "a changed graph must equal a fresh build.")
