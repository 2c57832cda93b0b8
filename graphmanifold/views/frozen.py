"""A snapshot together with its points, which are prepared for search at most once."""

from functools import cached_property
from typing import Any

import numpy as np

from graphmanifold.errors import UnsupportedError
from graphmanifold.inputs.tables import Table
from graphmanifold.search import Points, make_metric
from graphmanifold.values import Snapshot


class Frozen:
    """A graph at one moment. Later changes to the graph do not reach it."""

    def __init__(self, snapshot: Snapshot, points: Points | None = None) -> None:
        self.snapshot, self.arcs, self.ids = snapshot, snapshot.arcs, snapshot.vertices.ids
        self.labels = snapshot.vertices.properties.index
        if points is not None:
            self.points = points

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.snapshot,)

    def followed_by(self, snapshot: Snapshot) -> "Frozen":
        """A later moment. A change of properties alone keeps the prepared points."""
        is_same = snapshot.vertices.points is self.snapshot.vertices.points
        return Frozen(snapshot, vars(self).get("points") if is_same else None)

    @cached_property
    def points(self) -> Points | None:
        values = self.snapshot.vertices.points
        if values is None:
            return None
        return Points.from_table(Table(values), make_metric(self.snapshot.metric, self.snapshot.metric_params))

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
