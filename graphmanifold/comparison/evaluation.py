"""What the embeddings of one data set are measured against."""

from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.properties import read_properties
from graphmanifold._core.inputs.tables import listing
from graphmanifold.comparison import measures
from graphmanifold.datasets import score
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph

_SAMPLED_SOURCES = 64
"""Where rows are sampled, geodesics start from only this many of them: each costs a search of the whole graph."""


class RowSample:
    """The rows on which quadratic measures are taken. They depend only on n and the size of the sample."""

    def __init__(self, n: int, size: int) -> None:
        size = check_integer("sample", size, 2)
        self.rows = np.random.default_rng(0).permutation(n)[:size].astype(np.int32)
        self.sources = self.rows if n <= size else self.rows[:_SAMPLED_SOURCES]

    def geodesics(self, graph: NeighborhoodGraph) -> np.ndarray:
        """The geodesic distance from each of the sources to each of the rows."""
        return graph.geodesics.matrix(graph.ids[self.sources])[:, self.rows]


class Evaluator:
    """Checks the truth and the classes once, and draws one sample, so that every embedding meets the same test."""

    def __init__(
        self, graph: NeighborhoodGraph, index: pd.Index | None, truth: Any, labels: Any, k: int, sample: int
    ) -> None:
        n = len(graph)
        self.index = index
        self.k = check_integer("k", k)
        self.points = graph.frozen().points
        self.sample = RowSample(n, sample)
        self.distinct_rows = np.arange(n) if self.points is None else np.unique(self.points.originals())
        self.truth = None if truth is None else _check_truth(align_rows("truth", truth, index, n))
        self.classes = None if labels is None else _read_classes(align_rows("labels", labels, index, n))

    @property
    def columns(self) -> list[str]:
        """The names of the numeric measures."""
        names = ["trustworthiness", "continuity", "residual_variance"]
        if self.truth is not None:
            names.append("score")
        if self.classes is not None:
            names.append("accuracy")
        return names

    def measure(self, coordinates: np.ndarray, geodesics: np.ndarray) -> dict[str, Any]:
        """The measures of one embedding by name, given the sample's geodesics in the graph that was embedded."""
        embedded = measures.euclidean(coordinates)
        rows = self.sample.rows
        results = {
            "residual_variance": measures.residual_variance(geodesics, embedded, self.sample.sources, rows),
            "collapsed": measures.is_collapsed(coordinates[self.distinct_rows]),
        }
        if self.points is not None:
            results["trustworthiness"] = measures.trustworthiness(self.points, embedded, rows, self.k)
            results["continuity"] = measures.trustworthiness(embedded, self.points, rows, self.k)
        if self.truth is not None:
            results["score"] = score(coordinates, self.truth)
        if self.classes is not None:
            results["accuracy"] = measures.accuracy(embedded, self.classes)
        return results


def align_rows(name: str, values: Any, index: pd.Index | None, n: int) -> pd.DataFrame:
    """The argument `name` for n points, matched to them as properties are: by label where both have labels."""
    try:
        return read_properties(values, index, np.arange(n))
    except InputError as error:
        raise InputError(str(error).replace("properties", name, 1)) from None


def _check_truth(frame: pd.DataFrame) -> pd.DataFrame:
    """Refuse now what `score` would refuse for every pair."""
    try:
        score(frame, frame)
    except InputError as error:
        raise InputError(f"truth must hold coordinates; pass classes as labels. {error}") from None
    return frame


def _read_classes(frame: pd.DataFrame) -> np.ndarray:
    """The class of each row, as its rank among the classes."""
    if frame.shape[1] != 1:
        raise InputError(f"labels must be one column, not {frame.shape[1]}. Pass coordinates as truth.")
    classes, _ = pd.factorize(frame.iloc[:, 0], sort=True)
    is_missing = classes < 0
    if is_missing.any():
        raise InputError(f"labels is missing at {listing('row', frame.index[is_missing])}. Give each row a class.")
    return classes
