"""A parameter of a query keeps its value."""

import datetime as dt
import enum
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmanifold.errors import InputTypeError, QueryError
from tests.stores.probes import small

pytest.importorskip("ladybug")
pa = pytest.importorskip("pyarrow")

PARIS = pd.Timestamp("2024-06-01", tz="Europe/Paris")
HOUR = dt.timedelta(hours=1)


@pytest.fixture(scope="module")
def graph():
    return small(n=3, properties={"t": pd.date_range(PARIS, periods=3), "s": ["a", "b", None]})


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.item()
    return None if pd.isna(value) else value


def answer(graph, cypher, **parameters):
    return plain(graph.query(cypher, parameters).iloc[0, 0])


VALUES = [
    *(200, -(2**63), 2**64 - 1, -(2**100), 0.1, True, float("inf"), b"\0\\x00\xff"),
    *(Decimal("-1.50"), Decimal("0.001"), Decimal("1E+3"), Decimal("-0." + "1" * 30)),
    *('{"a": 1}', "[1, 2]", "2020-01-01", str(uuid.UUID(int=5)), "", "$a", "'"),
    *(PARIS, dt.datetime(1960, 1, 1, 2), dt.date(1, 1, 1), -HOUR, 1000 * HOUR, None),
    pytest.param(uuid.UUID(int=5), marks=pytest.mark.skipif(not hasattr(pa, "uuid"), reason="pyarrow gives its bytes")),
]


@pytest.mark.parametrize("value", VALUES, ids=repr)
def test_a_value_comes_back_alone_and_inside_lists_and_dicts(graph, value):
    assert answer(graph, "RETURN $a", a=value) == value
    assert answer(graph, "RETURN $a[2]", a=[None, value]) == value
    assert answer(graph, "RETURN $a.`b c`", a={"b c": value, "d": None, "e": []}) == value
    rows = [{"x": None, "y": [value]}, {"y": [], "x": value}, None, {"x": value}]
    found = graph.query("UNWIND $a AS row RETURN row.x", {"a": rows})
    assert plain(found.iloc[:, 0].tolist()) == [None, value, None, value]


@pytest.mark.parametrize(
    "cypher, value, right",
    [
        ("RETURN -$a", 200, -200),
        ("RETURN $a * $a", np.uint8(100), 10_000),
        ("RETURN $a + $a", np.array(2**31 - 1, np.int32), 2**32 - 2),
        ("RETURN -(($a.b[1]).c)", {"b": [{"c": 200}]}, -200),
        ("RETURN -($a[1][2])", np.array([[1, 200]], np.uint8), -200),
        ("RETURN -($a[1])", pa.array([200], pa.uint8()), -200),
        ("RETURN $a + 1", np.uint64(2**64 - 1), 2**64),
        ("RETURN $a", enum.IntEnum("Kind", "first").first, 1),
        ("RETURN $a", np.float32(0.1), float(np.float32(0.1))),
        ("RETURN $a", [1, 2.5], [1, 2.5]),
        ("RETURN $a", [[1], None, []], [[1], None, []]),
        ("RETURN $a", {"a": [Decimal("-0.5"), 3]}, {"a": [Decimal("-0.5"), 3]}),
        ("RETURN $a.key", {"key": [1], "value": [2]}, [1]),
        ("RETURN $a * 100 + $a", Decimal("-0.05"), Decimal("-5.05")),
        ("RETURN $a", np.array(["2020-01-01", "NaT"], "M8[ns]"), [dt.datetime(2020, 1, 1), None]),
        ("RETURN $a IS NULL", np.timedelta64("NaT", "s"), True),
        ("RETURN $a IS NULL", float("nan"), False),
        ("RETURN $a = timestamp('2024-01-01 00:00:00') - timestamp('2024-01-02 01:00:00')", -25 * HOUR, True),
        ("MATCH (p:Point) WHERE p.t = $a RETURN p.id", PARIS, 0),
        ("MATCH (p:Point) WHERE p.t IN $a RETURN p.id", [PARIS.tz_convert("Asia/Tokyo"), pd.NaT], 0),
        ("MATCH (p:Point) WHERE p.t = $a OR p.s = $a OR $a IS NULL RETURN count(*)", pd.NA, 3),
        ("MATCH (p:Point) WHERE p.s IN $a RETURN count(*)", [], 0),
        ("MATCH (p:Point) WHERE p.id IN $a RETURN count(*)", range(1, 5000), 2),
        ("MATCH (p:Point) RETURN p.id ORDER BY p.id SKIP $a LIMIT $a", 1, 1),
        ("RETURN '$a' /* $b */", Decimal(1), "$a"),
    ],
)
def test_a_parameter_computes_as_its_value(graph, cypher, value, right):
    assert answer(graph, cypher, a=value) == right


SCALARS = [st.integers(-(2**40), 2**40), st.text(max_size=3), st.dates(), st.decimals(-99, 99, places=2), st.booleans()]
SHAPES = st.recursive(
    st.sampled_from(SCALARS),
    lambda shapes: st.one_of(
        shapes.map(lambda item: st.lists(st.none() | item, max_size=3)),
        st.tuples(shapes, shapes).map(lambda pair: st.fixed_dictionaries({"a": st.none() | pair[0], "b": pair[1]})),
    ),
    max_leaves=4,
)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(value=SHAPES.flatmap(lambda shape: shape))
def test_any_nested_value_comes_back(graph, value):
    assert answer(graph, "RETURN $a", a=value) == value


@pytest.mark.parametrize(
    "value, error, message",
    [
        ([1, "a"], InputTypeError, "mixes int and str"),
        ([PARIS, dt.datetime(2024, 1, 1)], InputTypeError, "time zone"),
        (object(), InputTypeError, "no type for"),
        (pd.DataFrame({"a": [1]}), InputTypeError, "DataFrame"),
        (2**200, QueryError, "exactly"),
        ([2**60 + 1, 0.5], QueryError, "exactly"),
        ({"a": 1, "A": 2}, QueryError, "only in case"),
    ],
)
def test_a_value_that_would_change_is_refused(graph, value, error, message):
    with pytest.raises(error, match=message):
        graph.query("RETURN $a", {"a": value})


def test_two_result_columns_of_one_name_stay_two(graph):
    result = graph.query("RETURN 1 AS id, 2 AS id")
    assert list(result.columns) == ["id", "id"]
    assert result.to_numpy().tolist() == [[1, 2]]
