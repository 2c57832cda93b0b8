"""Tables of geodesics that follow a graph as it changes.

A table is told of no change. It remembers the graph that it is true for, and when it is asked for another, it compares
the two by their ids. If few edges differ, it repairs the distances that those edges touch: `repair_all_pairs` and
`repair_single_source` say how. Otherwise, or if the repair turns out long, it is computed afresh. So many changes
between two uses cost one repair, and a rollback needs no care.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.shortest_paths.repair_all_pairs import add_edges, remove_edges
from graphmanifold._algorithms.shortest_paths.repair_single_source import Difference, repair_distances
from graphmanifold._algorithms.shortest_paths.table import shortest_paths
from graphmanifold._core.csr import CSR
from graphmanifold._core.difference import Edges, edges_only_in, positions_in
from graphmanifold._costs.shortest_paths import most_changed_edges, most_new_sources
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.memory import fits
from graphmanifold._runtime.threads import run_chunks

_COPIED_PER_TASK = 2**21
_REPAIRED_PER_TASK = 2**18
"""The entries of a table in one task on a thread."""


class _Graph(NamedTuple):
    """What a table is true for."""

    ids: np.ndarray
    edges: sparse.csr_array
    sources: np.ndarray | None


class DynamicTable(ABC):
    """Distances in `values`, which `follow` keeps true."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Free the table."""
        self._graph: _Graph | None = None
        self.values = np.empty((0, 0))

    def follow(self, ids: np.ndarray, edges: sparse.csr_array, sources: np.ndarray | None = None) -> None:
        """Become the table of a graph, whose ids rise. `sources` are rows."""
        old = self._graph
        new = _Graph(ids, edges, sources)
        if old is not None and old.edges is edges and np.array_equal(np.asarray(old.sources), np.asarray(sources)):
            return
        self._graph = None  # a half-repaired table is true for no graph, so after an interrupt it is computed afresh
        if old is None or not self._try_repair(old, new):
            self.forget()
            self._compute(new)
        self._graph = new

    def _try_repair(self, old: _Graph, new: _Graph) -> bool:
        """Compare two graphs, and repair the table if they differ little. Return whether it is repaired."""
        if not self.values.flags.writeable:  # as when joblib maps a pickled table into memory
            return False
        old_rows = positions_in(new.ids, old.ids)
        new_rows = positions_in(old.ids, new.ids)
        added = edges_only_in(new.edges, old.edges, old_rows)
        removed = edges_only_in(old.edges, new.edges, new_rows)
        if len(added.u) + len(removed.u) > most_changed_edges(new.edges.nnz):
            return False
        return self._repair(old, new, Difference(old_rows, new_rows, added, removed))

    @abstractmethod
    def _compute(self, graph: _Graph) -> None:
        """Compute the table afresh."""

    @abstractmethod
    def _repair(self, old: _Graph, new: _Graph, difference: Difference) -> bool:
        """Repair the table. Return False, perhaps half way, where starting again is cheaper."""

    @abstractmethod
    def copy(self) -> np.ndarray:
        """The table, in row order."""


class AllPairs(DynamicTable):
    """The distances between all vertices, repaired in place.

    The vertex of row i has the row and the column `slots[i]` of the table, and keeps them while others come and go. A
    free slot holds zeros, until a new vertex takes it.
    """

    slots: np.ndarray

    def _compute(self, graph: _Graph) -> None:
        n = len(graph.ids)
        self.values = shortest_paths(graph.edges, spare=n // 32 + 16)  # so that the first inserts copy nothing
        self.slots = np.arange(n)

    def _repair(self, old: _Graph, new: _Graph, difference: Difference) -> bool:
        """New vertices start isolated. Then edges are added, then removed, and then deleted vertices free their slots.

        With the new edges first, the graph does not fall apart in between, and fewer paths use the removed ones.
        """
        old_slots = self.slots
        is_new = difference.old_rows < 0
        n_new = int(np.count_nonzero(is_new))
        is_mostly_free = len(self.values) > 2 * len(new.ids) + 64
        if is_mostly_free or not self._reserve(len(old_slots) + n_new):
            return False
        slots = np.empty(len(new.ids), old_slots.dtype)
        slots[~is_new] = old_slots[difference.old_rows[~is_new]]
        slots[is_new] = self._add_isolated(n_new)

        if not add_edges(self.values, _between_slots(difference.added, slots)):
            return False
        removed = _between_slots(difference.removed, old_slots)
        if not remove_edges(self.values, removed, CSR.from_scipy(new.edges), slots):
            return False

        freed = old_slots[difference.new_rows < 0]
        self.values[freed] = 0
        self.values[:, freed] = 0
        self.slots = slots
        return True

    def _reserve(self, n_slots: int) -> bool:
        """Make room for this many slots, and return whether memory allowed it."""
        size = len(self.values)
        if n_slots > size:
            larger = n_slots + size // 16  # so that a growing table is seldom copied
            if not fits(8.0 * larger**2):
                return False
            self.values = np.pad(self.values, (0, larger - size))
        return True

    def _add_isolated(self, count: int) -> np.ndarray:
        """Give free slots to some vertices without edges, and return those slots."""
        is_free = np.ones(len(self.values), bool)
        is_free[self.slots] = False
        taken = np.flatnonzero(is_free)[:count]
        in_use = np.concatenate([self.slots, taken])
        self.values[np.ix_(taken, in_use)] = np.inf
        self.values[np.ix_(in_use, taken)] = np.inf
        self.values[taken, taken] = 0
        return taken

    def copy(self) -> np.ndarray:
        n = len(self.slots)
        out = np.empty((n, n))

        def work(start: int, stop: int) -> None:
            _gather(self.values, self.slots[start:stop], self.slots, out[start:stop])

        run_chunks(work, n, _COPIED_PER_TASK / n)
        return out


class FromSources(DynamicTable):
    """The distances from some sources, with one row for each, to all vertices in row order.

    It has no slots: moving the entries of a row costs less than looking for what to repair in it. A table that keeps
    its shape and the order of its sources, as under a sliding window, is repaired in place.
    """

    def _compute(self, graph: _Graph) -> None:
        self.values = shortest_paths(graph.edges, graph.sources)

    def _repair(self, old: _Graph, new: _Graph, difference: Difference) -> bool:
        assert old.sources is not None and new.sources is not None
        n = len(new.ids)
        sources = new.sources.tolist()
        old_places = {source: place for place, source in enumerate(difference.new_rows[old.sources].tolist())}
        places = np.array([old_places.get(source, -1) for source in sources])
        is_new = places < 0
        keeps_its_place = places == np.arange(len(places))
        is_in_place = self.values.shape == (len(sources), n) and np.all(is_new | keeps_its_place)
        if is_new.sum() > most_new_sources(len(sources)) or not (is_in_place or fits(8.0 * len(sources) * n)):
            return False
        graph = CSR.from_scipy(new.edges)
        unknown = np.full(len(old.ids), np.inf)
        values = self.values if is_in_place else np.empty((len(sources), n))

        def work(start: int, stop: int) -> None:
            for i in range(start, stop):
                before = unknown if is_new[i] else self.values[places[i]]
                repair_distances(graph, sources[i], difference, before.copy() if is_in_place else before, values[i])

        run_chunks(work, len(sources), _REPAIRED_PER_TASK / n, "Repairing shortest paths")
        self.values = values
        return True

    def copy(self) -> np.ndarray:
        return self.values.copy()


def _between_slots(edges: Edges, slots: np.ndarray) -> Edges:
    """The same edges, with slots in place of rows."""
    return Edges(slots[edges.u], slots[edges.v], edges.lengths)


@kernel
def _gather(table: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Write ``table[np.ix_(rows, columns)]`` into `out`."""
    for i, slot in enumerate(rows):
        row = table[slot]
        target = out[i]
        for j in range(len(columns)):
            target[j] = row[index(columns[j])]
