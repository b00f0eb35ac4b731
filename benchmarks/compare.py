"""One job in getgo, Go, Scrapy and Crawlee. Prints the medians of interleaved runs as Markdown."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

from chart import draw
from manuals import MANUALS, serving

HERE = Path(__file__).resolve().parent
BUILT = HERE.parent / "build" / "bench"
JOBS = HERE / "jobs"
RIVALS = BUILT / "venv" / "bin" / "python"
RULES = [sys.executable, "-m", "getgo", "run", JOBS / "with_getgo.toml", "-o", "out.jsonl"]
COMMANDS = {
    "getgo, HTMLTask": [sys.executable, JOBS / "with_getgo.py", "out.jsonl", "1"],
    "getgo, rules with state": RULES,
    "getgo, workers=2": [sys.executable, JOBS / "with_getgo.py", "out.jsonl", "2"],
    "getgo, rules with state, --workers 2": [*RULES, "--workers", "2"],
    "a bare loop": [sys.executable, JOBS / "with_bare_loop.py", "out.jsonl"],
    "Go": [BUILT / "with_go", "out.jsonl"],
    "Scrapy": [RIVALS, JOBS / "with_scrapy.py", "out.jsonl"],
    "Crawlee": [RIVALS, JOBS / "with_crawlee.py", "out.jsonl"],
}
WIRES = {"plain": "Plain HTTP", "tls": "TLS with gzip"}


def measure(command, environment=None):
    """The pages stored; then CPU microseconds a page, pages a second and peak MB, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        # GNU time starts small, whereas a child of this process would inherit its peak memory.
        timed = ["/usr/bin/time", "-o", "usage", "-f", "%U %S %M", *command]
        ran = subprocess.run(timed, cwd=folder, env=environment, capture_output=True, text=True)
        seconds = time.monotonic() - began
        if ran.returncode:
            sys.exit(f"{command[:3]} failed:\n{ran.stderr}")
        user, system, kilobytes = map(float, Path(folder, "usage").read_text().split())
        with open(Path(folder, "out.jsonl"), encoding="utf-8") as lines:
            urls = sorted(json.loads(line)["url"] for line in lines)
    return urls, ((user + system) / len(urls) * 1e6, len(urls) / seconds, kilobytes / 1024)


def compare(crawlers, manuals, rounds, secure):
    samples, pages = defaultdict(list), {}
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder), secure) as starts:
        environment = os.environ | {"SSL_CERT_FILE": f"{folder}/trusted.pem"} if secure else None
        for _ in range(rounds):
            for manual in manuals:
                for crawler in crawlers:
                    urls, figures = measure([*COMMANDS[crawler], *starts[manual]], environment)
                    if pages.setdefault(manual, urls) != urls:
                        odd = sorted(set(urls) ^ set(pages[manual]))[:5]
                        sys.exit(
                            f"{crawler} stored other pages of the {manual} manual: {odd or 'some twice'}"
                        )
                    samples[crawler, manual].append(figures)
                    print(
                        manual, crawler, *(f"{figure:,.0f}" for figure in figures), sep=" | ", file=sys.stderr
                    )
    medians = {key: [median(column) for column in zip(*rows, strict=True)] for key, rows in samples.items()}
    return medians, {manual: len(urls) for manual, urls in pages.items()}


def tabulate(crawlers, medians, pages):
    """Print one table. Returns each crawler's pages per CPU second."""
    per_cpu = {name: geometric_mean(1e6 / medians[name, each][0] for each in pages) for name in crawlers}
    per_wall = {name: geometric_mean(medians[name, each][1] for each in pages) for name in crawlers}
    ratios = [
        (f"{kind} × {rival}", rates, rates[rival])
        for kind, rates in (("CPU", per_cpu), ("wall", per_wall))
        for rival in ("Go", "Scrapy")
        if rival in crawlers
    ]
    heads = ["", *(f"{name} ({count:,} pages)" for name, count in pages.items()), *(r[0] for r in ratios)]
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    for name in crawlers:
        cells = [" / ".join(f"{figure:,.0f}" for figure in medians[name, manual]) for manual in pages]
        cells += [f"{rates[name] / rivals:.2f}" for _, rates, rivals in ratios]
        print("|", " | ".join([name, *cells]), "|", flush=True)
    return per_cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], help="crawlers whose names hold one of these")
    parser.add_argument("--manuals", nargs="+", default=list(MANUALS), choices=MANUALS)
    parser.add_argument("--wires", nargs="+", default=list(WIRES), choices=WIRES)
    options = parser.parse_args()
    chosen = [name for name in COMMANDS if any(part in name for part in options.only)]
    go = (BUILT / "go-version").read_text().strip()
    print(f"{os.cpu_count()} cores; Python {sys.version.split()[0]}; {go}.")
    print("Each cell: CPU µs per page / pages per second / peak MB. Ratios are of pages a second.")
    for wire in options.wires:
        crawlers = [name for name in chosen if wire == "plain" or name.startswith(("getgo", "Go"))]
        if not crawlers:
            continue
        medians, pages = compare(crawlers, options.manuals, options.rounds, secure=wire == "tls")
        print(f"\n{WIRES[wire]}:\n")
        rates = tabulate(crawlers, medians, pages)
        if wire == "plain":
            (BUILT / "speed.svg").write_text(
                draw({n: rate for n, rate in rates.items() if "workers" not in n})
            )


if __name__ == "__main__":
    main()
