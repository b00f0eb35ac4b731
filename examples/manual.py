"""Every page of an HTML manual, one row each: python examples/manual.py URL postgresql://localhost/docs"""

import sys
from dataclasses import dataclass
from typing import Annotated

from getgo import Context, HTMLTask, Key, Node, run


@dataclass
class Chapter:
    url: Annotated[str, Key]
    title: str
    headings: list[str]


@dataclass
class Manual(HTMLTask):
    url: str

    def handle(self, root: Node, ctx: Context) -> None:
        ctx.store(Chapter(self.url, root.text("title"), [h2.text() for h2 in root.css("h2")]))
        for url in root.links():
            ctx.follow(Manual(url))


if __name__ == "__main__":
    # hosts=[] keeps the crawl on the start URL's host.
    print(run(Manual(sys.argv[1]), sys.argv[2], hosts=[]).summary(), file=sys.stderr)
