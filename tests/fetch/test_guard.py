"""Every name here resolves to loopback through a fake resolver, and 127.0.0.2 stands for the internet."""

import socket

import pytest
from scrapers import Items, Walk

from getgo import run
from getgo.errors import FetchError, Skip
from getgo.fetch import guard
from getgo.fetch.addresses import is_private
from getgo.fetch.guard import Guard
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.settings import Settings

PUBLIC, PRIVATE = "127.0.0.2", "127.0.0.1"


@pytest.fixture
def names(monkeypatch):
    names = {
        "shop.test": [PUBLIC],
        "inner.test": [PRIVATE],
        "wiki.test": [PRIVATE],
        "both.test": [PRIVATE, PUBLIC],
    }

    class Resolver:
        async def resolve(self, name, port, family):
            if name not in names:
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
            common = {"hostname": name, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}
            return [{"host": address, **common} for address in names[name]]

    monkeypatch.setattr(guard, "ThreadedResolver", Resolver)
    monkeypatch.setattr(guard, "is_private", lambda name: name != PUBLIC and is_private(name))
    return names


@pytest.fixture
def public(make_site, names):
    site = make_site(host=PUBLIC)
    site.origin = f"http://shop.test:{site.port}"
    return site


NOT_PUBLIC = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 ::1 ::
fe80::1 fd00::1 ::ffff:a00:1 64:ff9b::a00:1 2002:a00:1:: localhost a.localhost."""


@pytest.mark.parametrize("name", NOT_PUBLIC.split())
def test_what_is_not_on_the_internet_is_private(name):
    assert is_private(name)


@pytest.mark.parametrize("name", ["11.0.0.1", "2600::1", "::ffff:b00:1", "h.test", "notlocalhost"])
def test_the_rest_is_not(name):
    assert not is_private(name)


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]", "localhost", "inner.test"]
)
async def test_a_public_crawl_reaches_no_private_host_by_link_or_redirect(site, public, open_session, host):
    target = f"http://{host}:{site.port}/"
    session = await open_session(public.url())
    for request in (
        Request(target),
        Request(target).derive(found=True),
        Request(public.redirect("/", target)),
    ):
        with pytest.raises(Skip, match="private address"):
            await session.fetch(request)
    assert not site.hits and public.paths == ["/"]


def test_workers_are_kept_from_private_hosts_too(site, public):
    start = public.page("/", f'<a href="http://inner.test:{site.port}/">in</a>')
    report = run(Walk(start), Items(), workers=2, robots="off")
    assert (report.done, dict(report.reasons), site.hits) == (1, {"private address": 1}, [])


async def test_the_setting_private_allows_it(site, public, fetch):
    site.page("/")
    assert (await fetch(public.redirect("/", f"http://inner.test:{site.port}/"), private=True)).status == 200


async def test_a_private_crawl_goes_to_other_private_hosts(site, names, fetch):
    site.redirect("/", f"http://wiki.test:{site.port}/n")
    site.redirect("/n", site.page("/end"))
    assert (await fetch(f"http://inner.test:{site.port}/")).url == site.url("/end")


async def test_a_private_start_among_public_ones_opens_only_itself(site, public, open_session):
    inner = f"http://inner.test:{site.port}/"
    session = await open_session(inner, public.url())
    assert (await session.fetch(Request(inner))).status == 404
    with pytest.raises(Skip):
        await session.fetch(Request(inner.replace("inner", "wiki")))


async def test_a_start_host_cannot_turn_private(site, public, names, open_session):
    session = await open_session(public.url())
    await session.fetch(Request(public.url()))
    names["shop.test"] = [PRIVATE]
    session.add_start(Request(public.url("/second")))
    with pytest.raises(Skip):
        await session.fetch(Request(f"http://shop.test:{site.port}/"))
    assert not site.hits


async def test_only_the_public_addresses_of_a_name_are_tried(site, public, open_session):
    session = await open_session(public.url(), retries=0)
    with pytest.raises(FetchError, match="connection failed"):
        await session.fetch(Request(f"http://both.test:{site.port}/"))
    assert not site.hits


async def test_an_unknown_host_fails_at_once(names, fetch):
    with pytest.raises(FetchError, match="unknown host") as caught:
        await fetch("http://absent.test/")
    assert not (caught.value.transient or caught.value.sent)


async def test_a_users_own_client_is_guarded_too(names, open_session):
    class Echo:
        async def fetch(self, request):
            return Response(request.url)

    session = await open_session("http://shop.test/", client=Echo())
    assert (await session.fetch(Request("http://absent.test/"))).status == 200
    for url in ("http://inner.test/", "http://inner.test/again", "http://127.0.0.1/"):
        with pytest.raises(Skip):
            await session.fetch(Request(url))


async def test_curl_is_guarded_too(site, public, fetch):
    with pytest.raises(Skip):
        await fetch(public.redirect("/", f"http://inner.test:{site.port}/"), client="curl")
    assert not site.hits and public.paths == ["/"]


async def test_behind_a_proxy_addresses_are_checked_and_no_name_is_looked_up(names):
    watchful = Guard(Settings(proxies=("http://127.0.0.1:1",)))
    watchful.add_start("shop.test")
    assert await watchful.check("absent.test") == []
    with pytest.raises(Skip):
        await watchful.check("127.0.0.1:80")


@pytest.mark.parametrize("client", ["http", "curl"])
@pytest.mark.parametrize("host", [PRIVATE, "inner.test"])
async def test_under_private_hosts_no_other_is_reached_even_as_a_start(site, public, fetch, client, host):
    site.page("/", "inside")
    url, strict = f"http://{host}:{site.port}/", {"private_hosts": ["wiki.test"], "private": True}
    for start, proxies in ((url, []), (public.redirect("/away", url), []), (url, [public.origin])):
        with pytest.raises(Skip, match="private_hosts does not list it"):
            await fetch(start, client=client, proxies=proxies, **strict)
    assert (site.hits, public.paths) == ([], ["/away"])
    assert (await fetch(f"http://wiki.test:{site.port}/", client=client, **strict)).text == "inside"
