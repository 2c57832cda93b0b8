"""`compare`."""

import contextlib
import threading
import time
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from graphmanifold._algorithms.components import component_labels
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.parameters import check_n_jobs
from graphmanifold._core.inputs.tables import is_dask_array
from graphmanifold._runtime.threads import use_threads
from graphmanifold._search import Points
from graphmanifold.builders import Builder, default_builder
from graphmanifold.comparison.judge import Judge
from graphmanifold.embedding import Embedder, Isomap
from graphmanifold.errors import GraphWarning, InputError, InputTypeError
from graphmanifold.graph import NeighborhoodGraph

_ONE_AT_A_TIME = threading.RLock()
"""Python catches warnings for a whole process, so the threads of one worker take turns. Each pair uses its cores."""


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """A cell of `compare`'s column "embedding". It prints as its shape, so that the table stays readable.

    >>> Embedding(np.zeros((1500, 2)), None)
    1,500 x 2
    """

    coordinates: np.ndarray
    index: pd.Index | None
    """The labels of the rows, if X had any."""

    def __repr__(self) -> str:
        return "{:,} x {}".format(*self.coordinates.shape)


class _NoArcs(Builder):
    """Lets X be read and checked once, apart from any builder that may fail."""

    def build(self, points: Points) -> Arcs:
        return Arcs.empty(len(points))


def compare(
    X: Any,
    builders: Any = None,
    embedders: Any = None,
    *,
    truth: Any = None,
    labels: Any = None,
    k: int = 10,
    sample: int = 1000,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Run every embedder on every builder's graph, and measure each result. Each graph is built once.

    Given a Dask array, each pair is a task for the workers.

    Parameters
    ----------
    X : array, sparse matrix, DataFrame or NeighborhoodGraph
    builders, embedders : list, or dict from names, optional
        By default, the default builder (or X itself, if it is a graph) and `Isomap`. They are not changed.
    truth : array or DataFrame, optional
        True coordinates, for the column "score".
    labels : array or Series, optional
        Classes, for the column "accuracy". Like `truth`, they are matched to X by index if both have one.
    k : int
        The number of neighbours in trustworthiness and continuity.
    sample : int
        With more points than this, those two and the residual variance are estimated from so many, always the same.
    metric, metric_params, n_jobs
        As for `NeighborhoodGraph`. A graph brings its own metric.

    Returns
    -------
    DataFrame
        A row for each pair, with the columns builder, embedder, edges, components, build_seconds, embed_seconds,
        trustworthiness, continuity, residual_variance, score, accuracy, collapsed, warning, error and embedding.
        A pair that fails has its reason under "error", and no measures. `plot.grid` draws the table.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> X, truth = gm.datasets.swiss_roll(500)
    >>> table = gm.compare(X, [gm.KNN(20), gm.PrunedKNN()], [gm.LTSA()], truth=truth)
    >>> table.loc[table["score"] > 0.95, ["builder", "embedder", "components", "collapsed"]]
           builder embedder  components  collapsed
    1  PrunedKNN()   LTSA()           1      False
    """
    rules = _named("builders", default_builder() if builders is None else builders, Builder)
    methods = _named("embedders", Isomap() if embedders is None else embedders, Embedder)
    for name, method in methods.items():
        if method.builder is not None:
            raise InputError(f"The embedder {name} has a builder of its own. Move that to builders.")
    with use_threads(check_n_jobs(n_jobs)):
        if is_graph := isinstance(X, NeighborhoodGraph):
            if metric not in ("euclidean", X.metric) or metric_params:
                raise InputError(f"A graph brings its own metric, here {X.metric!r}. Leave out metric and its params.")
            base = X
        else:
            base = NeighborhoodGraph(X, _NoArcs(), metric=metric, metric_params=metric_params, n_jobs=n_jobs)
        index = base.labels if is_graph or isinstance(X, pd.DataFrame) else None
        judge = Judge(base, index, truth, labels, k, sample)
        if is_graph and builders is None:
            rules = {"given" if base.builder is None else _name(base.builder): None}
        rows = _run_pairs(base, rules, methods, judge, index, as_tasks=is_dask_array(X))
    types = {"edges": "Int64", "components": "Int64"}
    types |= dict.fromkeys(["build_seconds", "embed_seconds", *judge.columns], "float64") | {"collapsed": "boolean"}
    return pd.DataFrame(rows, columns=["builder", "embedder", *types, "warning", "error", "embedding"]).astype(types)


def _run_pairs(
    base: NeighborhoodGraph,
    rules: dict[str, Builder | None],
    methods: dict[str, Embedder],
    judge: Judge,
    index: pd.Index | None,
    as_tasks: bool,
) -> list[dict[str, Any]]:
    """Graphs are built here, one at a time, where their searches can become tasks of their own."""
    builds = (_build(base, name, rule, judge) for name, rule in rules.items())
    if not as_tasks:
        return [_embed(built, name, method, judge, index) for built in builds for name, method in methods.items()]
    from dask import compute, delayed

    *sent, remote_judge = (delayed(item, traverse=False) for item in [*builds, judge])
    tasks = [delayed(_embed)(built, *method, remote_judge, index) for built in sent for method in methods.items()]
    return list(compute(*tasks))


def _build(base: NeighborhoodGraph, name: str, builder: Builder | None, judge: Judge) -> tuple[Any, ...]:
    """What one builder's rows share, its graph, and the judge's geodesics. Without a builder, the graph is `base`."""
    shared: dict[str, Any] = {"builder": name, "warning": "", "error": "", "embedding": None}
    graph, geodesics = base, None
    with _noting(shared):
        if builder is not None:
            start = time.perf_counter()
            graph = base.with_builder(builder)
            shared["build_seconds"] = time.perf_counter() - start
        arcs = graph.frozen().arcs
        shared |= {"edges": arcs.undirected.nnz // 2, "components": len(np.unique(component_labels(arcs)))}
        geodesics = judge.geodesics(graph)
    return shared, graph, geodesics


def _embed(built: tuple[Any, ...], name: str, method: Embedder, judge: Judge, index: pd.Index | None) -> dict[str, Any]:
    shared, graph, geodesics = built
    row = shared | {"embedder": name}
    if not row["error"]:
        with _noting(row):
            start = time.perf_counter()
            coordinates = clone(method).fit(graph).embedding_
            row["embed_seconds"] = time.perf_counter() - start
            row |= judge.measure(coordinates, geodesics) | {"embedding": Embedding(coordinates, index)}
    return row


@contextlib.contextmanager
def _noting(row: dict[str, Any]) -> Iterator[None]:
    """Errors and warnings go into the row, where it is clear which pair they belong to."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(record=True, action="always", category=GraphWarning) as caught:
        try:
            yield
        except Exception as error:
            row["error"] = f"{type(error).__name__}: {error}"
    row["warning"] = " ".join([row["warning"], *(str(warning.message) for warning in caught)]).strip()


def _name(estimator: Any) -> str:
    return " ".join(repr(estimator).split())


def _named(parameter: str, given: Any, kind: type) -> dict[str, Any]:
    """One estimator, a list or a dict, by name. A repeated name gets a number."""
    is_named = isinstance(given, Mapping)
    items = given.values() if is_named else given if isinstance(given, Iterable) else [given]
    items = [default_builder() if item is None and kind is Builder else item for item in items]
    if not items or not all(isinstance(item, kind) for item in items):
        example = "KNN(10)" if kind is Builder else "Isomap()"
        raise InputTypeError(f"{parameter} must be a list or dict of one or more such as {example}, not {given!r}.")
    named, seen = {}, Counter[str]()
    for name, item in zip(map(str, given) if is_named else map(_name, items), items, strict=True):
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} #{seen[name]}"] = item
    return named
