"""The CPU seconds that `getgo mcp` spends on each tool, for a small and a large page. Linux only."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import RawTestServer
from mcp import Client, StdioServerParameters

WORDS = ["Amber", "Birch", "Cedar", "Dune", "Ember", "Fjord", "Glen", "Heath", "Isle", "Juniper"]
CARD = (
    '<div class="card"><h3><a href="/p/{0}">{1} mug {0}</a></h3><span class="price">£{2}.50</span>'
    "<p>Thrown by hand in our studio, and glazed twice. Batch {0}.</p></div>"
)


def page_of(records):
    cards = "".join(CARD.format(n, WORDS[n % 10], 5 + n) for n in range(records))
    rows = "".join(f"<tr><td>{n}<td>x" for n in range(records))
    return f"<!doctype html><html lang=en><main><h1>Mugs</h1>{cards}<table><tr><th>a<th>b{rows}</table>"


def server_seconds():
    (child,) = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return sum(map(int, Path(f"/proc/{child}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


async def measure(client, records, times):
    page = page_of(records)
    print(f"{records:,} records, {len(page.encode()):,} bytes")

    async def answer(request):
        return web.Response(text=page, content_type="text/html")

    async def timed(tool, label="", **arguments):
        await client.call_tool(tool, arguments)
        before = server_seconds()
        for _ in range(times):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
        print(f"  {tool} {label}: {(server_seconds() - before) / times:.3f}")
        return result.structured_content

    async with RawTestServer(answer) as site:
        url, job = str(site.make_url("/")), {"file": f"{records}.toml", "output": f"{records}.db"}
        for form in ("markdown", "content", "tables"):
            await timed("get", form, url=url, form=form)
        await timed("get", "matches", url=url, selector="h3")
        rules = (await timed("learn", url=url, values={"title": "Birch mug 1", "price": "£6.50"}))["rules"]
        await timed("try", rules=rules)
        await client.call_tool("run", job | {"rules": rules, "track": True})
        await timed("changes", output=job["output"])
        await timed("run", **job, track=True)
        await timed("status", output=job["output"])
        page = page.replace("card", "tile").replace("price", "amount")
        await timed("mend", **job)


async def main():
    with tempfile.TemporaryDirectory() as folder:
        words = ["-m", "getgo", "mcp", "--folder", folder, "--allow-host", "127.0.0.1"]
        async with Client(StdioServerParameters(command=sys.executable, args=words)) as client:
            print(f"start: {server_seconds():.2f}")
            await measure(client, 20, times=20)
            await measure(client, 10_000, times=1)


asyncio.run(main())
