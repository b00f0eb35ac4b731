"""Serves a small bookshop on loopback, crawls it and prints JSON lines: make demo"""

import asyncio
import sys

from aiohttp import web
from aiohttp.test_utils import TestServer
from bookshop import Listing

from getgo import arun

TITLES = ["Emma", "Les Misérables", "Moby-Dick", "Middlemarch", "Dracula", "Kim", "Ivanhoe"]
PER_PAGE = 3


async def listing(request: web.Request) -> web.Response:
    first = int(request.query.get("from", 0))
    html = "".join(
        f'<article class="product_pod"><h3><a href="/book/{number}">{title}</a></h3>'
        f'<p class="price_color">£{number + 4}.50</article>'
        for number, title in enumerate(TITLES[first : first + PER_PAGE], first)
    )
    if first + PER_PAGE < len(TITLES):
        html += f'<li class="next"><a href="?from={first + PER_PAGE}">next</a>'
    return web.Response(text=html, content_type="text/html")


async def book(request: web.Request) -> web.Response:
    number = int(request.match_info["number"])
    html = f"<h1>{TITLES[number]}</h1><table><tr><th>UPC<td>{number:03}</table>"
    return web.Response(text=html, content_type="text/html")


def shop() -> web.Application:
    app = web.Application()
    app.add_routes([web.get("/", listing), web.get("/book/{number}", book)])
    return app


async def main() -> None:
    async with TestServer(shop()) as server:
        report = await arun(Listing(str(server.make_url("/"))))
    print(report.summary(), file=sys.stderr)


if __name__ == "__main__":
    asyncio.run(main())
