import numpy as np
import pandas as pd
import pytest

import graphmanifold as gm
from graphmanifold.errors import InputError

FRAME = pd.DataFrame({"x": [0.0, 1, 3], "y": [0, 0, 1]}, index=pd.Index(list("abc"), name="cell"))


def build(X=FRAME, properties=None):
    return gm.NeighborhoodGraph(X, gm.KNN(1), properties=properties)


def test_labels_come_from_the_points_the_properties_or_the_ids():
    pd.testing.assert_index_equal(build().labels, FRAME.index)
    pd.testing.assert_index_equal(build(FRAME.to_numpy(), FRAME).labels, FRAME.index)
    assert build(FRAME.to_numpy(), {"p": [5, 6, 7]}).labels.tolist() == [0, 1, 2]


def test_properties_are_matched_by_label_if_they_have_labels():
    shuffled = pd.Series([9, 3, 1, 2], list("zcab"), name="p")
    for properties in shuffled, shuffled.to_frame(), {"p": shuffled}, {"p": [1, 2, 3]}:
        assert build(properties=properties).properties["p"].to_dict() == {"a": 1, "b": 2, "c": 3}


def test_repeated_and_nested_labels_follow_changes():
    index = pd.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", 2)])
    graph = build(FRAME.set_axis(index), pd.DataFrame({"p": [1, 2, 3]}, index))
    graph.insert(FRAME.set_axis(index)[2:], {"p": [4]})
    graph.delete(0)
    assert list(graph.properties["p"].items()) == [(("a", 1), 2), (("b", 2), 3), (("b", 2), 4)]


def test_a_property_that_some_rows_lack_keeps_its_values():
    graph = build(properties={"big": [2**60 + 1] * 3, "kind": pd.Categorical(list("uuv")), "flag": [True] * 3})
    graph.insert([[9, 9]], {"kind": ["w"], "new": [7], "big": [np.nan]})
    properties = graph.properties
    assert properties["big"].tolist() == [2**60 + 1] * 3 + [pd.NA]
    assert properties["flag"].tolist() == [True] * 3 + [pd.NA]
    assert properties["new"].tolist() == [pd.NA] * 3 + [7]
    assert properties["kind"].dtype == "category"
    assert properties["kind"].tolist() == list("uuvw")
    assert graph.labels.tolist() == ["a", "b", "c", 3]


def test_inserted_columns_are_matched_by_name():
    graph = build()
    graph.insert(pd.DataFrame({"y": [5], "x": [7]}))
    assert graph.points[-1].tolist() == [7, 5]
    with pytest.raises(InputError, match="lacks column 'y' and adds column 'z'"):
        graph.insert(pd.DataFrame({"z": [5], "x": [7]}))


@pytest.mark.parametrize(
    "properties, message",
    [
        ({"p": [1, 2]}, "2 rows.*3 points"),
        ({"p": [1, 2], "q": [1]}, "one length"),
        (pd.DataFrame({"p": [1, 2, 3]}, list("abz")), "label 'c'"),
        (pd.DataFrame({"p": [1, 2, 3, 4]}, list("abcc")), "repeats"),
        (pd.DataFrame(np.ones((3, 2)), list("abc"), ["p", "p"]), "column 'p'"),
        (3, "properties must be"),
    ],
)
def test_refusals(properties, message):
    with pytest.raises(InputError, match=message):
        build(properties=properties)


def test_a_single_value_stands_for_all_rows():
    graph = build(properties={"batch": 0, "p": pd.Series([3, 2, 1], list("cba"))})
    graph.insert([[5, 5], [6, 6]], {"batch": 1, "p": [4, 5]})
    assert graph.properties.to_dict("list") == {"batch": [0, 0, 0, 1, 1], "p": [1, 2, 3, 4, 5]}


def test_a_series_is_one_row_of_points_or_of_properties():
    table = pd.DataFrame({"kind": ["u", "v"], "y": [5, 6], "x": [7.5, 8.5], "age": [1, 2]}, ["d", "e"])
    graph = build()
    graph.insert(table.loc["d", ["y", "x"]], table.loc["d", ["kind", "age"]])
    graph.insert(table.loc["e", ["y", "x"]], table["age"])
    graph.insert(pd.Series({"y": 1, "x": 2}))
    assert graph.points[3:].tolist() == [[7.5, 5], [8.5, 6], [2, 1]]
    assert graph.labels.tolist() == [*"abcde", 5]
    assert graph.properties.loc["d"].tolist() == ["u", 1] and graph.properties.loc["e", "age"] == 2
