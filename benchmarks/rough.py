"""Rate and memory on many loopback hosts, a fifth of them bad, under 1,024 descriptors. Linux only."""

import argparse
import asyncio
import multiprocessing
import resource
import socket
import sys
import time
from collections import Counter
from dataclasses import dataclass
from ipaddress import IPv4Address

import uvloop

from getgo import HTMLTask, RunFailed, run

FIRST = IPv4Address("127.1.0.1")
MOST_HOSTS = 100_000
LONGEST = 900
"""Seconds after which the server ends, whatever has become of the crawl."""
BAD = ["drips", "hangs", "refuses", "resets", "cuts", "babbles", "bans", "fails"]
PAGES = ["/", "/a", "/b"]
PAGE = b"<title>A page</title><a href=/a>a</a><a href=/b>b</a>" + b"<p>Some words of a paragraph." * 300


def kind_of(number):
    return BAD[number // 5 % len(BAD)] if number % 5 == 4 else "good"


def answer(status, body=b""):
    return b"HTTP/1.1 %d X\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%s" % (
        status,
        len(body),
        body,
    )


class Host(asyncio.Protocol):
    """Behaves as the address that it was reached at says, and never closes a connection that it can keep."""

    def connection_made(self, transport):
        self.transport = transport
        self.kind = kind_of(int(IPv4Address(transport.get_extra_info("sockname")[0])) - int(FIRST))

    def data_received(self, request):
        match self.kind:
            case "good":
                self.transport.write(answer(404) if b"/robots.txt " in request else answer(200, PAGE))
            case "drips":
                self.transport.write(answer(200, PAGE)[:100])
                self.drip()
            case "resets":
                self.transport.abort()
            case "cuts":
                self.transport.write(answer(200, PAGE)[:-100])
                self.transport.close()
            case "babbles":
                self.transport.write(b"SSH-2.0-OpenSSH\r\n")
            case "bans" | "fails":
                self.transport.write(answer(403 if self.kind == "bans" else 500))

    def drip(self):
        if not self.transport.is_closing():
            self.transport.write(b" ")
            asyncio.get_running_loop().call_later(1, self.drip)


def serve(listener):
    async def serving():
        await asyncio.get_running_loop().create_server(Host, sock=listener, backlog=4096)
        await asyncio.sleep(LONGEST)

    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    uvloop.run(serving())


def on_loopback():
    """A socket on one port of every loopback address, and of no other."""
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    bound.bind(("", 0))
    return bound


@dataclass
class Visit(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store(time.monotonic())
        for url in root.links():
            ctx.follow(Visit(url))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=20_000)
    parser.add_argument("--timeout", type=float, default=5)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    if not 0 < options.hosts <= MOST_HOSTS:
        parser.error(f"--hosts is from 1 to {MOST_HOSTS:,}")
    listener, deaf = on_loopback(), on_loopback()
    server = multiprocessing.get_context("fork").Process(target=serve, args=[listener], daemon=True)
    listener.listen(4096)
    server.start()
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    kinds = [kind_of(number) for number in range(options.hosts)]
    starts = (
        Visit(f"http://{FIRST + number}:{(deaf if kind == 'refuses' else listener).getsockname()[1]}/")
        for number, kind in enumerate(kinds)
    )
    handled, causes = [], Counter()
    began, cpu = time.monotonic(), time.process_time()
    try:
        run(
            starts,
            handled,
            timeout=options.timeout,
            concurrency=options.concurrency,
            workers=options.workers,
            on_error=lambda failure: causes.update([failure.cause]),
        )
    except RunFailed:
        pass  # The bad hosts fail it.
    finally:
        server.terminate()
    seconds, cpu = time.monotonic() - began, time.process_time() - cpu

    good = kinds.count("good")
    if len(handled) != good * len(PAGES) or causes.total() != options.hosts - good:
        sys.exit(f"{len(handled):,} of {good * len(PAGES):,} good pages were read. Failures: {dict(causes)}")
    handled.sort()
    span = handled[-1] - began
    pause = max(after - before for before, after in zip([began, *handled], handled, strict=False))
    print(f"{options.hosts:,} hosts; timeout {options.timeout:g} s; concurrency {options.concurrency}")
    print(f"All {len(handled):,} good pages in {span:.0f} s: {len(handled) / span:,.0f} a second.")
    print(
        f"Longest pause between two: {pause:.1f} s. Whole run: {seconds:.0f} s, of which {cpu:.0f} s of CPU."
    )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB.")
    print("Failures:", ", ".join(f"{count:,} {cause}" for cause, count in causes.most_common()))


if __name__ == "__main__":
    main()
