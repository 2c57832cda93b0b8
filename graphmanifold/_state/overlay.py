"""Reading a few vertices from a snapshot under an overlay of deltas, at a cost that does not grow with the graph."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphmanifold._core.difference import positions_in
from graphmanifold._state.delta import Delta
from graphmanifold._state.labels import joined_labels
from graphmanifold._state.snapshot import Snapshot
from graphmanifold._state.vertices import stack_points


class ArcList(NamedTuple):
    """Arcs in any order, with ids at their ends."""

    sources: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray


def joined_arcs(lists: Sequence[ArcList]) -> ArcList:
    """One list of the arcs of several."""
    return ArcList(*map(np.concatenate, zip(*lists, strict=True)))


class Overlay(NamedTuple):
    """A snapshot, and the deltas since. The methods take ids of vertices that are alive after the last delta."""

    base: Snapshot
    pending: tuple[Delta, ...]

    def arcs_from(self, ids: np.ndarray) -> ArcList:
        """The arcs out of some rising ids."""
        base, pending = self
        is_in_base = np.ones(len(ids), bool)
        lists = []
        for number, wanted, rows in _last_entries([delta.rewired for delta in pending], ids):
            delta = pending[number]
            sizes = delta.sizes[rows]
            places = _spans(np.cumsum(delta.sizes)[rows], sizes)
            lists.append(ArcList(np.repeat(ids[wanted], sizes), delta.targets[places], delta.lengths[places]))
            is_in_base[wanted] = False
        rows = np.searchsorted(base.ids, ids[is_in_base])
        stops = base.arcs.offsets[rows + 1]
        sizes = stops - base.arcs.offsets[rows]
        places = _spans(stops, sizes)
        targets = base.ids[base.arcs.targets[places]]
        lists.append(ArcList(np.repeat(ids[is_in_base], sizes), targets, base.arcs.lengths[places]))
        return joined_arcs(lists)

    def edges_at(self, id: int) -> tuple[np.ndarray, np.ndarray]:
        """The rising ids at the other end of one vertex's edges, and their lengths."""
        base, pending = self
        edges = base.arcs.undirected
        row = int(np.searchsorted(base.ids, id))
        span = slice(*edges.indptr[row : row + 2]) if row < len(base.ids) else slice(0)
        rows = edges.indices[span]
        lengths = edges.data[span]
        if not pending:
            return base.ids[rows], lengths
        rewired = _joined(pending, "rewired")
        # An old arc stands unless its source was rewired.
        here = np.full(len(rows), row)
        stands = base.arcs.has(rows, here) & ~np.isin(base.ids[rows], rewired)
        if id not in rewired:
            stands |= base.arcs.has(here, rows)
        new_ends, new_lengths = _pending_edges_at(id, pending, rewired)
        ends, first = np.unique(np.concatenate([base.ids[rows[stands]], new_ends]), return_index=True)
        lengths = np.concatenate([lengths[stands], new_lengths])[first]
        is_alive = ~np.isin(ends, _joined(pending, "removed"))
        return ends[is_alive], lengths[is_alive]

    def points_of(self, ids: np.ndarray) -> Any:
        """The points of some rising ids."""
        blocks: list[Any] = [self.base.vertices]
        blocks += [block for delta in self.pending for block in (delta.added, delta.moved) if block is not None]
        old = np.flatnonzero(ids < self.base.next_id)
        pool = [blocks[0].points[np.searchsorted(self.base.ids, ids[old])]]
        owners = [old]
        for number, wanted, rows in _last_entries([block.ids for block in blocks[1:]], ids):
            pool.append(blocks[number + 1].points[rows])
            owners.append(wanted)
        latest = np.zeros(len(ids), np.int64)
        np.maximum.at(latest, np.concatenate(owners), np.arange(sum(map(len, owners))))
        return stack_points(pool)[latest]

    def labels_of(self, ids: np.ndarray) -> pd.Index:
        """The labels of some distinct ids, in their order."""
        order = np.argsort(ids, kind="stable")
        rising = ids[order]
        labels = self.base.labels[np.searchsorted(self.base.ids, rising[rising < self.base.next_id])]
        if len(labels) < len(ids):
            batches = [delta.added for delta in self.pending if delta.added is not None]
            entries = _last_entries([batch.ids for batch in batches], rising)
            labels = joined_labels([labels, *(batches[number].properties.index[rows] for number, _, rows in entries)])
        return labels[np.argsort(order, kind="stable")]


def _last_entries(lists: Sequence[np.ndarray], ids: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Find the last of some lists that holds each of some rising ids.

    For each list that is the last for some, yield its number, and their positions in `ids` and in the list.
    """
    if not lists:
        return
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    starts = np.cumsum(sizes) - sizes
    positions = positions_in(np.concatenate(lists), ids)
    hits = np.flatnonzero(positions >= 0)
    last = np.full(len(ids), -1)
    np.maximum.at(last, positions[hits], hits)
    entries = np.sort(last[last >= 0])
    numbers, firsts = np.unique(np.searchsorted(starts, entries, "right") - 1, return_index=True)
    for number, own in zip(numbers.tolist(), np.split(entries, firsts)[1:], strict=True):
        yield number, positions[own], own - starts[number]


def _spans(stops: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The positions in some ranges, one range after the other."""
    return np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)


def _joined(deltas: tuple[Delta, ...], name: str) -> np.ndarray:
    return np.concatenate([getattr(delta, name) for delta in deltas])


def _pending_edges_at(id: int, pending: tuple[Delta, ...], rewired: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The other end and the length of each arc of the overlay that touches `id` and is in its source's last list."""
    targets = _joined(pending, "targets")
    list_of_arc = np.repeat(np.arange(len(rewired)), _joined(pending, "sizes"))
    sources = rewired[list_of_arc]
    touching = np.flatnonzero((targets == id) | (sources == id))
    lists = np.flatnonzero(np.isin(rewired, sources[touching]))
    last_list = dict(zip(rewired[lists].tolist(), lists.tolist(), strict=True))
    touching = touching[np.isin(list_of_arc[touching], list(last_list.values()))]
    ends = np.where(sources[touching] == id, targets[touching], sources[touching])
    return ends, _joined(pending, "lengths")[touching]
