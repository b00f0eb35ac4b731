"""Serves the practice shop on a free port, crawls it and prints JSON lines: make demo"""

import asyncio
import sys

from aiohttp.test_utils import RawTestServer
from bookshop import Listing
from practice import Shop

from getgo import arun


async def main() -> None:
    async with RawTestServer(Shop().answer) as server:
        report = await arun(Listing(str(server.make_url("/"))))
    print(report.summary(), file=sys.stderr)


if __name__ == "__main__":
    asyncio.run(main())
