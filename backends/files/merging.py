"""Makes one row of the items that share a key, as a database does, in memory that does not grow."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from hashlib import blake2b
from pathlib import Path
from typing import IO, Any

import msgspec

from getgo.items.encode import to_json
from getgo.items.shape import Shape, fields_of

_LABEL = 32
_NULL = msgspec.Raw(b"null")
_decode = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

_SHARED = """
CREATE TABLE shared AS
    SELECT key, min(place) AS first, group_concat(place) AS places
    FROM lines GROUP BY key HAVING count(*) > 1;
CREATE INDEX by_key ON shared (key)"""
_IN_ORDER = (
    "SELECT place, CASE WHEN place = first THEN places END FROM lines JOIN shared USING (key) ORDER BY place"
)


def label(item: Any, shape: Shape) -> bytes:
    """What starts a keyed item's line in the journal: a digest of its key, the fields to keep, a tab."""
    fields = fields_of(item)
    key = [each.normalize() if type(each := fields.get(name)) is Decimal else each for name in shape.key]
    if None in key:
        return b""
    kept = [name for name in shape.keep if fields.get(name) is None]
    digest = blake2b(to_json([shape.key, key]), digest_size=_LABEL // 2).hexdigest()
    return b"%b%b\t" % (digest.encode(), msgspec.json.encode(kept) if kept else b"")


def merge(journal: Path, target: Path) -> int:
    """Write the lines without labels, each key once and where it came first.

    Returns in how many rows one item's value took the place of another's.
    """
    clashes = 0
    # A database with no name is a temporary file, once it has outgrown its cache.
    with closing(sqlite3.connect("")) as db, journal.open("rb") as parts, target.open("wb") as merged:
        db.execute("CREATE TABLE lines (key BLOB, place INTEGER)")
        labelled = ((line[:_LABEL], place) for place, line in _lines(journal) if line[:1] != b"{")
        db.executemany("INSERT INTO lines VALUES (?, ?)", labelled)
        db.executescript(_SHARED)
        sharing = db.execute(_IN_ORDER)
        next_shared, places = next(sharing, (-1, None))
        for place, line in _lines(journal):
            if place != next_shared:
                merged.write(line if line[:1] == b"{" else line.partition(b"\t")[2])
                continue
            if places:
                row, clashed = _row(parts, sorted(map(int, places.split(","))))
                merged.write(msgspec.json.encode(row) + b"\n")
                clashes += clashed
            next_shared, places = next(sharing, (-1, None))
    return clashes


def _lines(journal: Path) -> Iterator[tuple[int, bytes]]:
    place = 0
    with journal.open("rb") as lines:
        for line in lines:
            yield place, line
            place += len(line)


def _row(journal: IO[bytes], places: list[int]) -> tuple[dict[str, msgspec.Raw], bool]:
    row: dict[str, msgspec.Raw] = {}
    clashed = False
    for place in places:
        journal.seek(place)
        head, _, line = journal.readline().partition(b"\t")
        kept = msgspec.json.decode(head[_LABEL:] or b"[]")
        for name, value in _decode(line).items():
            if name not in kept or name not in row:
                clashed |= row.get(name, _NULL) not in (_NULL, value)
                row[name] = value
    return row, clashed
