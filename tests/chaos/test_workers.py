"""Crawls with `workers`, whose processes are killed and paused."""

import asyncio
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
from aiohttp import web

PER_HOST = 6


class Gate:
    """Lets only the latest session into the maze, and notes any excess of requests at once."""

    def __init__(self, site, maze, way):
        self.sessions = self.strangers = 0
        self.crowds = []
        self._maze, self._way, self._inside, self._left = maze, way, set(), 0
        site.route("*", self._answer)
        site.route("/login", self._open)

    def _open(self, request):
        self.sessions, self._left = self.sessions + 1, self._maze.pages // 4
        return web.Response(status=302, headers={"Set-Cookie": f"s={self.sessions}", "Location": "/page/0"})

    async def _answer(self, request):
        self._left -= self._way == "login"
        if request.cookies.get("s") != str(self.sessions) or self._left < 0:
            self.strangers += 1
            return web.Response(status=401)
        self._inside.add(line := request.transport)
        if len(self._inside) > PER_HOST:
            # The server may not have noticed yet that a worker has died.
            asyncio.get_running_loop().call_later(0.3, self._count, list(self._inside))
        try:
            answer = await self._maze.answer(request)
        finally:
            self._inside.discard(line)
        answer = web.Response(text=answer, content_type="text/html") if isinstance(answer, str) else answer
        answer.set_cookie("visit", str(self._maze.hits))
        return answer

    def _count(self, lines):
        if (crowd := sum(not each.is_closing() for each in lines)) > PER_HOST:
            self.crowds.append(crowd)


def children(pid):
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.mark.parametrize("output", ["rows.jsonl", "rows.db"])
def test_a_crawl_on_several_cores_is_exact(trial, tmp_path, faults, output):
    trial.aim(tmp_path / output, tmp_path / "state", workers=2)
    trial.kill_and_resume(faults)
    trial.compare()


@pytest.mark.parametrize("way", ["cookie", "login"])
def test_limits_and_sessions_hold_while_workers_are_killed_and_paused(trial, site, tmp_path, faults, way):
    gate, killed = Gate(site, trial.maze, way), 0
    trial.job[("login" if way == "login" else "url")] = site.url("/login")
    trial.aim(tmp_path / "rows.jsonl", tmp_path / "state", workers=3, per_host=PER_HOST)
    crawl = trial.start()
    for _ in trial.moments(faults):
        with suppress(OSError, ValueError):
            # The oldest are of the pool, and not processes that try a task alone.
            doomed, paused, *_ = children(children(crawl.pid)[0])
            os.kill(paused, signal.SIGSTOP)
            with suppress(OSError):
                os.kill(doomed, signal.SIGKILL)
                killed += 1
            time.sleep(trial.random.uniform(0, 0.2))
            os.kill(paused, signal.SIGCONT)
    trial.finish(crawl)
    trial.compare()
    assert killed and not gate.crowds
    assert 3 < gate.sessions < 8 if way == "login" else (gate.sessions, gate.strangers) == (1, 0)
