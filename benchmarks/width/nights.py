"""Manners, the link audit and incremental runs, each against the same crawl without it."""

from dataclasses import dataclass

from timing import Case

from getgo import HTMLTask, Page, Sitemap, crawl, css, request, run

PAGES = 300


class Index(Page, url="/index/{size}/{number}", follow="li a"):
    pass


class Product(Page, url="/listing/{size}/{number}"):
    url: str = request("url")
    title: str = css("h1")
    names: list[str] = css("h3 a")


@dataclass
class Claiming(HTMLTask):
    url: str

    def handle(self, root, ctx):
        if ctx.deps:
            ctx.claim(self.url)
        ctx.store({"title": root.text("h1")})


def file(lab):
    return {"to": lab.path("items.jsonl")}


def sqlite(lab):
    return {"to": (to := lab.path("items.jsonl")), "state": to.with_name("state.db")}


def postgres(lab):
    return dict.fromkeys(("to", "state"), lab.postgres())


def redis(lab):
    return {"to": lab.postgres(), "state": lab.redis()}


def night(name, against="a plain night", *, places=file, source="index", earlier=0, **settings):
    """A crawl of an index or a sitemap and its products, after that many `earlier` ones."""

    def prepare(lab, size):
        [url], given = lab.urls(source, size, 1), places(lab) | settings

        def go():
            return crawl(
                [Index, Product][source != "index" :], url if source == "index" else Sitemap(url), **given
            ).items

        for _ in range(earlier):
            go()
        return go

    return Case(name, PAGES, "pages", prepare, against)


def with_state(name, places):
    plain = f"a plain night, state in {name}"

    def claims(claiming):
        def prepare(lab, size):
            tasks, given = list(map(Claiming, lab.urls("listing", 20, size))), places(lab)
            return lambda: run(tasks, deps=claiming, **given).items

        return prepare

    return [
        night(plain, None, places=places),
        night(f"`check_links`, {name}", plain, places=places, check_links=True),
        night(f"`incremental`, first night, {name}", plain, places=places, incremental=True),
        night(f"`incremental`, no change, {name}", plain, places=places, incremental=True, earlier=1),
        Case(f"tasks, {name}", PAGES, "pages", claims(False)),
        Case(f"`ctx.claim`, {name}", PAGES, "pages", claims(True), f"tasks, {name}"),
    ]


CASES = [
    night("a plain night", None),
    night("`nofollow` and `noindex`", nofollow=True, noindex=True),
    night("`canonical`", canonical=True),
    night("`ignore_params`", ignore_params="tracking"),
    night("`check_links`", check_links=True),
    night("`incremental`, first night", incremental=True),
    night("`incremental`, no change", incremental=True, earlier=1),
    night("`incremental`, no change in a sitemap", source="dated", incremental=True, earlier=1),
    *with_state("SQLite", sqlite),
    *with_state("PostgreSQL", postgres),
    *with_state("Redis", redis),
]
