"""`AdaptiveK` under change. λ changes only with the patch, but the mean is global and can resize any row."""

from typing import Any

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._costs import updates
from graphmanifold._search.dynamic import DynamicPoints, with_capacity
from graphmanifold.builders._updating import NearestTable, RebuildNeeded, Updater
from graphmanifold.builders.adaptive.flatness import adapted_sizes, flatness


class AdaptiveUpdater(Updater):
    worthwhile = updates.ADAPTIVE_K_BATCH

    def __init__(self, builder: Any, live: DynamicPoints, arcs: Arcs) -> None:
        self.live, self.k, self.sizes = live, int(builder.k), arcs.sizes
        self._require_full_patches()
        self.table = NearestTable(live, 3 * self.k)
        self.lambdas = flatness(live.points, np.arange(len(live), dtype=np.int32), self.table.rows)

    def update(self, added: np.ndarray, removed: np.ndarray) -> np.ndarray:
        self.live.remove(removed)
        self.live.revive(added)
        self._require_full_patches()
        changed, n = self.table.stale(added, removed), len(self.live)
        self.table.renew(changed)
        self.lambdas, old = with_capacity(self.lambdas, n), with_capacity(self.sizes, n)
        self.lambdas[removed], self.lambdas[changed] = 0, flatness(self.live.points, changed, self.table.rows)
        self.sizes = adapted_sizes(self.lambdas, self.live.living, self.k, 3 * self.k)
        return np.concatenate([changed, np.flatnonzero(self.sizes[:n] != old[:n])])

    def arcs_of(self, slots: np.ndarray) -> Arcs:
        arcs = self.table.arcs_of(slots)
        return arcs.where(arcs.ranks < self.sizes[slots][arcs.sources])

    def _require_full_patches(self) -> None:
        if self.live.living <= 3 * self.k:
            raise RebuildNeeded
