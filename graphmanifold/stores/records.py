"""A stored graph is a stream of records: one snapshot, and then the deltas since. See docs/format.md."""

from typing import Any, NamedTuple

import numpy as np

from graphmanifold._core import Arcs
from graphmanifold._state import Delta, EdgeValues, Moved, Snapshot, Vertices
from graphmanifold._state.pairs import NO_PAIRS
from graphmanifold._state.properties import Part
from graphmanifold.errors import FormatError
from graphmanifold.stores.framing import DAMAGE, Record, Seal, decode_record, encode_record, split_records
from graphmanifold.stores.names import from_field, to_field

FORMAT = 2
"""The version of the format that is written."""

_DELTA_ARRAYS = "removed", "rewired", "sizes", "targets", "lengths"


class Stream(NamedTuple):
    """What a stream of records leads to."""

    snapshot: Snapshot
    """With a `Named` in the place of a builder or a metric function."""
    record_sizes: list[int]
    seal: Seal


def check_format(version: int, place: str) -> None:
    """Refuse a version that this release cannot read."""
    if version > FORMAT:
        raise FormatError(
            f"{place} is of format {version}, and this graphmanifold reads up to {FORMAT}. Upgrade graphmanifold."
        )
    if version < 1:
        raise damaged(place, f"there is no format {version}")


def damaged(place: str, fault: object) -> FormatError:
    """The error for a database that cannot be trusted."""
    return FormatError(f"{place} is truncated or damaged: {fault}. Restore it from a copy.")


def snapshot_record(snapshot: Snapshot) -> Record:
    """The record of a whole graph."""
    return encode_record(snapshot_fields(snapshot))


def snapshot_fields(snapshot: Snapshot) -> dict[str, Any]:
    """The fields of that record. Those that most graphs lack are left out if they are empty."""
    fields = _vertex_fields(snapshot.vertices) | {
        "offsets": snapshot.arcs.offsets,
        "targets": snapshot.arcs.targets,
        "lengths": snapshot.arcs.lengths,
        "columns": snapshot.columns,
        "metric": to_field(snapshot.metric),
        "metric_params": snapshot.metric_params,
        "builder": to_field(snapshot.builder),
        "next_id": int(snapshot.next_id),
        "revision": int(snapshot.revision),
    }
    if snapshot.edge_properties is not None:
        fields |= _edge_fields(snapshot.edge_properties)
    if len(snapshot.removed_pairs):
        fields["removed_pairs"] = snapshot.removed_pairs
    if snapshot.weight_property is not None:
        fields["weight_property"] = snapshot.weight_property
    return fields


def delta_record(delta: Delta, builder_before: Any) -> Record:
    """The record of one change. It names the builder only if that is another than before."""
    fields = {name: getattr(delta, name) for name in _DELTA_ARRAYS}
    fields["next_id"] = int(delta.next_id)
    if delta.added is not None:
        fields |= _vertex_fields(delta.added)
    if delta.edit is not None:
        fields |= {"edited": delta.edit.ids, "values": delta.edit.frame, "kind": delta.edit.kind}
    if delta.moved is not None:
        fields |= {"moved": delta.moved.ids, "moved_points": delta.moved.points}
    if delta.dropped:
        fields["dropped"] = delta.dropped
    if delta.ended is not None:
        fields["ended"] = delta.ended
    if delta.edge_edit is not None:
        fields |= _edge_fields(delta.edge_edit)
    if delta.dropped_from_edges:
        fields["dropped_from_edges"] = delta.dropped_from_edges
    if delta.builder is not builder_before:
        fields["builder"] = to_field(delta.builder)
    return encode_record(fields)


def read_stream(stream: np.ndarray, seal: Seal | None, place: str) -> Stream:
    """Check a stream of bytes against its seal, if it has one, and replay it."""
    try:
        first, *log = records = list(split_records(stream))
        found = Seal().after(records)
        if seal not in (None, found):
            raise ValueError("records are missing or out of order")
        snapshot = read_snapshot(decode_record(first))
        deltas = []
        builder = snapshot.builder
        for record in log:
            deltas.append(read_delta(decode_record(record), builder))
            builder = deltas[-1].builder
        return Stream(snapshot.after(deltas), [record.size for record in records], found)
    except DAMAGE as error:
        raise damaged(place, error) from error


def read_snapshot(fields: dict[str, Any]) -> Snapshot:
    """The graph that `snapshot_fields` gave."""
    return Snapshot(
        vertices=_read_vertices(fields),
        arcs=Arcs(fields["offsets"], fields["targets"], fields["lengths"]),
        columns=fields["columns"],
        metric=from_field(fields["metric"]),
        metric_params=fields["metric_params"],
        builder=from_field(fields["builder"]),
        next_id=fields["next_id"],
        revision=fields.get("revision", 0),  # format 1 has none
        edge_properties=_read_edge_values(fields),
        removed_pairs=fields.get("removed_pairs", NO_PAIRS),
        weight_property=fields.get("weight_property"),
    )


def read_delta(fields: dict[str, Any], builder_before: Any) -> Delta:
    """The change that `delta_record` gave."""
    return Delta(
        added=_read_vertices(fields) if "ids" in fields else None,
        **{name: fields[name] for name in _DELTA_ARRAYS},
        builder=from_field(fields["builder"]) if "builder" in fields else builder_before,
        next_id=fields["next_id"],
        edit=Part(fields["edited"], fields["values"], fields["kind"]) if "edited" in fields else None,
        moved=Moved(fields["moved"], fields["moved_points"]) if "moved" in fields else None,
        dropped=fields.get("dropped", ()),
        ended=fields.get("ended"),
        edge_edit=_read_edge_values(fields),
        dropped_from_edges=fields.get("dropped_from_edges", ()),
    )


def _edge_fields(values: EdgeValues) -> dict[str, Any]:
    return {"edges": values.pairs, "edge_values": values.frame, "edge_kind": values.kind}


def _read_edge_values(fields: dict[str, Any]) -> EdgeValues | None:
    return EdgeValues(fields["edges"], fields["edge_values"], fields["edge_kind"]) if "edges" in fields else None


def _vertex_fields(vertices: Vertices) -> dict[str, Any]:
    return {"ids": vertices.ids, "points": vertices.points, "properties": vertices.properties}


def _read_vertices(fields: dict[str, Any]) -> Vertices:
    return Vertices(fields["ids"], fields["points"], fields["properties"])
