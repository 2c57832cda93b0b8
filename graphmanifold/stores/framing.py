"""A record is a header, the JSON form of some named values, and the bytes of their arrays. See docs/format.md."""

import json
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from graphmanifold._core.inputs.tables import listing
from graphmanifold.errors import FormatError, InputTypeError
from graphmanifold.stores.codec import ALIGNMENT, Encoder, decode

_HEADER = struct.Struct("<QQI12x")  # the bytes of the JSON, the bytes of the arrays, and the CRC-32 of both

DAMAGE = ValueError, TypeError, LookupError, AttributeError, struct.error
"""What reading a damaged record can raise."""


class Record(NamedTuple):
    """The bytes of a record, in buffers that share memory with its arrays. The first buffer is the header."""

    buffers: list[Any]
    size: int


class Seal(NamedTuple):
    """It is kept apart from a stream of records, and proves that none was lost, repeated or moved."""

    size: int = 0
    checksum: int = 0
    """The CRC-32 of all headers in order. Each header holds the checksum of its own record."""

    def after(self, records: Iterable[Record]) -> Self:
        """The seal of the stream with some more records at its end."""
        size, checksum = self
        for record in records:
            size += record.size
            checksum = zlib.crc32(record.buffers[0], checksum)
        return type(self)(size, checksum)


def encode_record(fields: Mapping[str, Any]) -> Record:
    """Raise `InputTypeError`, which names the value, if one has no stored form."""
    encode = Encoder()
    forms = {}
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
    header = _HEADER.pack(len(text), encode.size, checksum)
    return Record([header, text, *encode.buffers], len(header) + len(text) + encode.size)


def split_records(stream: np.ndarray) -> Iterator[Record]:
    """The records of a stream of bytes. Raise one of `DAMAGE` unless each is whole."""
    while len(stream):
        text_size, arrays_size, checksum = _HEADER.unpack_from(stream.data)
        size = _HEADER.size + text_size + arrays_size
        body = stream[_HEADER.size : size]
        if not text_size or size > len(stream) or zlib.crc32(body.data) != checksum:
            raise ValueError("a record fails its checksum")
        yield Record([stream[: _HEADER.size].data, body[:text_size], body[text_size:]], size)
        stream = stream[size:]


def decode_record(record: Record) -> dict[str, Any]:
    """The fields of a record that `split_records` gave. Their arrays are views of the stream."""
    _, text, arrays = record.buffers
    return {name: decode(form, arrays) for name, form in json.loads(text.tobytes()).items()}


def pieces_of(records: Iterable[Record], most: int) -> Iterator[bytes]:
    """The bytes of some records, cut into pieces of at most so many."""
    held: list[memoryview] = []
    size = 0
    for buffer in (memoryview(buffer) for record in records for buffer in record.buffers):
        while size + len(buffer) >= most:
            yield b"".join([*held, buffer[: most - size]])
            buffer = buffer[most - size :]
            held, size = [], 0
        held.append(buffer)
        size += len(buffer)
    if size:
        yield b"".join(held)


def can_be_stored(value: Any) -> bool:
    """Whether a value has a stored form."""
    try:
        Encoder()(value)
    except InputTypeError:
        return False
    return True


def dumps(value: Any) -> bytes:
    """Turn a label, a point or a dict of properties into bytes, in the file format's own encoding. It is no pickle.

    Parameters
    ----------
    value : object
        Numbers, text, times, arrays, frames, and lists, tuples or dicts of those.

    Returns
    -------
    bytes
        One record, with a checksum.

    Raises
    ------
    InputTypeError
        If the value has no stored form.

    See Also
    --------
    loads : Reads it back.

    Examples
    --------
    >>> from graphmanifold.stores import dumps, loads
    >>> loads(dumps({"age": 30, ("a", 1): None}))
    {'age': 30, ('a', 1): None}
    """
    return b"".join(encode_record({"the value": value}).buffers)


def loads(data: bytes) -> Any:
    """Read back what `dumps` wrote. It runs no code from the data.

    Parameters
    ----------
    data : bytes
        One record.

    Returns
    -------
    object
        The value.

    Raises
    ------
    FormatError
        If the data is damaged.

    Examples
    --------
    >>> from graphmanifold.stores import dumps, loads
    >>> loads(dumps((1, "a")))
    (1, 'a')
    """
    try:
        (record,) = split_records(np.frombuffer(bytearray(data), np.uint8))
        return decode_record(record)["the value"]
    except DAMAGE as error:
        raise FormatError(f"A stored value is truncated or damaged: {error}.") from error


def _culprit(field: str, value: Any) -> str:
    """The part of a field that has no stored form."""
    if not isinstance(value, pd.DataFrame):
        return field
    if not can_be_stored(value.index):
        return "the labels"
    names = [name for name, column in value.items() if not can_be_stored(column.to_frame(0))]
    return listing("property", names[:1]) if names else "the names of the properties"
