"""The names under which pages count in a run's tally, which is what crosses from workers and earlier runs."""

from collections.abc import Iterable, Mapping

OURS = "pages: "
"""Starts each name, to keep it apart from users' own counts."""
REPEATED = OURS + "repeated the start page"


def tried_name(labels: Iterable[str]) -> str:
    """One name for fields that are tried together. It lists them, because rules can change during a crawl."""
    return "".join(f"{OURS}{label} tried;" for label in labels)


def missed_name(label: str) -> str:
    return f"{OURS}{label} missed"


def example_name(missed: str, example: str) -> str:
    """A name that carries where and why one miss was."""
    return f"{missed} on {example[:500]}"


def tries(label: str, counts: Mapping[str, int]) -> int:
    """How often the field or page with this label was tried."""
    name = tried_name([label])
    return sum(amount for names, amount in counts.items() if name in names)


def example_of(missed: str, counts: Mapping[str, int]) -> str | None:
    start = example_name(missed, "")
    return next((name.removeprefix(start) for name in counts if name.startswith(start)), None)
