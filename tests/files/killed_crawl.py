"""Kills a small crawl before its first change to the disk, then another before its second, and so on.

Each is then resumed to its end, in a numbered folder beside the path given. Prints how each first ended.
"""

import asyncio
import json
import os
import signal
import sys
from itertools import count
from pathlib import Path

from getgo.backends.files import File
from getgo.report import Report
from getgo.settings import Settings

CHANGES = {"open", "os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.truncate"}


async def crawl(out, state):
    """Three items in two runs, recording progress as a durable state does."""
    done, mark = json.loads(state.read_text()) if state.exists() else (0, None)
    for limit in (2, 3):
        if done > limit:
            continue
        file = File(out)
        file.resume(mark and mark.encode())
        await file.start_run(Settings())
        while done < limit:
            tx = file.begin()
            tx.store({"v": f"item {done}"})
            await tx.commit()
            done, mark = done + 1, file.mark().decode()
            state.with_suffix(".new").write_text(json.dumps([done, mark]))
            state.with_suffix(".new").replace(state)
        await file.end_run(Report(finished=done == 3, pending=3 - done))
    state.unlink()


def in_child(out, step):
    """The exit code of a crawl that is killed at `step`, if it gets that far."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    steps = count()

    def kill(event, arguments):
        reading = event == "open" and arguments[1] == "r"
        if event in CHANGES and not reading and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill)
    asyncio.run(crawl(out, out.parent.with_suffix(".state")))
    return os._exit(0)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    os.fsync = lambda descriptor: None  # a killed process loses nothing that it wrote, synced or not
    if path.suffix in (".xlsx", ".parquet"):
        __import__("xlsxwriter" if path.suffix == ".xlsx" else "pyarrow.parquet")
    for step in count():
        out = path.parent / str(step) / path.name
        print(ending := in_child(out, step), flush=True)
        if ending != -signal.SIGKILL:
            break
        assert in_child(out, None) == 0
