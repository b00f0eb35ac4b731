"""What `incremental` keeps of each page, in a table beside the items of a crawl that has no state."""

from collections.abc import Collection, Mapping

from getgo.backends.sql.dialect import Dialect
from getgo.backends.sql.ledger import Ledger

_TABLE = ("getgo_pages", {"book": int, "name": str}, {"note": bytes})


async def select_notes(db: Dialect, book: int, names: Collection[str]) -> dict[str, bytes]:
    keys = [(book, name) for name in names]
    found = await (await Ledger.open(db, *_TABLE)).get(keys)
    return {keys[place][1]: bytes(note) for place, (note,) in found.items()}


async def upsert_notes(db: Dialect, book: int, notes: Mapping[str, bytes]) -> None:
    await (await Ledger.open(db, *_TABLE)).put([(book, *each) for each in notes.items()])


async def delete_notes(db: Dialect, book: int) -> None:
    await db.fetch(f"DELETE FROM {_TABLE[0]} WHERE book = {book:d}", [()])
