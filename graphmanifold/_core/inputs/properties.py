"""The labels and properties of vertices: one DataFrame, with the labels as its index."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.frames import Frame, is_frame, read_column, read_frame
from graphmanifold._core.inputs.tables import listing
from graphmanifold.errors import InputError, InputTypeError


def read_properties(properties: Any, labels: pd.Index | None, ids: np.ndarray) -> pd.DataFrame:
    """A DataFrame with a row for each id. In a dict of columns, a single value stands for all rows.

    Where both X and the properties have labels, rows are matched by label, and otherwise by position. A row
    with no label from either is labelled by its id.
    """
    if properties is None:
        return pd.DataFrame(index=pd.Index(ids) if labels is None else labels)
    frame, own_labels = _as_frame(properties, labels, len(ids))
    if own_labels is not None and labels is not None:
        frame = _match_rows(frame, labels)
    if len(frame) != len(ids):
        raise InputError(f"properties has {len(frame):,} rows, but there are {len(ids):,} points.")
    if not frame.columns.is_unique:
        raise InputError(f"properties repeats {listing('column', frame.columns[frame.columns.duplicated()])}.")
    if labels is None:
        is_labelled = own_labels is not None and not own_labels.equals(pd.RangeIndex(len(frame)))
        labels = frame.index if is_labelled else pd.Index(ids)
    return frame.copy(deep=True).set_axis(labels)


def collect_properties(properties: Any) -> Any:
    """The same properties with nothing lazy left, so that they can be looked at twice.

    A table becomes a DataFrame if its rows have labels, and otherwise a dict of columns.
    """
    if isinstance(properties, Mapping):
        return {name: read_column(values) for name, values in properties.items()}
    if not is_frame(properties):
        return read_column(properties) if hasattr(properties, "loc") else properties
    frame = read_frame(properties)
    assert frame is not None
    if frame.labels is None:
        return {name: column.array for name, column in frame.data.items()}
    return frame.data


def rows_of_properties(properties: Any) -> pd.Index | None:
    """The labels or else the row numbers of collected properties. None if there are none, or only single values."""
    if isinstance(properties, Mapping):
        properties = {name: values for name, values in properties.items() if not pd.api.types.is_scalar(values)}
        if not properties:
            return None
    if properties is None:
        return None
    return _as_frame(properties, labels=None, n_rows=0).data.index


def has_labels(properties: Any) -> bool:
    """Whether the properties may have labels by which their rows are matched. Nothing lazy is computed."""
    parts = properties.values() if isinstance(properties, Mapping) else [properties]
    return any(is_frame(part) or hasattr(part, "loc") for part in parts)


def read_edit(properties: Any, labels: pd.Index) -> pd.DataFrame:
    """New values for the rows with some labels. One value stands for all, and a 2-d array for several columns."""
    if isinstance(properties, Mapping):
        columns = [column for name, values in properties.items() for column in _split_columns(name, values)]
        properties = dict(columns)
        if len(properties) < len(columns):
            raise InputError("properties repeats a column, once its 2-d arrays are named as name_0, name_1 and so on.")
    elif not is_frame(properties) and not hasattr(properties, "to_frame"):
        raise InputTypeError(f"properties must be a DataFrame or a dict of columns, not {type(properties).__name__}.")
    return read_properties(properties, labels, np.arange(len(labels))).reset_index(drop=True)


def matching(frame: pd.DataFrame, where: Any) -> np.ndarray:
    """A mask of the rows that have the values in a dict, or for which a function of the frame is true."""
    if isinstance(where, Mapping):
        mask = np.ones(len(frame), bool)
        for name, wanted in where.items():
            if name not in frame:
                raise InputError(f"The graph has no {listing('property', [name])}. It has {list(frame.columns)}.")
            mask &= _is_among(frame[name], wanted)
        return mask
    if not callable(where):
        raise InputTypeError(f"where must be a dict of values or a function of the properties, not {where!r:.60}.")
    result = where(frame.copy(deep=True))
    if np.shape(result) != (len(frame),) or pd.Series(result).dtype.kind != "b":
        raise InputError(f"where must return one boolean for each of the {len(frame):,} rows.")
    if isinstance(result, pd.Series) and not result.index.equals(frame.index):
        raise InputError("where must return the rows in the order in which it got them.")
    return pd.Series(result).to_numpy(bool, na_value=False)


def _as_frame(properties: Any, labels: pd.Index | None, n_rows: int) -> Frame:
    """Properties in any of their forms as a DataFrame, which may still share their memory."""
    if isinstance(properties, Mapping):
        return _join_columns(properties, labels, n_rows)
    if isinstance(properties, pd.Series) and n_rows == 1 and _is_one_row(properties, labels):
        row = pd.DataFrame([properties])
        return Frame(row, None if properties.name is None else row.index)
    if isinstance(properties, np.ndarray):  # the rows of a record array have no labels
        return Frame(_construct(properties), None)
    if not is_frame(properties) and hasattr(properties, "to_frame") and not isinstance(properties, pd.Index):
        properties = properties.to_frame()  # a Series of any library is one column
    return read_frame(properties) or Frame(_construct(properties), None)


def _is_one_row(series: pd.Series, labels: pd.Index | None) -> bool:
    """Whether a Series for a single point is a row such as ``frame.loc[label]``, and not a column."""
    if labels is None:
        return len(series) > 1
    return labels[0] not in series.index and series.name in (None, labels[0])


def _join_columns(given: Mapping[Any, Any], labels: pd.Index | None, n_rows: int) -> Frame:
    """One table of a dict of columns. Each Series is matched by label, and the other columns by position."""
    columns = {name: read_column(values) for name, values in given.items()}
    labelled = {name: values for name, values in columns.items() if isinstance(values, pd.Series | pd.DataFrame)}
    if labelled and labels is not None:
        matched = _match_rows(_construct(labelled), labels)
        columns |= {name: matched[name].array for name in labelled}
    for name, values in columns.items():
        if pd.api.types.is_scalar(values):
            columns[name] = pd.Series([values]).repeat(n_rows).array
    frame = _construct(columns) if columns else pd.DataFrame(index=pd.RangeIndex(n_rows))
    return Frame(frame, frame.index if labelled and labels is None else None)


def _construct(properties: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(properties)
    except (ValueError, TypeError) as error:
        raise InputError(f"properties must be a DataFrame or a dict of columns of one length: {error}") from None


def _match_rows(frame: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    """The rows of `frame` that have the labels, in their order."""
    if frame.index.equals(labels):
        return frame
    missing = labels[~labels.isin(frame.index)]
    if len(missing):
        raise InputError(f"properties has no row for {listing('label', missing)} of X. Give both the same index.")
    if not frame.index.is_unique:
        raise InputError("properties cannot be matched to X: its index differs from that of X and has repeats.")
    return frame.reindex(labels)


def _split_columns(name: Any, values: Any) -> list[tuple[Any, Any]]:
    """A table or a 2-d array as the columns name_0, name_1 and so on, and anything else as the one column `name`."""
    if is_frame(values):
        frame = read_frame(values)
        assert frame is not None
        columns = [column.array if frame.labels is None else column for _, column in frame.data.items()]
    else:
        values = read_column(values)
        if not isinstance(values, np.ndarray) or values.ndim != 2:
            return [(name, values)]
        columns = list(values.T)
    return [(f"{name}_{axis}", column) for axis, column in enumerate(columns)]


def _is_among(column: pd.Series, wanted: Any) -> np.ndarray:
    """A mask of the rows that hold the wanted value, or one of a list of them. None asks for missing values."""
    wanted = read_column(wanted)
    values = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    present = [value for value in values if pd.isna(value) is not True]
    wants_missing = len(present) < len(values)
    if column.dtype.kind == "M":
        zone = column.dt.tz
        moments = [pd.Timestamp(value) for value in present]
        present = [moment if moment.tz else moment.tz_localize(zone) for moment in moments]
    return np.where(column.isna(), wants_missing, column.isin(present).to_numpy(bool))
