"""No task or link vanishes, and no secret appears."""

import json
import logging
import subprocess
import sys
import traceback
from dataclasses import dataclass

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from scrapers import Walk, links, tree

from getgo import HTMLTask, Page, Request, RunFailed, UsageError, arun, crawl, css, load_rules, run
from getgo.backends.state import status
from getgo.secrets import Secrets


@dataclass
class Tagged(HTMLTask):
    url: str
    tag: str = ""

    def handle(self, root, ctx):
        ctx.store({"tag": self.tag, "language": root.text("b", default="")})
        for url in root.links():
            ctx.follow(Tagged(url, self.url[-1]))


@pytest.mark.parametrize("state", [None, "state"])
def test_a_crawl_with_max_depth_finishes_and_starts_anew(site, tmp_path, state):
    for _ in range(2):
        report = run(
            Walk(tree(site, 100)), tmp_path / "out.jsonl", max_depth=2, state=state and tmp_path / state
        )
        assert (report.done, report.finished, report.reasons) == (7, True, {"deeper than max_depth": 8})
    assert len(site.paths) == 14


def test_rows_of_old_and_new_selectors_are_never_mixed(site, tmp_path):
    def crawl_with(selector, **settings):
        (tmp_path / "a.toml").write_text(f'[[page]]\nfollow = "a"\nfields = {{ text = "{selector}" }}')
        rules = load_rules(tmp_path / "a.toml")
        return crawl(rules, tree(site, 9), tmp_path / "out.jsonl", state=tmp_path / "state", **settings)

    crawl_with("a", max_pages=3)
    with pytest.raises(UsageError, match=r"other selectors.*--fresh"):
        crawl_with("a::attr(href)")
    crawl_with("a::attr(href)", fresh=True)
    assert (tmp_path / "out.jsonl").read_text() == '{"text":"/0"}\n' * 9


def test_nor_are_those_of_a_handler_whose_selectors_were_edited(site, tmp_path):
    def task(selector, comment=""):
        source = f"class T(Walk):\n def handle(self, root, ctx):\n  {comment}\n  root.text({selector!r})"
        exec(source, space := {"Walk": Walk, "__name__": "mine"})
        return [space["T"](tree(site, 3)[:-1] + page) for page in "012"]

    run(task("a"), [], state=tmp_path / "state", max_pages=1)
    assert run(task("a", "pass  # a new layout"), [], state=tmp_path / "state", max_pages=1).resumed
    with pytest.raises(UsageError, match="other selectors"):
        run(task("body"), [], state=tmp_path / "state")


@pytest.mark.parametrize("source", [list, iter])
def test_start_tasks_that_differ_in_a_field_or_header_all_run_once(site, tmp_path, source):
    class InLanguage(Tagged):
        def request(self):
            return Request(self.url, headers={"Accept-Language": self.tag})

    url = site.route("/", lambda request: f"<b>{request.headers['Accept-Language']}</b>")
    tasks, items = [InLanguage(url, each) for each in ("de", "fr", "de", "it", "fr", "es")], []
    run(source(tasks), items, state=tmp_path / "state", max_pages=2)
    assert run(source(tasks), items, state=tmp_path / "state").repeats == 2
    assert sorted(item["language"] for item in items) == ["de", "es", "fr", "it"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_repeat_with_another_field_is_counted_and_named(site, workers):
    post = site.page("/post")
    start = site.page("/", links("/a", "/b"))
    site.page("/a", links("/post")), site.page("/b", links("/post"))
    report = run(Tagged(start), [], workers=workers)
    assert (report.done, report.repeats) == (4, 1)
    assert f"Tagged.tag: {post}" in report.warnings[0] and "key()" in report.warnings[0]


def test_links_that_no_page_matches_are_counted_with_examples(site):
    class Article(Page, url="/wiki/{title}", follow="a"):
        title: str = css("h1")

    report = crawl([Article], site.page("/wiki/Rock", "<h1>Rock</h1>" + links("/wiki/AC/DC", "/about")), [])
    assert report.as_json()["unfollowed"] == {"no page's url matches": (2, [site.url("/wiki/AC/DC")])}
    assert "not followed, no page's url matches (2): http" in report.summary()


async def test_a_skip_or_failure_names_the_page_that_linked_to_it(site, tmp_path):
    site.page("/broken", status=403)
    with pytest.raises(RunFailed, match=r"(?s)403 .*linked from .*/from\).*missing .*linked from .*/from\)"):
        await arun(Walk(site.page("/from", links("/dead", "/broken"))), [], state=tmp_path / "state")
    assert (await status(str(tmp_path / "state")))[0].failures[0].referer == site.url("/from")


def test_retry_failed_goes_past_the_cache(site, tmp_path):
    class Title(Page):
        text: str = css("h1")

    settings = {"state": tmp_path / "state", "cache": tmp_path / "cache"}
    with pytest.raises(RunFailed):
        crawl([Title], site.page("/", "Blocked"), [], **settings)
    assert crawl([Title], site.page("/", "<h1>Tea"), [], retry_failed=True, **settings).items == 1


@pytest.mark.parametrize("output", ["", "-o out.csv", "-q", "-q -o out.db"])
def test_a_failed_run_does_not_exit_0_when_nobody_reads_it(site, tmp_path, output):
    (tmp_path / "a.toml").write_text('[[page]]\nfields = { text = "h1" }')
    urls = [site.page(f"/{number}", status=403) for number in range(3)]
    command = [sys.executable, "-m", "getgo", "run", "a.toml", *urls, *output.split()]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 1


@pytest.mark.parametrize("token", ["s3cr3t-T0KEN", "s3cr3t T0KEN/é"])
@pytest.mark.parametrize("output", ["out.db", "out.csv"])
def test_a_value_from_the_environment_is_in_nothing_and_the_crawl_resumes(
    site, tmp_path, monkeypatch, caplog, token, output
):
    def answer(request):
        page = int(request.query["page"])
        if page == 3:
            return web.Response(status=403, text=f"{request.query['api_key']} is over its limit")
        onward = request.raw_path.replace(f"page={page}", f"page={page + 1}")
        return f'<h1>{page}</h1><a href="{onward}">on</a><a href="/dead?{request.query_string}">.</a>'

    site.route("/list", answer)
    monkeypatch.setenv("TOKEN", token)
    monkeypatch.setenv("SITE", site.origin)
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.DEBUG, "getgo")
    (tmp_path / "a.toml").write_text(
        'start = "${SITE}/list?api_key=${TOKEN}&page=1"\n'
        '[[page]]\nurl = "/list"\nfollow = "a"\nkey = "name"\n'
        'fields = { name = "h1", url = { request = "url" }, note = { css = "i", required = false } }'
    )
    settings = {"state": "state", "snapshots": "shots", "track": output.endswith("db")}
    crawl(load_rules("a.toml"), to=output, max_pages=1, **settings)
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    with pytest.raises(RunFailed) as failed:
        crawl(load_rules("a.toml"), to=output, **settings)
    stored += [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    told = json.dumps(failed.value.report.as_json()) + "".join(traceback.format_exception(failed.value))
    assert not any(b"s3cr3t" in each for each in (*stored, told.encode(), caplog.text.encode()))
    assert (
        "api_key=${TOKEN}&page=3" in told
        and len(site.paths) == 3
        and all("s3cr3t" in each for each in site.paths)
    )
    assert f"{site.origin}/list?api_key=${{TOKEN}}&page=2".encode() in (tmp_path / output).read_bytes()


TEXTS = st.text(st.characters(exclude_characters="\0"), max_size=12)


@given(st.dictionaries(st.sampled_from("ABC"), TEXTS), st.lists(TEXTS | st.sampled_from(["${A}", "=", "/"])))
def test_what_is_sealed_comes_back_the_same(values, parts):
    secrets, text = Secrets(values), " ".join([*parts, *values.values()])
    assert secrets.unseal(secrets.seal(text)) == text


def test_only_a_url_that_passes_a_secret_on_is_changed_in_an_item():
    secrets = Secrets({"TERM": "tea", "BOT": "123:AbC45dEf67gHi89", "HOST": "shop2.example.com"})
    item = {
        "name": "tea",
        "a": ["http://shop2.example.com/tea/1"],
        "b": "/bot123:AbC45dEf67gHi89/x?q=tea&r=teas",
    }
    assert secrets.conceal_in_urls(item) == item | {"b": "/bot${BOT}/x?q=${TERM}&r=teas"}
