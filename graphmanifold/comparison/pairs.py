"""Runs each pair of a builder and an embedder, and makes its row of the table."""

import contextlib
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from graphmanifold._algorithms.components import component_labels
from graphmanifold._runtime.fork import fork_safe_lock
from graphmanifold.builders import KMST, KNN, AdaptiveK, Builder, KVertexConnected, PrunedKNN
from graphmanifold.comparison.evaluation import Evaluator
from graphmanifold.embedding import Embedder
from graphmanifold.errors import GraphWarning
from graphmanifold.graph import NeighborhoodGraph

Row = dict[str, Any]
"""The cells of a row of the table, by the name of their column."""

_LIST_READERS = KNN, PrunedKNN, KMST, KVertexConnected, AdaptiveK
_WIDTH_FOR_CHOSEN_K = 32

_WARNINGS_LOCK = fork_safe_lock()
"""Python catches warnings for a whole process, so the threads of one worker take turns. Each pair uses its cores."""


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """An entry of `compare`'s column "embedding". It prints as its shape, so that the table stays readable.

    Parameters
    ----------
    coordinates : ndarray of shape (n_points, n_components)
        The coordinates that the embedder found.
    index : pandas.Index or None
        The labels of the rows, if X had any.

    Examples
    --------
    >>> Embedding(np.zeros((1500, 2)), None)
    1,500 x 2
    """

    coordinates: np.ndarray
    index: pd.Index | None

    def __repr__(self) -> str:
        n_points, n_components = self.coordinates.shape
        return f"{n_points:,} x {n_components}"


@dataclass
class _Build:
    """What all the pairs of one builder share. If `row` holds an error, the rest is of no use."""

    row: Row
    graph: NeighborhoodGraph
    geodesics: Any = None


def run_pairs(
    base: NeighborhoodGraph,
    builders: Mapping[str, Builder | None],
    embedders: Mapping[str, Embedder],
    evaluator: Evaluator,
    *,
    on_dask: bool,
) -> list[Row]:
    """The row of each pair, builder by builder. The builder None stands for `base` as it is.

    Graphs are built in this process, one at a time, where their searches can become Dask tasks of their own.
    """
    _search_once(base, builders.values())
    builds = (_build(base, name, builder, evaluator) for name, builder in builders.items())
    if not on_dask:
        return [_embed(build, name, embedder, evaluator) for build in builds for name, embedder in embedders.items()]
    from dask import compute, delayed

    shared_builds = [delayed(build, traverse=False) for build in builds]
    shared_evaluator = delayed(evaluator, traverse=False)
    tasks = [
        delayed(_embed)(build, name, embedder, shared_evaluator)
        for build in shared_builds
        for name, embedder in embedders.items()
    ]
    return list(compute(*tasks))


def _search_once(base: NeighborhoodGraph, builders: Iterable[Builder | None]) -> None:
    """Find the widest lists that an exact builder will ask for. The points keep them, and serve narrower ones too."""
    points = base.frozen().points
    widths = [_list_width(builder) for builder in builders if isinstance(builder, _LIST_READERS)]
    if points is not None and len(widths) > 1:
        with contextlib.suppress(Exception):  # each pair meets the same error, and reports it in its row
            points._shared_nearest(min(max(widths), points._found.most_kept))


def _list_width(builder: Any) -> int:
    """About the most neighbours that a builder reads. Too few cost a second search, and change no result."""
    k: Any = getattr(builder, "k", None)
    if not isinstance(k, Integral):
        return _WIDTH_FOR_CHOSEN_K
    if isinstance(builder, KNN | PrunedKNN):
        return int(k) + 1
    return 6 * int(k) + 24  # the others look well beyond k, and `KVertexConnected` the farthest


def _build(base: NeighborhoodGraph, name: str, builder: Builder | None, evaluator: Evaluator) -> _Build:
    """Build one graph on the points of `base`, and measure it."""
    row: Row = {"builder": name, "warning": "", "error": "", "embedding": None}
    build = _Build(row, base)
    with _record_problems(row):
        if builder is not None:
            start = time.perf_counter()
            build.graph = base.with_builder(builder)
            row["build_seconds"] = time.perf_counter() - start
        arcs = build.graph.frozen().arcs
        row["edges"] = arcs.undirected.nnz // 2
        row["components"] = len(np.unique(component_labels(arcs)))
        build.geodesics = evaluator.sample.geodesics(build.graph)
    return build


def _embed(build: _Build, name: str, embedder: Embedder, evaluator: Evaluator) -> Row:
    """Fit a clone of one embedder to one graph, and measure the embedding."""
    row = build.row | {"embedder": name}
    if row["error"]:
        return row
    with _record_problems(row):
        start = time.perf_counter()
        coordinates = clone(embedder).fit(build.graph).embedding_
        row["embed_seconds"] = time.perf_counter() - start
        row.update(evaluator.measure(coordinates, build.geodesics))
        row["embedding"] = Embedding(coordinates, evaluator.index)
    return row


@contextlib.contextmanager
def _record_problems(row: Row) -> Iterator[None]:
    """Errors and warnings go into the row, where it is clear which pair they belong to."""
    with _WARNINGS_LOCK, warnings.catch_warnings(record=True, action="always", category=GraphWarning) as caught:
        try:
            yield
        except Exception as error:
            row["error"] = f"{type(error).__name__}: {error}"
    messages = [str(warning.message) for warning in caught]
    row["warning"] = " ".join([row["warning"], *messages]).strip()
