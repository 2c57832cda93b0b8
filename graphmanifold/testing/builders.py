"""The check for a builder of one's own."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from graphmanifold._search import Points
from graphmanifold.builders import KNN, Builder
from graphmanifold.builders.base import INPUT_FORMS, check_arcs, check_is_builder, choose_parameters, run_builder
from graphmanifold.errors import InputError
from graphmanifold.graph import NeighborhoodGraph
from graphmanifold.testing.samples import adapted_to, require, sample_inputs


class _Input(NamedTuple):
    description: str
    X: Any
    options: dict[str, Any]
    """The metric and its parameters, as arguments of a graph."""

    def graph(self, builder: Builder, **more: Any) -> NeighborhoodGraph:
        return NeighborhoodGraph(self.X, builder, **self.options, **more)

    def points(self) -> Points:
        return self.graph(KNN(1)).frozen().points_for("check_builder")


def check_builder(builder: Builder) -> None:
    """Test that a builder keeps the contract of `Builder`.

    It is tried on ordinary points, ties, copies, sparse input, another metric, tiny inputs and no points. It must give
    well-formed arcs with the metric's own lengths, the same at every run and for any number of threads; leave its
    parameters alone; attach new points; and follow inserts and deletes, down to no points and up again, as a fresh
    build would.

    A builder that declares `supported_metrics` or `supported_inputs` is tried on each that it declares, and no other.

    Parameters
    ----------
    builder : Builder
        The builder to test. It is not changed.

    Raises
    ------
    AssertionError
        If the builder breaks a rule or raises an error. The message names the rule and the input on which it failed.
    InputError
        If `builder` is no builder, or declares a metric that does not exist.

    See Also
    --------
    Builder : The base class, and what a builder may declare.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> gm.check_builder(gm.KNN(4))
    >>> class Careless(gm.Builder):
    ...     def build(self, points):
    ...         return gm.Arcs.from_lists(*points.nearest(100 // len(points)))
    >>> try:
    ...     gm.check_builder(Careless())
    ... except AssertionError as error:
    ...     print(str(error).partition(":")[0])
    Careless fails on an input with no points
    """
    inputs = list(_inputs_for(check_is_builder(builder)))
    if not inputs:
        raise InputError(f"No input has a metric and a form that {type(builder).__name__} declares.")
    # Plain builds come first. A change builds on other points, and would take the blame for what fails on those.
    for given in inputs:
        points = given.points()
        with _blaming(builder, given.description):
            _check_build(clone(builder), given)
        with _blaming(builder, "an input with no points"):
            _check_empty_build(builder, points)
    for given in inputs:
        _check_changes(builder, given)


@contextmanager
def _blaming(builder: Builder, description: str) -> Iterator[None]:
    """Turn any error into an `AssertionError` that names an input."""
    try:
        yield
    except Exception as error:
        reason = error if isinstance(error, AssertionError | InputError) else f"{type(error).__name__}: {error}"
        raise AssertionError(f"{type(builder).__name__} fails on {description}: {reason}") from error


def _inputs_for(builder: Builder) -> Iterator[_Input]:
    """The inputs that a builder takes, and that every builder among its parameters takes too."""
    builders = [builder, *(value for value in builder.get_params().values() if isinstance(value, Builder))]
    forms = [form for form in INPUT_FORMS if all(form in each.supported_inputs for each in builders)]
    declared = [each.supported_metrics for each in builders if each.supported_metrics is not None]
    if not declared and len(forms) == len(INPUT_FORMS):
        for description, X, metric in sample_inputs():
            yield _Input(description, X, {"metric": metric})
        return
    metrics = dict.fromkeys(name for names in declared for name in names) or ("euclidean", "cosine")
    for metric in metrics:
        for form in forms:
            for given in _inputs_under(metric, form):
                known_as = set(given.points().metric.names)
                if all(known_as.intersection(names) for names in declared):
                    yield given


def _inputs_under(metric: str, form: str) -> Iterator[_Input]:
    """The dense samples, adapted to a metric and a form. There are none if that metric takes no sparse points."""
    for description, X, _ in sample_inputs():
        if sparse.issparse(X):
            continue
        X, options = adapted_to(metric, X)
        given = _Input(f"{description} ({form}, under the {metric} metric)", X, options)
        given.points()  # refuses a metric that does not exist
        if form == "sparse":
            given = given._replace(X=sparse.csr_array(X))
            try:
                given.points()
            except InputError:
                return
        yield given


def _check_build(builder: Builder, given: _Input) -> None:
    state = _state_of(builder)
    frozen = given.graph(builder).frozen()
    points = frozen.points_for("check_builder")
    arcs = frozen.arcs
    check_arcs(arcs, len(points), len(points), "build")
    require(np.array_equal(arcs.lengths, points.lengths(arcs.sources, arcs.targets)), "lengths must be the metric's.")
    chosen = choose_parameters(builder, points)
    require(chosen.build(points) == arcs, "two builds of the same points must be equal.")
    require(given.graph(builder, n_jobs=1).frozen().arcs == arcs, "threads must not matter.")

    attached = chosen.attach(points, arcs, points)
    check_arcs(attached, len(points), len(points), "attach")
    # Each query is one of the points, so its first arc must have the length zero.
    reaches_nearest = attached.sizes.all() and not attached.lengths[attached.offsets[:-1]].any()
    require(reaches_nearest, "attach must give each query an arc to its nearest point.")
    require(_state_of(builder) == state, "a builder must not change itself.")


def _check_empty_build(builder: Builder, points: Points) -> None:
    """A graph builds on no points when its last one is deleted."""
    nothing = points.take(slice(0))
    run_builder(choose_parameters(clone(builder), nothing), nothing)


def _state_of(builder: Builder) -> bytes:
    """All attributes of a builder, in a form that can be compared."""
    return pickle.dumps(sorted(builder.__dict__.items()))


def _check_changes(builder: Builder, given: _Input) -> None:
    graph = given.graph(builder)

    def change(method: Callable[[Any], object], argument: Any, size_after: int) -> None:
        with _blaming(builder, f"{size_after} point(s), which changes made from {given.description}"):
            method(argument)
            fresh = graph.with_builder(graph.builder)
            require(graph.frozen().arcs == fresh.frozen().arcs, "a changed graph must equal a fresh build.")

    def insert(rows: Any) -> None:
        if given.options["metric"] != "precomputed":  # such a graph takes no new points
            change(graph.insert, rows, len(graph) + rows.shape[0])

    def delete(ids: np.ndarray) -> None:
        change(graph.delete, ids, len(graph) - len(ids))

    insert(given.X[:1])
    delete(graph.ids[:1])
    insert(given.X[::3])
    delete(graph.ids[1::2])
    delete(graph.ids)
    insert(given.X)
