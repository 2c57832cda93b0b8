"""What the embeddings of one data set are held against."""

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

_SOURCES = 64
"""Where rows are sampled, geodesics start from only this many of them: each costs a search of the whole graph."""


class Judge:
    """Checks the truth and the labels once, and draws one sample, so that every pair meets the same test."""

    def __init__(
        self, graph: NeighborhoodGraph, index: pd.Index | None, truth: Any, labels: Any, k: int, sample: int
    ) -> None:
        n, self.k, self.points = len(graph), check_integer("k", k), graph.frozen().points
        self.rows = np.random.default_rng(0).permutation(n)[: check_integer("sample", sample, 2)].astype(np.int32)
        self.sources = self.rows if len(self.rows) == n else self.rows[:_SOURCES]
        self.distinct = np.arange(n) if self.points is None else np.unique(self.points.originals())
        self.truth = None if truth is None else _read_truth(by_row("truth", truth, index, n))
        self.classes = None if labels is None else _read_classes(by_row("labels", labels, index, n))

    @property
    def columns(self) -> list[str]:
        given = ["score"] * (self.truth is not None) + ["accuracy"] * (self.classes is not None)
        return ["trustworthiness", "continuity", "residual_variance", *given]

    def geodesics(self, graph: NeighborhoodGraph) -> np.ndarray:
        return graph.geodesics.matrix(graph.ids[self.sources])[:, self.rows]

    def measure(self, coordinates: np.ndarray, geodesics: np.ndarray) -> dict[str, Any]:
        embedded = measures.euclidean(coordinates)
        found = {
            "residual_variance": measures.residual_variance(geodesics, embedded, self.sources, self.rows),
            "collapsed": measures.is_collapsed(coordinates[self.distinct]),
        }
        if self.points is not None:
            found["trustworthiness"] = measures.trustworthiness(self.points, embedded, self.rows, self.k)
            found["continuity"] = measures.trustworthiness(embedded, self.points, self.rows, self.k)
        if self.truth is not None:
            found["score"] = score(coordinates, self.truth)
        if self.classes is not None:
            found["accuracy"] = measures.accuracy(embedded, self.classes)
        return found


def by_row(name: str, values: Any, index: pd.Index | None, n: int) -> pd.DataFrame:
    """Values for n points, matched to them as properties are: by label where both have labels."""
    try:
        return read_properties(values, index, np.arange(n))
    except InputError as error:
        raise InputError(str(error).replace("properties", name, 1)) from None


def _read_truth(frame: pd.DataFrame) -> pd.DataFrame:
    try:
        score(frame, frame)
    except InputError as error:
        raise InputError(f"truth must hold coordinates; pass classes as labels. {error}") from None
    return frame


def _read_classes(frame: pd.DataFrame) -> np.ndarray:
    if frame.shape[1] != 1:
        raise InputError(f"labels must be one column, not {frame.shape[1]}. Pass coordinates as truth.")
    classes = pd.factorize(frame.iloc[:, 0], sort=True)[0]
    if np.any(classes < 0):
        raise InputError(f"labels is missing at {listing('row', frame.index[classes < 0])}. Give each row a class.")
    return classes
