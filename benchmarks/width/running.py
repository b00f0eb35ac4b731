"""Each kind of task, each way to run them, and each frontier."""

import asyncio
from dataclasses import dataclass

from lab import Discard
from timing import Case

import getgo
from getgo import ConcurrentRunner, Group, SequentialRunner, run

PAGES = 300


@dataclass
class Plain(getgo.Task):
    url: str

    def handle(self, response):
        pass


@dataclass
class Storable(getgo.StorableTask):
    url: str

    def handle(self, response, ctx):
        ctx.store({"bytes": len(response.body)})


@dataclass
class Text(getgo.TextTask):
    url: str

    def handle(self, text, ctx):
        ctx.store({"characters": len(text)})


@dataclass
class Json(getgo.JSONTask):
    url: str

    def handle(self, data, ctx):
        ctx.store(data[0])


@dataclass
class Html(getgo.HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store({"title": root.text("title")})


@dataclass
class Xml(getgo.XMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store({"title": root.text("title")})


@dataclass
class Fetching(getgo.StorableTask):
    url: str

    async def handle(self, response, ctx):
        ctx.store({"bytes": len((await ctx.fetch(self.url + "/more")).body)})


@dataclass
class Branch(getgo.StorableTask):
    """A page of a binary tree, which links to its children and to the root."""

    folder: str
    number: int
    size: int

    def request(self):
        return f"{self.folder}/{self.number}"

    def handle(self, response, ctx):
        ctx.store({"number": self.number})
        for number in (0, 2 * self.number + 1, 2 * self.number + 2):
            if number < self.size:
                ctx.follow(Branch(self.folder, number, self.size))


def crawling(name, task=Html, kind="listing", go=lambda tasks: run(tasks, Discard()).done, against=None):
    """`go` runs the tasks, and says how many were done."""

    def prepare(lab, size):
        urls = lab.urls(kind, 20, size)
        return lambda: go(map(task, urls))

    return Case(name, PAGES, "tasks", prepare, against)


def runner(name, go):
    return crawling(name, go=go, against="`run`")


async def streamed(tasks):
    return len([item async for item in getgo.stream(tasks)])


def started(tasks):
    crawl = getgo.start(to=Discard())
    for task in tasks:
        crawl.add(task)
    return crawl.wait().done


def alone(kind):
    async def go(tasks):
        done = 0
        async with kind() as each:
            for task in tasks:
                await each.run(task)
                done += 1
        return done

    return crawling(f"`{kind.__name__}` alone", Plain, go=lambda tasks: asyncio.run(go(tasks)))


def frontier(name, places):
    """`places` gives where the items go and where the state is kept."""

    def prepare(lab, size):
        to, state = places(lab)
        [folder] = lab.urls("listing", 20, 1)
        return lambda: run(Branch(folder, 0, size), to, state=state).done

    return Case(name, PAGES, "tasks", prepare, None if name == "memory" else "memory")


TASKS = [
    crawling("`Task`", Plain),
    crawling("`StorableTask`", Storable),
    crawling("`TextTask`", Text),
    crawling("`JSONTask`", Json, "products"),
    crawling("`HTMLTask`"),
    crawling("`XMLTask`", Xml, "feed"),
    crawling("`Group` of two", lambda url: Group(Storable(url), Storable(url + "/more"))),
    crawling("`ctx.fetch`", Fetching),
]
RUNNERS = [
    crawling("`run`"),
    runner("`SequentialRunner`", lambda tasks: run(tasks, Discard(), runner=SequentialRunner()).done),
    runner("`arun` in asyncio's loop", lambda tasks: asyncio.run(getgo.arun(tasks, Discard())).done),
    runner("`stream` in asyncio's loop", lambda tasks: asyncio.run(streamed(tasks))),
    runner("`start` and `add`", started),
    runner("`workers=2`", lambda tasks: run(tasks, Discard(), workers=2).done),
    alone(ConcurrentRunner),
    alone(SequentialRunner),
]
FRONTIERS = [
    frontier("memory", lambda lab: (lab.path("items.jsonl"), "memory")),
    frontier("SQLite, beside a file", lambda lab: (to := lab.path("items.jsonl"), to.with_name("state.db"))),
    frontier("SQLite, with the items", lambda lab: (lab.path("items.db"),) * 2),
    frontier("PostgreSQL, with the items", lambda lab: (lab.postgres(),) * 2),
    frontier("Redis, items in PostgreSQL", lambda lab: (lab.postgres(), lab.redis())),
]
