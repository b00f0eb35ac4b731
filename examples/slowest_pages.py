"""A plug-in that times each download and names the slowest: python examples/slowest_pages.py URL"""

import sys
import time
from heapq import nlargest

from manual import Manual

from getgo import Client, Plugin, Report, Request, Response, run


class Timed:
    def __init__(self, client: Client, seconds: dict[str, float]) -> None:
        self.client = client
        self.seconds = seconds

    async def fetch(self, request: Request) -> Response:
        began = time.monotonic()
        response = await self.client.fetch(request)
        self.seconds[request.url] = time.monotonic() - began
        return response


class SlowestPages(Plugin):
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    def wrap(self, client: Client) -> Client:
        return Timed(client, self.seconds)

    def on_stop(self, report: Report) -> None:
        for url in nlargest(3, self.seconds, key=self.seconds.__getitem__):
            print(f"{self.seconds[url]:.2f} s {url}", file=sys.stderr)


if __name__ == "__main__":
    run(Manual(sys.argv[1]), hosts=[], plugins=[SlowestPages()])
