"""Arrow-backed columns of three values, as `dtype_backend="pyarrow"` and polars give them."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import pyarrow as pa

_TIMES = [dt.datetime(2024, 6, 1, 12), None, dt.datetime(1960, 1, 2, 3, 4, 5)]
_TEXTS = ["a", None, "None"]
_ARRAYS = {
    "timestamp": pa.array(_TIMES, pa.timestamp("ns")),
    "seconds": pa.array(_TIMES, pa.timestamp("s")),
    "zoned": pa.array(_TIMES, pa.timestamp("us", "Europe/Paris")),
    "offset": pa.array(_TIMES, pa.timestamp("ms", "+05:30")),
    "string": pa.array(_TEXTS),
    "large_string": pa.array(_TEXTS, pa.large_string()),
    "dictionary": pa.array(_TEXTS).dictionary_encode().cast(pa.dictionary(pa.uint32(), pa.large_string())),
    "numbered": pa.array([7, None, 7]).dictionary_encode(),
    "decimal": pa.array([Decimal("-1.50"), None, Decimal("12.25")], pa.decimal128(10, 2)),
    "date32": pa.array([dt.date(2024, 6, 1), None, dt.date(1, 1, 1)]),
    "date64": pa.array([dt.date(2024, 6, 1), None, dt.date(1960, 1, 1)], pa.date64()),
    "duration": pa.array([dt.timedelta(45, 5), None, dt.timedelta(hours=-1)], pa.duration("ms")),
    "time": pa.array([dt.time(3, 4), None, dt.time(0)], pa.time64("ns")),
    "integers": pa.array([[1, None], None, []], pa.large_list(pa.int32())),
    "words": pa.array([["a", "b"], None, ["c"]]),
    "pairs": pa.array([[0.5, 1], [0, 0], [2, 3]], pa.list_(pa.float64(), 2)),
    "binary": pa.array([b"\0\xff", None, b""], pa.large_binary()),
    "flag": pa.array([True, None, False]),
    "unsigned": pa.array([2**64 - 1, None, 0], pa.uint64()),
    "single": pa.array([0.5, None, -2], pa.float32()),
}
ARROW_COLUMNS = {name: pd.arrays.ArrowExtensionArray(array) for name, array in _ARRAYS.items()}
ARROW_COLUMNS["pyarrow_text"] = pd.array(_TEXTS, "string[pyarrow]")
ARROW_COLUMNS["python_text"] = pd.array(_TEXTS, "string[python]")
