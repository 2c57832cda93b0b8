"""A whole graph at one moment, and the difference between two moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.arcs import Arcs
from graphmanifold._core.inputs.tables import Matrix, Table
from graphmanifold._search import Points, make_metric
from graphmanifold._state.properties import Part, combine
from graphmanifold.errors import UnsupportedError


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
    edit: Part | None = None
    """New values for properties of living vertices."""

    @classmethod
    def of_edit(cls, edit: Part | None, builder: Any, next_id: int) -> Self:
        """A change that leaves the vertices and the arcs alone."""
        none = np.empty(0, np.int64)
        return cls(None, none, none, none, none, np.empty(0), builder, next_id, edit)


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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "points"}

    @property
    def ids(self) -> np.ndarray:
        return self.vertices.ids

    @property
    def labels(self) -> pd.Index:
        return self.vertices.properties.index

    @cached_property
    def points(self) -> Points | None:
        if self.vertices.points is None:
            return None
        return Points.from_table(Table(self.vertices.points), make_metric(self.metric, self.metric_params))

    def with_points(self, points: Points | None) -> Self:
        if points is not None:
            vars(self)["points"] = points
        return self

    def points_for(self, job: str) -> Points:
        """The points, or an error that names the job that needs them."""
        if self.points is None:
            raise UnsupportedError(
                f"{job} needs points, and this graph has edges alone. Pass points= to from_sparse or from_edges."
            )
        return self.points

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        u, v, lengths = self.arcs.edges()
        return self.ids[u], self.ids[v], lengths

    def vertices_after(self, added: Sequence[Vertices], removed: np.ndarray) -> Vertices:
        return self._vertices_after(added, removed, [Part(new.ids, new.properties, "new") for new in added])

    def _vertices_after(self, added: Sequence[Vertices], removed: np.ndarray, parts: Sequence[Part]) -> Vertices:
        old = self.vertices
        ids, points, labels = old.ids, old.points, old.properties.index
        if added:
            ids = np.concatenate([ids, *(new.ids for new in added)])
            points = _stack([points, *(new.points for new in added)])
            labels = labels.append([new.properties.index for new in added])
        kept = Vertices(ids, points, pd.DataFrame(index=labels))
        if len(removed):
            kept = kept.take(np.flatnonzero(~np.isin(ids, removed)), square=self.is_precomputed)
        properties = combine([Part(old.ids, old.properties, "new"), *parts], kept.ids, kept.properties.index)
        return replace(kept, properties=properties)

    def after(self, deltas: Sequence[Delta]) -> Self:
        """The snapshot that some deltas lead to, in one pass however many they are."""
        added, parts = [], []
        for delta in deltas:
            if delta.added is not None:
                added.append(delta.added)
                parts.append(Part(delta.added.ids, delta.added.properties, "new"))
            if delta.edit is not None:
                parts.append(delta.edit)
        vertices = self._vertices_after(added, np.concatenate([delta.removed for delta in deltas]), parts)
        is_same = vertices.ids is self.vertices.ids and not any(len(delta.rewired) for delta in deltas)
        arcs = self.arcs if is_same else self._arcs_after(deltas, vertices)
        later = replace(self, vertices=vertices, arcs=arcs, builder=deltas[-1].builder, next_id=deltas[-1].next_id)
        return later.with_points(vars(self).get("points") if is_same else None)

    def among(self, rows: np.ndarray) -> Self:
        """Some rows, given in rising order, with the arcs between them. No builder would draw just those."""
        vertices = self.vertices.take(rows, square=self.is_precomputed)
        return replace(self, vertices=vertices, arcs=self.arcs.among(rows), builder=None)

    def _arcs_after(self, deltas: Sequence[Delta], vertices: Vertices) -> Arcs:
        # Pool every version of every neighbourhood, oldest first, and take the last of each living vertex.
        owners = np.concatenate([self.vertices.ids, *(delta.rewired for delta in deltas)])
        sizes = np.concatenate([[0], self.arcs.sizes, *(delta.sizes for delta in deltas)])
        rows = np.searchsorted(vertices.ids, self.vertices.ids).astype(np.int32)
        new_targets = np.searchsorted(vertices.ids, np.concatenate([delta.targets for delta in deltas]))
        targets = np.concatenate([rows[self.arcs.targets], new_targets.astype(np.int32)])
        lengths = np.concatenate([self.arcs.lengths, *(delta.lengths for delta in deltas)])
        order = np.argsort(owners, kind="stable")
        latest = order[np.searchsorted(owners[order], vertices.ids, "right") - 1]
        return Arcs(np.cumsum(sizes), targets, lengths).take(latest)


def _stack(blocks: list[Matrix]) -> Matrix:
    """The points stay dense or sparse, as the first block is, and are widened if need be."""
    if sparse.issparse(blocks[0]):
        blocks = [block.astype(np.float32) if block.dtype == np.float16 else block for block in blocks]  # for scipy
        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.concatenate([block.toarray() if sparse.issparse(block) else block for block in blocks])
