"""The measurements of a diagnosis."""

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone

from graphmanifold._algorithms.components import component_labels
from graphmanifold._algorithms.spanning_tree import spanning_forest
from graphmanifold._core import Arcs
from graphmanifold._runtime.threads import run_chunks, side_by_side
from graphmanifold._search import Points
from graphmanifold._state import Snapshot
from graphmanifold.builders import KNN, Builder
from graphmanifold.builders.dimension import intrinsic_dimension
from graphmanifold.connectivity.necks import Bottleneck, splits
from graphmanifold.connectivity.parts import Blocks, by_size
from graphmanifold.connectivity.profile import over_k
from graphmanifold.connectivity.suspects import MIN_DETOUR, Distinct, Suspects, find_suspects

HUB = 5
"""A hub is chosen more than this many times as often as the mean point, and more than 20 times."""
WEAK = 0.1
"""A bottleneck is weak if its narrowness is below this."""
_MOST_WEAK = 3
_PROFILE_ARCS = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class Figures:
    """Arrays "by row" follow `ids`. A figure that needs points is None without them."""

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
    components: np.ndarray
    """By row, as from `components`."""
    gaps: tuple[np.ndarray, np.ndarray, np.ndarray] | None
    """The ids u and v, and the length, of the shortest edges that would join the components; the longest first."""
    connecting_k: int | None
    """For a `KNN` graph in pieces, the smallest k that connects it, if a short search finds one."""
    bridges: tuple[np.ndarray, np.ndarray]
    cut_vertices: np.ndarray
    weak_cuts: list[Bottleneck]
    short_circuits: Suspects
    pruning_helps: bool
    """Whether there are short circuits, and pruning the neighbours removes them all."""
    dimension: float | None

    @property
    def n_components(self) -> int:
        return int(self.components.max(initial=-1)) + 1

    @property
    def component_sizes(self) -> np.ndarray:
        """Falling."""
        return np.bincount(self.components)


def measure(frozen: Snapshot, points: Points | None) -> Figures:
    arcs, ids, matrix = frozen.arcs, frozen.ids, frozen.arcs.undirected
    parts, blocks = side_by_side(partial(component_labels, arcs), partial(Blocks.of, arcs))
    parts, chosen = by_size(parts), np.bincount(arcs.targets, minlength=len(ids))
    hubs = np.flatnonzero(chosen > max(HUB * len(arcs) / max(len(ids), 1), 20))
    distinct = None if points is None else Distinct.of(points)
    groups = component_labels(arcs.where(arcs.lengths == 0)) if distinct is None else distinct.rows
    weak_cuts, outliers = side_by_side(partial(_weak_cuts, frozen, parts), partial(_outliers, arcs, distinct))
    (suspects, is_pruned_away), (u, v) = find_suspects(arcs, distinct, MIN_DETOUR), blocks.bridges()
    choosers = np.flatnonzero(arcs.sizes)
    return Figures(
        ids=ids.copy(),
        labels=frozen.labels.copy(deep=True),
        builder=clone(frozen.builder, safe=False),
        n_edges=matrix.nnz // 2,
        degrees=np.diff(matrix.indptr),
        times_chosen=chosen,
        hubs=ids[hubs[np.argsort(-chosen[hubs], kind="stable")]],
        unchosen=ids[chosen == 0],
        copies=ids[pd.Index(groups).duplicated()],
        crowded=ids[choosers[arcs.lengths[arcs.offsets[choosers + 1] - 1] == 0]],
        outliers=ids[outliers],
        components=parts,
        gaps=None if points is None else _gaps(points, parts, ids),
        connecting_k=_connecting_k(frozen.builder, points) if parts.any() else None,
        bridges=(ids[u], ids[v]),
        cut_vertices=ids[blocks.cut_vertices()],
        weak_cuts=weak_cuts,
        short_circuits=Suspects(ids[suspects.u], ids[suspects.v], suspects.score),
        pruning_helps=is_pruned_away and len(suspects.u) > 0,
        dimension=None if distinct is None else intrinsic_dimension(distinct.points),
    )


def _weak_cuts(frozen: Snapshot, parts: np.ndarray) -> list[Bottleneck]:
    necks = itertools.islice(splits(frozen, parts, max(len(parts) // 50, 10)), _MOST_WEAK)
    return list(itertools.takewhile(lambda neck: neck.narrowness < WEAK, necks))


def _outliers(arcs: Arcs, distinct: Distinct | None) -> np.ndarray:
    """A mask: by the tenth nearest point, whatever the builder; or with edges alone, by the median arc."""
    if distinct is None:
        return _far_from_the_rest(arcs, arcs.sizes // 2, 5)
    nearest = Arcs.from_lists(*distinct.points.nearest(10))
    return _far_from_the_rest(nearest, nearest.sizes - 1, 9 if distinct.points.metric.is_squared else 3)[distinct.rows]


def _far_from_the_rest(arcs: Arcs, ranks: np.ndarray, factor: float) -> np.ndarray:
    """Whether a row's *reach*, its arc of the given rank, is `factor` times that of most rows that it chose."""
    sizes, reach = arcs.sizes, np.zeros(arcs.n_rows)
    reach[sizes > 0] = arcs.lengths[(arcs.offsets[:-1] + ranks)[sizes > 0]]
    bars, is_far = np.where(reach > 0, factor * reach, np.inf), np.zeros(arcs.n_rows, bool)
    candidates = np.flatnonzero((reach > bars.min(initial=np.inf)) & (sizes > 2))

    def vote(start: int, stop: int) -> None:
        own = arcs.take(rows := candidates[start:stop])
        votes = np.add.reduceat(bars[own.targets] < np.repeat(reach[rows], own.sizes), own.offsets[:-1], dtype=int)
        is_far[rows] = 2 * votes > own.sizes

    run_chunks(vote, len(candidates), 2**15)
    return is_far


def _gaps(points: Points, parts: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    u, v, lengths = spanning_forest(points, labels=parts)
    order = np.argsort(-lengths, kind="stable")
    return ids[np.minimum(u, v)[order]], ids[np.maximum(u, v)[order]], lengths[order]


def _connecting_k(builder: Builder | None, points: Points | None) -> int | None:
    if points is None or type(builder) is not KNN or builder.mutual:
        return None
    most = min(_PROFILE_ARCS // len(points), 256)
    k = over_k(Arcs.from_lists(*points.nearest(most))).connecting if most > builder.k else None
    return None if k is None else int(k)
