"""Mends rules that a redesign broke, from the rows of their last good run."""

from getgo.learn.mending.api import Mended, mend
from getgo.learn.mending.findings import CannotMend, RuleChange

__all__ = ["CannotMend", "Mended", "RuleChange", "mend"]
