import itertools

import numpy as np
import pytest
from scipy import sparse

import graphmanifold as gm
from graphmanifold._runtime.threads import thread_count, use_threads
from graphmanifold.errors import InputError


class Chain(gm.Builder):
    def build(self, points):
        rows = np.arange(1, len(points))
        return points.arcs(rows, rows - 1)


@pytest.mark.parametrize(
    "builder", [gm.KNN(4), gm.KNN(4, mutual=True), gm.Epsilon(), gm.Epsilon(0.5), gm.KMST(2), Chain()], ids=repr
)
def test_good_builders_pass(builder):
    gm.check_builder(builder)


def test_an_approximate_builder_passes_on_the_inputs_that_it_takes():
    gm.check_builder(gm.Approximate(gm.KNN(4)))


def test_by_default_a_query_joins_its_nearest_point_and_the_neighbours_of_that():
    points = gm.NeighborhoodGraph([[0], [1], [3], [2.5]], Chain()).frozen().points
    fitted = points.take(slice(3))
    attached = Chain().attach(fitted, Chain().build(fitted), points.take([3]))
    assert (attached.targets.tolist(), attached.lengths.tolist()) == ([2, 1], [0.5, 1.5])


def nearest(points, k=2):
    return gm.Arcs.from_lists(*points.nearest(k))


def altered(points, targets=lambda x: x, lengths=lambda x: x):
    arcs = nearest(points)
    return gm.Arcs(arcs.offsets, targets(arcs.targets), lengths(arcs.lengths))


def loops(self, points):
    rows = np.arange(len(points))
    return gm.Arcs.from_pairs(len(points), rows, rows, 0 * rows)


def remembers(self, points):
    self.seen = len(points)
    return nearest(points)


def repeats(self, points):
    rows = np.arange(1, len(points)).repeat(2)
    return gm.Arcs.from_pairs(len(points), rows, rows - 1, points.lengths(rows, rows - 1))


CALLS = itertools.count()


@pytest.mark.parametrize(
    "build, message",
    [
        (lambda self, points: points.nearest(2), "must return Arcs"),
        (lambda self, points: gm.Arcs.empty(1), "each of 60 rows"),
        (lambda self, points: altered(points, targets=lambda x: x + 1), "not a row"),
        (lambda self, points: altered(points, lengths=np.negative), "negative"),
        (lambda self, points: altered(points, lengths=np.flip), "out of order"),
        (lambda self, points: altered(points, lengths=np.square), "the metric's"),
        (lambda self, points: nearest(points, 1 + next(CALLS) % 2), "two builds"),
        (lambda self, points: nearest(points, thread_count()), "threads"),
        (loops, "to itself"),
        (remembers, "change itself"),
        (repeats, "repeat"),
    ],
)
def test_bad_builders_are_caught(build, message):
    with use_threads(2), pytest.raises(AssertionError, match=f"Bad fails on .*{message}"):
        gm.check_builder(type("Bad", (gm.Builder,), {"build": build})())


def test_a_builder_that_leaves_a_query_unattached_is_caught():
    class Aloof(Chain):
        def attach(self, points, arcs, queries):
            return gm.Arcs.empty(len(queries))

    with pytest.raises(AssertionError, match="attach"):
        gm.check_builder(Aloof())


@pytest.mark.parametrize(
    "fails, blamed",
    [
        (lambda points: len(points) == 0, "an input with no points"),
        (lambda points: len(points) == 2, "two points"),
        (lambda points: len(points) == 61, r"61 point\(s\), which changes made from a cloud of points"),
        (lambda points: points.vectors is None, "a sparse matrix under the cosine metric"),
    ],
)
def test_the_input_that_failed_is_named(fails, blamed):
    class Fussy(gm.Builder):
        def build(self, points):
            if fails(points):
                raise KeyError("no")
            return nearest(points)

    with pytest.raises(AssertionError, match=f"^Fussy fails on {blamed}: KeyError: 'no'$"):
        gm.check_builder(Fussy())


def test_a_builder_may_leave_it_to_choose_to_fill_in_its_parameters():
    class Rooted(gm.KNN):
        def choose(self, points):
            return Rooted(1 + int(len(points) ** 0.5))

    gm.check_builder(Rooted(None))


@pytest.mark.parametrize(
    "metrics, inputs",
    [
        (("euclidean",), ("dense",)),
        (None, ("sparse",)),
        (("haversine", "hamming"), ("dense", "sparse")),
        (("precomputed", "mahalanobis"), ("dense",)),
    ],
)
def test_a_builder_is_tried_on_all_that_it_declares_and_on_nothing_else(metrics, inputs):
    seen = set()

    class Picky(gm.Builder):
        supported_metrics = metrics
        supported_inputs = inputs

        def build(self, points):
            seen.add((points.metric.names[0], "sparse" if sparse.issparse(points.coordinates) else "dense"))
            return nearest(points)

    gm.check_builder(Picky())
    assert seen == {(metric, inputs[0]) for metric in metrics or ("euclidean", "cosine")}


@pytest.mark.parametrize(
    "metrics, inputs, message",
    [(("euclidian",), ("dense",), "metric must be one of"), (("haversine",), ("sparse",), "No input")],
)
def test_a_declaration_that_nothing_meets_does_not_pass(metrics, inputs, message):
    with pytest.raises(InputError, match=message):
        gm.check_builder(type("Picky", (Chain,), {"supported_metrics": metrics, "supported_inputs": inputs})())


def test_what_is_no_builder_is_refused():
    with pytest.raises(InputError, match="builder must be"):
        gm.check_builder(gm.KNN)
