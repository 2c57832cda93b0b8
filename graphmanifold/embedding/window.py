"""The window of a stream: a number of points, or a span of time on their labels."""

import datetime as dt
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.parameters import check_integer
from graphmanifold._core.inputs.tables import Table
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph


def check_window(window: Any, least_points: int) -> None:
    """Refuse what is neither None, nor enough points, nor a positive span."""
    if window is not None and span_of(window) is None:
        check_integer("window", window, least=least_points)


def span_of(window: Any) -> pd.Timedelta | None:
    """The window as a span of time, or None if it is of another kind."""
    if not isinstance(window, str | dt.timedelta | np.timedelta64 | pd.offsets.BaseOffset):
        return None
    fault = f"window must be a number of points or a fixed, positive span of time such as '6h', not {window!r}."
    if isinstance(window, str) and not any(letter.isalpha() or letter == ":" for letter in window):
        raise InputError(fault)  # pandas would read a bare number as nanoseconds
    try:
        span = pd.Timedelta(window.nanos if isinstance(window, pd.offsets.BaseOffset) else window)
    except (ValueError, OverflowError):
        raise InputError(fault) from None
    if not span > pd.Timedelta(0):
        raise InputError(fault)
    return span


def on_one_clock(batch: Table, window: Any, graph: NeighborhoodGraph | None) -> Table:
    """Under a span of time, check the stamps of a batch, and give them the time zone of the graph that it joins."""
    if span_of(window) is None:
        return batch
    stamps = _stamps(batch.index, "X")
    if graph is None or len(graph) == 0:
        return replace(batch, index=stamps)
    zone = _stamps(graph.frozen().labels, "the fitted graph").tz
    if (zone is None) != (stamps.tz is None):
        raise InputError(
            f"The stamps of X have the time zone {stamps.tz}, and the earlier ones have {zone}, so they cannot be "
            "compared. Use tz_localize to give all a zone, or none."
        )
    return replace(batch, index=stamps if zone is None else stamps.tz_convert(zone))


def expired_ids(graph: NeighborhoodGraph, window: Any) -> np.ndarray:
    """The points beyond the window. A span ends at the latest stamp and is open at its start, as in pandas' rolling."""
    span = span_of(window)
    if span is None:
        return graph.ids[:0] if window is None else graph.ids[: -int(window)]
    stamps = _stamps(graph.frozen().labels, "the fitted graph")
    return graph.ids[stamps.max() - stamps >= span]


def _stamps(labels: pd.Index | None, owner: str) -> pd.DatetimeIndex:
    if labels is not None and labels.inferred_type == "datetime":  # objects, as stamps of several zones are
        are_aware = {stamp.tzinfo is not None for stamp in labels.dropna()}
        if len(are_aware) == 1:
            labels = pd.to_datetime(labels, utc=are_aware.pop())
    if not isinstance(labels, pd.DatetimeIndex):
        raise InputError(
            f"window is a span of time, so the rows of {owner} need a DatetimeIndex. Give a pandas DataFrame, "
            "such as frame.set_index(pd.to_datetime(frame.pop('time')))."
        )
    if labels.hasnans:
        raise InputError(f"Row {labels.isna().argmax()} of {owner} has no time (NaT). Drop it, or give it a stamp.")
    return labels
