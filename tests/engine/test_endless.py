"""Sites whose links never end: session ids, calendars and filters."""

import calendar
import json
import random
from dataclasses import dataclass
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapers import Items, Walk

from getgo import HTMLTask, Page, RunFailed, crawl, param, run
from getgo.urls import without_session

IDS = {
    "php": "/p/{n}?PHPSESSID={id}",
    "with a query": "/p?PHPSESSID={id}&n={n}",
    "java": "/p/{n};jsessionid={id}.node1",
    "coldfusion": "/p/{n}?CFID={id}&CFTOKEN={id}",
    "asp.net": "/(X(1)S({id}))/p/{n}",
}


def serve_with_ids(site, link):
    ids = (f"{number:024x}" for number in count())
    site.route(
        "*", lambda _: "".join(f'<a href="{link.format(n=n, id=next(ids))}">{n}</a>' for n in range(5))
    )


@pytest.mark.parametrize("link", IDS.values(), ids=IDS)
def test_a_new_session_id_in_every_link_gives_each_page_once(site, link):
    serve_with_ids(site, link)
    report = run(Walk(site.url()), Items(), robots="off", max_pages=50)
    assert (report.done, report.finished) == (6, True)
    assert all("0000" in hit.path for hit in site.hits[1:])


def test_a_template_passes_over_a_session_id_in_the_path(site):
    class Home(Page, url="/", follow="a"):
        pass

    class Product(Page, url="/p/{number:int}"):
        number: int = param()

    serve_with_ids(site, IDS["java"])
    crawl([Home, Product], site.url(), items := Items(), robots="off")
    assert sorted(each.number for each in items) == [0, 1, 2, 3, 4]


def test_starts_in_two_sessions_both_run(site):
    url = site.page("/account", "<p>hello")
    assert run([Walk(f"{url}?PHPSESSID={who}") for who in "aba"], Items()).done == 2


@given(st.text("ab/?&=;()S", max_size=12).map("http://shop.test/".__add__))
def test_a_url_without_a_session_id_keeps_its_identity(url):
    assert without_session(url) == url


@dataclass
class Events(HTMLTask):
    url: str

    def handle(self, root, ctx):
        for each in root.css("li"):
            ctx.store({"name": each.text()})
        ctx.follow_all(map(Events, root.links()))


def serve_calendar(site, last=None):
    def month(request):
        number = int(request.path.rpartition("/")[2] or 0)
        events = "<li>Fair<li>Concert" * (number == 0)
        onward = f'<a href="/calendar/{number + 1}">Next</a>' * (number != last)
        return f"<h1>{calendar.month_name[number % 12 + 1]} {2026 + number // 12}</h1>{events}{onward}"

    site.route("*", month)
    return site.url()


def serve_filters(site):
    def listing(request):
        chosen = request.query.getall("f", [])
        rows = random.Random(request.path_qs).sample(["Hat", "Cap", "Boot", "Sock"], 2)
        more = ("&".join(f"f={each}" for each in [*chosen, extra]) for extra in ("red", "blue", "big"))
        return "".join(f"<li>{row}</li>" for row in rows) + "".join(
            f'<a href="/shop?{q}">more</a>' for q in more
        )

    site.route("*", listing)
    return site.url("/shop")


@pytest.mark.parametrize("serve, pattern", [(serve_calendar, "/calendar/*"), (serve_filters, "/shop?f=*")])
@pytest.mark.parametrize("state", [None, "state"])
def test_a_trap_is_left_and_named_and_the_old_file_stays(site, tmp_path, serve, pattern, state):
    (out := tmp_path / "out.jsonl").write_text('{"name": "old"}\n')
    with pytest.raises(RunFailed) as failed:
        run(Events(serve(site)), out, robots="off", max_barren=120, state=state and tmp_path / state)
    report = failed.value.report
    assert f"{site.url(pattern)} looks like a trap" in report.problems[0]
    assert report.finished and report.reasons["in a trap"] and report.done < 1000
    assert json.loads(out.read_text()) == {"name": "old"}


def test_a_trap_whose_every_page_gives_a_row_is_only_named(site, caplog):
    report = run(Walk(serve_calendar(site)), Items(), robots="off", max_barren=120, max_pages=600)
    assert report.done == 600 and f"{site.url('/calendar/*')} may be a trap" in report.warnings[0]
    assert "may be a trap" in caplog.text


def test_a_long_chain_that_gives_rows_and_ends_is_no_trap(site):
    report = run(Walk(serve_calendar(site, last=600)), Items(), robots="off", max_barren=120)
    assert (report.done, report.warnings) == (601, [])


def test_pages_that_say_new_things_are_no_trap_though_they_give_no_rows(site):
    def article(request):
        number = int(request.query.get("id", 0))
        word = "".join(random.Random(number).choices("abcdefgh", k=12))
        return (
            f"<p>{word}</p>"
            + "<li>Found" * (number in (0, 500))
            + f'<a href="?id={min(number + 1, 500)}">on</a>'
        )

    assert run(Events(site.route("/wiki", article)), Items(), robots="off", max_barren=120).items == 2
