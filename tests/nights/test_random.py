"""Random shops, scrapers, outputs and nights. `make nights` runs a thousand, and prints the rates."""

import os
from collections import Counter
from random import Random

from nights.changes import BAD, HEALTHY
from nights.shop import Shop

NIGHTS = int(os.environ.get("GETGO_NIGHTS", 40))
SEED = os.environ.get("GETGO_SEED", "1")


def begin(nights, number):
    """A shop after its first night and a change, and what that change was."""
    for attempt in range(100):
        random = Random(f"{SEED} {number} {attempt}")
        chosen = random.sample(HEALTHY, random.choice([1, 1, 2])) if number % 2 else [random.choice(BAD)]
        trial = Shop(Random(seed := random.random()))
        if all(change(trial) is not False for change in chosen):
            break
    options = {"rules": random.random() < 0.5, "state": random.random() < 0.5}
    options["output"] = random.choice(["out.csv", "out.jsonl", "out.db"])
    crawls = nights(shop := Shop(Random(seed)), str(number), **options)
    assert (report := crawls.crawl()).ok and crawls.is_true(), f"night {number}: {report.summary()}"
    before = shop.rows()
    told = [said if isinstance(said := change(shop), str) else change.__name__ for change in chosen]
    return crawls, before, f"night {number}: {' and '.join(told)}; {shop.shape}, {options}"


def test_a_bad_night_destroys_nothing_and_a_healthy_one_passes(nights, site):
    counts, faults = Counter(), []
    for number in map(int, os.environ.get("GETGO_ONLY", "").split() or range(NIGHTS)):
        crawls, before, story = begin(nights, number)
        report, shop = crawls.crawl(), crawls.shop
        if number % 2:
            result = "healthy, " + (
                "false alarm" if not report.ok else "passed" if crawls.is_true() else "wrong"
            )
        elif report.ok:
            result = "bad, " + ("true rows" if crawls.is_true() else "missed")
        else:
            is_intact = crawls.stored() == before and not crawls.gone()
            shop.fault, shop.robots, shop.names = lambda *_: None, "", dict(shop.selectors)
            mends = crawls.crawl().ok and crawls.is_true()
            result = "bad, " + ("spoilt" if not is_intact else "refused" if mends else "stuck")
        counts[result] += 1
        if result not in ("healthy, passed", "bad, true rows", "bad, refused"):
            faults.append(f"{result}: {story}\n{report.summary()}")
        site.hits.clear()
    print(f"\nseed {SEED}:", "; ".join(f"{count:,} {name}" for name, count in sorted(counts.items())))
    print(*faults, sep="\n\n")
    # A list that shrinks by several pages and still links onward looks like one that breaks off.
    assert len(faults) == counts["healthy, false alarm"] <= NIGHTS // 200
