"""Times each feature at a usual size and at ten times that, and prints a Markdown table for each area.

    python benchmarks/width [--rounds 3] [NAME ...]

A name picks the cases whose area or name contains it. Each figure is the best of interleaved rounds. Rates
are at the larger size. CPU time includes child processes, but no server. Growth is the CPU time of one unit
at the larger size over that at the usual size: 1 is linear, 10 is quadratic, and less than 1 is a fixed cost
that is spread thinner.
"""

import argparse
from collections import defaultdict

import fetching
import models
import nights
import nodes
import paging
import running
import startup
import storing
import websites
from lab import Lab
from timing import least, measure

AREAS = {
    "Tasks": running.TASKS,
    "Runners": running.RUNNERS,
    "Frontiers": running.FRONTIERS,
    "Selectors": nodes.SELECTORS,
    "Reading": nodes.READING,
    "Models": models.CASES,
    "Sheets and paging": paging.CASES,
    "Backends": storing.CASES,
    "Fetching": fetching.CASES,
    "Nights": nights.CASES,
    "Whole sites": websites.CASES,
    "Start-up": startup.CASES,
}


def pick(area, names):
    """The cases that were asked for, and those that they are compared with."""
    asked = [
        case for case in AREAS[area] if any(name.lower() in f"{area} {case.name}".lower() for name in names)
    ]
    return [case for case in AREAS[area] if case in asked or any(case.name == each.against for each in asked)]


def print_table(area, cases, lab, rounds):
    runs = defaultdict(list)
    for _ in range(rounds):
        for case in cases:
            for size in case.sizes:
                runs[case.name, size].append(measure(case, lab, size))
    costs = {case.name: [least(runs[case.name, size]) for size in case.sizes] for case in cases}
    print(f"| {area} | Usual size | Per CPU second | Per second | Growth | CPU compared |")
    print("|---|--:|--:|--:|--:|---|")
    for case in cases:
        usual, large = costs[case.name][0], costs[case.name][-1]
        growth = f"{large.cpu / usual.cpu:.1f}" if case.grows else ""
        compared = f"{large.cpu / costs[case.against][-1].cpu:.2f} × {case.against}" if case.against else ""
        rates = f"{rate(large.cpu)} | {rate(large.clock)}"
        print(f"| {case.name} | {case.size:,} {case.unit} | {rates} | {growth} | {compared} |")
    print(flush=True)


def rate(seconds):
    """To three significant digits."""
    return f"{float(f'{1 / seconds:.3g}'):,.10g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=[""], metavar="NAME", help=", ".join(AREAS))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.names:
        if not any(pick(area, [name]) for area in AREAS):
            parser.error(f"no area or case is named {name!r}")
    with Lab() as lab:
        for area in AREAS:
            if cases := pick(area, arguments.names):
                print_table(area, cases, lab, max(arguments.rounds, 1))


if __name__ == "__main__":
    main()
