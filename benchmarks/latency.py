"""Many slow hosts: how much of the rate that latency or CPU allows does a crawl reach?

    python benchmarks/latency.py [--hosts 125 250 1000] [--latency 0.1] [--concurrency 1000]

Latency allows `concurrency / latency` pages a second. CPU allows what one core would do at the cost of a page
in the same crawl without latency, which leaves out any cost that waiting adds. The lower is the ceiling.
Each rate is the best of the rounds, and is taken between the first and last tenth of the pages.
"""

import argparse
import resource
import time
from dataclasses import dataclass

from width.shop import serving

from getgo import HTMLTask, run

ROWS = 50


@dataclass
class Listing(HTMLTask):
    url: str

    def handle(self, root, ctx):
        ctx.store({"url": self.url, "title": root.text("title"), "heading": root.text("h1")})


class Clock:
    """A storer that notes when each item came."""

    def __init__(self):
        self.times = []

    def store(self, item):
        self.times.append((time.perf_counter(), time.process_time()))

    def rates(self):
        """Pages for each second, and for each CPU second."""
        edge = len(self.times) // 10
        steady = self.times[edge:-edge]
        return [(len(steady) - 1) / (end - start) for start, end in zip(steady[0], steady[-1], strict=True)]


def crawl(hosts, latency, concurrency, pages):
    with serving(hosts, latency) as origins:
        tasks = (Listing(f"{origins[number % hosts]}/listing/{ROWS}/{number}") for number in range(pages))
        run(tasks, clock := Clock(), concurrency=concurrency)
    return clock.rates()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hosts", type=int, nargs="+", default=[125, 250, 1000])
    parser.add_argument("--latency", type=float, default=0.1)
    parser.add_argument("--concurrency", type=int, default=1000)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    by_latency = given.concurrency / given.latency
    print("| Hosts | Pages a second | CPU µs a page | Latency allows | CPU allows | Share reached |")
    print("|--:|--:|--:|--:|--:|--:|")
    for hosts in given.hosts:
        slow, quick = [], []
        for _ in range(given.rounds):
            slow.append(crawl(hosts, given.latency, given.concurrency, given.pages))
            quick.append(crawl(hosts, 0, given.concurrency, given.pages))
        rate, cpu_rate = max(slow)
        by_cpu = max(each for _, each in quick)
        allowed = f"{by_latency:,.0f} | {by_cpu:,.0f} | {rate / min(by_latency, by_cpu):.0%}"
        print(f"| {hosts:,} | {rate:,.0f} | {1e6 / cpu_rate:.0f} | {allowed} |", flush=True)


if __name__ == "__main__":
    main()
