"""A stored graph names its builder and its metric. Here they become code again, and nothing is imported by name."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from graphmanifold import builders
from graphmanifold._core.inputs.tables import Table
from graphmanifold._search import Points, make_metric
from graphmanifold._state import Snapshot
from graphmanifold.builders.base import Builder, check_is_builder
from graphmanifold.errors import FormatError, InputError
from graphmanifold.stores.records import Named, describe, is_same


def restore(snapshot: Snapshot, builder: Builder | None, metric: Any) -> Snapshot:
    """`builder` and `metric` are what the user passed. They must be those with which the graph was built."""
    return replace(snapshot, builder=_builder(snapshot.builder, builder), metric=_metric(snapshot, metric))


def _builder(stored: Named | None, given: Builder | None) -> Builder | None:
    if stored is None:
        if given is not None:
            raise InputError("The stored graph has no builder. Open it without one, and call with_builder.")
        return None
    arguments = [f"{name}={value!r}" for name, value in stored.params.items()] + [
        f"{name}=..." for name in stored.inner
    ]
    call = f"{stored.name}({', '.join(arguments)})"
    if given is None and not stored.is_builtin:
        raise InputError(f"The graph was built by a builder of your own. Pass it to open: builder={call}.")
    if given is None:
        kind = vars(builders).get(stored.name)
        given = kind() if isinstance(kind, type) and issubclass(kind, Builder) and kind is not Builder else None
        if given is None or not {*stored.params, *stored.inner} <= set(given.get_params()):
            raise FormatError(f"The graph was built by {call}, which is not known here. Upgrade graphmanifold.")
    elif not _is_like(check_is_builder(given), stored):
        raise InputError(f"The graph was built by {call}, not {given!r}. To change it, open it and call with_builder.")
    inner = {name: _builder(Named(*fields), given.get_params()[name]) for name, fields in stored.inner.items()}
    return clone(given).set_params(**stored.params, **inner)


def _is_like(given: Builder, stored: Named) -> bool:
    """A parameter that is given as None takes the value that was chosen for it."""
    named = describe(given)
    if named[:2] != stored[:2] or set(stored.params) - set(named.params) or set(stored.inner) - set(given.get_params()):
        return False
    return all(
        named.params[name] is None or is_same(named.params[name], value) for name, value in stored.params.items()
    )


def _metric(snapshot: Snapshot, given: Any) -> Any:
    stored = snapshot.metric
    if not isinstance(stored, Named):
        if given not in (None, stored):
            raise InputError(f"The graph was built with metric={stored!r}, not {given!r}. Open it without a metric.")
        return stored
    if not callable(given):
        raise InputError(f"The graph was built with a metric of your own. Pass it to open: metric={stored.name}.")
    if snapshot.builder is not None and len(arcs := snapshot.arcs):  # a name proves nothing, so measure some arcs
        sample = np.linspace(0, len(arcs) - 1, 16).astype(np.int64)
        rows = np.concatenate([np.searchsorted(arcs.offsets, sample, "right") - 1, arcs.targets[sample]])
        values: Any = snapshot.vertices.points
        points = Points.from_table(Table(values[rows]), make_metric(given, snapshot.metric_params))
        if not np.allclose(points.lengths(np.arange(16), np.arange(16, 32)), arcs.lengths[sample], 1e-9, 0):
            raise InputError(f"metric does not give the stored lengths. The graph was built with {stored.name}.")
    return given
