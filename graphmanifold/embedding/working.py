"""The preparing step that all embedders share. It makes the *working graph*, and never alters the user's."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._core.inputs.tables import listing
from graphmanifold._runtime.warn import warn
from graphmanifold._search import Points
from graphmanifold._search.metrics import Minkowski
from graphmanifold._state import Snapshot
from graphmanifold.builders import Builder
from graphmanifold.builders.base import attach_beside_nearest, check_arcs, run_builder
from graphmanifold.errors import DisconnectedError, DisconnectedWarning, InputError


@dataclass(frozen=True)
class Needs:
    """What a method needs of a graph, beyond being connected and free of copies."""

    neighbors: int = 0
    """The fewest arcs out of a point."""
    one_closed_class: bool = False
    """Every point must reach one and the same set along the arcs. Each further closed set adds a null vector."""
    no_strays: bool = False
    """A patch with a far outlier has a false tangent, so such points are set aside and placed afterwards."""
    no_near_copies: bool = True
    """Copies that rounding has set a little apart fill each other's neighbourhoods just as exact ones do."""


@dataclass(frozen=True)
class Working:
    """The graph that is embedded. Where nothing is amiss, it is the user's."""

    arcs: Arcs
    points: Points | None
    builder: Builder | None
    rows: np.ndarray
    """For each row of the user's graph, its row here; −1 for a stray."""
    ids: np.ndarray
    """For each row here, the id of the point in the user's graph."""
    bridges: int = 0
    blur: float = 0.0
    """A point within this length of one here is its copy."""
    guess: np.ndarray | None = None
    """In an update, the last eigenvectors, on these rows."""
    last: Any = None
    """In an update, the last solution's placer, which may hold what is worth repairing."""

    @property
    def measured(self) -> Points:
        """The points, for a step that runs only where there are some."""
        assert self.points is not None
        return self.points

    def attach(self, queries: Points, least: int) -> Arcs:
        """At least `least` arcs from each query, by the builder's rule."""
        if self.builder is None:
            arcs = attach_beside_nearest(self.measured, self.arcs, queries)
        else:
            arcs = self.builder.attach(self.measured, self.arcs, queries)
            check_arcs(arcs, len(queries), self.arcs.n_rows, f"{type(self.builder).__name__}.attach")
        return _topped_up(self.measured, arcs, max(least, 1), queries)

    def keeping(self, kept: np.ndarray, arcs: Arcs, stand_ins: np.ndarray) -> Self:
        """Only the rows in `kept`. Each old row gives way to `stand_ins[row]`, or to none if that is not kept."""
        number = np.full(self.arcs.n_rows, -1)
        number[kept] = np.arange(len(kept))
        return replace(
            self, arcs=arcs, points=self.measured.take(kept), rows=number[stand_ins[self.rows]], ids=self.ids[kept]
        )


def prepare(graph: Snapshot, needs: Needs, n_components: int, refuse_pieces: bool) -> Working:
    builder, points = graph.builder, graph.points
    builder = None if builder is None or points is None else builder.choose(points)
    working = _without_copies(Working(graph.arcs, points, builder, np.arange(len(graph.ids)), graph.ids))
    _check_size(working.arcs.n_rows, len(graph.ids), n_components)
    if needs.no_near_copies and points is not None:
        working = _without_near_copies(working, n_components)
    labels = component_labels(working.arcs)
    if labels.any():
        _report_pieces(np.bincount(labels[working.rows]), points is not None, refuse_pieces)
        working = replace(working, arcs=_bridged(working, labels), bridges=int(labels.max()))
    if needs.neighbors:
        working = replace(working, arcs=_topped_up(working.measured, working.arcs, needs.neighbors))
    if needs.no_strays:
        working = _without_strays(working, needs.neighbors)
    return replace(working, arcs=_with_one_closed_class(working.arcs)) if needs.one_closed_class else working


def _without_copies(working: Working) -> Working:
    points, arcs = working.points, working.arcs
    if points is None or not len(points) or (arcs.lengths.all() and not isinstance(points.metric, Minkowski)):
        return working
    return _merged(working, points.originals())


def _without_near_copies(working: Working, n_components: int) -> Working:
    """Only where they crowd a neighbourhood: where some point's median arc is 10⁻⁴ of the usual one, or less."""
    points, arcs, rows = working.measured, working.arcs, np.arange(working.arcs.n_rows)
    medians = arcs.lengths[(arcs.offsets[:-1] + arcs.sizes // 2)[arcs.sizes > 1]]
    blur = (1e-8 if points.metric.is_squared else 1e-4) * float(np.median(medians)) if len(medians) else 0.0
    if not blur or medians.min() > blur:
        return working
    clumps = component_labels(arcs.where(arcs.lengths <= blur))
    firsts = np.unique(clumps, return_index=True)[1][clumps]
    is_copy = (firsts != rows) & (points.lengths(rows, firsts) <= blur)
    copies, kept = rows[is_copy], rows[~is_copy]
    if len(kept) <= n_components:
        return working
    rows[copies] = kept[points.take(kept).nearest_to(points.take(copies), 1).rows.ravel()]  # as `transform` would
    return replace(_merged(working, rows), blur=blur)


def _merged(working: Working, originals: np.ndarray) -> Working:
    """The same builder on the distinct points. Without a builder, the arcs of copies pass to their original."""
    arcs, kept = working.arcs, np.flatnonzero(originals == np.arange(len(originals)))
    if len(kept) == len(originals):
        return working
    working = working.keeping(kept, arcs, originals)
    if working.builder is not None:
        return replace(working, arcs=run_builder(working.builder, working.measured))
    u, v = (np.searchsorted(kept, originals[ends]) for ends in (arcs.sources, arcs.targets))
    return replace(working, arcs=Arcs.empty(len(kept)).adding(u[u != v], v[u != v], arcs.lengths[u != v]))


def _check_size(distinct: int, n: int, n_components: int) -> None:
    if distinct == 1 < n and n_components:
        raise InputError(f"All {n:,} rows are identical under the metric, so there is nothing to embed.")
    if distinct <= n_components:
        raise InputError(
            f"n_components={n_components} needs at least {n_components + 1} distinct points, "
            f"but there are {distinct} among the {n} sample(s)."
        )


def _report_pieces(sizes: np.ndarray, can_bridge: bool, refuse: bool) -> None:
    fault = f"The graph has {len(sizes):,} components, of {listing('size', np.sort(sizes)[::-1], most=8)}."
    cure = "A builder that always connects, such as KMST(3), mends this; so may a larger k or radius."
    if not can_bridge:
        raise DisconnectedError(f"{fault} It has no points by which to join them. Pass points=, or embed each alone.")
    if refuse:
        raise DisconnectedError(f"{fault} {cure}")
    joined = f"They were joined by the {len(sizes) - 1:,} shortest bridges, so places between them mean little."
    warn(f"{fault} {joined} {cure}", DisconnectedWarning)


def _bridged(working: Working, labels: np.ndarray) -> Arcs:
    u, v, lengths = spanning_forest(working.measured, labels=labels)
    return working.arcs.adding(np.r_[u, v], np.r_[v, u], np.r_[lengths, lengths])


def _topped_up(points: Points, arcs: Arcs, least: int, queries: Points | None = None) -> Arcs:
    """Rows with fewer than `least` arcs gain arcs to their `least` nearest points."""
    least = min(least, len(points) - (queries is None))
    if not len(short := np.flatnonzero(arcs.sizes < least)):
        return arcs
    rows, lengths = (
        points.nearest_other(short, least) if queries is None else points.nearest_to(queries.take(short), least)
    )
    return arcs.adding(np.repeat(short, least), rows.ravel(), lengths.ravel())


def _without_strays(working: Working, least: int) -> Working:
    """A stray's median arc is more than three times as long as those of most of its neighbours."""
    arcs, sizes = working.arcs, working.arcs.sizes
    medians = np.sqrt(working.measured.squares(arcs.lengths[arcs.offsets[:-1] + sizes // 2]))
    votes = np.add.reduceat(3 * medians[arcs.targets] < np.repeat(medians, sizes), arcs.offsets[:-1], dtype=np.int64)
    kept = np.flatnonzero(2 * votes <= sizes)
    if len(kept) == len(sizes) or len(kept) <= 2 * least:
        return working
    working = working.keeping(kept, arcs.among(kept), np.arange(len(sizes)))
    working = replace(working, arcs=_topped_up(working.measured, working.arcs, least))
    labels = component_labels(working.arcs)
    return replace(working, arcs=_bridged(working, labels)) if labels.any() else working


def _with_one_closed_class(arcs: Arcs) -> Arcs:
    """Open every closed class but the largest, by adding the reverse of the shortest arc that enters it."""
    while True:
        count, labels = connected_components(arcs.matrix(np.ones(len(arcs))), connection="strong")
        if count == 1:
            return arcs
        crossing = arcs.where(np.repeat(labels, arcs.sizes) != labels[arcs.targets])
        is_closed = np.bincount(labels[crossing.sources], minlength=count) == 0
        is_closed[np.argmax(np.bincount(labels) * is_closed)] = False
        if not is_closed.any():
            return arcs
        entering = crossing.where(is_closed[labels[crossing.targets]])
        order = np.argsort(entering.lengths, kind="stable")
        first = order[np.unique(labels[entering.targets[order]], return_index=True)[1]]
        arcs = arcs.adding(entering.targets[first], entering.sources[first], entering.lengths[first])
