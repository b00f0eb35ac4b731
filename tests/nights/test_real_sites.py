"""False alarms, and walls, on real pages."""

import json
import lzma
import os
from dataclasses import dataclass
from random import Random

import pytest
from servers import missing

from getgo import HTMLTask, RunFailed, run
from getgo.testing import FakeClient

MANUALS = ["/usr/share/doc/postgresql-doc-15/html", *os.environ.get("GETGO_MANUALS", "").split()]
WALL = "<html><title>Un instant…</title><script>check()</script><body><h1>Un instant…</h1></body></html>"


@dataclass
class Outline(HTMLTask):
    url: str
    follows: bool = False

    def handle(self, root, ctx):
        fields = {name: root.text(name, default=None) for name in ("title", "h1", "h2", "h3", "table", "pre")}
        ctx.store({"url": self.url} | {name: text and text[:200] for name, text in fields.items()})
        for url in root.links() if self.follows else ():
            ctx.follow(Outline(url, True))


@pytest.fixture(scope="module")
def swde(data):
    with lzma.open(data / "swde/sites.jsonl.xz", "rt") as lines:
        return [[page["html"] for page in json.loads(line)["pages"]] for line in lines]


def crawl(pages, to):
    client = FakeClient({f"http://site.test/p/{number}": page for number, page in enumerate(pages)})
    return run([Outline(f"http://site.test/p/{number}") for number in range(len(pages))], to, client=client)


def test_pages_that_the_baseline_has_not_seen_pass(swde, tmp_path):
    for number, pages in enumerate(swde):
        for seed in range(3):
            shuffled = Random(seed).sample(pages, len(pages))
            for half in (shuffled[:5], shuffled[5:]):
                assert crawl(half, tmp_path / f"{number}-{seed}.jsonl").done == 5


def test_one_wall_among_real_pages_is_refused(swde, tmp_path):
    for number, pages in enumerate(swde):
        crawl(pages, tmp_path / f"{number}.jsonl")
        with pytest.raises(RunFailed, match=r"unexpected page \(1\): http://site.test/p/6"):
            crawl([*pages[:6], WALL, *pages[7:]], tmp_path / f"{number}.jsonl")


@pytest.mark.parametrize("folder", MANUALS)
def test_a_manual_passes_night_after_night(site, tmp_path, folder):
    if not os.path.isdir(folder):
        missing(folder, "postgresql-doc-15")
    task = Outline(site.folder(folder) + "index.html", follows=True)
    first, second = (run(task, tmp_path / "out.jsonl", hosts=[], concurrency=each) for each in (32, 5))
    assert first.items == second.items > 500


def test_a_blog_passes_in_each_of_its_themes_in_turn(site, data, tmp_path):
    @dataclass
    class Post(HTMLTask):
        url: str

        def handle(self, root, ctx):
            ctx.store({"url": self.url, "title": root.text("title", default=None)})
            for url in root.links():
                ctx.follow(Post(url))

    tasks = [Post(site.url(f"/p{number}/")) for number in range(12)]
    for theme in sorted(each for each in (data / "themes/blog").iterdir() if each.is_dir()):
        site.folder(theme)
        assert run(tasks, tmp_path / "out.jsonl", max_depth=0).items == 12


def test_the_saved_shops_pass_twice(site, data, tmp_path):
    for name in ("quotes", "books"):
        task = Outline(site.folder(data / "sites" / name), follows=True)
        first, second = (run(task, tmp_path / f"{name}.jsonl", hosts=[], allow="page") for _ in range(2))
        assert first.items == second.items >= 10
