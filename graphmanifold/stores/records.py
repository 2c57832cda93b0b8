"""A stored graph is a stream of records: one snapshot, and then the deltas since. See docs/format.md."""

import json
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from graphmanifold._core import Arcs
from graphmanifold._core.inputs.tables import listing
from graphmanifold._state import Delta, Snapshot, Vertices
from graphmanifold._state.properties import Part
from graphmanifold.errors import FormatError, InputTypeError
from graphmanifold.stores.codec import ALIGNMENT, Encoder, decode

FORMAT = 1
_HEAD = struct.Struct("<QQI12x")  # the bytes of the JSON, the bytes of the arrays, and the CRC-32 of both


class Record(NamedTuple):
    buffers: list[Any]
    size: int


class Named(NamedTuple):
    """What is stored of a builder or of a metric function. It is never code."""

    name: str
    is_builtin: bool
    params: dict[str, Any]
    """Those that can be stored."""
    inner: dict[str, Any]
    """The parameters that are builders themselves, each as the fields of a `Named`."""


def check_format(version: int, place: str) -> None:
    if version > FORMAT:
        raise FormatError(
            f"{place} is of format {version}, and this graphmanifold reads up to {FORMAT}. Upgrade graphmanifold."
        )


def describe(thing: Any) -> Named:
    """The name and parameters of a builder or a function."""
    params = thing.get_params(deep=False) if hasattr(thing, "get_params") else {}
    name = getattr(thing, "__name__", type(thing).__name__)
    is_builtin = type(thing).__module__.startswith("graphmanifold.builders.")
    inner = {key: tuple(describe(value)) for key, value in params.items() if hasattr(value, "build")}
    # A user's builder is passed to `open`, and brings the rest. Of a built-in one, nothing may be left out.
    kept = {key: value for key, value in params.items() if key not in inner and (is_builtin or not _fault(value))}
    return Named(name, is_builtin, kept, inner)


def is_same(one: Any, other: Any) -> bool:
    """Whether two values that can be stored are equal, arrays and all."""
    if pd.api.types.is_number(one) and pd.api.types.is_number(other) and one == other:
        return True
    return b"".join(_record({"builder": one}).buffers) == b"".join(_record({"builder": other}).buffers)


def snapshot_record(snapshot: Snapshot) -> Record:
    arcs, metric = snapshot.arcs, snapshot.metric
    return _record(
        _vertex_fields(snapshot.vertices)
        | {"offsets": arcs.offsets, "targets": arcs.targets, "lengths": arcs.lengths, "columns": snapshot.columns}
        | {"metric": tuple(describe(metric)) if callable(metric) else metric, "metric_params": snapshot.metric_params}
        | {"builder": _builder_field(snapshot.builder), "next_id": int(snapshot.next_id)}
    )


def delta_record(delta: Delta, builder_before: Any) -> Record:
    fields = {name: getattr(delta, name) for name in ("removed", "rewired", "sizes", "targets", "lengths")}
    fields["next_id"] = int(delta.next_id)
    if delta.added is not None:
        fields |= _vertex_fields(delta.added)
    if delta.edit is not None:
        fields |= {"edited": delta.edit.ids, "values": delta.edit.frame, "kind": delta.edit.kind}
    if delta.builder is not builder_before:
        fields["builder"] = _builder_field(delta.builder)
    return _record(fields)


def pieces_of(records: Iterable[Record], most: int) -> Iterator[bytes]:
    """The stream, cut into pieces of at most so many bytes."""
    held, size = list[memoryview](), 0
    for buffer in (memoryview(buffer) for record in records for buffer in record.buffers):
        while size + len(buffer) >= most:
            yield b"".join([*held, buffer[: most - size]])
            buffer, held, size = buffer[most - size :], [], 0
        held.append(buffer)
        size += len(buffer)
    if size:
        yield b"".join(held)


def read_stream(stream: np.ndarray, place: str) -> tuple[Snapshot, list[int]]:
    """The graph that a stream of bytes leads to, with `Named` in the place of code, and the size of each record."""
    try:
        (first, *others), sizes = zip(*_read_records(stream), strict=True)
        arcs, metric = Arcs(first["offsets"], first["targets"], first["lengths"]), first["metric"]
        metric = metric if isinstance(metric, str) else Named(*metric)
        builder, deltas = first["builder"] and Named(*first["builder"]), []
        kept = first["columns"], metric, first["metric_params"], builder, first["next_id"]
        snapshot = Snapshot(_vertices(first), arcs, *kept)
        for fields in others:
            builder = (fields["builder"] and Named(*fields["builder"])) if "builder" in fields else builder
            edit = Part(fields["edited"], fields["values"], fields["kind"]) if "edited" in fields else None
            arrays = [fields[name] for name in ("removed", "rewired", "sizes", "targets", "lengths")]
            added = _vertices(fields) if "ids" in fields else None
            deltas.append(Delta(added, *arrays, builder, fields["next_id"], edit))  # type: ignore[call-arg]
        snapshot = snapshot.after(deltas) if deltas else snapshot
        _check_bounds(snapshot)
    except (ValueError, TypeError, LookupError, AttributeError, struct.error) as error:
        raise FormatError(f"{place} is truncated or damaged: {error}. Restore it from a copy.") from error
    return snapshot, list(sizes)


def _vertex_fields(vertices: Vertices) -> dict[str, Any]:
    return {"ids": vertices.ids, "points": vertices.points, "properties": vertices.properties}


def _vertices(fields: dict[str, Any]) -> Vertices:
    return Vertices(fields["ids"], fields["points"], fields["properties"])


def _builder_field(builder: Any) -> tuple[Any, ...] | None:
    return None if builder is None else tuple(describe(builder))


def _record(fields: dict[str, Any]) -> Record:
    encode, forms = Encoder(), {}
    for name, value in fields.items():
        try:
            forms[name] = encode(value)
        except InputTypeError as error:
            raise InputTypeError(f"In {_culprit(name, value)}, {error}") from None
    text = json.dumps(forms, separators=(",", ":")).encode()
    text += b" " * (-len(text) % ALIGNMENT)
    checksum = zlib.crc32(text)
    for buffer in encode.buffers:
        checksum = zlib.crc32(buffer, checksum)
    head = _HEAD.pack(len(text), encode.size, checksum)
    return Record([head, text, *encode.buffers], len(head) + len(text) + encode.size)


def _fault(value: Any) -> InputTypeError | None:
    try:
        Encoder()(value)
    except InputTypeError as error:
        return error
    return None


def _culprit(field: str, value: Any) -> str:
    if not isinstance(value, pd.DataFrame):
        return field
    if _fault(value.index):
        return "the labels"
    names = [name for name, column in value.items() if _fault(column.to_frame(0))]
    return listing("property", names[:1]) if names else "the names of the properties"


def _read_records(stream: np.ndarray) -> Iterator[tuple[dict[str, Any], int]]:
    while len(stream):
        n_text, n_arrays, checksum = _HEAD.unpack_from(stream.data)
        size = _HEAD.size + n_text + n_arrays
        body, stream = stream[_HEAD.size : size], stream[size:]
        if not n_text or len(body) != n_text + n_arrays or zlib.crc32(body.data) != checksum:
            raise ValueError("a record fails its checksum")
        yield {name: decode(form, body[n_text:]) for name, form in json.loads(body[:n_text].tobytes()).items()}, size


def _check_bounds(snapshot: Snapshot) -> None:
    """Kernels trust every row that they are given."""
    vertices, arcs, n = snapshot.vertices, snapshot.arcs, len(snapshot.vertices)
    points = vertices.points
    if sparse.issparse(points):
        points.check_format()  # type: ignore[union-attr]
    shapes = arcs.n_rows, len(vertices.properties), n if points is None else points.shape[0]
    ends = arcs.offsets[0], arcs.offsets[-1], len(arcs.lengths)
    if shapes != (n, n, n) or ends != (0, len(arcs), len(arcs)) or arcs.sizes.min(initial=0) < 0:
        raise ValueError("its arrays differ in length")
    if len(arcs) and arcs.targets.view(np.uint32).max() >= n:
        raise ValueError("an arc leads to no vertex")
