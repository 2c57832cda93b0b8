"""Interrupts at every point of a change, threads, and memory over a long stream."""

import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graphmanifold as gm
from tests import reference
from tests.embedding.samples import bent_sheet
from tests.streams.probes import assert_fresh, assert_geodesics, held_bytes
from tests.streams.test_embedders import assert_is_a_fresh_fit, every_method, streaming
from tests.streams.test_updaters import each_kind

SOURCE = str(Path(gm.__file__).parent)
LAYERS = tuple(
    f"{SOURCE}/{name}" for name in ("builders", "embedding", "_search", "_core", "_state", "_algorithms", "_linalg")
)


def fail_at(call, moment, error=KeyboardInterrupt):
    """Raise on entering the given one of the calls that `call` makes in the working layers. Return their number."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        if frame.f_code.co_filename.startswith(LAYERS) and not frame.f_code.co_flags & 0x20:  # not a generator
            count += 1
            if count == moment:
                raise error

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except error:
        assert count == moment
    finally:
        sys.settrace(earlier)
    return count


@each_kind
@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_failure_inside_a_change_leaves_the_graph_as_it_was(builder, error):
    random, failures = np.random.default_rng(0), 0
    graph = gm.NeighborhoodGraph(random.normal(size=(50, 2)), builder)
    changes = lambda: graph.insert(random.normal(size=(1, 2))), lambda: graph.delete(graph.ids[:1])
    for step in range(24):
        change = changes[step % 2]
        calls = min(fail_at(change, 0) for _ in range(2))
        ids, edges, last = graph.ids.tolist(), reference.edges_of(graph), repr(graph.last_change)
        moment = int(random.integers(calls)) + 1
        if fail_at(change, moment, error) == moment:
            assert (graph.ids.tolist(), reference.edges_of(graph), repr(graph.last_change)) == (ids, edges, last)
            failures += 1
        assert_fresh(graph)
        assert_geodesics(graph)
    assert failures >= 12


@pytest.mark.parametrize("sources", [None, [50, 60, 70]])
def test_an_interrupted_repair_leaves_the_geodesics_right(sources):
    X = bent_sheet(200)[0]
    for moment in range(1, 99):
        graph = gm.NeighborhoodGraph(X[:100], gm.KNN(5))
        graph.geodesics.matrix(sources)
        graph.insert(X[100:101])
        graph.delete([moment % 50])
        graph.lengths()
        calls = fail_at(lambda graph=graph: graph.geodesics.matrix(sources), moment)
        assert_geodesics(graph, sources)
        if calls < moment:
            break
    assert 8 < moment < 98


@every_method
def test_an_interrupted_step_leaves_the_last_fit(method):
    X, random = bent_sheet(200)[0], np.random.default_rng(0)
    embedder, failures = streaming(method, 150).partial_fit(X[:150]), 0
    for step in range(150, 190, 2):
        calls = fail_at(lambda step=step: embedder.partial_fit(X[[step]]), 0)
        ids, embedding, placed = embedder.ids_, embedder.embedding_, embedder.transform(X[190:])
        moment = int(random.integers(calls // 3, calls)) + 1
        if fail_at(lambda step=step: embedder.partial_fit(X[[step + 1]]), moment) == moment:
            assert embedder.embedding_ is embedding and np.array_equal(embedder.graph_.ids, ids)
            np.testing.assert_allclose(embedder.transform(X[190:]), placed, atol=1e-10)
            failures += 1
    assert failures >= 10
    assert_is_a_fresh_fit(embedder)


@pytest.fixture
def _eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def write_while_reading(writers, read):
    done = threading.Event()

    def keep_reading():
        while True:
            read()
            if done.wait(0.001):
                return

    with ThreadPoolExecutor(len(writers) + 2) as pool:
        readers = [pool.submit(keep_reading) for _ in range(2)]
        try:
            for future in [pool.submit(writer) for writer in writers]:
                future.result()
        finally:
            done.set()
        for future in readers:
            future.result()


@pytest.mark.usefixtures("_eager_switching")
def test_threads_may_change_and_read_one_graph():
    X = bent_sheet(160)[0]
    graph, given = gm.NeighborhoodGraph(X[:80], gm.KMST(2)), []

    def slide(points):
        for x in points:
            with graph.transaction():
                given.extend(graph.insert([x]))
                graph.delete(graph.ids[:1])

    def read():
        table = graph.geodesics.matrix()
        assert table.shape == (80, 80) and np.isfinite(table).all() and np.allclose(table, table.T)
        assert len(graph.edges()[0]) == 2 * 79
        with graph.transaction():
            assert_geodesics(graph)

    write_while_reading([lambda: slide(X[80:120]), lambda: slide(X[120:])], read)
    assert sorted(given) == graph.ids.tolist() == list(range(80, 160))
    assert_fresh(graph)


@pytest.mark.usefixtures("_eager_switching")
def test_threads_may_transform_while_another_feeds_the_stream():
    X, placed = bent_sheet(260)[0], []
    alone, shared = (streaming(gm.Isomap(), 200).partial_fit(X[:200]) for _ in range(2))
    states = np.array([alone.transform(X[240:]), *(alone.partial_fit([x]).transform(X[240:]) for x in X[200:240])])
    write_while_reading(
        [lambda: [shared.partial_fit([x]) for x in X[200:240]]], lambda: placed.append(shared.transform(X[240:]))
    )
    assert max(np.abs(states - each).max(axis=(1, 2)).min() for each in placed) < 1e-9
    np.testing.assert_allclose(shared.embedding_, alone.embedding_, atol=1e-9)


@every_method
def test_a_stream_keeps_no_old_fit_alive(method):
    X = bent_sheet(160)[0]
    embedder, fits = streaming(method, 150).partial_fit(X[:150]), []
    for x in X[150:]:
        embedder.partial_fit([x])
        fits.append([weakref.ref(part) for part in (embedder._fitted, embedder.graph_.frozen())])
    assert [part() for fit in fits[1:-2] for part in fit] == [None] * 14  # with no help from the garbage collector


@each_kind
def test_the_memory_of_a_window_does_not_grow_with_age(builder):
    # The stream repeats, so that early and late windows hold the same points and differ only in age.
    X = np.random.default_rng(0).normal(size=(150, 2))[np.arange(480) % 150]
    graph, held = gm.NeighborhoodGraph(X[:30], builder), []
    for step, x in enumerate(X[30:]):
        graph.insert([x])
        graph.delete(graph.ids[:1])
        if step % 10 == 0:
            graph.geodesics.matrix()
            held.append(held_bytes(graph))
    assert max(held[30:]) < 1.25 * max(held[:15])
