"""Writes a rules file from values that a user sees on a page."""

from getgo.learn.api import Learned, alearn, learn
from getgo.learn.trials import Check

__all__ = ["Check", "Learned", "alearn", "learn"]
