"""A stored value comes back as it was, under every version of pandas."""

import datetime as dt
import json
import zoneinfo

import dateutil.tz
import numpy as np
import pandas as pd
import pytest

from graphmanifold.errors import InputTypeError
from graphmanifold.stores.codec import Encoder, decode
from tests.stores.arrow_columns import ARROW_COLUMNS
from tests.stores.probes import X, read, small

NO_ARRAYS = np.empty(0, np.uint8)


def encoded(value):
    encoder = Encoder()
    form = json.loads(json.dumps(encoder(value)))
    return form, np.frombuffer(b"".join(encoder.buffers), np.uint8)


def round_trip(value):
    return decode(*encoded(value))


@pytest.mark.parametrize("name", ARROW_COLUMNS)
def test_an_arrow_column_comes_back_as_a_property_and_as_labels(name, path):
    frame = pd.DataFrame({name: ARROW_COLUMNS[name]}, pd.Index(ARROW_COLUMNS[name]))
    graph = small(n=3, properties=frame)
    graph.insert(X[3:6], frame)
    graph.delete(0)
    graph.save(path)
    opened = read(path)
    assert opened.properties[name].array.equals(graph.properties[name].array)
    assert opened.properties[name].dtype == ARROW_COLUMNS[name].dtype
    assert opened.labels.dtype == graph.labels.dtype
    assert repr(opened.labels.tolist()) == repr(graph.labels.tolist())


@pytest.mark.parametrize("is_nullable", [False, True])
def test_missing_text_is_missing_whichever_pandas_wrote_it(is_nullable):
    text = ["text", is_nullable, "a", None, "None"]
    frame = decode(["frame", ["index", text, None], ["index", ["text", False, "p"], None], text], NO_ARRAYS)
    for column in frame["p"], frame.index:
        assert column.isna().tolist() == [False, True, False]
        assert column.dropna().tolist() == ["a", "None"]


def test_arrow_columns_of_format_1_open():
    assert decode(["arrow", "int32", 1, None], NO_ARRAYS).equals(pd.array([1, None], "int32[pyarrow]"))


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Paris", zoneinfo.ZoneInfo("Europe/Paris"), "+05:30"])
def test_times_keep_their_unit_zone_and_frequency(unit, zone):
    index = pd.date_range("2021-03-27", periods=3, tz=zone, unit=unit)
    frame = pd.DataFrame({"time": index, "duration": index - index[0]}, index)
    pd.testing.assert_frame_equal(round_trip(frame), frame)
    assert (round_trip(index[1]), round_trip(index[1]).unit) == (index[1], unit)


@pytest.mark.parametrize("frequency", ["unknown", "24h"])
def test_a_frequency_that_this_pandas_cannot_follow_costs_no_label(frequency):
    index = pd.date_range("2021-03-27", periods=3, tz="Europe/Paris")
    form, buffer = encoded(index)
    assert decode([*form[:-1], frequency], buffer).equals(index)


def test_a_zone_of_another_library_keeps_the_moment_or_is_refused():
    moment = dt.datetime(2021, 10, 31, 2, 30)
    assert round_trip(moment.replace(tzinfo=dateutil.tz.tzoffset(None, 60))).utcoffset().seconds == 60
    with pytest.raises(InputTypeError, match="no IANA name"):
        round_trip(moment.replace(tzinfo=dateutil.tz.tzstr("CET-1CEST")))
    pytz = pytest.importorskip("pytz")
    for is_dst in True, False:  # the hour is repeated
        zoned = pytz.timezone("Europe/Paris").localize(moment, is_dst)
        assert round_trip(zoned).timestamp() == zoned.timestamp()
    assert round_trip(pytz.FixedOffset(90)).utcoffset(None) == dt.timedelta(minutes=90)
