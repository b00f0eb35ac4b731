"""What must hold for a run's workers together: limits, back-off, robots.txt, cookies and the verdict."""

import asyncio
import os
import random
from collections import Counter, deque
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from time import monotonic, sleep

import pytest
from aiohttp import web
from loopback import eventually
from scrapers import Items, Walk, links

from getgo import CookieJar, Response, RunFailed, SkipKind, TextTask, run, start
from getgo.engine.processes.answers import RingReader, RingWriter
from getgo.engine.processes.cookies import SharedJar
from getgo.engine.processes.lender import Lender


@dataclass
class Echo(TextTask):
    url: str

    def handle(self, text, ctx):
        ctx.store({"url": self.url, "text": text})


def echoes(site, count):
    return [Echo(site.url(f"/{n}")) for n in range(count)]


@pytest.fixture
def loans(monkeypatch):
    """The URL for which each slot was lent."""
    lent, lend = [], Lender.lend
    monkeypatch.setattr(
        Lender, "lend", lambda self, number, fields: lent.append(fields["url"]) or lend(self, number, fields)
    )
    return lent


@pytest.mark.parametrize("seed", range(6))
def test_the_limits_hold_over_all_workers(make_site, seed):
    chance = random.Random(seed)
    limits = {
        "workers": chance.randint(2, 4),
        "per_host": chance.choice([1, 3, 8]),
        "concurrency": 3 + 4 * seed,
    }
    sites, flying, most = [make_site() for _ in range(chance.randint(1, 3))], set(), []

    @dataclass
    class Both(Echo):
        async def handle(self, text, ctx):
            if self.url.endswith("7"):
                await ctx.fetch(chance.choice(sites).url("/aside"))
            super().handle(text, ctx)

    async def answer(request):
        flying.add(ticket := object())
        most.append(len(flying))
        await asyncio.sleep(chance.choice([0, 0.001, 0.003]))
        flying.remove(ticket)
        return "text"

    for site in sites:
        site.route("*", answer)
    tasks = [Both(site.url(f"/{n}")) for n in range(300) for site in sites]
    run(tasks, rows := Items(), **limits)
    assert sorted(row["url"] for row in rows) == sorted(task.url for task in tasks)
    assert max(site.most_in_flight for site in sites) <= limits["per_host"]
    assert max(most) <= limits["concurrency"]


def test_a_quick_host_gets_request_after_request_on_one_slot(site, loans):
    site.page("*", "text")
    run(echoes(site, 3000), Items(), workers=2)
    assert len(site.hits) == 3000 > len(loans) > 0 and site.most_in_flight <= 8


def test_a_slow_host_gets_all_its_slots_whichever_worker_has_its_tasks(site):
    full = asyncio.Event()

    async def answer(request):
        if site.in_flight == 7:
            full.set()
        await full.wait()
        return "text"

    site.route("*", answer)
    assert run(echoes(site, 30), Items(), workers=2, per_host=7, timeout=10, retries=0).done == 30


def test_a_retry_after_stops_every_worker(site):
    refused_at = []

    def answer(request):
        if len(site.hits) == 800:
            refused_at.append(monotonic())
            return web.Response(status=429, headers={"Retry-After": "2"})
        return "text"

    site.route("*", answer)
    run(echoes(site, 4000), rows := Items(), workers=2)
    assert len(rows) == 4000
    assert not [hit for hit in site.hits if 1 < hit.at - refused_at[0] < 2]
    assert site.hits[-1].at > refused_at[0] + 2


def test_robots_txt_is_read_once_and_its_rules_and_delay_bind_all(site):
    site.page("/robots.txt", "User-agent: *\nDisallow: /no\nCrawl-delay: 0.05", type="text/plain")
    site.page("*")
    first = site.page("/", links(*(f"/{word}{n}" for n in range(12) for word in ("yes", "no"))))
    report = run(Walk(first), Items(), workers=3)
    assert (report.done, report.reasons) == (13, {"robots.txt": 12})
    assert Counter(hit.path[:3] for hit in site.hits) == {"/": 1, "/ro": 1, "/ye": 12}
    assert site.hits[-1].at - site.hits[1].at >= 11 * 0.05


def test_a_host_that_bans_the_crawl_is_given_up_by_all(site):
    site.route("*", lambda request: "text" if len(site.hits) < 300 else web.Response(status=403))
    with pytest.raises(RunFailed) as raised:
        run(echoes(site, 3000), Items(), workers=2, timeout=3)
    assert raised.value.report.causes["host given up"] > 2000 > len(site.hits)


def test_a_cookie_that_one_worker_is_given_goes_with_the_next_request_of_any(site):
    site.route("*", lambda request: web.Response(headers={"Set-Cookie": f"n={len(site.hits)}"}))
    run(echoes(site, 60), Items(), workers=3, per_host=1, cookies=(jar := CookieJar()))
    assert [hit.headers.get("Cookie") for hit in site.hits] == [None, *(f"n={n}" for n in range(1, 60))]
    assert jar.get("n") == "60" and not jar._listeners


def test_a_link_is_sent_the_cookie_of_the_page_that_had_it(site):
    def answer(request):
        number = int(request.path[1:])
        if number and f"seen{(number - 1) // 8}" not in request.cookies:
            return web.Response(status=401)
        children = [f"/{each}" for each in range(8 * number + 1, min(8 * number + 9, 1200))]
        headers = {"Set-Cookie": f"seen{number}=1"} if children else {}
        return web.Response(text=links(*children), content_type="text/html", headers=headers)

    site.route("*", answer)
    assert run(Walk(site.url("/0")), Items(), workers=3).done == 1200


@pytest.mark.parametrize("seed", range(30))
def test_jars_agree_in_whatever_order_their_changes_arrive(seed):
    chance, under_way, jars = random.Random(seed), [], [CookieJar() for _ in range(3)]
    shared = [
        SharedJar(jar, lambda changes, n=n: under_way.extend((to, changes) for to in {0, 1, 2} - {n}))
        for n, jar in enumerate(jars)
    ]
    latest = {}
    for step in range(60):
        name, value = chance.choice("abc"), chance.choice([str(step), None])
        header = f"{name}={value}" + ("" if value else "; Max-Age=0")
        chance.choice(jars).receive("http://shop.test/", [header])
        latest[name] = value
        while under_way and (step == 59 or chance.random() < 0.6):
            to, changes = under_way.pop(chance.randrange(len(under_way)))
            shared[to].take(changes)
    assert [{name: jar.get(name) for name in latest} for jar in jars] == [latest] * 3


def test_headers_and_passwords_keep_to_the_start_origins(site, make_site):
    other = make_site()
    other.page("*")
    site.page("*", links(*(other.url(f"/{n}") for n in range(20))))
    first = site.page("/", links(*(f"/{n}" for n in range(20)))).replace("//", "//ann:secret@")
    run(Walk(first), Items(), workers=2, headers={"X-Key": "k"}, user_agent="desktop")
    assert all(hit.headers["X-Key"] == "k" and "Authorization" in hit.headers for hit in site.hits)
    assert len(other.paths) == 20 and not any({"X-Key", "Authorization"} & {*h.headers} for h in other.hits)
    assert len({hit.headers["User-Agent"] for hit in site.hits + other.hits}) == 1


def test_a_redirect_is_held_to_the_scope_and_read_once(site, make_site):
    outside, inside = make_site(), make_site()
    site.redirect("/out", outside.page("/"))
    site.redirect("/in", inside.page("/moved"))
    site.redirect("/again", "/page")
    site.page("/page")
    starts = [Walk(inside.page("/")), Walk(site.page("/", links("/out", "/in", "/page", "/again")))]
    report = run(starts, Items(), workers=2, hosts=[])
    assert Counter(each.kind for each in report.skips) == {
        SkipKind.OUT_OF_SCOPE: 1,
        SkipKind.KNOWN_REDIRECT: 1,
    }
    assert (report.done, outside.hits, inside.paths) == (4, [], ["/", "/moved"])


def test_a_snapshot_hides_the_cookie_that_a_worker_sent(site, tmp_path):
    class Failing(Walk):
        def handle(self, root, ctx):
            root.text(".price")

    def answer(request):
        text = f"<p>Your session is {request.cookies.get('s')}</p>"
        return web.Response(
            text=text, content_type="text/html", headers={"Set-Cookie": "s=another-token-987654"}
        )

    site.page("/first", status=302, headers={"Location": "/page", "Set-Cookie": "s=the-secret-token-123456"})
    site.route("/page", answer)
    with pytest.raises(RunFailed) as raised:
        run(Failing(site.url("/first")), Items(), workers=2, snapshots=tmp_path)
    saved = Path(raised.value.report.failures[0].snapshot).read_text()
    assert "Your session is" in saved and "secret-token" not in saved


def test_a_failure_has_the_answer_that_its_worker_read(site):
    class Failing(Walk):
        def handle(self, root, ctx):
            raise ValueError

    seen = []
    url = site.page("/", "<p>é</p>", headers={"X-Note": "a: b", "X-Empty": ""})
    with pytest.raises(RunFailed):
        run(Failing(url), workers=2, on_error=lambda failure: seen.append(failure.response))
    assert (seen[0].text, seen[0].headers["x-note"], seen[0].headers["x-empty"]) == ("<p>é</p>", "a: b", "")


def test_a_handler_that_blocks_holds_up_only_what_its_worker_was_given(site, tmp_path):
    class Blocking(Echo):
        def handle(self, text, ctx):
            if self.url.endswith("/1500"):
                eventually((tmp_path / "last").exists)
            elif self.url.endswith("/4999"):
                (tmp_path / "last").touch()
            ctx.store({"pid": os.getpid()})

    site.page("*", "text")
    assert run([Blocking(site.url(f"/{n}")) for n in range(5000)], Items(), workers=2).done == 5000


def test_handlers_that_wait_do_not_pile_up(site):
    class Waiting(Echo):
        async def handle(self, text, ctx):
            began = monotonic()
            await asyncio.sleep(0.01)
            ctx.store({"began": began, "ended": monotonic()})

    site.page("*", "text")
    run(
        [Waiting(site.url(f"/{n}")) for n in range(600)],
        rows := Items(),
        workers=2,
        concurrency=12,
        per_host=4,
    )
    changes = sorted([(row["began"], 1) for row in rows] + [(row["ended"], -1) for row in rows])
    at_work = 0
    assert max(at_work := at_work + change for _, change in changes) <= 12 + 4


def test_tasks_keep_their_order_one_at_a_time(site):
    site.page("*", "text")
    run(echoes(site, 500), rows := Items(), workers=2, concurrency=1)
    assert all(int(a[1:]) + 1 == int(b[1:]) for a, b in pairwise(rows.paths())) and len(rows) == 500


@pytest.mark.parametrize("seed", range(20))
def test_an_answer_keeps_its_body_however_often_the_ring_goes_round(seed):
    chance, ring = random.Random(seed), memoryview(bytearray(1000))
    writer, reader, under_way, kept = RingWriter(ring), RingReader(ring), deque(), []
    for _ in range(500):
        body = chance.randbytes(chance.choice([0, 1, 90, 333, 500, 2000]))
        under_way.append((body, writer.pack(Response("", 200, {"A": "b:c"}, body))))
        while under_way and chance.random() < 0.5:
            body, packed = under_way.popleft()
            answer = reader.unpack("", packed)
            kept += [(body, answer, packed[-1])] * (chance.random() < 0.5)
        if chance.random() < 0.3:
            writer.released = reader.release()
    assert all((answer.size, answer.body, answer.headers["a"]) == (len(b), b, "b:c") for b, answer, _ in kept)
    assert max(place for *_, place in kept if type(place) is int) > 10 * len(ring)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_answer_that_a_slow_handler_kept_waiting_is_no_timeout(site, workers):
    class Slow(Echo):
        def handle(self, text, ctx):
            sleep(1.5 * self.url.endswith("/first"))

    async def first(request):
        while len(site.hits) < 5:
            await asyncio.sleep(0.01)
        return "text"

    site.page("*", "text", wait=0.3)
    tasks = [Slow(site.route("/first", first)), *(Slow(site.url(f"/{n}")) for n in range(4))]
    assert run(tasks, workers=workers, timeout=1, retries=0).done == 5


def test_a_cookie_that_another_thread_sets_reaches_the_workers(site):
    site.page("*", "text")
    crawl = start([], Items(), workers=2, cookies=(jar := CookieJar()))
    crawl.add(Echo(site.url("/before")))
    eventually(lambda: crawl.report.done)
    jar.set("late", "1", site.url())
    for task in echoes(site, 20):
        crawl.add(task)
    crawl.wait()
    assert [hit.headers.get("Cookie") for hit in site.hits] == [None] + ["late=1"] * 20
