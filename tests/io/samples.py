"""Graphs with all that an export could lose."""

import numpy as np
import pandas as pd

import graphmanifold as gm

X = np.array([[0, 0], [0, 0], [1, 0], [3, 0], [3, 4], [90, 90.5]])
TEXT = ['<b>&"x"</b>', "]]> $a$", " é\r\n\t😀 ", "", "007", None]
LABELS = {
    "none": None,
    "text": pd.Index(list("fbcade"), name="cell"),
    "named as a property": pd.Index(list("fbcade"), name="label"),
    "integers": pd.Index([5, 3, 1, 0, 2, 4]),
    "repeats": pd.Index(list("aabbcc")),
    "gaps": pd.Index([1.5, np.nan, 2, 3, 4, 5]),
    "dates": pd.DatetimeIndex(pd.date_range("2020-01-01", periods=6), freq=None),
    "levels": pd.MultiIndex.from_product([["x", "y"], [1, 2, 3]], names=["site", "run"]),
}


def properties():
    return pd.DataFrame(
        {
            "label": list("uvwxyz"),
            "label_": np.arange(6, dtype=np.uint8),
            "id": [9, 8, 7, 6, 5, 4],
            "name": [True, False] * 3,
            "length": np.array([0.1, np.nan, np.inf, -np.inf, 1e-30, 2], np.float32),
            "big": pd.array([2**62 + 1, None, 1, 2, 3, 4], "Int64"),
            "flag": pd.array([True, None, False, True, True, True], "boolean"),
            "share": pd.array([0.5, None, 1, 2, 3, 4], "Float64"),
            'a/<b c="d">': TEXT,
            "_index": pd.Categorical(["lo", "hi", None, "lo", "hi", "lo"], ["lo", "mid", "hi"], ordered=True),
            "grade": pd.Categorical([3, 1, 1, None, 3, 3]),
            "when": pd.to_datetime(["2021-03-04 05:06"] * 5 + [None], utc=True),
            "took": pd.to_timedelta([1, 2, 3, 4, None, 6], unit="s"),
            "blank": np.nan,
            7: [1, 2, 3, 4, 5, 6],
            "7": [6, 5, 4, 3, 2, 1],
        }
    )


def awkward(labels="text"):
    """It has an edge of length zero, and a vertex with no edge."""
    index = LABELS[labels]
    return gm.NeighborhoodGraph(
        X if index is None else pd.DataFrame(X, index),
        gm.Epsilon(4.0),
        properties=properties() if index is None else properties().set_axis(index),
    )


def assert_same_edges(found, expected):
    for name in "indptr", "indices", "data":
        assert np.array_equal(getattr(found.lengths(), name), getattr(expected.lengths(), name))


def assert_same(found, expected):
    assert_same_edges(found, expected)
    pd.testing.assert_frame_equal(found.properties, expected.properties, check_exact=True)
