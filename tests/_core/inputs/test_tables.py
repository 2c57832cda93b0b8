"""Data as users bring it gives the graph of clean data, or an error that names the cause."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphmanifold as gm
from graphmanifold._core.inputs.tables import read_rows
from graphmanifold.errors import InputError, InputTypeError
from tests import reference
from tests.reference import rows_of

X = np.random.default_rng(0).integers(0, 120, (40, 5))
FRAME = pd.DataFrame(X, index=[f"r{i}" for i in range(40)], columns=list("abcde"))


def build(X):
    return gm.NeighborhoodGraph(X, gm.KNN(4))


def assert_graph_of(graph, X):
    assert rows_of(graph.neighborhoods()) == reference.nearest(reference.distances(X), 4)


@pytest.mark.parametrize("d", [2, 5])
@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefdg", ">f8", ">i2"])
def test_every_dtype_is_kept_and_measured_in_float64(dtype, d):
    values = (X[:, :d] % 2 if dtype == "?" else X[:, :d] * (1.01 if np.dtype(dtype).kind == "f" else 1)).astype(dtype)
    graph = build(values)
    assert_graph_of(graph, values)
    assert graph.points.dtype == np.dtype(dtype).newbyteorder("=")


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.masked_array,
        lambda X: X.astype(object),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: FRAME,
        lambda X: FRAME.to_records(index=False),
        lambda X: FRAME.astype("Int64"),
        lambda X: FRAME.astype({"a": "Float32", "b": "UInt8", "c": object, "d": "float16"}),
        lambda X: FRAME.map(lambda x: Decimal(int(x))),
        lambda X: FRAME.astype(pd.SparseDtype(float, 0)),
        lambda X: FRAME.set_axis(list("aabbc"), axis=1).astype(object),
        *(getattr(sparse, f"{name}_{kind}") for name in ("csr", "csc", "coo", "lil") for kind in ("array", "matrix")),
    ],
)
def test_every_container(form):
    assert_graph_of(build(form(X)), X)


def test_sparse_entries_that_repeat_are_summed_in_a_copy():
    matrix = sparse.csr_array(([1.0, 2, 3, 4], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    assert build(matrix).edges()[2].tolist() == [np.hypot(2, 4)]
    assert matrix.indices.tolist() == [1, 0, 1, 0]


def test_a_wide_sparse_matrix_is_never_made_dense():
    matrix = sparse.random_array((2000, 5_000_000), density=1e-6, format="csr", rng=np.random.default_rng(0))
    graph, used = build(matrix), matrix[:, np.unique(matrix.indices)]
    assert sparse.issparse(graph.points)
    assert graph.frozen().arcs == build(used).frozen().arcs


def test_only_a_read_only_memory_map_is_shared(tmp_path):
    np.save(tmp_path / "x.npy", X * 1.0)
    for mode in "r", "r+":
        mapped = np.load(tmp_path / "x.npy", mmap_mode=mode)
        graph = build(mapped)
        assert_graph_of(graph, X)
        assert np.shares_memory(graph.points, mapped) == (mode == "r")


def with_cell(value, dtype=float):
    frame = FRAME.astype({"b": dtype})
    frame.at["r17", "b"] = value
    return frame


@pytest.mark.parametrize(
    "data, message",
    [
        (with_cell(np.nan), "missing.*row 'r17', column 'b'"),
        (with_cell(pd.NA, "Int64"), "missing.*row 'r17', column 'b'"),
        (with_cell(None, object), "missing.*row 'r17', column 'b'"),
        (with_cell(np.nan).to_numpy(), "missing.*row 17, column 1"),
        (sparse.csc_array(with_cell(np.nan).to_numpy()), "missing.*row 17, column 1"),
        (np.ma.masked_invalid(with_cell(np.inf).to_numpy()), "missing.*row 17, column 1"),
        ([[1, 2], [None, 3]], "missing.*row 1, column 0"),
        (with_cell(-np.inf), "infinity at row 'r17', column 'b'"),
        (with_cell(1e200), "beyond.*row 'r17', column 'b'"),
        (with_cell(2**60 + 1, int), "round at row 'r17', column 'b'"),
        (with_cell(2**60 + 1, int).astype({"a": float}), "round at row 'r17', column 'b'"),
        (with_cell(2**70 + 1, object), "round at row 'r17', column 'b'"),
        ([[2**70, 1], [2**70 + 1, 2]], "round at row 1, column 0"),
        ([[0.5, 2**60], [1.5, 2**60 + 1]], "round at row 1, column 1"),
        ([[], []], "X is empty"),
        ([[-1], [2**63 + 1]], "round at row 1, column 0"),
        ([[0.5], [2**1100]], "round at row 1, column 0"),
        (with_cell("?", str), r"row 'r17' of column 'b' holds '\?'"),
        (with_cell({"a": 1}, object), "row 'r17' of column 'b'.*not 'dict'"),
        (FRAME.assign(b=pd.Timestamp("2020-01-01")), "column 'b'.*2020-01-01"),
        (FRAME.assign(b=pd.Timedelta(1, "s")), "column 'b'"),
        (FRAME.astype({"b": "category"}), "column 'b' has the dtype category"),
        (FRAME.astype({"b": complex}), "column 'b' has the dtype complex"),
        ([["a", "b"]], "columns 0 and 1"),
        (X * 1j, "Complex"),
        (X[:0], "empty"),
        (X[:, :0], "empty"),
        (pd.DataFrame(), "empty"),
        (FRAME.iloc[:0].astype({"b": float}), "empty"),
        (X[0], "2 dimensions"),
        (FRAME["a"], "2 dimensions"),
        (X[None], "2 dimensions"),
        (None, "2 dimensions"),
        ([[1, 2], [3]], "same length"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(InputError, match=message):
        build(data)


def test_a_stray_cell_in_a_csv_file_is_named():
    with pytest.raises(InputTypeError, match="row 2 of column 'y' holds '4,5'"):
        build(pd.read_csv(io.StringIO('x,y\n1,2\n2,3\n3,"4,5"\n')))


def test_penguins(shared_data):
    penguins = pd.read_csv(shared_data / "penguins_raw.csv")
    sizes = penguins.filter(regex=r"\((mm|g)\)")
    with pytest.raises(InputTypeError, match=r"'studyName', 'Species'.*'Date Egg'"):
        build(penguins)
    with pytest.raises(InputError, match=r"missing.*row 3, column 'Culmen Length \(mm\)'.*rows 3 and 271"):
        build(sizes)
    graph = gm.NeighborhoodGraph(sizes.dropna(), gm.KNN(4), properties=penguins[["Species"]])
    assert_graph_of(graph, sizes.dropna())
    pd.testing.assert_frame_equal(graph.properties, penguins[["Species"]].drop([3, 271]))


@pytest.mark.parametrize("dates", [None, ["date"]])
def test_occupancy(shared_data, dates):
    rooms = pd.read_csv(shared_data / "occupancy.csv", nrows=500)
    rooms = rooms.assign(date=pd.to_datetime(rooms["date"])) if dates else rooms
    with pytest.raises(InputTypeError, match="column 'date' does not"):
        build(rooms)
    assert_graph_of(build(rooms.set_index("date")), rooms.drop(columns="date"))


@pytest.mark.parametrize(
    "batch",
    [[], X[:0], np.array([]), FRAME[:0], pd.DataFrame(), pd.DataFrame(columns=list("edcba")), sparse.csr_array(X[:0])],
)
def test_an_empty_batch_has_no_rows(batch):
    assert read_rows(batch, 5, FRAME.columns).values.shape == (0, 5)
