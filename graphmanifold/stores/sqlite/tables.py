"""The tables of a file: the pieces of the stream of records, its seal, and the attachment. See docs/format.md."""

import sqlite3
from typing import Any

import numpy as np

from graphmanifold.errors import FormatError
from graphmanifold.stores.framing import DAMAGE, Record, decode_record, encode_record, pieces_of, split_records
from graphmanifold.stores.log import Commit, Contents, Head, Tail
from graphmanifold.stores.records import FORMAT, check_format, damaged
from graphmanifold.stores.sqlite.connection import first_value

APPLICATION_ID = int.from_bytes(b"GMNF", "big")
PIECE_BYTES = 2**20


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
    head = _read_head(db, place)
    if head is None:
        _check_pages(db, place)
    first = 1 if head is None else head.snapshot_start
    # No stream is longer than its file. Pages that are not written to take no memory.
    stream = np.empty(first_value(db, "PRAGMA page_count") * first_value(db, "PRAGMA page_size"), np.uint8)
    end = 0
    tokens = []
    rows = db.execute("SELECT number, revision, CAST(data AS BLOB) FROM pieces WHERE number >= ? ORDER BY 1", [first])
    for expected, (number, token, piece) in enumerate(rows, first):
        if number != expected or not piece or end + len(piece) > len(stream):
            raise damaged(place, f"piece {expected:,} is not in its place")
        stream[end : end + len(piece)] = np.frombuffer(piece, np.uint8)
        end += len(piece)
        tokens.append(token)
    return Contents(range(first, first + len(tokens)), tokens, stream[:end], head)


def read_tail(db: sqlite3.Connection, place: str, number: int) -> Tail:
    """Read what follows a piece, inside the caller's transaction. Each statement is a search of the primary key."""
    head = _read_head(db, place)
    (token_before,) = db.execute("SELECT revision FROM pieces WHERE number = ?", [number]).fetchone() or [None]
    last_number = first_value(db, "SELECT max(number) FROM pieces") or 0
    between = "SELECT number, CAST(data AS BLOB) FROM pieces WHERE number >= ? AND number < ? ORDER BY number"
    pieces: list[tuple[int, bytes]] = []
    start = number + 1
    if head is not None and start < head.log_start:
        pieces += db.execute(between, [start, head.snapshot_start])
        start = head.log_start
    pieces += db.execute(between, [start, last_number + 1])
    return Tail(token_before, pieces, last_number, last_token(db), head)


def clear(db: sqlite3.Connection) -> None:
    """Make room for a new graph, inside the caller's transaction."""
    _migrate(db)
    db.execute("DELETE FROM pieces")


def write_commit(db: sqlite3.Connection, commit: Commit) -> None:
    """Write inside the caller's transaction. The same one brings an older file to the present format."""
    _migrate(db)
    if commit.delete_before is not None:
        db.execute("DELETE FROM pieces WHERE number < ?", [commit.delete_before])
    rows = ((number, commit.token, piece) for number, piece in commit.pieces)
    db.executemany("INSERT INTO pieces VALUES (?, ?, ?)", rows)
    db.execute("REPLACE INTO seal VALUES (1, ?, ?, ?, ?, ?)", commit.head)


def write_attachment(db: sqlite3.Connection, record: Record) -> None:
    """Replace the attachment. A file without one has an empty record, so that a lost one is noticed."""
    db.execute("DELETE FROM attachment")
    db.executemany("INSERT INTO attachment (data) VALUES (?)", zip(pieces_of([record], PIECE_BYTES)))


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


def _migrate(db: sqlite3.Connection) -> None:
    """Add what an empty file, or one of format 1, lacks."""
    if first_value(db, "PRAGMA user_version") < FORMAT:
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT}")
        db.execute("CREATE TABLE IF NOT EXISTS pieces (number INTEGER PRIMARY KEY, revision INTEGER, data BLOB)")
        fields = ", ".join(f"{name} INTEGER" for name in Head._fields)
        db.execute(f"CREATE TABLE IF NOT EXISTS seal (number INTEGER PRIMARY KEY, {fields})")
        db.execute("CREATE TABLE IF NOT EXISTS attachment (number INTEGER PRIMARY KEY, data BLOB)")
        write_attachment(db, encode_record({}))


def _read_head(db: sqlite3.Connection, place: str) -> Head | None:
    """Format 1 has none."""
    if not holds_graph(db, place):
        raise FormatError(f"{place} is empty: it is truncated, or its graph was never committed.")
    if first_value(db, "PRAGMA user_version") == 1:
        return None
    rows = db.execute(f"SELECT {', '.join(Head._fields)} FROM seal").fetchall()
    if len(rows) != 1 or not all(isinstance(value, int) for value in rows[0]):
        raise damaged(place, "its seal is missing")
    return Head(*rows[0])


def _check_pages(db: sqlite3.Connection, place: str) -> None:
    """Without a seal, SQLite's own check of its pages shows whether rows were lost."""
    verdict = first_value(db, "PRAGMA quick_check(1)")
    if verdict != "ok":
        raise damaged(place, " ".join(verdict.split()))
