"""check_links: each dead link, with every page that links to it."""

import json
import random
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web
from scrapers import Items, Walk, links

from getgo import RunFailed, Sitemap, run
from getgo.engine.notes import audit


def dead(report):
    return {link.url: (link.cause, link.pages) for link in report.dead_links}


def test_other_hosts_and_files_are_checked_and_not_crawled(site, make_site):
    other = make_site()
    other.page("/fine", links("/never"))
    other.page("/broken", status=500)
    other.page("/members", status=403)
    other.redirect("/moved", "/gone")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}/"
        away = [*map(other.url, ["/fine", "/broken", "/members", "/moved"]), closed]
        embeds = '<img src="/lost.png"><img src="/logo.png"><link rel="preconnect" href="/no"><img alt="">'
        site.page("/", links("/a", "/out", "/logout", "mailto:a@b.test", *away) + embeds)
        site.page(
            "/a", links("/", "/lost.pdf#page=2", "/huge.bin", *away) + '<script src="/lost.png"></script>'
        )
        site.page("/logo.png", b"png", type="image/png")
        site.page("/huge.bin", bytes(5 * 2**20), type="image/x-huge")
        site.redirect("/out", other.url("/gone-too"))
        report = run(Walk(site.url()), Items(), check_links=True, hosts=[], deny="logout", retries=0)
    both = [site.url(), site.url("/a")]
    assert dead(report) == {
        other.url("/broken"): ("HTTP 500", both),
        other.url("/moved"): ("missing", both),
        closed: ("connection failed", both),
        site.url("/lost.png"): ("missing", both),
        site.url("/lost.pdf"): ("missing", both[1:]),
        site.url("/out"): ("missing", both[:1]),
    }
    assert sorted(other.paths) == ["/broken", "/fine", "/gone", "/gone-too", "/members", "/moved"]
    assert not {"/logout", "/no"} & set(site.paths)
    assert report.reasons["link that cannot be checked: HTTP 403"] == 1
    assert f"{site.url('/lost.pdf')} (missing)\n      linked from {site.url('/a')}" in report.summary()
    assert json.loads(json.dumps(report.as_json()))["dead_links"][0].keys() == {
        "url",
        "cause",
        "pages",
        "count",
    }


@pytest.mark.parametrize(
    ("state", "workers"), [(None, 1), (None, 2), ("sqlite", 2), ("dsn", 1), ("redis_url", 1)]
)
def test_every_linking_page_is_listed_whenever_it_was_read(site, tmp_path, request, state, workers):
    chance = random.Random(f"{state} {workers}")
    targets = {n: {n + 1, *chance.sample(range(70), 6)} for n in range(60)}
    for number, linked in targets.items():
        site.page(f"/{number}", links(*(f"/{each}" for each in linked)))
    state = tmp_path / "state" if state == "sqlite" else state and request.getfixturevalue(state)
    for max_pages in (7, 30, None) if state else (None,):
        report = run(
            Walk(site.url("/0")), Items(), check_links=True, state=state, workers=workers, max_pages=max_pages
        )
    assert dead(report) == {
        site.url(f"/{lost}"): ("missing", sorted(site.url(f"/{n}") for n in targets if lost in targets[n]))
        for lost in set().union(*targets.values()) - targets.keys()
    }
    assert state or max(Counter(site.paths).values()) == 1


def test_pages_past_the_bound_are_counted(site, monkeypatch):
    monkeypatch.setattr(audit, "MOST_LINKING", 12)
    site.page("/lost", status=410)
    site.route("*", lambda _: links("/lost", *map(str, range(19))))
    report = run(Walk(site.url()), Items(), check_links=True)
    assert [(len(link.pages), link.count) for link in report.dead_links] == [(12, 20)]
    assert "and 10 more pages" in report.summary()


def test_a_sitemap_is_among_the_pages_that_link(site):
    listed = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ("/a", "/lost"))
    sitemap = site.page("/sitemap.xml", f"<urlset>{listed}</urlset>", type="text/xml")
    site.page("/a", links("/lost"))
    report = run(Sitemap(sitemap, Walk), Items(), check_links=True)
    assert dead(report) == {site.url("/lost"): ("missing", [site.url("/a"), sitemap])}


def test_a_failed_page_is_dead_until_a_retry_reads_it(site, tmp_path):
    statuses = iter([500, 200])
    site.route("/a", lambda _: web.Response(status=next(statuses)))
    settings = {"check_links": True, "retries": 0, "state": tmp_path / "state"}
    with pytest.raises(RunFailed) as failed:
        run(Walk(site.page("/", links("/a"))), Items(), **settings)
    assert dead(failed.value.report) == {site.url("/a"): ("HTTP 500", [site.url()])}
    assert run(Walk(site.url()), Items(), retry_failed=True, **settings).dead_links == []


def test_no_secret_reaches_the_list_or_the_state(site, tmp_path):
    site.page("/", links("/lost?key=hunter2hunter2"))
    secret = {"secrets": {"KEY": "hunter2hunter2"}, "state": tmp_path / "state"}
    report = run(Walk(site.url("/?key=hunter2hunter2")), Items(), check_links=True, **secret)
    assert dead(report) == {site.url("/lost?key=${KEY}"): ("missing", [site.url("/?key=${KEY}")])}
    assert b"hunter2" not in (tmp_path / "state").read_bytes()


def test_a_killed_audit_resumes_with_every_page(site, tmp_path):
    site.page("/lost", status=404)
    site.route("*", lambda request: links("/lost", f"/{(int(request.path[1:]) + 1) % 12}"))
    script = f"""if 1:
        import os, sys
        from scrapers import Walk, Items
        from getgo import run
        class Killer:
            def on_done(self, outcome):
                if outcome.ticket.url.endswith("/6"): os.kill(os.getpid(), 9)
        run(Walk({site.url("/0")!r}), Items(), check_links=True, state=sys.argv[1], plugins=[Killer()])"""
    command = [sys.executable, "-c", script, state := tmp_path / "state"]
    assert abs(subprocess.run(command, cwd=Path(__file__).parents[1]).returncode) == 9
    report = run(Walk(site.url("/0")), Items(), check_links=True, state=state)
    assert dead(report) == {site.url("/lost"): ("missing", sorted(site.url(f"/{n}") for n in range(12)))}
    assert report.resumed
