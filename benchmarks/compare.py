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
COMMANDS = {
    "getgo, HTMLTask": [sys.executable, JOBS / "with_getgo.py", "out.jsonl", "1"],
    "getgo, rules with state": [
        sys.executable,
        "-m",
        "getgo",
        "run",
        JOBS / "with_getgo.toml",
        "-o",
        "out.jsonl",
    ],
    "getgo, workers=2": [sys.executable, JOBS / "with_getgo.py", "out.jsonl", "2"],
    "a bare loop": [sys.executable, JOBS / "with_bare_loop.py", "out.jsonl"],
    "Go": [BUILT / "with_go", "out.jsonl"],
    "Scrapy": [RIVALS, JOBS / "with_scrapy.py", "out.jsonl"],
    "Crawlee": [RIVALS, JOBS / "with_crawlee.py", "out.jsonl"],
}


def measure(command):
    """The pages stored; then CPU microseconds a page, pages a second and peak MB, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        # GNU time starts small, whereas a child of this process would inherit its peak memory.
        timed = ["/usr/bin/time", "-o", "usage", "-f", "%U %S %M", *command]
        ran = subprocess.run(timed, cwd=folder, capture_output=True, text=True)
        seconds = time.monotonic() - began
        if ran.returncode:
            sys.exit(f"{command[:3]} failed:\n{ran.stderr}")
        user, system, kilobytes = map(float, Path(folder, "usage").read_text().split())
        with open(Path(folder, "out.jsonl"), encoding="utf-8") as lines:
            urls = sorted(json.loads(line)["url"] for line in lines)
    return urls, ((user + system) / len(urls) * 1e6, len(urls) / seconds, kilobytes / 1024)


def compare(crawlers, manuals, rounds):
    samples, pages = defaultdict(list), {}
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as starts:
        for _ in range(rounds):
            for manual in manuals:
                for crawler in crawlers:
                    urls, figures = measure([*COMMANDS[crawler], *starts[manual]])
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], help="crawlers whose names hold one of these")
    parser.add_argument("--manuals", nargs="+", default=list(MANUALS), choices=MANUALS)
    options = parser.parse_args()
    crawlers = [name for name in COMMANDS if any(part in name for part in options.only)]
    medians, pages = compare(crawlers, options.manuals, options.rounds)
    cpu = {name: geometric_mean(medians[name, manual][0] for manual in pages) for name in crawlers}
    rivals = [name for name in ("Go", "Scrapy") if name in cpu]
    print(f"{os.cpu_count()} cores. Each cell: CPU µs per page / pages per second / peak MB.\n")
    heads = ["", *(f"{name} ({count:,} pages)" for name, count in pages.items()), *(f"× {r}" for r in rivals)]
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    for name in crawlers:
        cells = [" / ".join(f"{figure:,.0f}" for figure in medians[name, manual]) for manual in pages]
        print("|", " | ".join([name, *cells, *(f"{cpu[rival] / cpu[name]:.2f}" for rival in rivals)]), "|")
    (BUILT / "speed.svg").write_text(draw({name: 1e6 / cpu[name] for name in cpu if "workers" not in name}))


if __name__ == "__main__":
    main()
