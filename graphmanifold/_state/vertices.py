"""The vertices of a graph: their ids, points, labels and properties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.tables import Matrix


class Vertex(NamedTuple):
    """One vertex, for a store that keeps them one by one.

    Parameters
    ----------
    id : int
        The number that names the vertex for good.
    label : hashable
        Its entry in the user's index.
    point : ndarray, sparse row, tuple or None
        Its coordinates. For precomputed distances, the ids of all vertices and the distances to them.
    properties : dict
        Its value of each property, by name. A property that is left out is missing.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.stores.Vertex(7, "JFK", None, {"runways": 4}).label
    'JFK'
    """

    id: int
    label: Any
    point: Any
    properties: dict[Any, Any]


@dataclass(frozen=True, eq=False)
class Vertices:
    """Vertices in the order of their ids.

    Parameters
    ----------
    ids : ndarray of int64
        The rising ids.
    points : ndarray, sparse matrix or None
        One row for each vertex. For precomputed distances, also one column.
    properties : DataFrame
        One row for each vertex. Its index holds the user's labels.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.NeighborhoodGraph([[0], [5]], gm.KNN(1)).frozen().vertices.ids
    array([0, 1])
    """

    ids: np.ndarray
    points: Matrix | None
    properties: pd.DataFrame

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray, *, square: bool) -> Self:
        """Select some of the vertices.

        Parameters
        ----------
        rows : ndarray of int
            Their rising positions among these.
        square : bool
            Whether the points are precomputed distances, which lose their columns too.

        Returns
        -------
        Vertices
            The selected vertices.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.NeighborhoodGraph([[0], [5]], gm.KNN(1)).frozen().vertices.take([1], square=False).points
        array([[5]])
        """
        points = self.points
        if points is not None:
            points = points[np.ix_(rows, rows) if square else rows]
        return type(self)(self.ids[rows], points, self.properties.iloc[rows])


class Moved(NamedTuple):
    """New coordinates for living vertices."""

    ids: np.ndarray
    """They rise."""
    points: Matrix


def vertex_records(vertices: Vertices, *, square: bool) -> Iterator[Vertex]:
    """The vertices one by one."""
    labels = vertices.properties.index
    properties = property_records(vertices.properties)
    for row, (id, label, values) in enumerate(zip(vertices.ids.tolist(), labels, properties, strict=True)):
        point = None if vertices.points is None else point_at(vertices.points, row)
        yield Vertex(id, label, (vertices.ids, point) if square else point, values)


def point_at(points: Matrix, row: int) -> Any:
    """One point: a 1-d array, or a sparse matrix of one row."""
    return points[[row]] if sparse.issparse(points) else points[row]


def property_records(frame: pd.DataFrame) -> Iterator[dict[Any, Any]]:
    """A dict for each row of a frame, which may have no columns."""
    columns = {name: column.tolist() for name, column in frame.items()}
    for row in range(len(frame)):
        yield {name: values[row] for name, values in columns.items()}


def stack_points(blocks: Sequence[Matrix]) -> Matrix:
    """The points stay dense or sparse, as the first block is, and their dtype widens if need be."""
    if not sparse.issparse(blocks[0]):
        return np.concatenate([block.toarray() if sparse.issparse(block) else block for block in blocks])
    # scipy's sparse matrices have no float16.
    blocks = [block.astype(np.float32) if block.dtype == np.float16 else block for block in blocks]
    return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
