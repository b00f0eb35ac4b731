"""Stores what the installed getgo leaves behind: PYTHONPATH=tests python tests/released/write.py ARCHIVE

Run it once for each released format, with that release installed. test_stored.py opens the archives.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import redis
from released.crawls import raised, shop, with_rules, with_tasks
from servers import PostgresServer, RedisServer


def dump_postgres(dsn, name):
    dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", dsn], text=True)
    Path(name).write_text("".join(line for line in dump.splitlines(True) if not line.startswith("\\")))


def dump_redis(url, name):
    """As commands, since the format of DUMP is that of one version of the server."""
    commands = []
    with redis.Redis.from_url(url) as client:
        for key in client.scan_iter():
            match client.type(key):
                case b"hash":
                    commands += [[b"HSET", key, *pair] for pair in client.hgetall(key).items()]
                case b"zset":
                    members = client.zrange(key, 0, -1, withscores=True)
                    commands += [[b"ZADD", key, repr(score).encode(), each] for each, score in members]
                case b"set":
                    commands += [[b"SADD", key, each] for each in client.smembers(key)]
                case kind:
                    raise NotImplementedError(kind)
    Path(name).write_text(json.dumps([[word.hex() for word in command] for command in commands]))


def write(postgres, redis_url):
    with_rules("early.csv", state="early.csv.state", max_pages=1)
    with_rules("late.csv", state="late.csv.state", max_pages=20)
    with_tasks("early.db", state="early.db", max_pages=2)
    with_tasks("apart.db", state="apart.state", max_pages=12)
    with_tasks("cached.jsonl", cache="cache")
    tracked = postgres.new_database()
    for to in ("tracked.db", tracked):
        with_tasks(to, state=to, track=True)
        with_tasks(to, shop(raised), state=to, track=True, max_pages=12)
    dump_postgres(tracked, "tracked.sql")
    with_tasks(items := postgres.new_database(), state=redis_url, max_pages=12)
    dump_postgres(items, "apart.sql")
    dump_redis(redis_url, "apart.redis.json")


if __name__ == "__main__":
    with (
        tarfile.open(sys.argv[1], "w:xz") as archive,
        tempfile.TemporaryDirectory() as folder,
        PostgresServer() as postgres,
        RedisServer() as server,
        chdir(folder),
    ):
        write(postgres, server.url)
        archive.add(".")
