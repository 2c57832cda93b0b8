"""The columns of a table of precomputed distances are points, so they are matched to those points by label."""

import pandas as pd

from graphmanifold._core.inputs.tables import Table, describe_mismatch, find_permutation
from graphmanifold.errors import InputError


def align_square(table: Table) -> Table:
    """A square table of distances with its columns in the order of its rows, if both have the same labels."""
    if table.index is None or table.columns is None or table.columns.equals(table.index):
        return table
    places = find_permutation(table.columns, table.index)
    if places is None:
        return table
    return table.take_columns(places, table.index)


def label_rows_by_columns(table: Table) -> Table:
    """A square table whose columns alone name the points, with those names as the labels of its rows too."""
    n_rows, n_columns = table.values.shape
    if table.columns is None or n_rows != n_columns:
        return table
    if table.index is None:
        return Table(table.values, table.columns, table.columns)
    if _only_counts(table.index) and find_permutation(table.columns, table.index) is None:
        return Table(table.values, table.columns, table.columns)
    return table


def align_queries(table: Table, labels: pd.Index) -> Table:
    """Distances from new points, with the columns in the order of the fitted points' labels.

    Columns are taken in the order given if they do not name the points: if either side only counts from 0, or if
    the two have no name in common.
    """
    names = table.columns
    if names is None or names.equals(labels):
        return table
    places = find_permutation(names, labels)
    if places is not None:
        return table.take_columns(places, labels)
    if _only_counts(names) or _only_counts(labels) or not names.to_flat_index().isin(labels.to_flat_index()).any():
        return table
    raise InputError(
        f"X must have a column for the label of each fitted point, but it {describe_mismatch(names, labels)}."
    )


def _only_counts(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))
