"""The measurements of a diagnosis."""

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone

from graphmanifold._algorithms.biconnected import BiconnectedComponents
from graphmanifold._algorithms.components import by_size, component_labels
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._runtime.threads import run_chunks, side_by_side
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold.builders import KNN, Builder
from graphmanifold.builders.dimension import intrinsic_dimension
from graphmanifold.connectivity.bottleneck import SIDE_SHARE, Bottleneck, narrowest_first
from graphmanifold.connectivity.profile import profile_of_nearest
from graphmanifold.connectivity.short_circuit import MIN_DETOUR, DistinctPoints, ShortCircuits, find_short_circuits

HUB_FACTOR = 5
_HUB_LEAST = 20
"""A hub is chosen over `HUB_FACTOR` times as often as the mean point, and more often than this, which chance gives."""
_WEAK_NARROWNESS = 0.1
"""A bottleneck is weak if its narrowness is below this. A cut across a plain sheet or cloud is wider."""
_WEAK_LEAST_SIDE = 10
"""A smaller part is no cluster, however small the graph."""
_MOST_WEAK_CUTS = 3
_OUTLIER_NEIGHBORS = 10
_OUTLIER_FACTOR = 3
"""An outlier's tenth nearest point is this many times as far as for most of those ten."""
_OUTLIER_FACTOR_OF_ARCS = 5
"""The same for the median arc, where there are no points. That varies more."""
_PROFILE_ARCS = 2**21
_PROFILE_MOST_K = 256
"""The search for a k that connects the graph stays within both of these."""


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """Arrays "by row" follow `ids`. A measurement that needs points is None without them."""

    ids: np.ndarray
    labels: pd.Index
    builder: Builder | None
    n_edges: int
    degrees: np.ndarray
    """The edges at each vertex, by row."""
    times_chosen: np.ndarray
    """The arcs into each vertex, by row."""
    hubs: np.ndarray
    """Ids, the most chosen first."""
    unchosen: np.ndarray
    """The ids that no arc enters."""
    copies: np.ndarray
    """The ids that are at length zero from an earlier one."""
    crowded: np.ndarray
    """The ids that chose nothing but copies of themselves."""
    outliers: np.ndarray
    """The ids that are far from the rest."""
    components: np.ndarray
    """By row, as from `components`."""
    gaps: tuple[np.ndarray, np.ndarray, np.ndarray] | None
    """The ids u and v, and the length, of the shortest edges that would join the components; the longest first."""
    connecting_k: int | None
    """For a `KNN` graph in pieces, the smallest k that connects it, if a short search finds one."""
    bridges: tuple[np.ndarray, np.ndarray]
    cut_vertices: np.ndarray
    weak_cuts: list[Bottleneck]
    short_circuits: ShortCircuits
    pruning_helps: bool
    """Whether there are short circuits, and pruning the neighbours removes them all."""
    dimension: float | None

    @property
    def n_components(self) -> int:
        """The number of connected components."""
        return int(self.components.max(initial=-1)) + 1

    @property
    def component_sizes(self) -> np.ndarray:
        """The number of vertices in each component, falling."""
        return np.bincount(self.components)


def measure(snapshot: Snapshot, points: Points | None) -> Measurements:
    """Take every measurement. With no points, only the arcs are read."""
    arcs = snapshot.arcs
    ids = snapshot.ids
    undirected = arcs.undirected  # made here, before two threads would each make it
    components, biconnected = side_by_side(partial(component_labels, arcs), partial(BiconnectedComponents.of, arcs))
    components = by_size(components)
    times_chosen = np.bincount(arcs.targets, minlength=len(ids))
    distinct = None if points is None else DistinctPoints.of(points)
    weak_cuts, is_outlier = side_by_side(partial(_weak_cuts, snapshot, components), partial(_outliers, arcs, distinct))
    short_circuits, is_pruned_away = find_short_circuits(arcs, distinct, MIN_DETOUR)
    u, v = biconnected.bridges()
    return Measurements(
        ids=ids.copy(),
        labels=snapshot.labels.copy(deep=True),
        builder=clone(snapshot.builder, safe=False),
        n_edges=undirected.nnz // 2,
        degrees=np.diff(undirected.indptr),
        times_chosen=times_chosen,
        hubs=ids[_hubs(times_chosen)],
        unchosen=ids[times_chosen == 0],
        copies=ids[_copies(arcs, distinct)],
        crowded=ids[_crowded(arcs)],
        outliers=ids[is_outlier],
        components=components,
        gaps=None if points is None else _gaps(points, components, ids),
        connecting_k=_connecting_k(snapshot.builder, points) if components.any() else None,
        bridges=(ids[u], ids[v]),
        cut_vertices=ids[biconnected.cut_vertices()],
        weak_cuts=weak_cuts,
        short_circuits=ShortCircuits(ids[short_circuits.u], ids[short_circuits.v], short_circuits.score),
        pruning_helps=is_pruned_away and len(short_circuits.u) > 0,
        dimension=None if distinct is None else intrinsic_dimension(distinct.points),
    )


def _hubs(times_chosen: np.ndarray) -> np.ndarray:
    """Their rows, the most chosen first."""
    threshold = max(HUB_FACTOR * times_chosen.sum() / max(len(times_chosen), 1), _HUB_LEAST)
    hubs = np.flatnonzero(times_chosen > threshold)
    return hubs[np.argsort(-times_chosen[hubs], kind="stable")]


def _copies(arcs: Arcs, distinct: DistinctPoints | None) -> np.ndarray:
    """A mask of the rows that repeat an earlier one; with edges alone, by the arcs of length zero."""
    groups = component_labels(arcs.where(arcs.lengths == 0)) if distinct is None else distinct.rows
    return pd.Index(groups).duplicated()


def _crowded(arcs: Arcs) -> np.ndarray:
    """The rows whose longest arc has length zero."""
    rows = np.flatnonzero(arcs.sizes)
    longest = arcs.lengths[arcs.offsets[rows + 1] - 1]
    return rows[longest == 0]


def _weak_cuts(snapshot: Snapshot, components: np.ndarray) -> list[Bottleneck]:
    min_size = max(len(components) // SIDE_SHARE, _WEAK_LEAST_SIDE)
    narrowest = itertools.islice(narrowest_first(snapshot, components, min_size), _MOST_WEAK_CUTS)
    return list(itertools.takewhile(lambda cut: cut.narrowness < _WEAK_NARROWNESS, narrowest))


def _outliers(arcs: Arcs, distinct: DistinctPoints | None) -> np.ndarray:
    """A mask: by the tenth nearest point, whatever the builder; or with edges alone, by the median arc."""
    if distinct is None:
        return _far_from_the_rest(arcs, arcs.sizes // 2, _OUTLIER_FACTOR_OF_ARCS)
    nearest = Arcs.from_lists(*distinct.points.nearest(_OUTLIER_NEIGHBORS))
    factor = _OUTLIER_FACTOR**2 if distinct.points.metric.is_squared else _OUTLIER_FACTOR
    return _far_from_the_rest(nearest, nearest.sizes - 1, factor)[distinct.rows]


def _far_from_the_rest(arcs: Arcs, ranks: np.ndarray, factor: float) -> np.ndarray:
    """Whether a row's *reach*, its arc of the given rank, is `factor` times that of most rows that it chose."""
    has_arcs = arcs.sizes > 0
    reach = np.zeros(arcs.n_rows)
    reach[has_arcs] = arcs.lengths[(arcs.offsets[:-1] + ranks)[has_arcs]]
    thresholds = np.where(reach > 0, factor * reach, np.inf)
    candidates = np.flatnonzero((reach > thresholds.min(initial=np.inf)) & (arcs.sizes > 2))
    is_far = np.zeros(arcs.n_rows, bool)

    def vote(start: int, stop: int) -> None:
        rows = candidates[start:stop]
        own = arcs.take(rows)
        is_exceeded = thresholds[own.targets] < np.repeat(reach[rows], own.sizes)
        votes = np.add.reduceat(is_exceeded, own.offsets[:-1], dtype=int)
        is_far[rows] = 2 * votes > own.sizes

    run_chunks(vote, len(candidates), 2**15)
    return is_far


def _gaps(points: Points, components: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    u, v, lengths = spanning_forest(points, labels=components)
    u, v = np.minimum(u, v), np.maximum(u, v)
    order = np.argsort(-lengths, kind="stable")
    return ids[u[order]], ids[v[order]], lengths[order]


def _connecting_k(builder: Builder | None, points: Points | None) -> int | None:
    if points is None or type(builder) is not KNN or builder.mutual:
        return None
    max_k = min(_PROFILE_ARCS // len(points), _PROFILE_MOST_K)
    if max_k <= builder.k:
        return None
    k = profile_of_nearest(points, max_k).connecting
    return None if k is None else int(k)
