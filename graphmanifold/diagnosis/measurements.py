"""The measurements of a diagnosis."""

import itertools
from dataclasses import InitVar, dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from graphmanifold._algorithms.biconnected import BiconnectedComponents
from graphmanifold._algorithms.components import by_size, component_labels
from graphmanifold._algorithms.near_copies import shortest_arcs
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._runtime.fork import cached_property
from graphmanifold._runtime.threads import run_chunks, side_by_side, use_threads
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold.builders import KNN, Approximate, Builder, PrunedKNN
from graphmanifold.builders.approximate import rule_of
from graphmanifold.builders.base import choose_parameters
from graphmanifold.connectivity import ShortCircuits
from graphmanifold.connectivity.bottleneck import SIDE_SHARE, Bottleneck, narrowest_first
from graphmanifold.connectivity.profile import profile_over_k
from graphmanifold.connectivity.short_circuit import MIN_DETOUR, find_short_circuits
from graphmanifold.connectivity.sites import SiteGraph, lengths_at_rank
from graphmanifold.diagnosis.columns import DominantColumns, dominant_columns
from graphmanifold.diagnosis.embedding import EmbeddingMeasurements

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
_FEW_REPEATS = 0.05
"""If a larger share of the rows repeats others, they crowd the graph's own lists too much to show outliers."""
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
    near_copies: np.ndarray
    """The ids that repeat another reading of their site but for noise, and are no exact copies."""
    crowded: np.ndarray
    """The ids that chose nothing but copies of themselves."""
    outliers: np.ndarray
    """The ids that are far from the rest."""
    components: np.ndarray
    """By row, as from `components`."""
    gaps: tuple[np.ndarray, np.ndarray, np.ndarray] | None
    """The ids u and v, and the length, of the shortest edges that would join the components; the longest first."""
    bridges: tuple[np.ndarray, np.ndarray]
    cut_vertices: np.ndarray
    weak_cuts: list[Bottleneck]
    short_circuits: ShortCircuits
    dimension: float | None
    dominant_columns: DominantColumns | None
    embedding: EmbeddingMeasurements | None
    snapshot: InitVar[Snapshot | None]
    """Kept only where an attribute that needs a search may yet be read."""

    def __post_init__(self, snapshot: Snapshot | None) -> None:
        is_needed = self.n_components > 1 or len(self.short_circuits.u) > 0
        vars(self)["_snapshot"] = snapshot if is_needed else None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no points, so what needs them is measured first."""
        measured = {"connecting_k": self.connecting_k, "pruning_helps": self.pruning_helps}
        return vars(self) | measured | {"_snapshot": None}

    @cached_property
    def connecting_k(self) -> int | None:
        """For a `KNN` graph in pieces, the smallest k that connects it, if a short search finds one."""
        snapshot = vars(self)["_snapshot"]
        if snapshot is None or type(self.builder) is not KNN or self.n_components == 1:
            return None
        with use_threads():
            k = profile_over_k(snapshot, self.builder, min(_PROFILE_ARCS // len(self.ids), _PROFILE_MOST_K)).connecting
        return None if k is None else int(k)

    @cached_property
    def pruning_helps(self) -> bool:
        """Whether there are short circuits, and the graph of `PrunedKNN()` has none of them. This builds that graph."""
        snapshot = vars(self)["_snapshot"]
        if snapshot is None or not len(self.short_circuits.u):
            return False
        with use_threads():
            pruned = PrunedKNN().build(snapshot.points)
        u, v = np.searchsorted(self.ids, self.short_circuits[:2])
        return not np.any(pruned.has(u, v) | pruned.has(v, u))

    @property
    def n_components(self) -> int:
        """The number of connected components."""
        return int(self.components.max(initial=-1)) + 1

    @property
    def component_sizes(self) -> np.ndarray:
        """The number of vertices in each component, falling."""
        return np.bincount(self.components)


Report = TypeVar("Report", bound=Measurements)


def measure(
    kind: type[Report], snapshot: Snapshot, points: Points | None, embedding: EmbeddingMeasurements | None
) -> Report:
    """Take every measurement. With no points, only the arcs are read."""
    arcs = snapshot.arcs
    ids = snapshot.ids
    undirected = arcs.undirected  # made here, before two threads would each make it
    components, biconnected = side_by_side(partial(component_labels, arcs), partial(BiconnectedComponents.of, arcs))
    components = by_size(components)
    times_chosen = np.bincount(arcs.targets, minlength=len(ids))
    builder = _builder_in_use(snapshot)
    sites = None if points is None else SiteGraph.of(points, arcs)
    is_outlier = _outliers(arcs, sites, builder)
    weak_cuts, short_circuits = side_by_side(
        partial(_weak_cuts, snapshot, components), partial(find_short_circuits, arcs, sites, MIN_DETOUR)
    )
    is_copy = _copies(arcs, points)
    u, v = biconnected.bridges()
    return kind(
        ids=ids.copy(),
        labels=snapshot.labels.copy(deep=True),
        builder=builder,
        n_edges=undirected.nnz // 2,
        degrees=np.diff(undirected.indptr),
        times_chosen=times_chosen,
        hubs=ids[_hubs(times_chosen)],
        unchosen=ids[times_chosen == 0],
        copies=ids[is_copy],
        near_copies=ids[_near_copies(sites) & ~is_copy] if sites else ids[:0],
        crowded=ids[_crowded(arcs)],
        outliers=ids[is_outlier],
        components=components,
        gaps=None if points is None else _gaps(points, components, ids),
        bridges=(ids[u], ids[v]),
        cut_vertices=ids[biconnected.cut_vertices()],
        weak_cuts=weak_cuts,
        short_circuits=ShortCircuits(ids[short_circuits.u], ids[short_circuits.v], short_circuits.score),
        dimension=None if sites is None else sites.dimension,
        dominant_columns=None if points is None else dominant_columns(snapshot),
        embedding=embedding,
        snapshot=None if points is None else snapshot,
    )


def _builder_in_use(snapshot: Snapshot) -> Builder | None:
    """A copy of the builder with the values that it chose. A small graph chooses them anew at each change."""
    builder = snapshot.builder
    if builder is not None and None in builder.get_params().values() and snapshot.points is not None:
        builder = choose_parameters(builder, snapshot.points)
    return clone(builder, safe=False)


def _near_copies(sites: SiteGraph) -> np.ndarray:
    """A mask of the rows that another row stands for."""
    return sites.originals != np.arange(len(sites.originals))


def _hubs(times_chosen: np.ndarray) -> np.ndarray:
    """Their rows, the most chosen first."""
    threshold = max(HUB_FACTOR * times_chosen.sum() / max(len(times_chosen), 1), _HUB_LEAST)
    hubs = np.flatnonzero(times_chosen > threshold)
    return hubs[np.argsort(-times_chosen[hubs], kind="stable")]


def _copies(arcs: Arcs, points: Points | None) -> np.ndarray:
    """A mask of the rows that repeat an earlier one; with edges alone, by the arcs of length zero."""
    if points is not None and len(points):
        return points.originals() != np.arange(len(points))
    groups = component_labels(arcs.where(arcs.lengths == 0))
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


def _outliers(arcs: Arcs, sites: SiteGraph | None, builder: Builder | None) -> np.ndarray:
    """A mask: by the tenth nearest site, or the last that `KNN` found; or with edges alone, by the median arc."""
    if sites is None:
        return _far_from_the_rest(arcs, arcs.sizes // 2 + 1, _OUTLIER_FACTOR_OF_ARCS)
    points = sites.points
    factor = _OUTLIER_FACTOR**2 if points.metric.is_squared else _OUTLIER_FACTOR
    rule = rule_of(builder)
    count = _OUTLIER_NEIGHBORS
    has_lists = isinstance(builder, Approximate)
    if type(rule) is KNN and rule.k >= count // 2:
        count = min(rule.k, count)
        has_lists |= not rule.mutual
    if has_lists and len(sites.rows) >= (1 - _FEW_REPEATS) * len(points):
        return _far_from_the_rest(shortest_arcs(sites.arcs, count), count, factor)[sites.originals]
    distinct = points if len(sites.rows) == len(points) else points.take(sites.rows)
    is_far = _far_from_the_rest(Arcs.from_lists(*distinct._shared_nearest(count)), count, factor)
    return is_far[np.searchsorted(sites.rows, sites.originals)]


def _far_from_the_rest(arcs: Arcs, rank: int | np.ndarray, factor: float) -> np.ndarray:
    """Whether a row's *reach*, its arc of the given rank from 1, is `factor` times that of most rows that it chose."""
    reach = lengths_at_rank(arcs, rank)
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
