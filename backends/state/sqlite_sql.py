"""The schema of the SQLite store, and the statements and clauses that it builds on."""

from getgo.backends.state.records import DEEP, DONE, FAILED, FORMAT, LEASED, READY, SUSPECT

PRAGMAS = """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -32000; PRAGMA wal_autocheckpoint = 10000"""
NOTES = "CREATE TABLE IF NOT EXISTS getgo_notes (crawl INTEGER, name TEXT, value BLOB, UNIQUE (crawl, name))"
# The body of a redirect's target is the key of its adopter.
SCHEMA = f"""
CREATE TABLE getgo_tasks (
    crawl INTEGER, key BLOB, host TEXT, place BLOB, depth INTEGER, state INTEGER, body BLOB,
    strikes INTEGER DEFAULT 0, failure BLOB, UNIQUE (crawl, key));
CREATE INDEX getgo_ready ON getgo_tasks (crawl, host, place) WHERE state = {READY};
CREATE INDEX getgo_aside ON getgo_tasks (crawl, state, strikes) WHERE state NOT IN ({DONE}, {READY});
CREATE TABLE getgo_heads (crawl INTEGER, host TEXT, place BLOB, PRIMARY KEY (crawl, host)) WITHOUT ROWID;
CREATE INDEX getgo_heads_in_order ON getgo_heads (crawl, place);
CREATE TABLE getgo_counts (crawl INTEGER, name TEXT, amount INTEGER, PRIMARY KEY (crawl, name)) WITHOUT ROWID;
INSERT INTO getgo_notes VALUES (0, 'format', CAST('{FORMAT}' AS BLOB))"""

# SQLite uses a partial index only if the query repeats its condition.
ASIDE = f"crawl = :crawl AND state NOT IN ({DONE}, {READY}) AND state"
LEASE = f"""UPDATE getgo_tasks SET state = {LEASED} WHERE rowid IN (SELECT rowid FROM getgo_tasks WHERE {{}})
    RETURNING place, key, host, depth, strikes, body"""
OF_HOST = f"crawl = :crawl AND host = :host AND state = {READY} ORDER BY place LIMIT :limit"
SUSPECTS = f"{ASIDE} = {SUSPECT} AND strikes <= :strikes ORDER BY strikes LIMIT :limit"
LOWER_HEAD = "ON CONFLICT DO UPDATE SET place = excluded.place WHERE excluded.place < place"
# The crawl's number is written into the statements that run for each task, which saves a binding each.
ADD = "INSERT OR IGNORE INTO getgo_tasks VALUES ({}, ?, ?, ?, ?, ?, ?, 0, NULL)"
RAISE = f"""UPDATE getgo_tasks SET place = ?3, depth = ?4, state = ?5, body = ?6
    WHERE crawl = {{}} AND key = ?1 AND state = {DEEP} AND depth > ?4"""
OPEN = f"state NOT IN ({DONE}, {FAILED})"
BLANK = f"state = {DONE}, host = NULL, place = NULL"
REQUEUED: dict[str, tuple[str, str]] = {
    "mine": (f"{ASIDE} = {LEASED}", "strikes"),
    "orphans": (f"{ASIDE} = {LEASED}", "strikes + 1"),
    "failed": (f"{ASIDE} = {FAILED}", "0"),
    "waiting": (f"crawl = :crawl AND state IN ({READY}, {SUSPECT}, {DEEP})", "strikes"),
}
