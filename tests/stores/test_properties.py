"""Properties can be changed and selected by, and do not depend on when the graph is read."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphmanifold as gm
from tests.stores.probes import X, assert_shown, listed, small

COLUMNS = [[1, 2], [2**40, None], [0.5, np.nan], [None, None], [True, False], ["a", None], pd.Categorical(["u", "v"])]
COLUMNS += [pd.to_datetime(["2020-01-01", None]), np.float32([1, 2]), [True, None]]
STEPS = st.tuples(st.sampled_from(["insert", "some", "whole", "delete", "bare"]), st.sampled_from(COLUMNS))


@given(st.lists(STEPS, min_size=1, max_size=5))
def test_values_are_those_of_a_dictionary_and_types_do_not_depend_on_reads(steps):
    frames, model = [], {}
    for is_read in True, False:
        graph, model = gm.NeighborhoodGraph(X[:300], gm.KNN(3)), dict.fromkeys(range(300))
        for step, column in steps:
            values = listed(pd.Series(column))
            if step in ("insert", "bare"):
                ids = graph.insert(X[300:302], {"p": column} if step == "insert" else None)
                model |= zip(ids.tolist(), values if step == "insert" else [None] * 2, strict=True)
            elif step == "delete":
                del model[graph.ids[-1]]
                graph.delete(graph.ids[-1])
            else:
                ids = graph.ids if step == "whole" else graph.ids[[-1, 0]]
                given = pd.Series(column).array.take(np.arange(len(ids)) % 2)
                graph.set_properties({"p": given}, None if step == "whole" else ids)
                model |= {id: values[place % 2] for place, id in enumerate(ids.tolist())}
            if is_read:
                graph.frozen()
        frames.append(graph.properties)
    pd.testing.assert_frame_equal(*frames)
    assert listed(frames[0].reindex(columns=["p"])["p"]) == list(model.values())


def test_edits_keep_or_widen_a_type_and_are_undone_with_their_transaction(store):
    graph = small(store, 3, properties={"n": [2**60 + 1, 2, 3], "m": [1, 2, 3], "c": pd.Categorical(list("aab"))})
    assert_shown(graph, "n", "m", "c")
    graph.set_properties({"n": [None, 7], "m": [4.7, 0], "c": ["z", None], "new": "it's"}, [2, 1])
    with pytest.raises(ZeroDivisionError), graph.transaction():
        graph.set_properties({"n": "text", "gone": 1})
        assert_shown(graph, "n", "gone")
        raise ZeroDivisionError
    assert {
        name: (str(column.dtype)[:3], listed(column)) for name, column in graph.properties[["n", "m", "c"]].items()
    } == {
        "n": ("Int", [2**60 + 1, 7, None]),
        "m": ("flo", [1, 0, 4.7]),
        "c": ("cat", ["a", None, "z"]),
    }
    assert_shown(graph, "n", "m", "c", "new")
    assert "a.gone" not in graph.query("MATCH (a:Point) RETURN a.*")


def test_an_embedding_is_written_back_and_frames_are_matched_by_label():
    graph = gm.NeighborhoodGraph(pd.DataFrame(X[:3], list("abc")), gm.KNN(2))
    arcs, Y = graph.frozen().arcs, X[3:6].copy()
    graph.set_properties({"iso": Y, "s": pd.Series([3, 1, 2], list("cab"))})
    graph.set_properties(pd.DataFrame({"s": [9, 8]}, list("cb")), [1, 2])
    Y[:] = 0
    assert graph.properties.to_dict("list") == {"iso_0": [*X[3:6, 0]], "iso_1": [*X[3:6, 1]], "s": [1, 8, 9]}
    assert graph.frozen().arcs is arcs


def test_a_plain_column_beside_a_labelled_one_keeps_its_order():
    properties = {"plain": [1, 2, 3], "labelled": pd.Series([3, 1, 2], list("cab"))}
    graph = gm.NeighborhoodGraph(pd.DataFrame(X[:3], list("abc")), gm.KNN(2), properties=properties)
    assert graph.properties.to_dict("list") == {"plain": [1, 2, 3], "labelled": [1, 2, 3]}


def test_select():
    days = pd.to_datetime(["2020-01-01", "2020-01-02", None, "2020-01-02"])
    graph = small(n=4, properties={"kind": ["a", "b", None, "ab"], "n": pd.array([1, None, 3, 3]), "day": days})
    assert graph.select({"kind": "ab"}).tolist() == [3]
    assert graph.select({"kind": ["a", None]}).tolist() == [0, 2]
    assert graph.select({"n": 3, "day": "2020-01-02"}).tolist() == [3]
    assert graph.select(lambda frame: frame["n"] > 1).tolist() == [2, 3]


def test_select_reads_a_time_without_a_zone_in_the_zone_of_the_column():
    days = pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo")
    graph = gm.NeighborhoodGraph([[0], [1], [2]], gm.KNN(1), properties={"t": days})
    assert graph.select({"t": "2024-01-02"}).tolist() == graph.select({"t": days[1].tz_convert("UTC")}).tolist() == [1]
