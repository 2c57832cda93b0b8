"""Arrays, sparse matrices and the tables of any library become a `Table` of finite numbers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core.inputs.frames import is_dask_array, read_frame
from graphmanifold._runtime.fork import cached_property
from graphmanifold._runtime.memory import require_memory
from graphmanifold._runtime.threads import run_chunks
from graphmanifold.errors import InputError, InputTypeError

Matrix: TypeAlias = Any
"""A 2-d `numpy.ndarray` or a `scipy.sparse.csr_array`."""

LARGEST = 1e50
"""The largest magnitude of a value. Sums of fourth powers, which the embedders form, stay finite below it."""

EXACT_INTEGERS = 2**53
"""float64 holds every integer below this magnitude exactly."""

_VALUES_PER_CHUNK = 2**20
"""A thread scans about this many values at a time, so that the second pass over them finds them in the cache."""

_NUMERIC_CONTENTS = ("integer", "floating", "mixed-integer-float", "integer-na", "boolean", "decimal", "empty")
"""What `pandas.api.types.infer_dtype` calls a column of real numbers."""

_OTHER_ENTRANCES = {
    "anndata": "Use NeighborhoodGraph.from_anndata(adata), or pass its points, such as adata.obsm['X_pca'].",
    "networkx": "Use NeighborhoodGraph.from_networkx(network).",
    "igraph": "Use NeighborhoodGraph.from_igraph(network).",
    "graphmanifold": "For the points of a graph, pass graph.points.",
}
"""What to do with an object of these packages. numpy would try to read it item by item, which can take hours."""


@dataclass(frozen=True)
class Table:
    """Numbers in their own dtype, with the labels of the rows and the names of the columns if they had any."""

    values: Matrix
    index: pd.Index | None = None
    columns: pd.Index | None = None
    remote: Any = None
    """If the values came in a Dask array, the persisted array from which they were gathered."""

    def name_rows(self, rows: Any) -> str:
        """Some rows for a message, by label if they have labels."""
        return listing("row", rows if self.index is None else self.index[rows])

    def refuse(self, is_bad: Callable[[np.ndarray], np.ndarray], what: str, cure: str) -> None:
        """Raise if any stored value is bad, naming the first place."""
        if sparse.issparse(self.values):
            places = np.flatnonzero(is_bad(self.values.data))
            rows = np.searchsorted(self.values.indptr, places, "right") - 1
            columns = self.values.indices[places]
        else:
            rows, columns = np.nonzero(is_bad(self.values))
        if not len(rows):
            return
        column = listing("column", columns[:1] if self.columns is None else self.columns[columns[:1]])
        message = f"X has {what} at {self.name_rows(rows[:1])}, {column}."
        if len(rows) > 1:
            message += f" There are {len(rows):,} in all, in {self.name_rows(np.unique(rows))}."
        raise InputError(f"{message} {cure}")

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest of zero and the values; NaN if there is one."""
        stored = self.values.data if sparse.issparse(self.values) else self.values
        if not stored.size:
            return 0.0, 0.0

        def scan(start: int, stop: int) -> tuple[float, float]:
            chunk = stored[start:stop]
            return float(chunk.min(initial=0)), float(chunk.max(initial=0))

        rows_per_chunk = _VALUES_PER_CHUNK * len(stored) // stored.size
        found = np.array(list(run_chunks(scan, len(stored), rows_per_chunk)))
        return float(found.min()), float(found.max())

    def magnitude(self) -> float:
        """The largest absolute value; NaN if there is one."""
        least, greatest = self.extremes
        return max(abs(least), abs(greatest))

    def take_columns(self, places: np.ndarray, names: pd.Index) -> "Table":
        """The columns at some places, under the given names."""
        if np.array_equal(places, np.arange(self.values.shape[1])):
            return Table(self.values, self.index, names, self.remote)
        if sparse.issparse(self.values):
            return Table(self.values[:, places].sorted_indices(), self.index, names)
        return Table(self.values.take(places, axis=1), self.index, names)


def listing(noun: str, items: Iterable[Any], most: int = 5) -> str:
    """Name some things in a message.

    >>> listing("row", [3, 4]), listing("id", range(9), most=2)
    ('rows 3 and 4', 'ids 0, 1 and 7 more')
    """
    items = list(items)
    names = [repr(str(item)) if isinstance(item, str) else str(item) for item in items[:most]]
    if len(items) > most:
        names.append(f"{len(items) - most:,} more")
    if len(names) == 1:
        return f"{noun} {names[0]}"
    return f"{noun}s {', '.join(names[:-1])} and {names[-1]}"


def read_table(X: Any, allow_missing: bool = False) -> Table:
    """Check and copy `X`, which must have at least one row and one column.

    A read-only memory map is not copied, and a sparse matrix stays sparse. A `Table` has been read already, and
    passes as it is.
    """
    table = _read(X, allow_missing, allow_flat_empty=False)
    _refuse_empty(table)
    return table


def read_batch(X: Any, allow_missing: bool = False) -> Table:
    """As `read_table`, but a pandas Series is one row, labelled by its name, and there may be no rows at all."""
    if isinstance(X, pd.Series) and len(X):
        row = _read(X.to_frame().T, allow_missing, allow_flat_empty=False)
        return Table(row.values, None, row.columns) if X.name is None else row
    table = _read(X, allow_missing, allow_flat_empty=True)
    if table.values.shape[0]:
        _refuse_empty(table)
    return table


def read_rows(X: Any, width: int, columns: pd.Index | None, allow_missing: bool = False) -> Table:
    """Read a batch of further rows for a table of `width` columns, which are matched to `columns` by name."""
    table = read_batch(X, allow_missing)
    if table.values.shape == (0, 0):
        return Table(np.empty((0, width)), table.index, columns)
    table = match_columns(table, columns)
    if table.values.shape[1] != width:
        raise InputError(f"X has {table.values.shape[1]} columns, but the graph's points have {width}.")
    return table


def match_columns(table: Table, columns: pd.Index | None) -> Table:
    """The table with its columns in the order of `columns`. If either side has no names, their order is trusted."""
    if columns is None or table.columns is None or table.columns.equals(columns):
        return table
    places = find_permutation(table.columns, columns)
    if places is None:
        raise InputError(f"X must have the graph's columns, but it {describe_mismatch(table.columns, columns)}.")
    return table.take_columns(places, columns)


def find_permutation(names: pd.Index, wanted: pd.Index) -> np.ndarray | None:
    """The place in `names` of each wanted name, or None unless both hold the same names, once each.

    Names that differ are compared as text too, since a CSV file and most libraries turn the column name 7 into "7".
    """
    if len(names) != len(wanted):
        return None
    for spell in _as_flat, _as_text:
        given, sought = spell(names), spell(wanted)
        if given.is_unique and sought.is_unique:
            places = given.get_indexer(sought)
            if np.all(places >= 0):
                return places
    return None


def describe_mismatch(names: pd.Index, wanted: pd.Index) -> str:
    """How some names of columns differ from the wanted ones, such as "lacks column 'y' and adds column 'z'"."""
    names, wanted = names.to_flat_index(), wanted.to_flat_index()
    missing = wanted[~wanted.isin(names)]
    extra = names[~names.isin(wanted)]
    faults = []
    if len(missing):
        faults.append(f"lacks {listing('column', missing)}")
    if len(extra):
        faults.append(f"adds {listing('column', extra)}")
    return " and ".join(faults) or "has them in another order or number, and repeated names cannot be matched"


def _as_flat(names: pd.Index) -> pd.Index:
    return names.to_flat_index()


def _as_text(names: pd.Index) -> pd.Index:
    return pd.Index([str(name) for name in names], dtype=object)


def _read(X: Any, allow_missing: bool, *, allow_flat_empty: bool) -> Table:
    """A checked table of any shape. With `allow_flat_empty`, ``[]`` is a table of no rows and no columns."""
    if isinstance(X, Table):
        return X
    frame = read_frame(X)
    if frame is not None:
        index = None if frame.labels is None else frame.labels.copy(deep=True)
        table = Table(_frame_values(frame.data), index, frame.data.columns.copy(deep=True))
    elif sparse.issparse(X):
        table = Table(_sparse_values(X))
    elif is_dask_array(X):
        persisted = _persist(X)
        table = Table(_array_values(persisted, allow_flat_empty), remote=persisted)
    else:
        _refuse_other_objects(X)
        table = Table(_array_values(X, allow_flat_empty))
    _refuse_bad_values(table, allow_missing)
    return table


def _persist(array: Any) -> Any:
    """Compute a Dask array once. After a shuffle or a merge, a second pass may give the rows in another order."""
    if array.nbytes > 0:  # it is NaN if the size is unknown
        cure = "The client must hold the points and their graph."
        require_memory(2.0 * array.nbytes, "Gathering this Dask array", cure)
    return array.persist()


def _refuse_other_objects(X: Any) -> None:
    """Refuse what is no array, before numpy walks through it."""
    if isinstance(X, np.ndarray | list | tuple):
        return
    demand = f"X must be an array, a sparse matrix or a table of numbers, not this {type(X).__name__}."
    for base in type(X).__mro__:
        package = base.__module__.partition(".")[0]
        if package in _OTHER_ENTRANCES:
            raise InputTypeError(f"{demand} {_OTHER_ENTRANCES[package]}")
    if isinstance(X, Mapping):
        raise InputTypeError(f"{demand} For a dict of columns, pass pandas.DataFrame(X).")
    if isinstance(X, Iterator | Set):
        raise InputTypeError(f"{demand} Pass list(X) for rows, or give batches to insert or partial_fit one by one.")
    if isinstance(X, str):
        raise InputTypeError(f"{demand} Read a file first, or use NeighborhoodGraph.open for a saved graph.")


def _refuse_empty(table: Table) -> None:
    """The wording is the one that scikit-learn's checks of an estimator expect."""
    shape = table.values.shape
    for count, noun in zip(shape, ("sample", "feature"), strict=True):
        if not count:
            raise InputError(f"X is empty: 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")


def _refuse_bad_values(table: Table, allow_missing: bool) -> None:
    magnitude = table.magnitude()
    if np.isnan(magnitude) or magnitude > LARGEST:
        if not allow_missing:
            cure = 'Drop or impute missing values first, or use metric="nan_euclidean".'
            table.refuse(np.isnan, "a missing value (NaN)", cure)
        table.refuse(np.isinf, "an infinity", "Drop or replace infinite values first.")
        table.refuse(lambda x: np.abs(x) > LARGEST, f"a value beyond ±{LARGEST:g}", "Rescale the data first.")
    if table.values.dtype.kind in "iu" and magnitude >= EXACT_INTEGERS:
        _refuse_rounded(table)


def _refuse_rounded(table: Table) -> None:
    """Refuse integers that float64 would round, in a table of integers or of objects."""

    def is_rounded(values: np.ndarray) -> np.ndarray:
        if values.dtype == object:
            return np.vectorize(_is_rounded_integer, [bool])(values)
        with np.errstate(invalid="ignore"):
            return values.astype(np.float64).astype(values.dtype) != values

    table.refuse(is_rounded, "an integer that float64 would round", "Subtract the column's offset first.")


def _is_rounded_integer(value: Any) -> bool:
    if not isinstance(value, Integral):
        return False
    try:
        return float(value) != int(value)
    except OverflowError:
        return True


def _check_real_matrix(X: Any) -> None:
    if X.ndim != 2:
        raise InputError(
            f"X must have 2 dimensions, one row for each point, but its shape is {X.shape}. Reshape your data: "
            "X.reshape(-1, 1) for one column, X.reshape(1, -1) for one point, or X.reshape(len(X), -1) for images."
        )
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported: give the real and imaginary parts as separate columns.")


def _sparse_values(X: Any) -> Matrix:
    _check_real_matrix(X)
    values = sparse.csr_array(X, copy=True)
    values.sum_duplicates()
    return values


def _array_values(X: Any, allow_flat_empty: bool = False) -> np.ndarray:
    """A copy in C order and the machine's byte order, unless `X` is a read-only memory map."""
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        X = np.ma.filled(X.astype(float), np.nan)
    try:
        values = np.asarray(X)
    except ValueError as error:
        raise InputError(f"The rows of X must all have the same length: {error}") from None
    if allow_flat_empty and values.shape == (0,):
        return np.empty((0, 0))
    _check_real_matrix(values)
    if values.dtype.kind == "f" and isinstance(X, list | tuple) and Table(values).magnitude() >= EXACT_INTEGERS:
        _refuse_rounded(Table(np.array(X, object)))  # numpy has made floats of the integers in a mixed list
    if values.dtype.kind not in "biuf":
        return _frame_values(pd.DataFrame(values))
    if isinstance(X, np.memmap) and X.mode == "r":
        return values
    return np.array(values, dtype=values.dtype.newbyteorder("="), order="C")


def _frame_values(frame: pd.DataFrame) -> Matrix:
    """The numbers of a DataFrame: sparse if all columns are, in their dtype if they share one, else in float64."""
    if frame.empty:
        return np.empty(frame.shape)
    object_places = [place for place, dtype in enumerate(frame.dtypes) if dtype == np.dtype(object)]
    if object_places:
        objects = frame.iloc[:, object_places]
        _refuse_rounded(Table(objects.to_numpy(), objects.index, objects.columns))
        frame = frame.infer_objects()
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return _sparse_values(frame.sparse.to_coo())
    if len(dtypes) == 1 and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return _array_values(frame.to_numpy())

    _refuse_other_than_numbers(frame)
    values = np.empty(frame.shape)
    for place, (name, column) in enumerate(frame.items()):
        if pd.api.types.is_integer_dtype(column):  # float64 would round large integers unseen
            present = column.dropna()
            _refuse_rounded(Table(present.to_numpy()[:, None], present.index, pd.Index([name])))
        values[:, place] = column.to_numpy(float, na_value=np.nan)
    return values


def _refuse_other_than_numbers(frame: pd.DataFrame) -> None:
    wrong = [column for _, column in frame.items() if pd.api.types.infer_dtype(column) not in _NUMERIC_CONTENTS]
    if wrong:
        names = listing("column", [column.name for column in wrong], most=10)
        verb = "does" if len(wrong) == 1 else "do"
        raise InputTypeError(
            f"X must hold real numbers, but {names} {verb} not: {_first_fault(wrong[0])}. "
            "Convert such columns to numbers, or leave them out of X; a graph can carry them as `properties`."
        )


def _first_fault(column: pd.Series) -> str:
    """The first value that does not even spell a number. One such value makes pandas read a whole column as text."""
    name = listing("column", [column.name])
    parse = complex if column.dtype.kind == "c" else float
    for label, value in column.dropna().items():
        try:
            parse(value)
        except (TypeError, ValueError) as error:
            reason = "" if pd.api.types.is_scalar(value) else f" ({error})"
            return f"{listing('row', [label])} of {name} holds {value!r:.60}{reason}"
    return f"{name} has the dtype {column.dtype}"
