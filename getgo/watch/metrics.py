"""A Prometheus endpoint for as long as a crawl lasts."""

from __future__ import annotations

import asyncio
import re
import time
from typing import TYPE_CHECKING

from aiohttp import web

from getgo.errors import UsageError, require
from getgo.report import Failure, Skipped, printable

if TYPE_CHECKING:
    from getgo.engine.crawl import Crawl
    from getgo.messages.request import Request
    from getgo.messages.response import Response
    from getgo.protocols import Client, Outcome

_ADDRESS = re.compile(r"(?:(?:\[(?P<v6>[^]]+)\]|(?P<host>[^:/\s]*)):)?(?P<port>[0-9]{1,5})")
_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)

_serving: dict[Crawl, Meters] = {}
"""The runs of a repeating crawl share one endpoint, which stays up between them."""


def metrics_at(address: str) -> Metrics:
    """The plug-in behind the `metrics` setting. Raises `UsageError` for a bad address or missing extra."""
    match = _ADDRESS.fullmatch(address.strip())
    if not match or not 0 < int(match["port"]) < 2**16:
        raise UsageError(f"setting metrics: {address!r} is not a PORT or a HOST:PORT")
    require("prometheus_client", "metrics", "The metrics endpoint")
    return Metrics(match["v6"] or match["host"] or "127.0.0.1", int(match["port"]))


class Meters:
    """One crawl's metrics, in a registry of their own."""

    def __init__(self) -> None:
        from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

        self._registry = own = CollectorRegistry()
        pages = Counter("getgo_pages", "Tasks that have ended.", ["outcome"], registry=own)
        self.done, self.failed, self.skipped = (pages.labels(each) for each in ("done", "failed", "skipped"))
        self.failures = Counter("getgo_failures", "Tasks that failed for good.", ["cause"], registry=own)
        self.items = Counter("getgo_items", "Items committed.", registry=own)
        self.bytes = Counter("getgo_response_bytes", "Decoded bytes of pages and downloads.", registry=own)
        self.queued = Gauge("getgo_queue_length", "Tasks that have not ended.", registry=own)
        self.latency = Histogram(
            "getgo_fetch_seconds",
            "Time to an answer, with waits and retries.",
            buckets=_BUCKETS,
            registry=own,
        )

    async def answer(self, request: web.BaseRequest) -> web.Response:
        from prometheus_client.exposition import choose_encoder

        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        response = web.Response(body=encode(self._registry), headers={"Content-Type": content_type})
        response.force_close()  # No connection may outlive the crawl.
        return response


class Metrics:
    """Counts as events come, and times each fetch. Raises `UsageError` at the start if the port is taken."""

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port

    def wrap(self, client: Client) -> Client:
        self._client = client
        return self

    async def fetch(self, request: Request, /) -> Response:
        began = time.monotonic()
        response = await self._client.fetch(request)
        self._meters.latency.observe(time.monotonic() - began)
        self._meters.bytes.inc(len(response.body) + (request.sink.tell() if request.sink else 0))
        return response

    async def on_start(self, crawl: Crawl) -> None:
        if crawl in _serving:
            self._meters = _serving[crawl]
            return
        self._meters = meters = Meters()
        meters.queued.set_function(lambda: crawl.report.pending)
        handler = web.Server(meters.answer, access_log=None)
        try:
            server = await asyncio.get_running_loop().create_server(handler, self._host, self._port)
        except (OSError, UnicodeError) as error:
            raise UsageError(f"metrics cannot be served on {self._host}:{self._port}: {error}") from None

        def close(_: object) -> None:
            del _serving[crawl]
            server.close()

        _serving[crawl] = meters
        # Events are sent from the task that conducts the crawl, which ends after its last run.
        conductor = asyncio.current_task()
        assert conductor is not None
        conductor.add_done_callback(close)

    def on_done(self, outcome: Outcome) -> None:
        self._meters.done.inc()
        self._meters.items.inc(len(outcome.items))

    def on_failure(self, failure: Failure) -> None:
        self._meters.failed.inc()
        self._meters.failures.labels(printable(failure.cause)).inc()

    def on_skip(self, skipped: Skipped) -> None:
        self._meters.skipped.inc()
