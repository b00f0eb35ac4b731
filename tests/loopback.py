"""A real HTTP server on loopback, in a thread of its own, that each test fills with pages."""

import asyncio
import inspect
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web


@dataclass
class Hit:
    method: str
    path: str
    """As it came on the wire, with its query."""
    headers: object
    body: bytes
    at: float


class Site:
    def __init__(self, host="127.0.0.1", ssl=None):
        self.hits = []
        self.in_flight = self.most_in_flight = 0
        self._routes = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.port = self._call(self._start(host, ssl))
        self.origin = f"{'https' if ssl else 'http'}://{host}:{self.port}"

    def url(self, path="/"):
        return self.origin + path

    def route(self, path, handler):
        """Answer `path` (with or without its query; "*" is any other) with `handler(request)`.

        The handler may be async, and returns an aiohttp response or a string of HTML.
        """
        self._routes[path] = handler
        return self.url(path)

    def page(self, path, body="", *, status=200, type="text/html; charset=utf-8", headers=(), wait=0):
        content = body.encode() if isinstance(body, str) else body

        async def answer(request):
            await asyncio.sleep(wait)
            return web.Response(body=content, status=status, headers={"Content-Type": type, **dict(headers)})

        return self.route(path, answer)

    def redirect(self, path, to, status=302):
        return self.page(path, status=status, headers={"Location": to})

    def raw(self, path, *packets, pause=0.02):
        """Answer with exactly these bytes, then close the connection."""

        async def answer(request):
            for packet in packets:
                request.transport.write(packet)
                await asyncio.sleep(pause)
            request.transport.close()
            return web.Response()

        return self.route(path, answer)

    def folder(self, root):
        """Serve the files under `root` for every path that has no route."""

        def answer(request):
            file = Path(root, request.path.lstrip("/"))
            file = file / "index.html" if file.is_dir() else file
            return web.FileResponse(file) if file.is_file() else web.Response(status=404)

        self.route("*", answer)
        return self.url()

    @property
    def paths(self):
        """The paths requested so far, robots.txt aside."""
        return [hit.path for hit in self.hits if hit.path != "/robots.txt"]

    def close(self):
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self, host, ssl):
        server = web.Server(self._answer, handler_cancellation=True, max_line_size=2**16, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, host, 0, ssl_context=ssl, backlog=1024).start()
        return self._runner.addresses[0][1]

    async def _answer(self, request):
        body = await request.read()
        self.hits.append(Hit(request.method, request.raw_path, request.headers, body, time.monotonic()))
        routes = self._routes
        handler = routes.get(request.raw_path) or routes.get(request.path) or routes.get("*")
        if handler is None or (request.path == "/robots.txt" and request.path not in routes):
            return web.Response(status=404)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            answer = handler(request)
            answer = await answer if inspect.isawaitable(answer) else answer
        finally:
            self.in_flight -= 1
        return web.Response(text=answer, content_type="text/html") if isinstance(answer, str) else answer


def eventually(condition, seconds=30):
    """Wait until `condition()` holds."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
