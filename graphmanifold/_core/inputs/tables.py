"""Arrays, sparse matrices and DataFrames become a `Table` of finite numbers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.threads import run_chunks
from graphmanifold.errors import InputError, InputTypeError

Matrix: TypeAlias = Any
"""A 2-d `numpy.ndarray` or a `scipy.sparse.csr_array`."""

LARGEST = 1e50
"""The largest magnitude of a value. Sums of fourth powers, which the embedders form, stay finite below it."""


@dataclass(frozen=True)
class Table:
    """Numbers in their own dtype, with the labels of the rows and columns if they came in a DataFrame."""

    values: Matrix
    index: pd.Index | None = None
    columns: pd.Index | None = None
    remote: Any = None
    """The Dask array that the values came in, if they did."""

    def name_rows(self, rows: Any) -> str:
        return listing("row", rows if self.index is None else self.index[rows])

    def refuse(self, is_bad: Callable[[np.ndarray], np.ndarray], what: str, cure: str) -> None:
        """Raise if any stored value is bad, naming the first place."""
        if sparse.issparse(self.values):
            places = np.flatnonzero(is_bad(self.values.data))
            rows, columns = np.searchsorted(self.values.indptr, places, "right") - 1, self.values.indices[places]
        else:
            rows, columns = np.nonzero(is_bad(self.values))
        if len(rows):
            column = listing("column", columns[:1] if self.columns is None else self.columns[columns[:1]])
            others = f" There are {len(rows):,} in all, in {self.name_rows(np.unique(rows))}." * (len(rows) > 1)
            raise InputError(f"X has {what} at {self.name_rows(rows[:1])}, {column}.{others} {cure}")

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest of zero and the values; NaN if there is one."""
        stored = self.values.data if sparse.issparse(self.values) else self.values

        def work(start: int, stop: int) -> tuple[float, float]:
            return float(stored[start:stop].min(initial=0)), float(stored[start:stop].max(initial=0))

        found = np.array([(0.0, 0.0), *run_chunks(work, len(stored), 2**20 * len(stored) // max(stored.size, 1))])
        return float(found.min()), float(found.max())

    def magnitude(self) -> float:
        """The largest absolute value; NaN if there is one."""
        return max(map(abs, self.extremes))


def listing(noun: str, items: Iterable[Any], most: int = 5) -> str:
    """Name some things in a message.

    >>> listing("row", [3, 4]), listing("id", range(9), most=2)
    ('rows 3 and 4', 'ids 0, 1 and 7 more')
    """
    items = list(items)
    words = [repr(str(item)) if isinstance(item, str) else str(item) for item in items[:most]]
    words += [f"{len(items) - most:,} more"] * (len(items) > most)
    return f"{noun} {words[0]}" if len(words) == 1 else f"{noun}s {', '.join(words[:-1])} and {words[-1]}"


def is_dask_array(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and hasattr(X, "rechunk")


def read_table(X: Any) -> Table:
    """Check and copy `X`. A read-only memory map is not copied, and a sparse matrix stays sparse."""
    if is_dask_array(X) and X.nbytes > 0:  # not if its size is unknown
        require_memory(2.0 * X.nbytes, "Gathering this Dask array", "The client must hold the points and their graph.")
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        X = pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        table = Table(_frame_values(X), X.index.copy(deep=True), X.columns.copy(deep=True))
    else:
        table = Table(
            _sparse_values(X) if sparse.issparse(X) else _array_values(X), remote=X if is_dask_array(X) else None
        )
    for count, noun in zip(table.values.shape, ("sample", "feature"), strict=True):
        if not count:
            raise InputError(f"X is empty: 0 {noun}(s) (shape={table.values.shape}) while a minimum of 1 is required.")
    magnitude = table.magnitude()
    if not magnitude <= LARGEST:
        table.refuse(np.isnan, "a missing value (NaN)", "Drop or impute missing values first.")
        table.refuse(np.isinf, "an infinity", "Drop or replace infinite values first.")
        table.refuse(lambda x: np.abs(x) > LARGEST, f"a value beyond ±{LARGEST:g}", "Rescale the data first.")
    if table.values.dtype.kind in "iu" and magnitude >= 2**53:
        _refuse_rounded(table)
    return table


def read_rows(X: Any, width: int, columns: pd.Index | None) -> Table:
    """Read more rows for a table of `width` columns. A DataFrame's columns are matched to `columns` by name."""
    if isinstance(X, pd.DataFrame) and columns is not None and not X.columns.equals(columns):
        missing, extra = columns.difference(X.columns, sort=False), X.columns.difference(columns, sort=False)
        if len(missing) or len(extra) or not X.columns.is_unique:
            faults = [f"{verb} {listing('column', c)}" for verb, c in [("lacks", missing), ("adds", extra)] if len(c)]
            raise InputError(f"X must have the graph's columns, but it {' and '.join(faults) or 'repeats some'}.")
        X = X[columns]
    table = read_table(X)
    if table.values.shape[1] != width:
        raise InputError(f"X has {table.values.shape[1]} columns, but the graph's points have {width}.")
    return table


def _refuse_rounded(table: Table) -> None:
    """For integers, or for objects among which may be some."""

    def is_rounded(cells: np.ndarray) -> np.ndarray:
        if cells.dtype == object:
            return np.vectorize(lambda x: isinstance(x, Integral) and not _fits_float(int(x)), [bool])(cells)
        with np.errstate(invalid="ignore"):
            return cells.astype(np.float64).astype(cells.dtype) != cells

    table.refuse(is_rounded, "an integer that float64 would round", "Subtract the column's offset first.")


def _fits_float(x: int) -> bool:
    return x.bit_length() < 1024 and float(x) == x


def _check_form(X: Any) -> None:
    if X.ndim != 2:
        raise InputError(
            f"X must have 2 dimensions, one row for each point, but its shape is {X.shape}. Reshape your data: "
            "X.reshape(-1, 1) for one column, X.reshape(1, -1) for one point, or X.reshape(len(X), -1) for images."
        )
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported: give the real and imaginary parts as separate columns.")


def _sparse_values(X: Any) -> Matrix:
    _check_form(X)
    values = sparse.csr_array(X, copy=True)
    values.sum_duplicates()
    return values


def _array_values(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        X = np.ma.filled(X.astype(float), np.nan)
    try:
        values = np.asarray(X)
    except ValueError as error:
        raise InputError(f"The rows of X must all have the same length: {error}") from None
    _check_form(values)
    if values.dtype.kind == "f" and isinstance(X, list | tuple) and Table(values).magnitude() >= 2**53:
        _refuse_rounded(Table(np.array(X, object)))  # numpy has made floats of integers that it found among some
    if values.dtype.kind not in "biuf":
        return _frame_values(pd.DataFrame(values))
    if isinstance(X, np.memmap) and X.mode == "r":
        return values
    return np.array(values, dtype=values.dtype.newbyteorder("="), order="C")


def _frame_values(frame: pd.DataFrame) -> Matrix:
    if places := [place for place, dtype in enumerate(frame.dtypes) if dtype == np.dtype(object)]:
        objects = frame.iloc[:, places]
        _refuse_rounded(Table(objects.to_numpy(), objects.index, objects.columns))
    frame = frame.infer_objects()
    if frame.shape[1] and all(isinstance(t, pd.SparseDtype) and t.fill_value == 0 for t in frame.dtypes):
        return _sparse_values(frame.sparse.to_coo())
    if frame.dtypes.nunique() == 1 and isinstance(dtype := frame.dtypes.iloc[0], np.dtype) and dtype.kind in "biuf":
        return _array_values(frame.to_numpy())
    columns = [column for _, column in frame.items()]
    if wrong := [column for column in columns if not _holds_numbers(column)]:
        raise InputTypeError(
            f"X must hold real numbers, but {listing('column', [column.name for column in wrong], most=10)} "
            f"{'does' if len(wrong) == 1 else 'do'} not: {_first_fault(wrong[0])}. "
            "Convert such columns to numbers, or leave them out of X; a graph can carry them as `properties`."
        )
    for column in columns:
        if pd.api.types.is_integer_dtype(column):  # the common dtype would round large integers unseen
            present = column.dropna()
            _refuse_rounded(Table(present.to_numpy()[:, None], present.index, pd.Index([column.name])))
    values = np.empty(frame.shape)
    for place, column in enumerate(columns):
        values[:, place] = column.to_numpy(float, na_value=np.nan)
    return values


def _holds_numbers(column: pd.Series) -> bool:
    numeric = "integer", "floating", "mixed-integer-float", "integer-na", "boolean", "decimal", "empty"
    return pd.api.types.infer_dtype(column) in numeric


def _first_fault(column: pd.Series) -> str:
    """The first cell that does not even spell a number. One stray cell makes pandas read a whole column as text."""
    for label, cell in column.dropna().items():
        try:
            complex(cell) if column.dtype.kind == "c" else float(cell)
        except (TypeError, ValueError) as error:
            reason = "" if pd.api.types.is_scalar(cell) else f" ({error})"
            return f"{listing('row', [label])} of {listing('column', [column.name])} holds {cell!r:.60}{reason}"
    return f"{listing('column', [column.name])} has the dtype {column.dtype}"
