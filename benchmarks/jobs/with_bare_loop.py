"""The benchmark's job on getgo's libraries alone: with_bare_loop.py OUT INDEX_URL...

It has no retries, robots.txt, cookies, limits, state or error handling, and takes raw text.
"""

import asyncio
import gc
import sys
from functools import cache

import aiohttp
import msgspec
import turbohtml
import uvloop
from ada_url import join_url
from yarl import URL

hrefs_of = turbohtml.XPath("//a/@href")
join = cache(join_url)


async def work(session, queue, seen, out):
    while True:
        url, prefix = await queue.get()
        async with session.get(URL(url, encoded=True)) as response:
            body = await response.read()
        if response.status == 200:
            page = turbohtml.parse(body, positions=False)
            title, headings = page.select_one("title"), [h2.text for h2 in page.select("h2")]
            out.write(
                msgspec.json.encode({"url": url, "title": title and title.text, "h2": headings}) + b"\n"
            )
            folder = url[: url.rfind("/") + 1]
            for href in {href.partition("#")[0] for href in hrefs_of(page)}:
                if href.endswith(".html") and (link := join(folder, href)) not in seen:
                    seen.add(link)
                    if link.startswith(prefix):
                        queue.put_nowait((link, prefix))
        queue.task_done()


async def main(out, starts):
    queue, seen = asyncio.Queue(), set(starts)
    for url in starts:
        queue.put_nowait((url, url.removesuffix("index.html")))
    async with (
        aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session,
        asyncio.TaskGroup() as group,
    ):
        workers = [group.create_task(work(session, queue, seen, out)) for _ in range(32)]
        await queue.join()
        for worker in workers:
            worker.cancel()


gc.freeze()
gc.set_threshold(20_000)
with open(sys.argv[1], "wb") as file:
    uvloop.run(main(file, sys.argv[2:]))
