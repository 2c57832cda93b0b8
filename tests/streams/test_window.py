"""A window that is a span of time, against pandas' own rolling window."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmanifold as gm
from graphmanifold.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::graphmanifold.errors.GraphWarning")
START = pd.Timestamp("2024-10-27", tz="UTC")  # clocks in Europe go back at 01:00


def readings(minutes, zone="UTC", seed=0):
    stamps = (START + pd.to_timedelta(minutes, unit="min")).tz_convert(zone)
    return pd.DataFrame(np.random.default_rng(seed).random((len(stamps), 3)), stamps, list("xyz"))


@settings(max_examples=20)
@given(st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=8), min_size=1, max_size=4))
def test_stamps_may_be_late_repeated_far_apart_and_of_any_zone(batches):
    embedder = gm.Isomap(window="1h")
    seen = []
    for number, quarters in enumerate(batches):
        batch = readings(15 * np.array(quarters), ["Europe/Paris", "Asia/Tokyo"][number % 2], seed=number)
        embedder.partial_fit(batch.set_axis(batch.index.as_unit(["s", "ns", "ms"][number % 3])))
        seen.append(batch.tz_convert("Europe/Paris"))
        everything = pd.concat(seen).sort_index()
        size = int(everything["x"].rolling("1h").count().iloc[-1])
        assert sorted(embedder.graph_.points[:, 0]) == sorted(everything["x"].iloc[-size:])
        assert sorted(embedder.graph_.labels) == list(everything.index[-size:])
        assert str(embedder.graph_.labels.tz) == "Europe/Paris" and embedder.embedding_.shape == (size, 2)


@pytest.mark.parametrize(
    "span", ["30min", "00:30:00", dt.timedelta(minutes=30), np.timedelta64(30, "m"), pd.offsets.Minute(30)]
)
def test_the_forms_of_a_span_and_single_rows(span):
    frame = readings(np.arange(50)).tz_localize(None)
    embedder = gm.LaplacianEigenmaps(window=span).partial_fit(frame[:49]).partial_fit(frame.iloc[49])
    assert embedder.graph_.labels.equals(frame.index[20:])


def test_one_batch_may_hold_several_zones():
    frame = pd.concat([readings(np.arange(20), "Asia/Tokyo"), readings(np.arange(20, 40), seed=1)])
    assert len(gm.Isomap(window="30min").partial_fit(frame).ids_) == 30


@pytest.mark.parametrize("span", ["100", "soon", "-1h", "0s", "NaT", pd.offsets.MonthEnd(), np.timedelta64(1, "M")])
def test_a_span_must_be_fixed_and_positive(span):
    with pytest.raises(InputError, match="span of time"):
        gm.Isomap(window=span).partial_fit(readings(np.arange(9)))


def test_a_batch_without_good_stamps_changes_nothing():
    frame = readings(np.arange(40))
    embedder = gm.Isomap(window="1h").partial_fit(frame[:38])
    for batch, message in [
        (frame[38:].reset_index(drop=True), "DatetimeIndex"),
        (frame[38:].tz_localize(None), "time zone"),
        (frame[38:].set_axis(pd.DatetimeIndex([START, pd.NaT])), "Row 1 of X has no time"),
    ]:
        with pytest.raises(InputError, match=message):
            embedder.partial_fit(batch)
    assert embedder.partial_fit(frame[38:]).ids_.tolist() == list(range(40))
    with pytest.raises(InputError, match="fitted graph need a DatetimeIndex"):
        embedder.fit(frame.reset_index(drop=True)).partial_fit(frame)
