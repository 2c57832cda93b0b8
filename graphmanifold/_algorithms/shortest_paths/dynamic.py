"""Tables of geodesics that follow a graph: they compare it with the one they hold, and repair what differs."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmanifold._algorithms.shortest_paths.lanes import adjacency
from graphmanifold._algorithms.shortest_paths.repair import add_edges, remove_edges, repair_row
from graphmanifold._algorithms.shortest_paths.table import shortest_paths
from graphmanifold._core.difference import Edges, edges_only_in, positions_in
from graphmanifold._runtime.jit import index, kernel
from graphmanifold._runtime.memory import fits
from graphmanifold._runtime.threads import run_chunks


class _Graph(NamedTuple):
    ids: np.ndarray
    edges: sparse.csr_array
    sources: np.ndarray | None


class _Difference(NamedTuple):
    was: np.ndarray
    """For each new row, its old one, or −1."""
    now: np.ndarray
    """For each old row, its new one, or −1."""
    added: Edges
    removed: Edges
    """In new rows, and in old rows."""


class DynamicTable(ABC):
    """While a repair runs the table holds no graph, so after an interrupt it is computed afresh."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._graph: _Graph | None = None
        self.values = np.empty((0, 0))

    def follow(self, ids: np.ndarray, edges: sparse.csr_array, sources: np.ndarray | None = None) -> None:
        """Become the table of a graph, whose ids rise. `sources` are rows."""
        old, new = self._graph, _Graph(ids, edges, sources)
        if old is not None and old.edges is edges and np.array_equal(np.asarray(old.sources), np.asarray(sources)):
            return
        self._graph = None
        difference = None if old is None or not self.values.flags.writeable else _difference(old, new)
        if old is None or difference is None or not self._repair(old, new, difference):
            self.forget()
            self._compute(new)
        self._graph = new

    @abstractmethod
    def _compute(self, graph: _Graph) -> None: ...

    @abstractmethod
    def _repair(self, old: _Graph, new: _Graph, difference: _Difference) -> bool:
        """Return False, perhaps half way, where starting again is cheaper."""

    @abstractmethod
    def copy(self) -> np.ndarray:
        """The table, in row order."""


def _difference(old: _Graph, new: _Graph) -> _Difference | None:
    """None if so much differs that a repair cannot pay."""
    was, now = positions_in(new.ids, old.ids), positions_in(old.ids, new.ids)
    added, removed = edges_only_in(new.edges, old.edges, was), edges_only_in(old.edges, new.edges, now)
    return _Difference(was, now, added, removed) if len(added.u) + len(removed.u) <= new.edges.nnz / 24 + 64 else None


class AllPairs(DynamicTable):
    """Vertex i has the row and the column `slots[i]`. Freed slots are used again, and hold zeros meanwhile."""

    slots: np.ndarray

    def _compute(self, graph: _Graph) -> None:
        n = len(graph.ids)
        spare = n // 32 + 16
        self.values, self.slots = shortest_paths(graph.edges, room=(spare, spare)), np.arange(n)

    def _repair(self, old: _Graph, new: _Graph, difference: _Difference) -> bool:
        """New edges first, so that the graph does not fall apart in between, and fewer paths use the old ones."""
        (was, now, added, removed), size = difference, len(self.values)
        born, living = np.flatnonzero(was < 0), self.slots
        if 2 * len(new.ids) + 64 < size:
            return False
        if len(living) + len(born) > size:
            larger = len(living) + len(born) + size // 16
            if not fits(8.0 * larger**2):
                return False
            self.values = np.pad(self.values, (0, larger - size))
        is_free = np.ones(len(self.values), bool)
        is_free[living] = False
        slots = np.append(living, 0)[was]
        slots[born] = fresh = np.flatnonzero(is_free)[: len(born)]
        everyone = np.concatenate([living, fresh])
        self.values[np.ix_(fresh, everyone)] = self.values[np.ix_(everyone, fresh)] = np.inf
        self.values[fresh, fresh] = 0
        order = np.argsort(added.lengths, kind="stable")
        if not add_edges(self.values, slots[added.u[order]], slots[added.v[order]], added.lengths[order]):
            return False
        gone = living[now < 0]
        if not remove_edges(
            self.values, slots, adjacency(new.edges), living[removed.u], living[removed.v], removed.lengths
        ):
            return False
        self.values[gone], self.values[:, gone], self.slots = 0, 0, slots
        return True

    def copy(self) -> np.ndarray:
        out = np.empty((len(self.slots), len(self.slots)))
        run_chunks(lambda a, b: _gather(self.values, self.slots[a:b], self.slots, out[a:b]), len(out), 2**21 / len(out))
        return out


class FromSources(DynamicTable):
    """One row for each source, in row order. Moving it costs less than looking for what to repair in it."""

    def _compute(self, graph: _Graph) -> None:
        self.values = shortest_paths(graph.edges, graph.sources)

    def _repair(self, old: _Graph, new: _Graph, difference: _Difference) -> bool:
        assert old.sources is not None and new.sources is not None
        was, now, added, removed = difference
        row_of = {source: row for row, source in enumerate(now[old.sources].tolist())}
        rows = np.array([row_of.get(source, -1) for source in new.sources.tolist()])
        if 2 * np.count_nonzero(rows < 0) > len(rows) or not fits(8.0 * len(rows) * len(was)):
            return False
        values, graph, sources = np.empty((len(rows), len(was))), adjacency(new.edges), new.sources
        ends = np.concatenate([added.u, added.v]).astype(np.int32)

        def work(start: int, stop: int) -> None:
            for i in range(start, stop):
                before = self.values[rows[i]] if rows[i] >= 0 else np.full(len(now), np.inf)
                repair_row(graph, int(sources[i]), before, was, now, removed, ends, values[i])

        run_chunks(work, len(rows), 2**18 / len(was), "Repairing shortest paths")
        self.values = values
        return True

    def copy(self) -> np.ndarray:
        return self.values.copy()


@kernel
def _gather(table: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for i, slot in enumerate(rows):
        row, target = table[slot], out[i]
        for j in range(len(columns)):
            target[j] = row[index(columns[j])]
