"""A stored graph holds no code: it names its builder and its metric. Nothing is imported by such a name."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from graphmanifold._core.inputs.tables import Table
from graphmanifold._search import Points, make_metric
from graphmanifold._state import Snapshot
from graphmanifold.builders.base import Builder, check_is_builder
from graphmanifold.builders.pruned import PrunedKNN
from graphmanifold.builders.pruned.former import FormerPrunedKNN
from graphmanifold.builders.registry import BUILT_IN
from graphmanifold.errors import FormatError, InputError
from graphmanifold.stores.framing import can_be_stored, dumps

_SAMPLED_ARCS = 16
"""The arcs that are measured again, to see whether a metric function is the one that built the graph."""


class Named(NamedTuple):
    """What is stored of a builder or of a metric function."""

    name: str
    is_builtin: bool
    params: dict[str, Any]
    """Those that can be stored."""
    inner: dict[str, Any]
    """The parameters that are builders themselves, each as the fields of a `Named`."""

    def __str__(self) -> str:
        arguments = [f"{name}={value!r}" for name, value in self.params.items()]
        arguments += [f"{name}=..." for name in self.inner]
        is_present_rule = self.is_builtin and self.name == PrunedKNN.stored_name
        name = PrunedKNN.__name__ if is_present_rule else self.name
        return f"{name}({', '.join(arguments)})"


def to_field(code: Any) -> Any:
    """The stored form of a builder or a metric. None and the name of a metric stand for themselves."""
    if code is None or isinstance(code, str):
        return code
    return tuple(code if isinstance(code, Named) else describe(code))


def from_field(field: Any) -> Any:
    """The inverse of `to_field`, with a `Named` in the place of code."""
    return field if field is None or isinstance(field, str) else Named(*field)


def describe(code: Any) -> Named:
    """The name and the parameters of a builder or a function."""
    if not isinstance(code, Builder):
        return Named(getattr(code, "__name__", type(code).__name__), False, {}, {})
    named = Named(code.stored_name, BUILT_IN.get(code.stored_name) is type(code), {}, {})
    for name, value in code.get_params(deep=False).items():
        if isinstance(value, Builder):
            named.inner[name] = tuple(describe(value))
        elif named.is_builtin or can_be_stored(value):  # a user's builder is passed to `open`, and brings the rest
            named.params[name] = value
    return named


def restore(snapshot: Snapshot, builder: Builder | None, metric: Any) -> Snapshot:
    """Put code in the place of names. `builder` and `metric` are what the user passed to `open`."""
    return replace(snapshot, builder=_builder(snapshot.builder, builder), metric=_metric(snapshot, metric))


def _builder(stored: Named | Builder | None, given: Builder | None) -> Builder | None:
    if stored is None:
        if given is not None:
            raise InputError("The stored graph has no builder. Open it without one, and call with_builder.")
        return None
    if isinstance(stored, Builder):  # the store keeps objects
        return stored if given is None else _builder(describe(stored), given)
    if type(given) is PrunedKNN and stored.name == FormerPrunedKNN.stored_name and stored.is_builtin:
        given = FormerPrunedKNN(**given.get_params())  # the call that built the graph, when it meant the first rule
    if given is None:
        given = _built_in(stored)
    elif not _is_like(check_is_builder(given), stored):
        raise InputError(f"The graph was built by {stored}, not {given!r}. To change it, open it and use with_builder.")
    inner = {name: _builder(Named(*fields), given.get_params()[name]) for name, fields in stored.inner.items()}
    return clone(given).set_params(**stored.params, **inner)


def _built_in(stored: Named) -> Builder:
    """The built-in builder of a name, with its default parameters."""
    if not stored.is_builtin:
        raise InputError(f"The graph was built by a builder of your own. Pass it to open: builder={stored}.")
    builder = BUILT_IN[stored.name]() if stored.name in BUILT_IN else None
    if builder is None or not {*stored.params, *stored.inner} <= set(builder.get_params()):
        raise FormatError(f"The graph was built by {stored}, which is not known here. Upgrade graphmanifold.")
    return builder


def _is_like(given: Builder, stored: Named) -> bool:
    """A parameter that is given as None takes the value that was chosen for it."""
    named = describe(given)
    if (named.name, named.is_builtin) != (stored.name, stored.is_builtin):
        return False
    if set(stored.params) - set(named.params) or set(stored.inner) - set(given.get_params()):
        return False
    return all(
        named.params[name] is None or _is_same(named.params[name], value) for name, value in stored.params.items()
    )


def _is_same(one: Any, other: Any) -> bool:
    """Whether two values that can be stored are equal, arrays and all."""
    are_numbers = pd.api.types.is_number(one) and pd.api.types.is_number(other)
    return (are_numbers and one == other) or dumps(one) == dumps(other)


def _metric(snapshot: Snapshot, given: Any) -> Any:
    stored = snapshot.metric
    if not isinstance(stored, Named):
        if given not in (None, stored):
            raise InputError(f"The graph was built with metric={stored!r}, not {given!r}. Open it without a metric.")
        return stored
    if not callable(given):
        raise InputError(f"The graph was built with a metric of your own. Pass it to open: metric={stored.name}.")
    if snapshot.builder is not None and len(snapshot.arcs) and not _gives_the_lengths(given, snapshot):
        raise InputError(f"metric does not give the stored lengths. The graph was built with {stored.name}.")
    return given


def _gives_the_lengths(metric: Any, snapshot: Snapshot) -> bool:
    """A function's name proves nothing, so measure some arcs with it."""
    arcs = snapshot.arcs
    sample = np.linspace(0, len(arcs) - 1, _SAMPLED_ARCS).astype(np.int64)
    sources = np.searchsorted(arcs.offsets, sample, "right") - 1
    values: Any = snapshot.vertices.points
    ends = Table(values[np.concatenate([sources, arcs.targets[sample]])])
    points = Points.from_table(ends, make_metric(metric, snapshot.metric_params))
    firsts = np.arange(_SAMPLED_ARCS)
    return np.allclose(points.lengths(firsts, firsts + _SAMPLED_ARCS), arcs.lengths[sample], rtol=1e-9, atol=0)
