"""A whole graph at one moment, and the difference between two moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold.inputs.properties import stack_properties
from graphmanifold.inputs.tables import Matrix
from graphmanifold.values.arcs import Arcs


@dataclass(frozen=True, eq=False)
class Vertices:
    """Vertices in the order of their ids."""

    ids: np.ndarray
    points: Matrix | None
    """One row for each vertex. For precomputed distances, also one column."""
    properties: pd.DataFrame
    """Its index holds the user's labels."""

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray, *, square: bool) -> Self:
        """Some of the vertices. With `square`, the points are distances, and lose their columns too."""
        points = None if self.points is None else self.points[np.ix_(rows, rows) if square else rows]
        return type(self)(self.ids[rows], points, self.properties.iloc[rows])

    def followed_by(self, others: Sequence[Self]) -> Self:
        """These vertices and later ones. The points stay dense or sparse, and are widened if need be."""
        if not others:
            return self
        parts = [self, *others]
        blocks: list[Matrix] = [part.points for part in parts]
        if sparse.issparse(self.points):
            blocks = [block.astype(np.float32) if block.dtype == np.float16 else block for block in blocks]  # for scipy
            points = sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
        else:
            points = np.concatenate([block.toarray() if sparse.issparse(block) else block for block in blocks])
        ids = np.concatenate([part.ids for part in parts])
        return type(self)(ids, points, stack_properties([part.properties for part in parts]))


@dataclass(frozen=True, eq=False)
class Delta:
    """One change. It speaks ids, and gives each changed neighbourhood whole, so its size is that of the change."""

    added: Vertices | None
    removed: np.ndarray
    rewired: np.ndarray
    """The rising ids of the vertices, old or added, whose arcs are replaced."""
    sizes: np.ndarray
    """The number of arcs of each of them."""
    targets: np.ndarray
    lengths: np.ndarray
    builder: Any
    next_id: int


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that a store keeps of a graph. Arcs speak rows: places in `vertices`."""

    vertices: Vertices
    arcs: Arcs
    columns: pd.Index | None
    """The names of the coordinates, if they came in a DataFrame."""
    metric: Any
    metric_params: dict[str, Any]
    builder: Any
    next_id: int

    @property
    def is_precomputed(self) -> bool:
        return self.metric == "precomputed"

    def vertices_after(self, added: Sequence[Vertices], removed: np.ndarray) -> Vertices:
        vertices = self.vertices.followed_by(added)
        if not len(removed):
            return vertices
        return vertices.take(np.flatnonzero(~np.isin(vertices.ids, removed)), square=self.is_precomputed)

    def after(self, deltas: Sequence[Delta]) -> Self:
        """The snapshot that some deltas lead to, in one pass however many they are."""
        added = [delta.added for delta in deltas if delta.added is not None]
        vertices = self.vertices_after(added, np.concatenate([delta.removed for delta in deltas]))
        # Pool every version of every neighbourhood, oldest first, and take the last of each living vertex.
        owners = np.concatenate([self.vertices.ids, *(delta.rewired for delta in deltas)])
        sizes = np.concatenate([[0], self.arcs.sizes, *(delta.sizes for delta in deltas)])
        rows = np.searchsorted(vertices.ids, self.vertices.ids).astype(np.int32)
        new_targets = np.searchsorted(vertices.ids, np.concatenate([delta.targets for delta in deltas]))
        targets = np.concatenate([rows[self.arcs.targets], new_targets.astype(np.int32)])
        lengths = np.concatenate([self.arcs.lengths, *(delta.lengths for delta in deltas)])
        order = np.argsort(owners, kind="stable")
        latest = order[np.searchsorted(owners[order], vertices.ids, "right") - 1]
        arcs = Arcs(np.cumsum(sizes), targets, lengths).take(latest)
        return replace(self, vertices=vertices, arcs=arcs, builder=deltas[-1].builder, next_id=deltas[-1].next_id)
