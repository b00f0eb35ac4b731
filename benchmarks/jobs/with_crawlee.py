"""The benchmark's job in Crawlee, with its fastest parser and storage: with_crawlee.py OUT INDEX_URL..."""

import asyncio
import json
import sys
from urllib.parse import urljoin

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def main(out, *starts):
    crawler = ParselCrawler(
        concurrency_settings=ConcurrencySettings(
            min_concurrency=32, desired_concurrency=32, max_concurrency=32
        ),
        storage_client=MemoryStorageClient(),
        configure_logging=False,
        max_request_retries=0,
    )

    @crawler.router.default_handler
    async def handle(context):
        url, page = context.request.url, context.selector
        prefix = "/".join(url.split("/")[:4]) + "/"
        headings = [h2.xpath("string()").get() for h2 in page.css("h2")]
        print(json.dumps({"url": url, "title": page.css("title::text").get(""), "h2": headings}), file=out)
        hrefs = {href.partition("#")[0] for href in page.css("a::attr(href)").getall()}
        links = (urljoin(url, href) for href in hrefs if href.endswith(".html"))
        await context.add_requests([link for link in links if link.startswith(prefix)])

    await crawler.run(starts)


with open(sys.argv[1], "w") as file:
    asyncio.run(main(file, *sys.argv[2:]))
