"""Generated documents, and a light server for them: /KIND/SIZE/anything."""

import asyncio
import json
import multiprocessing
from contextlib import contextmanager
from functools import cache

import uvloop

PRODUCT = """<li class="product" data-id="{n}">
<h3><a href="/item/{n}.html" title="Product {n}">Product {n}</a></h3>
<p class="about">A <b>sturdy</b> thing, made in small batches and sent within two days.</p>
<span class="price">{n}.50</span> <span class="stock">{n}</span>
<a class="tag" href="/tag/tools">tools</a> <a class="tag" href="/tag/home">home</a></li>"""


def repeated(template, size):
    return "\n".join(template.replace("{n}", str(n)) for n in range(size))


def page(body):
    return (
        f"<!doctype html><html><head><meta charset=utf-8><title>Shop</title></head><body>{body}</body></html>"
    )


def listing(size):
    return page(f"<h1>Products</h1><ul id=products>{repeated(PRODUCT, size)}</ul>")


def article(number):
    """One with a script, which links to the twenty before it."""
    earlier = "".join(f'<li><a href="{n}">Note {n}</a>' for n in range(max(1, number - 20), number))
    prose = f"<p>Note {number} is about a <b>sturdy</b> thing, made in small batches and sent by post.</p>"
    main = f"<main><h1>Note {number}</h1>{prose * 60}</main>"
    return page(f"<nav><ul>{earlier}</ul></nav>{main}<div id=extras></div><script src=/app.js></script>")


def products(size):
    return json.dumps([{"id": n, "title": f"Product {n}", "price": n + 0.5} for n in range(size)])


def sitemap(size):
    entries = repeated("<url><loc>/item/{n}.html</loc><lastmod>2026-03-04</lastmod></url>", size)
    return (
        f'<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    )


def feed(size):
    date = "<pubDate>04 Mar 2026 10:00 GMT</pubDate>"
    entry = "<item><title>News {n}</title><link>/item/{n}.html</link>" + date + "</item>"
    return f'<?xml version="1.0"?><rss version="2.0"><channel>{repeated(entry, size)}</channel></rss>'


KINDS = {
    "listing": ("text/html; charset=utf-8", listing),
    "article": ("text/html", article),
    "products": ("application/json", products),
    "sitemap": ("application/xml", sitemap),
    "index": ("text/html", lambda size: page(repeated('<li><a href="/listing/20/{n}">Shelf {n}</a>', size))),
    "dated": ("application/xml", lambda size: sitemap(size).replace("/item/", "/listing/20/")),
    "feed": ("application/rss+xml", feed),
    "file": ("application/octet-stream", lambda size: "x" * size),
}


@cache
def answer(kind, size="0"):
    if kind not in KINDS or not size.isdigit():
        return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
    media_type, make = KINDS[kind]
    body = make(int(size)).encode()
    return (
        f"HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        + body
    )


class Connection(asyncio.Protocol):
    def __init__(self, latency):
        self.latency = latency
        self.head = b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.head += data
        if self.head.endswith(b"\r\n\r\n"):
            head, self.head = self.head, b""
            if self.latency:
                asyncio.get_running_loop().call_later(self.latency, self.reply, head)
            else:
                self.reply(head)

    def reply(self, head):
        if not self.transport.is_closing():
            self.transport.write(answer(*head.split(b" ", 2)[1].decode().split("/")[1:3]))
        if b"Connection: close" in head:
            self.transport.close()


def serve(hosts, latency, pipe):
    async def listen():
        origins = []
        for number in range(hosts):
            address = f"127.0.{number // 250}.{number % 250 + 1}"
            server = await loop.create_server(lambda: Connection(latency), address, 0, backlog=1024)
            origins.append(f"http://{address}:{server.sockets[0].getsockname()[1]}")
        pipe.send(origins)

    loop = uvloop.new_event_loop()
    loop.run_until_complete(listen())
    loop.run_forever()


@contextmanager
def serving(hosts=1, latency=0.0):
    """Yields the origins of a server on that many loopback addresses, which runs in a process of its own."""
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("fork").Process(target=serve, args=(hosts, latency, theirs))
    server.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        server.kill()
        server.join()
