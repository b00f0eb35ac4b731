"""A site whose rows are known, and crawls of it in processes that the tests maltreat."""

import asyncio
import csv
import gzip
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from unittest import mock

import asyncpg
import pytest
from aiohttp import web

from getgo.backends.state import catalog, status

LONG = os.environ.get("GETGO_CHAOS") == "long"
SEED = os.environ.get("GETGO_SEED", "1")
TOTALS = Counter()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the crawl is stuck"
        time.sleep(0.001)


class Maze:
    """Pages that link on, back and through redirects. Each has two rows, which have no key."""

    def __init__(self, site, pages):
        self.pages = pages
        self.rows = Counter(f"{number}{half}" for number in range(pages) for half in "ab")
        self.served = set()
        self.hits = 0
        self.poison = None
        self.open = True
        self.url = site.url("/page/0")
        site.route("*", self.answer)

    async def answer(self, request):
        _, kind, number = request.path.split("/")
        number = int(number)
        if kind == "moved":
            return web.Response(status=302, headers={"Location": f"/page/{number}"})
        await asyncio.sleep(number * 7 % 20 / 1000)
        while not self.open:
            await asyncio.sleep(0.01)
        self.served.add(number)
        self.hits += 1
        targets = [*range(4 * number + 1, min(self.pages, 4 * number + 5)), number // 2, 0]
        links = "".join(f'<a href="/{"page" if to % 11 != 5 else "moved"}/{to}">on</a>' for to in targets)
        return f"<p>{number}a</p><p>{number}b</p>{links}" + '<b class="poison">' * (number == self.poison)


class Trial:
    """One crawl of a maze, by any number of processes."""

    def __init__(self, maze, folder, seed):
        self.maze = maze
        self.folder = folder
        self.random = random.Random(seed)
        self.processes = []
        self.job = {"url": maze.url}

    def aim(self, to, state, **settings):
        self.job |= {"to": to and str(to), "settings": {"state": str(state), **settings}}

    def start(self, **settings):
        """Start a worker, and wait until it has joined. The site waits too, or the others might finish."""
        job = self.job | {"settings": self.job["settings"] | settings}
        command = [sys.executable, Path(__file__).with_name("crawler.py"), json.dumps(job)]
        log = self.folder / f"{len(self.processes)}.log"
        self.maze.open = False
        with log.open("w") as errors, log.with_suffix(".out").open("w") as output:
            process = subprocess.Popen(command, stdout=output, stderr=errors, start_new_session=True)
        process.log = log
        self.processes.append(process)
        wait_until(lambda: "joined" in log.read_text() or process.poll() is not None)
        self.maze.open = True
        return process

    def moments(self, count):
        """Yields `count` times, at random moments spread over the crawl."""
        maze = self.maze
        for pages in sorted(self.random.sample(range(1, maze.pages * 3 // 5), count)):
            hits = maze.hits + 1
            wait_until(lambda: (len(maze.served) >= pages and maze.hits >= hits) or not self.running)  # noqa: B023
            assert self.running, self.processes[-1].log.read_text()
            time.sleep(self.random.uniform(0, 0.02))
            yield

    @property
    def running(self):
        return [process for process in self.processes if process.poll() is None]

    def kill(self, process):
        self.maze.open = False
        process.kill()
        TOTALS["kills"] += process.wait() == -signal.SIGKILL

    def kill_and_resume(self, kills):
        """Kill one process after another, the last of them as the crawl ends."""
        process = self.start()
        for _ in self.moments(kills - 1):
            self.kill(process)
            process = self.start()
        wait_until(lambda: len(self.maze.served) == self.maze.pages or not self.running)
        time.sleep(self.random.uniform(0, 0.1))
        self.kill(process)
        assert not self.totals().failures
        # As a supervisor would: the same command again, unless the run had ended and given up its seat.
        if self.seats():
            self.finish(self.start())

    def finish(self, *processes):
        for process in processes:
            assert process.wait(120) == 0, process.log.read_text()

    def totals(self):
        (totals,) = asyncio.run(status(self.job["settings"]["state"]))
        return totals

    def seats(self):
        async def seats_of(store, name, entry):
            return entry.seats

        with mock.patch.object(catalog, "read_totals", seats_of):
            return self.totals()

    def stored(self):
        to = self.job["to"]
        if to is None:
            lines = [line for out in self.folder.glob("*.out") for line in out.read_text().split("\n")[:-1]]
            return Counter(json.loads(line)["row"] for line in lines)
        return Counter(asyncio.run(_read_postgres(to)) if "://" in to else _read_file(Path(to)))

    def compare(self):
        """The stored rows are the site's, each once, and the state has counted them."""
        stored, rows = self.stored(), self.maze.rows
        lost, doubled = (rows - stored).total(), (stored - rows).total()
        assert (lost, doubled) == (0, 0), f"{lost} rows lost, {doubled} doubled"
        totals = self.totals()
        counted = totals.done, totals.items, totals.failed, totals.pending
        assert counted == (rows.total() // 2, rows.total(), bool(self.maze.poison), 0)
        TOTALS.update({"crawls compared": 1, "rows compared": rows.total()})


async def _read_postgres(dsn):
    connection = await asyncpg.connect(dsn)
    try:
        return [row for (row,) in await connection.fetch('SELECT "row" FROM items')]
    finally:
        await connection.close()


def _read_file(path):
    match path.suffix:
        case ".db":
            with closing(sqlite3.connect(path)) as connection:
                return [row for (row,) in connection.execute('SELECT "row" FROM items')]
        case ".xlsx":
            import openpyxl

            return [row for (row,) in openpyxl.load_workbook(path).active.values][1:]
        case ".parquet":
            import pyarrow.parquet

            items = pyarrow.parquet.read_table(path).to_pylist()
        case ".csv":
            items = csv.DictReader(path.read_text("utf-8-sig").splitlines())
        case ".json":
            items = json.loads(path.read_bytes())
        case suffix:
            data = gzip.decompress(path.read_bytes()) if suffix == ".gz" else path.read_bytes()
            items = map(json.loads, data.splitlines())
    return [item["row"] for item in items]


@pytest.fixture
def faults():
    """How many faults each crawl suffers."""
    return 10 if LONG else 2


@pytest.fixture
def totals():
    return TOTALS


@pytest.fixture
def trial(site, tmp_path, request):
    trial = Trial(Maze(site, 2000 if LONG else 300), tmp_path, f"{SEED} {request.node.name}")
    yield trial
    for process in trial.running:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="session", autouse=True)
def print_totals():
    yield
    print(f"\nseed {SEED}:", ", ".join(f"{count:,} {name}" for name, count in sorted(TOTALS.items())))
