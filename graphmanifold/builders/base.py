"""The base class of builders, what a builder declares about itself, and the checked calls of its methods."""

import inspect
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.docstrings import shared_docs
from graphmanifold._search import Points
from graphmanifold.builders._updating.updater import Updater
from graphmanifold.errors import InputError, InputTypeError, UnsupportedError

INPUT_FORMS = "dense", "sparse"

builder_docs = shared_docs(
    build="""
        Parameters
        ----------
        points : Points
            The points, under the graph's metric. There may be any number, also none.

        Returns
        -------
        Arcs
            One row of arcs for each point, with the metric's lengths and no loop.
        """,
    choose="""
        Parameters
        ----------
        points : Points
            The points that are about to be built on. There may be any number, also none.

        Returns
        -------
        Builder
            A copy with the chosen values, or this builder itself if nothing was left to choose.
        """,
    attach="""
        Parameters
        ----------
        points : Points
            The points of the graph.
        arcs : Arcs
            The arcs that `build` gave them.
        queries : Points
            The new points. Each is attached by itself, and the graph does not change.

        Returns
        -------
        Arcs
            One row for each query, whose targets are rows of `points`. It holds at least the arc to the nearest point.
        """,
)
"""The parameters and results of the three methods that builders override."""


class _BuiltIn(NamedTuple):
    """What a built-in builder declares, with the two methods for which the declaration holds."""

    build: Callable[..., Any]
    choose: Callable[..., Any]
    updater: type[Updater] | None


# This is no subclass of scikit-learn's BaseEstimator, though it has the same protocol of parameters. Inside the repr of
# an estimator, scikit-learn prints such a subclass itself, and would leave out a k that equals its default.
class Builder(ABC):
    """A rule that turns points into arcs, and the base class of all builders.

    A subclass stores each parameter of its ``__init__`` under the same name, as a scikit-learn estimator does, and
    writes `build`. Inserts, deletes, every view and every embedder then work, and so does ``builder__k`` in a grid
    search. `choose` and `attach` are optional. A builder holds parameters only: no method may change it.

    Attributes
    ----------
    supported_metrics : tuple of str or None
        The names of the metrics that the builder takes, with "callable" for any function. The default, None, means
        all. A graph refuses another metric with an `UnsupportedError`.
    supported_inputs : tuple of {"dense", "sparse"}
        The forms of points that the builder takes; by default both. A graph refuses the other in the same way.
    stored_name : str
        The name by which a stored graph knows the builder. It is the name of the class, unless that is defined as
        ``class New(Builder, stored_name="Old")``. A subclass does not inherit it.

    See Also
    --------
    check_builder : Test a builder of your own.
    Points : The searches that a builder can use.
    Arcs : What a builder returns.

    Examples
    --------
    >>> import graphmanifold as gm
    >>> class NearTheNearest(gm.Builder):
    ...     def __init__(self, slack=2.0):
    ...         self.slack = slack
    ...     def build(self, points):
    ...         arcs = gm.Arcs.from_lists(*points.nearest(10))
    ...         shortest = arcs.lengths[arcs.offsets[arcs.sources]]
    ...         return arcs.where(arcs.lengths <= self.slack * shortest)
    >>> gm.NeighborhoodGraph([[0], [1], [9]], NearTheNearest()).neighbors(0)
    array([1, 2])
    """

    supported_metrics: ClassVar[tuple[str, ...] | None] = None
    supported_inputs: ClassVar[tuple[str, ...]] = INPUT_FORMS
    stored_name: ClassVar[str]
    _built_in: ClassVar[_BuiltIn | None] = None

    def __init_subclass__(cls, stored_name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.stored_name = stored_name or cls.__name__
        metrics = cls.supported_metrics
        if metrics is not None and (isinstance(metrics, str) or not metrics):
            raise InputError(f"supported_metrics must be None or a tuple such as ('euclidean',), not {metrics!r}.")
        if not cls.supported_inputs or not set(cls.supported_inputs) <= set(INPUT_FORMS):
            raise InputError(f"supported_inputs must be a tuple of 'dense' or 'sparse', not {cls.supported_inputs!r}.")

    @abstractmethod
    @builder_docs
    def build(self, points: Points) -> Arcs:
        """Find the arcs among some points. The same points must always give the same arcs.

        $build
        """

    @builder_docs
    def choose(self, points: Points) -> Self:
        """Choose from the points each parameter that was left as None. By default there is none.

        A graph calls this before each build. From 500 points on, it keeps the chosen builder for good.

        $choose

        Examples
        --------
        >>> import graphmanifold as gm
        >>> class RootKNN(gm.KNN):
        ...     def choose(self, points):
        ...         return RootKNN(1 + int(len(points) ** 0.5)) if self.k is None else self
        >>> gm.NeighborhoodGraph(gm.datasets.s_curve(900)[0], RootKNN(None)).builder
        RootKNN(k=31)
        """
        return self

    @builder_docs
    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """Join new points to a graph that was built, for `transform`.

        By default a query joins its nearest point and that point's neighbours, so it reaches no part of the
        manifold that the graph keeps apart from there.

        $attach

        Examples
        --------
        >>> import graphmanifold as gm
        >>> class Chain(gm.Builder):
        ...     def build(self, points):
        ...         return points.arcs(range(1, len(points)), range(len(points) - 1))
        >>> gm.GraphTransformer(Chain()).fit([[0], [1], [5]]).transform([[7]]).toarray()
        array([[0., 6., 2.]])
        """
        return attach_beside_nearest(points, arcs, queries)

    def _share_lists(self, points: Points, arcs: Arcs) -> None:  # noqa: B027
        """Tell new `Points` what the arcs of this builder on them show of their neighbours. By default, nothing."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, as of a scikit-learn estimator.

        Parameters
        ----------
        deep : bool, default=True
            Also give the parameters of a parameter, such as ``builder__k``.

        Returns
        -------
        dict
            The value of each parameter, by name.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.KNN(5).get_params()
        {'k': 5, 'mutual': False}
        """
        params = {}
        for name in _defaults_of(type(self)):
            value = getattr(self, name)
            params[name] = value
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set some parameters, as of a scikit-learn estimator. A graph that was built already does not change.

        Parameters
        ----------
        **params : dict
            The new values, by name. A name such as ``builder__k`` reaches into a parameter.

        Returns
        -------
        Builder
            This builder.

        Raises
        ------
        InputError
            If a name is not that of a parameter.

        Examples
        --------
        >>> import graphmanifold as gm
        >>> gm.Approximate(gm.KNN()).set_params(builder__k=5)
        Approximate(builder=KNN(k=5))
        """
        names = list(_defaults_of(type(self)))
        for key in params:
            if key.partition("__")[0] not in names:
                raise InputError(f"Invalid parameter {key!r} for {self!r}. Its parameters are {names}.")
        nested: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in params.items():
            name, _, inner_key = key.partition("__")
            if inner_key:
                nested[name][inner_key] = value
            else:
                setattr(self, name, value)
        for name, inner_params in nested.items():
            getattr(self, name).set_params(**inner_params)
        return self

    def __repr__(self) -> str:
        """The call that makes this builder, with k and each other parameter that differs from its default."""
        defaults = _defaults_of(type(self))
        shown = [
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if name == "k" or name not in defaults or repr(value) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


def _defaults_of(kind: type[Builder]) -> dict[str, Any]:
    """The default of each named parameter of a builder's ``__init__``, in the order of the alphabet."""
    _self, *parameters = inspect.signature(kind.__init__).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {each.name: each.default for each in sorted(named, key=lambda each: each.name)}


# What a built-in builder declares

BuilderClass = TypeVar("BuilderClass", bound=type[Builder])


def built_in(updater: type[Updater] | None) -> Callable[[BuilderClass], BuilderClass]:
    """Declare that a builder's arcs need no check, and name the updater that follows its changes."""

    def declare(kind: BuilderClass) -> BuilderClass:
        kind._built_in = _BuiltIn(kind.build, kind.choose, updater)
        return kind

    return declare


def _declaration_of(builder: Builder) -> _BuiltIn | None:
    """The declaration of `built_in`. It does not hold for a subclass that overrides `build` or `choose`."""
    kind = type(builder)
    declared = kind._built_in
    if declared is not None and kind.build is declared.build and kind.choose is declared.choose:
        return declared
    return None


def updater_of(builder: Builder) -> type[Updater] | None:
    """The updater that follows changes under a builder, or None if every change is a rebuild."""
    declared = _declaration_of(builder)
    if declared is None or declared.updater is None or not declared.updater.can_follow(builder):
        return None
    return declared.updater


# How the rest of the library calls a builder


def check_is_builder(builder: Any) -> Builder:
    """The builder itself, or an error if it is none."""
    if not isinstance(builder, Builder):
        raise InputTypeError(f"builder must be a Builder such as KNN(10), or None, not {builder!r}.")
    return builder


def check_supported(builder: Builder, points: Points) -> None:
    """Refuse points whose metric or form the builder has not declared."""
    name = type(builder).__name__
    metrics = builder.supported_metrics
    if metrics is not None and not set(metrics) & set(points.metric.names):
        raise UnsupportedError(
            f"{name} does not take the {points.metric.names[0]} metric. "
            f"Use another builder, or one of its metrics: {', '.join(metrics)}."
        )
    form = "sparse" if sparse.issparse(points.coordinates) else "dense"
    if form not in builder.supported_inputs:
        cure = "dense points: X.toarray()" if form == "sparse" else "sparse points: scipy.sparse.csr_array(X)"
        raise UnsupportedError(f"{name} does not take {form} points. Use another builder, or give it {cure}.")


def choose_parameters(builder: Builder, points: Points) -> Builder:
    """Call `choose`, on points that the builder takes."""
    check_supported(builder, points)
    chosen = builder.choose(points)
    if not isinstance(chosen, Builder):
        raise InputTypeError(f"{type(builder).__name__}.choose must return a Builder, not {type(chosen).__name__}.")
    return chosen


def run_builder(builder: Builder, points: Points) -> Arcs:
    """Call `build`. The arcs of a user's builder are checked, since kernels trust every row that they are given."""
    check_supported(builder, points)
    arcs = builder.build(points)
    if _declaration_of(builder) is None:
        maker = f"{type(builder).__name__}.build"
        check_arcs(arcs, len(points), len(points), maker)
        loops = arcs.targets[arcs.sources == arcs.targets]
        if len(loops):
            raise InputError(f"{maker} gave row {loops[0]} an arc to itself.")
    return arcs


def check_arcs(arcs: Any, n_rows: int, n_targets: int, maker: str) -> None:
    """Refuse what a user's method returned, unless it is well-formed arcs. `maker` names the method."""
    if not isinstance(arcs, Arcs):
        raise InputTypeError(f"{maker} must return Arcs, not {type(arcs).__name__}.")
    has_lists = arcs.n_rows == n_rows and arcs.offsets[0] == 0 and arcs.offsets[-1] == len(arcs)
    if not has_lists or np.any(arcs.sizes < 0) or len(arcs.lengths) != len(arcs):
        raise InputError(f"{maker} must return one list of arcs for each of {n_rows} rows.")
    if np.any((arcs.targets < 0) | (arcs.targets >= n_targets)):
        raise InputError(f"{maker} gave a target that is not a row from 0 to {n_targets - 1}.")
    if not np.all(np.isfinite(arcs.lengths) & ~np.signbit(arcs.lengths)):
        raise InputError(f"{maker} gave a length that is negative or not finite.")
    length_steps = np.diff(arcs.lengths)
    is_in_order = (length_steps > 0) | ((length_steps == 0) & (np.diff(arcs.targets) > 0))
    is_same_row = np.diff(arcs.sources) == 0
    if np.any(is_same_row & ~is_in_order):
        raise InputError(f"{maker} gave a row that is out of order or has a repeat. Use points.arcs(u, v).")


def attach_beside_nearest(points: Points, arcs: Arcs, queries: Points) -> Arcs:
    """Join each query to its nearest point and to the targets of that point's arcs."""
    nearest = points.nearest_to(queries, 1).rows.ravel()
    around = arcs.take(nearest)
    u = np.concatenate([np.arange(len(queries)), around.sources])
    v = np.concatenate([nearest, around.targets])
    return Arcs.from_pairs(len(queries), u, v, points.lengths(u, v, queries))
