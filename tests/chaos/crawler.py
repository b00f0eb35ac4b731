"""The program that the fault suite runs, kills and runs again. Its argument is JSON."""

import asyncio
import json
import os
import resource
import signal
import sys
from dataclasses import dataclass

from getgo import HTMLTask, Request, RunFailed, run
from getgo.backends.state import strategies

JOB = json.loads(sys.argv[1])


@dataclass
class Page(HTMLTask):
    url: str

    def handle(self, root, ctx):
        if root.first("b.poison"):
            os.kill(os.getpid(), signal.SIGKILL)
        for cell in root.css("p"):
            ctx.store({"row": cell.text()})
        for url in root.links():
            ctx.follow(Page(url))
        if JOB.get("twins"):
            ctx.claim(root.text("p"))
            ctx.follow(Page(ctx.response.url.partition("?")[0] + "?twin"))


class Announce:
    def on_start(self, crawl):
        print("joined", file=sys.stderr, flush=True)


async def commit_items_then_marks(self, outcomes, batch, tx):
    """The fault that the suite must catch: the done marks have left the items' transaction."""
    if tx is not None:
        await tx.commit()
        await asyncio.sleep(0.1)  # so that a few kills are enough to land here
    return await self._store.write(self._seat, batch, fenced=True)


async def log_in(client):
    await client.fetch(Request(JOB["login"], "POST", accept=302))


if JOB.get("login"):
    JOB["settings"]["login"] = log_in

if JOB.get("sabotage"):
    strategies.OneTransaction._commit = commit_items_then_marks

if room := JOB.get("room"):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

try:
    run(Page(JOB["url"]), JOB["to"], plugins=[Announce()], **JOB["settings"])
except RunFailed as error:
    sys.exit(str(error))
