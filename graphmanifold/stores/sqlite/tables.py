"""The tables of a file: the pieces of the stream of records, its seal, and the attachment. See docs/format.md."""

import sqlite3
from typing import Any

import numpy as np

from graphmanifold.errors import FormatError
from graphmanifold.stores.framing import DAMAGE, Record, Seal, decode_record, encode_record, pieces_of, split_records
from graphmanifold.stores.log import Commit, Contents
from graphmanifold.stores.records import FORMAT, check_format, damaged
from graphmanifold.stores.sqlite.connection import first_value

APPLICATION_ID = int.from_bytes(b"GMNF", "big")
_PIECE_BYTES = 2**20


def holds_graph(db: sqlite3.Connection, place: str) -> bool:
    """False for an empty database. Anything else that is not ours is refused."""
    owner = first_value(db, "PRAGMA application_id")
    if owner == APPLICATION_ID:
        check_format(first_value(db, "PRAGMA user_version"), place)
    elif owner or first_value(db, "SELECT count(*) FROM sqlite_master"):
        raise not_ours(place)
    return bool(owner)


def not_ours(place: str) -> FormatError:
    """The error for a file of another kind."""
    return FormatError(f"{place} is not a graphmanifold file: it holds other data. Give another path.")


def last_token(db: sqlite3.Connection) -> int | None:
    """The random number that names the last commit."""
    return first_value(db, "SELECT revision FROM pieces ORDER BY number DESC LIMIT 1")


def read_contents(db: sqlite3.Connection, place: str) -> Contents:
    """Read the whole stream, inside the caller's transaction."""
    if not holds_graph(db, place):
        raise FormatError(f"{place} is empty: it is truncated, or its graph was never committed.")
    seal = _read_seal(db, place)
    # No stream is longer than its file. Pages that are not written to take no memory.
    stream = np.empty(first_value(db, "PRAGMA page_count") * first_value(db, "PRAGMA page_size"), np.uint8)
    end = 0
    rows = db.execute("SELECT number, CAST(data AS BLOB) FROM pieces ORDER BY number")
    for expected, (number, piece) in enumerate(rows, 1):
        if number != expected or not piece or end + len(piece) > len(stream):
            raise damaged(place, f"piece {expected:,} is not in its place")
        stream[end : end + len(piece)] = np.frombuffer(piece, np.uint8)
        end += len(piece)
    return Contents(last_token(db) or 0, stream[:end], seal)


def write_commit(db: sqlite3.Connection, commit: Commit) -> None:
    """Write inside the caller's transaction. The same one brings an empty or an older file to the present format."""
    if first_value(db, "PRAGMA user_version") < FORMAT:
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT}")
        db.execute("CREATE TABLE IF NOT EXISTS pieces (number INTEGER PRIMARY KEY, revision INTEGER, data BLOB)")
        db.execute("CREATE TABLE IF NOT EXISTS seal (number INTEGER PRIMARY KEY, size INTEGER, checksum INTEGER)")
        db.execute("CREATE TABLE IF NOT EXISTS attachment (number INTEGER PRIMARY KEY, data BLOB)")
        write_attachment(db, encode_record({}))
    if commit.is_compaction:
        db.execute("DELETE FROM pieces")
    rows = ((commit.token, piece) for piece in pieces_of(commit.records, _PIECE_BYTES))
    db.executemany("INSERT INTO pieces (revision, data) VALUES (?, ?)", rows)
    db.execute("REPLACE INTO seal VALUES (1, ?, ?)", commit.seal)


def write_attachment(db: sqlite3.Connection, record: Record) -> None:
    """Replace the attachment. A file without one has an empty record, so that a lost one is noticed."""
    db.execute("DELETE FROM attachment")
    db.executemany("INSERT INTO attachment (data) VALUES (?)", zip(pieces_of([record], _PIECE_BYTES)))


def read_attachment(db: sqlite3.Connection, place: str) -> dict[str, Any] | None:
    """Read the fields of the attachment, if there is one, inside the caller's transaction."""
    if first_value(db, "PRAGMA user_version") == 1:
        return None
    try:
        data = bytearray()
        for (piece,) in db.execute("SELECT CAST(data AS BLOB) FROM attachment ORDER BY number"):
            data += piece
        (record,) = split_records(np.frombuffer(data, np.uint8))
        return decode_record(record) or None
    except DAMAGE as error:
        raise damaged(place, f"its attachment cannot be read ({error})") from error


def _read_seal(db: sqlite3.Connection, place: str) -> Seal | None:
    """Format 1 has none. There SQLite's own check of its pages shows whether rows were lost."""
    if first_value(db, "PRAGMA user_version") == 1:
        verdict = first_value(db, "PRAGMA quick_check(1)")
        if verdict != "ok":
            raise damaged(place, " ".join(verdict.split()))
        return None
    rows = db.execute("SELECT size, checksum FROM seal").fetchall()
    if len(rows) != 1:
        raise damaged(place, "its seal is missing")
    return Seal(*rows[0])
