"""The stand-in sites: examples/practice.py, and a few pages like those of each real host in the docs."""

import json
import runpy
import ssl
from pathlib import Path

import pytest
import trustme
from aiohttp import web

PRACTICE = runpy.run_path(Path(__file__).parents[2] / "examples/practice.py")
QUOTES = {
    0: (
        "The world as we have created it is a process of our thinking.",
        "Albert Einstein",
        "change deep-thoughts thinking world",
    ),
    10: (
        "This life is what you make it. No matter what, you're going on.",
        "Marilyn Monroe",
        "friends heartbreak inspirational life love sisters",
    ),
}


def quotes(request):
    number = {"/": 1, "/page/2/": 2}.get(request.path)
    if number is None:
        return web.Response(status=404)
    html = ""
    for n in range(10 * number - 10, 10 * number):
        filler = f"This is saying number {n}, and like most sayings it goes on for longer than it needs to."
        text, author, tags = QUOTES.get(n, (filler, f"Sage {n}", "life"))
        links = "".join(f'<a class="tag" href="/tag/{tag}/">{tag}</a> ' for tag in tags.split())
        html += f"""<div class="quote"><span class="text">“{text}”</span>
            <span>by <small class="author">{author}</small> <a href="/author/{n}">(about)</a></span>
            <div class="tags">{links}</div></div>"""
    return html + '<ul class="pager"><li class="next"><a href="/page/2/">Next</a></ul>' * (number == 1)


def article(request):
    """Stands for a manual or a blog."""
    if request.path.endswith((".xml", ".txt")):
        return web.Response(status=404)
    name = "<code>json</code> — JSON encoder and decoder" if "json" in request.path else "Contents"
    return f"""<html lang="en"><title>Manual</title><nav><a href="/3/library/json.html">json</a></nav>
        <main><h1>{name}</h1><p>This is the page at {request.path}, with one paragraph of text.</p></main>"""


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def stand_ins(make_site, authority, tmp_path_factory):
    """The environment in which a Python process finds them."""
    shop, blog = PRACTICE["Shop"]().answer, PRACTICE["Blog"]().answer
    hosts = {
        **dict.fromkeys(["localhost:8000", "shop.example", "shop.test"], shop),
        **dict.fromkeys(["localhost:8001", "blog.example"], blog),
        **dict.fromkeys(["docs.python.org", "go.dev"], article),
        "quotes.toscrape.com": quotes,
    }
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*(host.partition(":")[0] for host in hosts)).configure_cert(tls)
    authority.cert_pem.write_to_path(trusted := tmp_path_factory.mktemp("tls") / "ca.pem")
    plain, secure = make_site(), make_site(ssl=tls)
    for site in (plain, secure):
        site.route("*", lambda request: hosts[request.host](request))
    return {
        "PYTHONPATH": str(Path(__file__).parent / "offline"),
        "SSL_CERT_FILE": str(trusted),
        "STAND_IN_PORTS": json.dumps({80: plain.port, 8000: plain.port, 8001: plain.port, 443: secure.port}),
    }
