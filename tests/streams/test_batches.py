"""What `partial_fit` takes as a batch, and what holds when a step is cut short or the process forks."""

import contextlib
import multiprocessing
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphmanifold as gm
from graphmanifold.errors import InputError, StoreError
from tests.embedding.samples import bent_sheet

X = bent_sheet(60)[0]
FRAME = pd.DataFrame(X, columns=list("xyz"), index=[f"cell {i}" for i in range(len(X))])


def stream():
    return gm.Isomap(builder=gm.KMST(2), window=50, n_jobs=1)


def test_a_series_is_one_row_and_columns_are_matched_by_name():
    plain = stream().partial_fit(X[:1]).partial_fit(X[1:40]).partial_fit(X[40:41])
    named = stream().partial_fit(FRAME.iloc[0]).partial_fit(FRAME.iloc[1:40, ::-1]).partial_fit(FRAME.iloc[40, ::-1])
    assert np.array_equal(named.embedding_, plain.embedding_)
    assert named.graph_.labels.equals(FRAME.index[:41])


@pytest.mark.parametrize("empty", [[], X[:0], FRAME[:0]], ids=["list", "array", "frame"])
def test_an_empty_batch_changes_nothing(empty):
    embedder = stream()
    for _ in range(2):
        before = dict(vars(embedder))
        assert embedder.partial_fit(empty) is embedder
        assert vars(embedder).keys() == before.keys()
        assert all(value is before[name] for name, value in vars(embedder).items())
        embedder.partial_fit(FRAME[:20])


def test_a_batch_is_read_once():
    da = pytest.importorskip("dask.array")
    reads = []

    def read(chunk):
        reads.append(len(chunk))
        return chunk

    embedder = stream()
    for batch in X[:30], X[30:35]:
        embedder.partial_fit(da.from_array(batch).map_blocks(read, meta=X[:0]))
    assert reads == [30, 5]


def test_properties_ride_along():
    embedder = stream().partial_fit(FRAME[:48], properties={"day": 1, "number": np.arange(48)})
    embedder.partial_fit(FRAME[48:52], properties={"day": 2, "number": np.arange(48, 52)})
    with pytest.raises(InputError, match="properties"):
        embedder.partial_fit(FRAME[52:], properties={"day": [3, 3]})
    assert embedder.graph_.properties["day"].tolist() == [1] * 46 + [2] * 4
    assert embedder.graph_.properties["number"].tolist() == embedder.ids_.tolist() == list(range(2, 52))


@pytest.mark.parametrize("is_committed", [False, True])
def test_the_fit_stands_or_falls_with_the_commit(is_committed, monkeypatch):
    embedder = stream().partial_fit(X[:50])
    transaction = embedder.graph_.transaction

    @contextlib.contextmanager
    def failing():
        monkeypatch.undo()  # only the outermost transaction fails
        with transaction():
            yield
            if not is_committed:
                raise StoreError("The disk is full.")
        raise KeyboardInterrupt

    monkeypatch.setattr(embedder.graph_, "transaction", failing)
    with pytest.raises((StoreError, KeyboardInterrupt)):
        embedder.partial_fit(X[50:53])
    assert embedder.ids_.tolist() == embedder.graph_.ids.tolist() == [i + 3 * is_committed for i in range(50)]
    np.testing.assert_allclose(embedder.transform(embedder.graph_.points), embedder.embedding_)


def test_ctrl_c_just_before_the_commit_undoes_the_step():
    def trace(frame, event, argument):
        if frame.f_code.co_name == "__exit__" and frame.f_back.f_code.co_name == "_continue_stream":
            raise KeyboardInterrupt

    embedder = stream().partial_fit(X[:50])
    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        with pytest.raises(KeyboardInterrupt):
            embedder.partial_fit(X[50:53])
    finally:
        sys.settrace(earlier)
    assert embedder.ids_.tolist() == embedder.graph_.ids.tolist() == list(range(50))


@pytest.mark.parametrize("begin", ["fit", "partial_fit"])
def test_ctrl_c_at_any_line_of_a_step_leaves_the_fit_and_its_graph_alike(begin):
    files = tuple(str(Path(gm.__file__).parent / "embedding" / name) for name in ("streaming.py", "base.py"))

    def interrupt_at(moment, embedder):
        seen = set()

        def trace(frame, event, argument):
            if frame.f_code.co_filename not in files:
                return None
            # A line counts once. The second visit to a `with` is its exit, where no real signal is handled.
            line = frame.f_code.co_filename, frame.f_lineno
            if event == "line" and line not in seen:
                seen.add(line)
                if len(seen) == moment:
                    raise KeyboardInterrupt
            return trace

        earlier = sys.gettrace()
        sys.settrace(trace)
        try:
            with contextlib.suppress(KeyboardInterrupt):
                embedder.partial_fit(X[50:52])
        finally:
            sys.settrace(earlier)
        return len(seen)

    graph = gm.NeighborhoodGraph(X[:50], gm.KMST(2))
    given = graph if begin == "fit" else X[:50]
    for moment in range(1, interrupt_at(0, getattr(stream(), begin)(given)) + 1):
        embedder = getattr(stream(), begin)(given)
        interrupt_at(moment, embedder)
        assert np.array_equal(embedder.ids_, embedder.graph_.ids)
        assert np.array_equal(embedder.transform(embedder.graph_.points), embedder.embedding_)
    assert len(graph) == 50


@pytest.mark.skipif(sys.platform != "linux", reason="forking with threads is safe only there")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("call", ["transform", "partial_fit"])
def test_a_child_can_use_an_embedder_that_another_thread_held_at_the_fork(call):
    is_inside, may_go_on = threading.Event(), threading.Event()

    class Slow:
        def __array__(self, dtype=None, copy=None):
            is_inside.set()
            may_go_on.wait()
            return X[55:]

    def use():
        assert np.array_equal(embedder.transform(X[:50]), embedder.embedding_)
        assert embedder.partial_fit(X[50:55]).ids_[-1] == 54

    embedder = stream().partial_fit(X[:45]).partial_fit(X[45:50])
    holder = threading.Thread(target=getattr(embedder, call), args=(Slow(),))
    child = multiprocessing.get_context("fork").Process(target=use)
    holder.start()
    try:
        assert is_inside.wait(60)
        child.start()
        child.join(60)
        assert child.exitcode == 0
    finally:
        may_go_on.set()
        holder.join()
        if child.is_alive():
            child.kill()
