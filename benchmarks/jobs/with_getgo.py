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
        prefix = self.prefix
        ctx.follow_all(
            Manual(url, prefix) for url in root.links() if url.startswith(prefix) and url.endswith(".html")
        )


out, workers, *starts = sys.argv[1:]
run([Manual(url, url.removesuffix("index.html")) for url in starts], out, per_host=32, workers=int(workers))
