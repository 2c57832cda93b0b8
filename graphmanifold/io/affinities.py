"""A matrix of affinities as a graph. They become a property of its edges, which holds its default weights."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.edges import Ends
from graphmanifold._core.inputs.properties import read_properties
from graphmanifold._core.inputs.tables import read_table
from graphmanifold._state import EdgeValues
from graphmanifold._state.edge_properties import edge_table
from graphmanifold._state.pairs import as_pairs
from graphmanifold.errors import InputError
from graphmanifold.io.imports import Imported, from_sparse_arguments

_PROPERTY = "affinity"

_ASYMMETRY = 1e-5
"""The share of the largest affinity by which rounding, also in float32, may set two mirrored entries apart."""


def from_affinities(affinities: Any, options: dict[str, Any]) -> Imported:
    """An edge for each positive entry off the diagonal."""
    table = read_table(affinities)
    matrix = _symmetric(_square_matrix(table.values, table.index, table.columns))
    n = matrix.shape[0]
    upper = sparse.triu(matrix, k=1, format="coo")
    upper.eliminate_zeros()
    u, v = upper.coords
    lengths = None if options.get("points") is not None else np.tile(_lengths(upper.data), 2)
    labels = table.index
    if labels is None:  # those of the points or the properties serve, as in `from_sparse`
        given = (options.get("points"), options.get("properties"))
        labels = next((frame.index for frame in given if isinstance(frame, pd.DataFrame) and len(frame) == n), None)
    properties = read_properties(None, labels, np.arange(n))
    arguments = from_sparse_arguments(Ends(np.r_[u, v], np.r_[v, u], properties.index), lengths, properties, options)
    edges = edge_table([EdgeValues(as_pairs(u, v), pd.DataFrame({_PROPERTY: upper.data}))])
    return Imported(arguments, edges, _PROPERTY)


def _square_matrix(values: Any, index: pd.Index | None, columns: pd.Index | None) -> sparse.csr_array:
    """The affinities in float64. Columns that bear the rows' labels in another order are put in theirs."""
    if values.shape[0] != values.shape[1]:
        raise InputError(f"affinities must be square, but its shape is {values.shape}.")
    matrix = sparse.csr_array(values.astype(np.float64))
    if index is not None and columns is not None and index.is_unique and index.isin(columns).all():
        matrix = matrix[:, columns.get_indexer(index)]
    if matrix.nnz and matrix.data.min() < 0:
        row, column = _place_of_largest(-matrix)
        raise InputError(
            f"An affinity cannot be negative, but row {row:,} has {matrix[row, column]:g} in column {column:,}. "
            "Set such entries to zero, or shift them all."
        )
    return matrix


def _symmetric(matrix: sparse.csr_array) -> sparse.csr_array:
    difference = matrix.T - matrix
    if difference.nnz and difference.data.max() > _ASYMMETRY * matrix.data.max():
        row, column = _place_of_largest(difference)
        raise InputError(
            f"affinities must be symmetric, but the entries ({row:,}, {column:,}) and ({column:,}, {row:,}) differ. "
            "Pass (W + W.T) / 2."
        )
    return matrix + difference / 2


def _place_of_largest(matrix: Any) -> tuple[int, int]:
    entries = matrix.tocoo()
    largest = entries.data.argmax()
    return int(entries.row[largest]), int(entries.col[largest])


def _lengths(affinities: np.ndarray) -> np.ndarray:
    """Lengths whose heat kernel of width 1 is proportional to the affinities. The least is 1, since 0 means a copy."""
    logs = np.log(affinities)
    return np.sqrt(1 + logs.max(initial=-np.inf) - logs)
