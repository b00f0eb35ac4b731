"""The index of the Go blog, as JSON lines: python examples/go_blog.py [URL]"""

import sys
from dataclasses import dataclass

from getgo import Context, HTMLTask, Node, run


@dataclass
class BlogEntry:
    title: str
    url: str
    tags: str | None


@dataclass
class BlogIndex(HTMLTask):
    url: str = "http://blog.golang.org/index"

    async def handle(self, root: Node, ctx: Context) -> None:
        for entry in root.css("div#content > .blogtitle"):
            await ctx.store(BlogEntry(entry.text("a"), entry.url("a"), entry.text("span.tags", default=None)))


if __name__ == "__main__":
    run(BlogIndex(*sys.argv[1:]))
