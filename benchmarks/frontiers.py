"""Measure the frontiers alone: queueing, claiming and committing, with no fetching and no items.

    python benchmarks/frontiers.py [--queued 50000 5000000] [--stores memory sqlite postgres redis]

Each size runs in a process of its own, against a throwaway server. The queue is filled with URLs on 100
hosts. Then pages are claimed and committed, each with one new link, so that the queue keeps its length.
"""

import argparse
import asyncio
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from hashlib import blake2b
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import asyncpg
import redis

from getgo.backends.state import open_postgres, open_redis, open_sqlite
from getgo.frontier.memory import MemoryFrontier
from getgo.protocols import Outcome, Ticket
from getgo.settings import Settings

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from servers import PostgresServer, RedisServer

PAGES = 40_000
OPENERS = {
    "memory": lambda location, database, settings: MemoryFrontier(),
    "sqlite": open_sqlite,
    "postgres": open_postgres,
    "redis": open_redis,
}


def page(number):
    host = f"shop{number % 100}.example"
    url = f"https://{host}/catalogue/product-{number}/index.html"
    key, packed = (
        blake2b(url.encode(), digest_size=16).digest(),
        b'["shop.Product",{"url":"%b"}]' % url.encode(),
    )
    return Ticket(key, url, host, None, packed, 1, 0, f"https://{host}/catalogue/")


async def stored_bytes(store, location):
    if store == "postgres":
        connection = await asyncpg.connect(location)
        size = await connection.fetchval("SELECT pg_total_relation_size('getgo_tasks')")
        await connection.close()
        return size
    if store == "redis":
        with redis.Redis.from_url(location) as client:
            return client.info("memory")["used_memory"]
    return Path(location).stat().st_size if store == "sqlite" else peak_memory()


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


async def measure(store, location, queued):
    frontier = OPENERS[store](location, None, Settings())
    await frontier.open("benchmark", None)
    empty, began = await stored_bytes(store, location), time.perf_counter()
    for first in range(0, queued, 2000):
        await frontier.add([page(number) for number in range(first, min(queued, first + 2000))])
    filling, size = time.perf_counter() - began, await stored_bytes(store, location) - empty
    done, claims, seconds, cpu, links = 0, [], 0.0, 0.0, map(page, count(queued))
    while done < PAGES:
        follows = list(islice(links, 512))
        began, cpu_before = time.perf_counter(), time.process_time()
        tickets = await frontier.claim({})
        claims.append((time.perf_counter() - began) / len(tickets))
        ended = [Outcome(each, follows=follows[at : at + 1]) for at, each in enumerate(tickets)]
        await frontier.commit(ended, None)
        seconds += time.perf_counter() - began
        cpu += time.process_time() - cpu_before
        done += len(tickets)
    await frontier.close(False)
    figures = queued, queued / filling, median(claims) * 1e6, done / seconds, cpu / done * 1e6
    return [store, *(f"{each:,.0f}" for each in (*figures, peak_memory() / 1e6, size / queued))]


def measure_apart(*arguments):
    return asyncio.run(measure(*arguments))


def new_state(store, stack):
    if store == "postgres":
        return stack.enter_context(PostgresServer()).new_database()
    if store == "redis":
        return stack.enter_context(RedisServer("--appendonly", "yes")).url
    return stack.enter_context(tempfile.TemporaryDirectory()) + "/state"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--queued", type=int, nargs="+", default=[50_000, 5_000_000])
    parser.add_argument("--stores", nargs="+", choices=OPENERS, default=list(OPENERS))
    options = parser.parse_args()
    print("| state | queued | adds/s | claim µs/page | pages/s | worker CPU µs/page | peak MB | bytes/URL |")
    print("|---|" + "---:|" * 7)
    for store in options.stores:
        for queued in options.queued:
            with ExitStack() as stack, ProcessPoolExecutor(1, get_context("spawn")) as process:
                cells = process.submit(measure_apart, store, new_state(store, stack), queued).result()
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
