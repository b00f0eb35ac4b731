"""What mending comes to: changes, and reasons not to be sure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from getgo.errors import GetgoError
from getgo.pages.spec.options import Keys


@dataclass(frozen=True)
class RuleChange:
    """New options for a field, or for a page's `each`, `expect` or one of its `follow`."""

    label: str
    """What messages call it, such as `product.price`."""
    path: Keys
    """The keys that lead to it in the page's table."""
    options: dict[str, Any]
    """All of its options, as a rules file would have them."""
    evidence: str
    """What was wrong with the old ones, and how the new were proved."""
    page: int = 0
    """The page's place among the pages."""


@dataclass
class Diagnosis:
    """What was found of one field, of one kind of page, or of them all."""

    changes: list[RuleChange] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """What is broken, and why it cannot be mended."""
    doubts: list[str] = field(default_factory=list)
    """What may be broken, or an ordinary night's change. Unlike a refusal, it is no sign of a new design."""
    notes: list[str] = field(default_factory=list)
    """What could not be checked."""
    misreads: bool = False
    """An old selector gives wrong values, where the verdict would notice only missing ones."""
    is_checked: bool = True
    """No kind of page that gave something had to be passed over."""

    @classmethod
    def refusal(cls, label: str, why: str) -> Diagnosis:
        return cls(refusals=[f"{label}: {why}."])

    @classmethod
    def note(cls, label: str, what: str) -> Diagnosis:
        return cls(notes=[f"{label}: {what}."])

    @property
    def reasons(self) -> list[str]:
        return self.refusals + self.doubts

    def add(self, other: Diagnosis) -> None:
        self.changes += other.changes
        self.refusals += other.refusals
        self.doubts += other.doubts
        self.notes += other.notes
        self.misreads |= other.misreads
        self.is_checked &= other.is_checked


class CannotMend(GetgoError):
    """No rules could be proved. Each of the `reasons` names a field or a page.

    `misreads` says that the old rules give wrong values, so that a run with them might pass.
    """

    cause = "cannot mend"

    def __init__(self, reasons: Sequence[str], *, misreads: bool = False) -> None:
        super().__init__("\n  ".join(["the rules cannot be mended.", *reasons]))
        self.reasons, self.misreads = list(reasons), misreads
