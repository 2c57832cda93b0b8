"""`AdaptiveK` under change. A point's λ changes only with its patch, but the mean is global and can resize any row."""

from typing import Any

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._costs import updates
from graphmanifold._search.dynamic import DynamicPoints, with_capacity
from graphmanifold.builders._updating import NearestTable, RebuildNeeded, Updater
from graphmanifold.builders.adaptive.flatness import PATCH_FACTOR, adapted_sizes, flatness


class AdaptiveUpdater(Updater):
    """Keeps each slot's patch, its λ and its number of arcs. A slot without a point has a λ of zero."""

    largest_batch_share = updates.ADAPTIVE_K_BATCH

    def __init__(self, builder: Any, dynamic: DynamicPoints, arcs: Arcs) -> None:
        self.dynamic = dynamic
        self.k = int(builder.k)
        self._require_full_patches()
        self.table = NearestTable(dynamic, PATCH_FACTOR * self.k)
        self.lambdas = flatness(dynamic.points, np.arange(len(dynamic), dtype=np.int32), self.table.rows)
        self.sizes = arcs.sizes

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        n = len(self.dynamic)
        self.dynamic.remove(removed)
        self.dynamic.activate(added)
        self._require_full_patches()
        stale = self.table.stale(added, removed)
        self.table.renew(stale)
        self.lambdas = with_capacity(self.lambdas, n)
        self.lambdas[removed] = 0
        self.lambdas[stale] = flatness(self.dynamic.points, stale, self.table.rows)
        old_sizes = with_capacity(self.sizes, n)
        self.sizes = adapted_sizes(self.lambdas, self.dynamic.n_active, self.k, self.table.k)
        resized = np.flatnonzero(self.sizes[:n] != old_sizes[:n])
        return np.concatenate([stale, resized])

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        arcs = self.table.arcs_of(slots)
        return arcs.where(arcs.ranks < self.sizes[slots][arcs.sources])

    def _require_full_patches(self) -> None:
        if self.dynamic.n_active <= PATCH_FACTOR * self.k:
            raise RebuildNeeded
