"""What a case is, and how it is timed."""

import gc
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

_LEAST_SECONDS = 0.02


@dataclass(frozen=True)
class Case:
    """`prepare(lab, size)` is not timed. The function that it returns is, and says how many units it did."""

    name: str
    size: int
    unit: str
    prepare: Callable
    against: str | None = None
    """The case of the same area whose cost this one's is compared with."""
    grows: bool = True

    @property
    def sizes(self):
        return (self.size, self.size * 10) if self.grows else (self.size,)


class Cost(NamedTuple):
    """Seconds for one unit."""

    cpu: float
    clock: float


def cpu_seconds():
    """Of this process and the children that it has waited for, so of no server."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(case, lab, size):
    """The least cost of as many runs as it takes to fill a moment."""
    costs, until = [], time.perf_counter() + _LEAST_SECONDS
    gc.collect()
    while time.perf_counter() < until or not costs:
        action = case.prepare(lab, size)
        cpu, clock = cpu_seconds(), time.perf_counter()
        done = action()
        costs.append(Cost((cpu_seconds() - cpu) / size, (time.perf_counter() - clock) / size))
        if done != size:
            raise SystemExit(f"{case.name}: did {done} {case.unit}, not {size}")
    return least(costs)


def least(costs):
    return Cost(*map(min, zip(*costs, strict=True)))
