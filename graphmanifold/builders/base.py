"""What every builder is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from graphmanifold._core import Arcs
from graphmanifold._search import Points
from graphmanifold.builders._updating.updater import Updater
from graphmanifold.errors import InputError, InputTypeError


class _BuiltIn(NamedTuple):
    """What a built-in builder declares, with the two methods for which the declaration holds."""

    build: Callable[..., Any]
    choose: Callable[..., Any]
    updater: type[Updater] | None


class Builder(BaseEstimator, ABC):
    """A rule that turns points into arcs. It holds parameters only, so ``builder__k`` works in a grid search.

    Write `build`, and the rest follows: inserts, deletes, every view and every embedder. `check_builder` tests it.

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

    stored_name: ClassVar[str]
    _built_in: ClassVar[_BuiltIn | None] = None

    def __init_subclass__(cls, stored_name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.stored_name = stored_name or cls.__name__

    @abstractmethod
    def build(self, points: Points) -> Arcs:
        """The arcs among the points, of which there may be any number, also none."""

    def choose(self, points: Points) -> Self:
        """This builder, with each parameter that was left as `None` chosen from the points."""
        return self

    def attach(self, points: Points, arcs: Arcs, queries: Points) -> Arcs:
        """The arcs from each query into the graph that was built, for `transform`. Each query needs at least one.

        By default a query joins its nearest point and that point's neighbours, so it reaches no part of the
        manifold that the graph keeps apart from there.
        """
        return attach_beside_nearest(points, arcs, queries)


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


def attach_beside_nearest(points: Points, arcs: Arcs, queries: Points) -> Arcs:
    nearest = points.nearest_to(queries, 1).rows.ravel()
    around = arcs.take(nearest)
    u, v = np.concatenate([np.arange(len(queries)), around.sources]), np.concatenate([nearest, around.targets])
    return Arcs.from_pairs(len(queries), u, v, points.lengths(u, v, queries))


def check_is_builder(builder: Any) -> Builder:
    if not isinstance(builder, Builder):
        raise InputTypeError(f"builder must be a Builder such as KNN(10), or None, not {builder!r}.")
    return builder


def run_builder(builder: Builder, points: Points) -> Arcs:
    """Build. The arcs of a user's builder are checked, since kernels trust every row that they are given."""
    arcs = builder.build(points)
    if _declaration_of(builder) is None:
        check_arcs(arcs, len(points), len(points), f"{type(builder).__name__}.build")
        if np.any(loops := arcs.sources == arcs.targets):
            raise InputError(f"{type(builder).__name__}.build gave row {arcs.targets[loops][0]} an arc to itself.")
    return arcs


def check_arcs(arcs: Any, n_rows: int, n_targets: int, maker: str) -> None:
    if not isinstance(arcs, Arcs):
        raise InputTypeError(f"{maker} must return Arcs, not {type(arcs).__name__}.")
    ends = arcs.offsets[[0, -1]].tolist() if arcs.n_rows == n_rows else None
    if ends != [0, len(arcs)] or np.any(arcs.sizes < 0) or len(arcs.lengths) != len(arcs):
        raise InputError(f"{maker} must return one list of arcs for each of {n_rows} rows.")
    if np.any((arcs.targets < 0) | (arcs.targets >= n_targets)):
        raise InputError(f"{maker} gave a target that is not a row from 0 to {n_targets - 1}.")
    if not np.all(np.isfinite(arcs.lengths) & ~np.signbit(arcs.lengths)):
        raise InputError(f"{maker} gave a length that is negative or not finite.")
    rise, step = np.diff(arcs.lengths), np.diff(arcs.targets)
    if np.any(((rise < 0) | ((rise == 0) & (step <= 0))) & (np.diff(arcs.sources) == 0)):
        raise InputError(f"{maker} gave a row that is out of order or has a repeat. Use points.arcs(u, v).")
