"""The baseline of each crawl, in a table beside its items."""

from getgo.backends.sql.dialect import Dialect
from getgo.backends.sql.ledger import Ledger

_TABLE = ("getgo_baselines", {"crawl": str}, {"baseline": str})


async def select_baseline(db: Dialect, crawl: str) -> bytes | None:
    if await db.describe(_TABLE[0]) is None:
        return None
    found = await (await Ledger.open(db, *_TABLE)).get([(crawl,)])
    return str(found[0][0]).encode() if found else None


async def upsert_baseline(db: Dialect, crawl: str, data: bytes) -> None:
    await (await Ledger.open(db, *_TABLE)).put([(crawl, data.decode())])
