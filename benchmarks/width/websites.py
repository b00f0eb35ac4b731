"""A whole site's crawl, and `render="auto"` on pages that turn out to be plain."""

from dataclasses import dataclass

from timing import Case

from getgo import HTMLTask, Website, run

PAGES = 200


@dataclass
class Note(HTMLTask):
    url: str

    def handle(self, root, ctx):
        content = root.content().markdown if ctx.deps else None
        ctx.store({"title": root.text("h1"), "markdown": content})
        ctx.follow_all(map(Note, root.links()))


def crawling(name, start, against=None, to="pages.jsonl", **settings):
    def prepare(lab, size):
        url = lab.urls("article", size, 1)[0].rpartition("/")[0]
        output = f"{lab.path(to)}{'/' * ('.' not in to)}"
        return lambda: run(start(url), output, **settings).items

    return Case(name, PAGES, "pages", prepare, against)


CASES = [
    crawling("a task", Note),
    crawling('a task, render="auto"', Note, "a task", render="auto"),
    crawling("a task with content()", Note, deps=True),
    crawling("Website, render off", Website, "a task with content()", render=False),
    crawling("Website", Website, "a task with content()"),
    crawling("Website to a folder", Website, "Website", to="site"),
]
