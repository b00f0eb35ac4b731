"""The everyday jobs in examples/, on stand-ins that answer as WordPress, MediaWiki and Django do."""

import asyncio
import csv
import os
import subprocess
import sys
import threading
from pathlib import Path

import openpyxl
import pytest
from aiohttp import web
from click.testing import CliRunner

from getgo.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
POSTS = {f"post-{n}": ["tea", "mugs", "r&d"][n % 3 :][:2] for n in range(9)}
SKUS = [f"{n:03}" for n in range(120)]


def wordpress(site):
    def listing(slugs, number, following):
        rows = "".join(
            f'<article><h2 class="entry-title"><a href="/2026/03/{slug}/">{slug}</a></h2></article>'
            for slug in slugs[2 * number - 2 : 2 * number]
        )
        return rows + f'<a class="next page-numbers" href="{following}">Older</a>' * (2 * number < len(slugs))

    def html(request):
        parts = request.path.strip("/").split("/")
        number = int(parts[-1]) if "page" in parts else 1
        if "s" in request.query or parts[0] == "tag":
            tag = request.query.get("s") or parts[1]
            base = "" if "s" in request.query else f"/tag/{tag}"
            following = request.rel_url.with_path(f"{base}/page/{number + 1}/").with_query(request.query)
            return listing([slug for slug, tags in POSTS.items() if tag in tags], number, following)
        return f'<h1 class="entry-title">{parts[-1].title()}</h1>'

    def api(rows):
        def answer(request):
            page = int(request.query.get("page", 1))
            following = f'<{request.url.update_query(page=page + 1)}>; rel="next"' * (2 * page < len(rows))
            return web.json_response(rows[2 * page - 2 : 2 * page], headers={"Link": following})

        return answer

    site.route("*", html)
    tags = [{"name": tag, "link": site.url(f"/tag/{tag}/")} for tag in ("tea", "mugs", "r&d")]
    site.route("/wp-json/wp/v2/tags", api(tags))
    posts = [{"id": n, "slug": slug, "date_gmt": "2026-03-04T05:06:07"} for n, slug in enumerate(POSTS)]
    site.route("/wp-json/wp/v2/posts", api(posts))


def django(site):
    products = [{"sku": sku, "name": "Tea", "price": "1.50"} for sku in SKUS]

    def pages(request):
        start = 25 * int(request.query.get("page", 1)) - 25
        if found := products[start : start + 25]:
            return web.json_response({"results": found})
        return web.json_response({"detail": "Invalid page."}, status=404)

    async def stock(request):
        return web.json_response({"stock": int((await request.json())["sku"])})

    async def graphql(request):
        start = int((await request.json()).get("variables", {}).get("after", 0))
        edges = [{"node": each} for each in products[start : start + 50]]
        end = str(start + 50) if edges else None
        return web.json_response({"data": {"products": {"edges": edges, "pageInfo": {"endCursor": end}}}})

    site.route("/api/products/", pages)
    site.route(
        "/api/offset/",
        lambda r: web.json_response({"results": products[int(r.query.get("offset", 0)) :][:50]}),
    )
    site.route("/api/stock/", stock)
    site.route("/graphql", graphql)


def mediawiki(site):
    async def api(request):
        form = await request.post()
        start, tag = int(form.get("cmcontinue", "page|0")[5:]), form["cmtitle"].removeprefix("Category:")
        members = [{"pageid": n, "title": slug} for n, slug in enumerate(POSTS) if tag in POSTS[slug]]
        more = {"continue": {"cmcontinue": f"page|{start + 2}"}} if members[start + 2 :] else {}
        return web.json_response({"query": {"categorymembers": members[start : start + 2]}, **more})

    site.route("/w/api.php", api)


TAGGED = [(tag, slug) for slug, tags in POSTS.items() for tag in tags]
CLIENTS = [("Ann", "r&d"), ("Bob", "r&d"), ("Cy", "tea"), ("Di", "nothing")]
JOBS = {
    "sheet_search": (
        "client title",
        [(c, slug.title()) for c, term in CLIENTS for tag, slug in TAGGED if tag == term],
    ),
    "posts_by_tag": ("tag slug", TAGGED),
    "link_header": ("slug", [(slug,) for slug in POSTS]),
    "page_numbers": ("sku stock", [(sku, str(int(sku))) for sku in SKUS]),
    "offsets": ("sku price", [(sku, "1.50") for sku in SKUS]),
    "graphql": ("sku", [(sku,) for sku in SKUS]),
    "wiki_categories": ("category title", TAGGED),
}
SHEETS = {"sheet_search": "terms.xlsx", "wiki_categories": "categories.csv"}


@pytest.fixture
def command(site, tmp_path, monkeypatch):
    """The words that follow `run` or `try` for a job."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SITE", site.origin)
    for application in (wordpress, django, mediawiki):
        application(site)
    book = openpyxl.Workbook()
    for row in [("Client", "Term"), *CLIENTS]:
        book.active.append(row)
    book.save("terms.xlsx")
    Path("categories.csv").write_text("Category\ntea\nmugs\nr&d\n")
    return lambda job: [str(EXAMPLES / f"{job}.toml"), *(["-i", SHEETS[job]] if job in SHEETS else [])]


def stored(job):
    names = JOBS[job][0].split()
    rows = []
    for path in Path().glob("out*.csv"):
        with path.open(encoding="utf-8-sig") as file:
            rows += [row for row in csv.DictReader(file) if row.keys() >= set(names)]
    return sorted(tuple(row[name] for name in names) for row in rows)


@pytest.mark.parametrize("job", JOBS)
def test_a_job_can_be_tried_and_passes_night_after_night(command, job):
    assert len((EXAMPLES / f"{job}.toml").read_text().splitlines()) <= 25
    tried = CliRunner().invoke(main, ["try", *command(job)], catch_exceptions=False)
    assert (tried.exit_code, "Would follow 0" in tried.output) == (0, False), tried.output
    for _ in range(2):
        ran = CliRunner().invoke(main, ["run", *command(job), "-o", "out.csv"], catch_exceptions=False)
        assert (ran.exit_code, "never" in ran.output) == (0, False), ran.output
        assert stored(job) == sorted(JOBS[job][1])


@pytest.mark.parametrize("job", ["sheet_search", "posts_by_tag", "offsets", "graphql"])
def test_a_job_with_workers_survives_a_kill(command, site, job):
    """A page is asked for only once the one before has committed, so the kill lands in the middle."""
    reached, killed = threading.Event(), threading.Event()

    def holding(answer):
        async def held(request):
            if len(site.paths) >= (3 if job in ("offsets", "graphql") else 12):
                reached.set()
                await asyncio.to_thread(killed.wait)
            return await reply if asyncio.iscoroutine(reply := answer(request)) else reply

        return held

    for path, answer in list(site._routes.items()):
        site.route(path, holding(answer))
    words = [sys.executable, "-m", "getgo", "run", *command(job), "-o", "out.csv", "--workers", "2"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        assert reached.wait(60)
        os.killpg(process.pid, 9)
    killed.set()
    ran = subprocess.run(words, capture_output=True, text=True)
    assert (ran.returncode, "Resuming" in ran.stderr) == (0, True), ran.stderr
    assert stored(job) == sorted(JOBS[job][1])


def test_try_takes_values_from_the_command_line(command, site):
    words = ["try", str(EXAMPLES / "sheet_search.toml")]
    assert "--with term=VALUE" in CliRunner().invoke(main, words).output
    assert "post-1/" in CliRunner().invoke(main, [*words, "--with", "term=r&d"]).output
    tried = CliRunner().invoke(main, [*words, site.url("/2026/03/post-1/"), "--with", "client=Ann"])
    assert (tried.exit_code, '"Ann"' in tried.output) == (0, True), tried.output
