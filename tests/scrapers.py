"""Small tasks and storers that many tests use."""

from dataclasses import dataclass

from getgo import HTMLTask


@dataclass
class Walk(HTMLTask):
    """Stores its URL and follows every link."""

    url: str

    def handle(self, root, ctx):
        ctx.store({"url": self.url})
        for url in root.links():
            ctx.follow(Walk(url))


@dataclass
class Do(HTMLTask):
    """Calls `action(ctx)`."""

    url: str
    action: object

    def handle(self, root, ctx):
        return self.action(ctx)


class Items(list):
    """A bare storer."""

    def store(self, item):
        self.append(item)

    def paths(self):
        return ["/" + item["url"].split("/", 3)[3] for item in self]


class Whole:
    """A Tx that notes how it ended."""

    def __init__(self):
        self.items, self.ends = [], []

    def store(self, item):
        self.items.append(item)

    def commit(self):
        self.ends.append("commit")

    def rollback(self):
        self.ends.append("rollback")


def links(*paths):
    return "".join(f'<a href="{path}">link</a>' for path in paths)


def tree(site, pages):
    """Serve /0 to /pages-1, each linking to two more and back to the first."""

    def answer(request):
        number = int(request.path[1:])
        return links("/0", *(f"/{child}" for child in (2 * number + 1, 2 * number + 2) if child < pages))

    site.route("*", answer)
    return site.url("/0")
