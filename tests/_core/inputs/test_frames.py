"""Every library's table gives what a pandas DataFrame gives, and what is lazy is computed once."""

import datetime

import dask
import dask.array as da
import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import graphmanifold as gm
from graphmanifold.errors import InputError, InputTypeError

Graph = gm.NeighborhoodGraph
FRAME = pd.DataFrame(gm.datasets.s_curve(60)[0], columns=list("xyz"))
LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "arrow batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
    "arrow stream": lambda frame: pa.Table.from_pandas(frame, preserve_index=False).to_reader(),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=2),
}
every_library = pytest.mark.parametrize("table", LIBRARIES.values(), ids=LIBRARIES)


def shuffling_array(values):
    """Like the result of a merge, it has its rows in another order each time that it is computed."""
    random = np.random.default_rng(0)
    return da.from_delayed(dask.delayed(lambda: random.permutation(values))(), values.shape, float).rechunk(25)


@every_library
def test_columns_are_matched_by_name_everywhere(table):
    new = FRAME[:5] + 0.01
    reordered = new[["z", "x", "y"]]
    graph = Graph(table(FRAME), gm.KNN(8))
    graph.insert(table(reordered))
    assert np.array_equal(graph.points[60:], new)
    isomap = gm.Isomap(builder=gm.KNN(8)).fit(table(FRAME))
    assert isomap.feature_names_in_.tolist() == list("xyz")
    assert np.array_equal(isomap.transform(table(reordered)), isomap.transform(new))
    assert np.array_equal(isomap.novelty(table(reordered)), isomap.novelty(new))
    transformer = gm.GraphTransformer(gm.KNN(8)).fit(table(FRAME))
    assert (transformer.transform(table(reordered)) != transformer.transform(new)).nnz == 0
    assert np.array_equal(isomap.partial_fit(table(reordered)).graph_.points, graph.points)
    for call in graph.insert, isomap.transform, isomap.partial_fit:
        with pytest.raises(InputError, match="lacks column 'z' and adds column 'w'"):
            call(table(new.rename(columns={"z": "w"})))


@every_library
@pytest.mark.parametrize("value", [pd.Timestamp("2024-01-01"), datetime.date(2024, 1, 1), pd.Timedelta("1s"), "1.5"])
def test_dates_and_text_are_no_coordinates(table, value):
    with pytest.raises(InputTypeError, match="column 'when'"):
        Graph(table(FRAME.assign(when=value)))


@every_library
def test_properties_and_points_in_every_call(table):
    graph = Graph.from_networkx(nx.path_graph(60), points=table(FRAME), properties=table(FRAME))
    pd.testing.assert_frame_equal(graph.properties, FRAME, check_column_type=False)
    graph.set_properties(table(-FRAME[["x"]]))
    graph.set_properties({"at": table(FRAME)})
    assert np.array_equal(graph.properties[["at_0", "at_1", "at_2"]], graph.points)
    assert np.array_equal(graph.properties["x"], -FRAME["x"])


@pytest.mark.parametrize("name", ["polars", "arrow"])
def test_properties_keep_their_types_and_are_matched_by_position(name):
    columns = {
        "big": pd.array([2**60 + 1, None, 3], "Int64"),
        "flag": pd.array([True, None, False], "boolean"),
        "kind": pd.Categorical(["a", "b", None]),
        "when": pd.date_range("2024-06-01", periods=3, tz="Europe/Paris", unit="us"),
        "small": np.arange(3, dtype=np.int8),
    }
    points = FRAME[:3].set_axis([2, 0, 1])
    table = LIBRARIES[name](pd.DataFrame(columns))
    for properties in table, {key: table[key] for key in columns}:
        found = Graph(points, gm.KNN(1), properties=properties).properties
        pd.testing.assert_frame_equal(found, pd.DataFrame(columns, points.index))


def test_the_index_that_pandas_stores_in_arrow_is_no_coordinate():
    graph = Graph(pa.Table.from_pandas(FRAME.iloc[[5, 1, 9, 2]]), gm.KNN(1))
    assert graph.labels.tolist() == [5, 1, 9, 2] and graph.points.shape == (4, 3)


def test_a_dask_array_is_computed_once():
    graph = Graph(shuffling_array(np.random.default_rng(0).random((100, 20))), gm.KNN(5))
    assert (graph.lengths() != Graph(graph.points, gm.KNN(5)).lengths()).nnz == 0


def test_the_lazy_columns_of_an_edge_list_stay_in_step():
    edges = shuffling_array(np.c_[np.arange(50), np.arange(50) + 1, np.arange(50) * 2.0])
    u, v, lengths = Graph.from_edges(edges[:, 0], edges[:, 1], edges[:, 2]).edges()
    assert len(u) == 50 and np.array_equal(v, u + 1) and np.array_equal(lengths, 2 * u)


def test_a_lazy_table_is_computed_once():
    calls = []

    def counted(batch):
        calls.append(1)
        return batch

    lazy = pl.from_pandas(FRAME).lazy().map_batches(counted)
    graph = Graph(FRAME, gm.KNN(8))
    for read in Graph, graph.insert, lambda table: Graph.from_edges([0], [1], properties=table):
        calls.clear()
        read(lazy)
        assert len(calls) == 1


@pytest.mark.parametrize(
    ("X", "cure"),
    [
        (nx.path_graph(3), "from_networkx"),
        ({"x": [1, 2]}, "pandas.DataFrame"),
        ((row for row in np.eye(2)), "list"),
        ("points.csv", "Read a file"),
    ],
)
def test_what_is_no_array_is_refused_with_a_cure(X, cure):
    with pytest.raises(InputTypeError, match=cure):
        Graph(X)
