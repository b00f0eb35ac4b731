"""The benchmark's job as an HTMLTask: with_getgo.py OUT WORKERS INDEX_URL..."""

import sys
from dataclasses import dataclass

from getgo import HTMLTask, run


@dataclass
class Manual(HTMLTask):
    url: str
    prefix: str

    def handle(self, root, ctx):
        ctx.store(
            {
                "url": self.url,
                "title": root.text("title", default=""),
                "h2": [h.text() for h in root.css("h2")],
            }
        )
        for url in root.links():
            if url.startswith(self.prefix) and url.endswith(".html"):
                ctx.follow(Manual(url, self.prefix))


out, workers, *starts = sys.argv[1:]
run([Manual(url, url.removesuffix("index.html")) for url in starts], out, per_host=32, workers=int(workers))
