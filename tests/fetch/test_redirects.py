import pytest
from aiohttp import web

from getgo.errors import FetchError, Skip
from getgo.messages.request import Request


@pytest.mark.parametrize(
    ("location", "path"),
    [
        (b"/a%26b", "/a%26b"),
        (b"/n?sig=a%2Fb#top", "/n?sig=a%2Fb"),
        (b"/a b", "/a%20b"),
        (b"/caf\xe9", "/caf%E9"),
        ("/café".encode(), "/caf%C3%A9"),
        (b"\\x\\y", "/x/y"),
        (b"?p=2", "/a&b?p=2"),
    ],
)
async def test_a_location_is_followed_as_a_browser_reads_it(site, fetch, location, path):
    url = site.raw("/a&b", b"HTTP/1.1 301 Moved\r\nConnection: close\r\nLocation: " + location + b"\r\n\r\n")
    site.page(path)
    response = await fetch(url)
    assert (site.paths, response.url) == (["/a&b", path], site.url(path))


@pytest.mark.parametrize(
    ("method", "status", "then"),
    [
        ("POST", 301, "GET"),
        ("POST", 302, "GET"),
        ("POST", 303, "GET"),
        ("POST", 307, "POST"),
        ("POST", 308, "POST"),
        ("PUT", 302, "PUT"),
        ("PUT", 303, "GET"),
    ],
)
async def test_the_method_and_body_follow_the_fetch_standard(site, fetch, method, status, then):
    await fetch(Request(site.redirect("/", "/n", status), method, data={"a": 1}))
    hit = site.hits[1]
    assert (hit.method, hit.body, "Content-Type" in hit.headers) == (
        then,
        b"a=1" * (then != "GET"),
        then != "GET",
    )


async def test_a_page_that_sets_a_cookie_and_redirects_to_itself_arrives(site, fetch):
    again = {"Set-Cookie": "a=1", "Location": "/"}
    url = site.route(
        "/", lambda request: "in" if request.cookies else web.Response(status=302, headers=again)
    )
    assert (await fetch(url)).body == b"in"


async def test_a_redirect_is_followed_though_its_body_is_broken(site, fetch):
    url = site.raw("/", b"HTTP/1.1 302 Found\r\nLocation: /n\r\nContent-Length: 99\r\n\r\nshort")
    assert (await fetch(url)).url == site.url("/n")


async def test_twenty_redirects_are_followed_and_no_more(site, fetch):
    for hop in range(21):
        site.redirect(f"/{hop}", f"/{hop + 1}")
    site.page("/21")
    assert (await fetch(site.url("/1"))).status == 200
    with pytest.raises(FetchError, match="too many redirects"):
        await fetch(site.url("/0"))


async def test_a_redirect_that_is_accepted_or_leads_nowhere_is_returned(site, fetch):
    assert (await fetch(Request(site.redirect("/", "/n"), accept=302))).status == 302
    assert (await fetch(site.page("/bare", status=302))).status == 302


@pytest.mark.parametrize(
    "location", ["file:///absent", "ftp://me:s3cret@h.test/", "http://[site]/", "data:,x"]
)
async def test_only_http_and_https_are_followed(site, fetch, location):
    with pytest.raises(FetchError, match="bad redirect") as caught:
        await fetch(site.redirect("/", location))
    assert "s3cret" not in str(caught.value)


async def test_secrets_stay_within_their_origin(site, make_site, fetch):
    other = make_site()
    site.redirect("/n", other.page("/"))
    secret = {"Authorization": "s3cret", "X-Api-Key": "s3cret", "Cookie": "a=s3cret", "Referer": "s3cret"}
    request = Request(site.redirect("/", "/n"), headers={**secret, "Host": "s3cret", "Accept-Language": "fr"})
    await fetch(request, headers={"X-Token": "s3cret"}, cookies={"b": "s3cret"})
    assert site.hits[1].headers["X-Api-Key"] == site.hits[1].headers["X-Token"] == "s3cret"
    assert "s3cret" not in str(other.hits[0].headers) and other.hits[0].headers["Accept-Language"] == "fr"


async def test_a_password_in_a_location_is_sent_but_not_kept_in_the_url(site, fetch):
    response = await fetch(site.redirect("/", site.page("/n").replace("//", "//me:pw@")))
    assert response.url == site.url("/n") and site.hits[1].headers["Authorization"] == "Basic bWU6cHc="


async def test_every_hop_is_checked_before_it_is_fetched(site, fetch):
    def check_hop(url):
        if url.endswith("/out"):
            raise Skip("out of scope")

    site.redirect("/in", "/out")
    with pytest.raises(Skip):
        await fetch(Request(site.redirect("/", "/in")).derive(check_hop=check_hop))
    assert site.paths == ["/", "/in"]


@pytest.mark.parametrize(
    ("body", "headers", "followed"),
    [
        ('<meta http-equiv="refresh" content="0; url=/n">', {}, True),
        ("", {"Refresh": "0; url=/n"}, True),
        ("", {"Refresh": "0;URL='/n'"}, True),
        ("", {"Refresh": "300; url=/n"}, False),
        ("", {"Refresh": "0"}, False),
        ('<meta http-equiv="refresh" content="0; url=/">', {}, False),
        ('<!-- <meta http-equiv="refresh" content="0; url=/n"> -->', {}, False),
    ],
)
async def test_a_prompt_refresh_to_another_page_is_a_redirect(site, fetch, body, headers, followed):
    site.page("/n")
    response = await fetch(site.page("/", body, headers=headers))
    assert site.paths == ["/", "/n"][: 1 + followed] and response.url == site.url(site.paths[-1])
