import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapers import Items, Walk, links, tree

from getgo import Response, RunFailed, Settings, UsageError, run
from getgo.engine.queues import HostQueues
from getgo.protocols import Ticket


class Web:
    """Named hosts, with no network: each URL is a page of links, or the target of a redirect."""

    def __init__(self, pages):
        self.pages, self.fetched = pages, []

    async def fetch(self, request):
        self.fetched.append(request.url)
        page = self.pages.get(request.url, [])
        if isinstance(page, str):
            return Response(request.url, 302, {"Location": page})
        return Response(request.url, 200, {"Content-Type": "text/html"}, links(*page).encode())


def hosts_reached(pages, **settings):
    web = Web(pages)
    run(Walk(next(iter(pages))), Items(), client=web, robots="off", private=True, **settings)
    return {url.split("/")[2] for url in web.fetched}


OUTWARD = ["http://shop.h.test.other.test/", "https://www.shop.h.test/", "http://img.h.test:81/"]


@pytest.mark.parametrize(
    ("hosts", "others"),
    [
        (None, {"shop.h.test.other.test", "www.shop.h.test", "img.h.test:81"}),
        ("*", {"shop.h.test.other.test", "www.shop.h.test", "img.h.test:81"}),
        ([], {"www.shop.h.test"}),
        (["*.H.test"], {"www.shop.h.test", "img.h.test:81"}),
        (["img.h.test:82"], {"www.shop.h.test"}),
    ],
)
def test_hosts(hosts, others):
    assert hosts_reached({"http://shop.h.test/": OUTWARD}, hosts=hosts) == {"shop.h.test", *others}


def test_a_crawl_goes_on_where_its_start_redirects_but_a_link_may_not_lead_away():
    pages = {
        "http://h.test/": "http://new.test/",
        "http://new.test/": ["/out"],
        "http://new.test/out": "http://away.test/",
    }
    assert hosts_reached(pages, hosts=[]) == {"h.test", "new.test"}


def test_allow_and_deny(site):
    site.page("*")
    start = site.page("/", links("/p/1", "/p/2?print", "/about"))
    report = run(Walk(start), items := Items(), allow="/p/", deny=[r"\?print"])
    assert (items.paths(), report.reasons) == (["/", "/p/1"], {"out of scope": 2})


def test_endless_links_meet_the_url_limit(site):
    site.route("*", lambda request: links("next-month-" * 20 + "/"))
    assert run(Walk(site.url("/")), Items()).reasons == {"URL longer than max_url": 1}


def test_what_max_pages_leaves_is_pending(site):
    report = run(Walk(tree(site, 100)), Items(), max_pages=3)
    assert (report.done, report.pending, report.finished, len(site.paths)) == (3, 4, False, 3)


def test_a_page_found_too_deep_still_runs_when_a_shorter_way_turns_up(site):
    site.page("/quick", links("/deep"))
    site.page("/deep", links("/target"))
    site.page("/slow", links("/target"), wait=0.3)
    site.page("/target")
    report = run(Walk(site.page("/", links("/quick", "/slow"))), Items(), max_depth=2)
    assert (report.done, report.pending) == (5, 0)


def test_too_few_items_fail_the_run(site):
    with pytest.raises(RunFailed, match="gave 1 items, and min_items is 2"):
        run(Walk(site.page("/")), Items(), min_items=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"perhost": 1}, 'Did you mean "per_host"'),
        ({"concurrency": 0}, "setting concurrency: Expected `int` >= 1"),
        ({"robots": "on"}, "setting robots"),
        ({"allow": "("}, "not a regular expression"),
        ({"pipelines": ["clean"]}, "takes functions"),
        ({"plugins": [object()]}, "is not a plug-in"),
        ({"retry_failed": True}, "needs the state"),
        ({"track": True}, "track needs SQLite or PostgreSQL"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(UsageError, match=message):
        run([], Items(), **settings)


def test_settings_do_not_show_secrets():
    settings = Settings.of(headers={"X-Key": "s3cret"}, proxies="http://u:s3cret@p.test", cookies="a=s3cret")
    assert "s3cret" not in repr(settings)


@given(
    st.lists(
        st.tuples(st.sampled_from(["push", "push", "pop", "end"]), st.sampled_from("abc"), st.integers(0, 2))
    )
)
def test_lanes_give_the_best_ticket_of_any_host_with_room(steps):
    lanes, waiting, running = HostQueues(2), [], []
    for number, (step, host, priority) in enumerate(steps):
        if step == "push":
            waiting.append(Ticket(bytes([number]), "", host, priority=priority))
            lanes.push(waiting[-1])
        elif step == "pop":
            free = [ticket for ticket in waiting if running.count(ticket.host) < 2]
            best = max(free, key=lambda ticket: (ticket.priority, -running.count(ticket.host)), default=None)
            assert lanes.pop() is best
            if best:
                waiting.remove(best)
                running.append(best.host)
        elif host in running:
            running.remove(host)
            lanes.release(host)
        assert len(lanes) == sum(lanes.held.values()) == len(waiting)
