"""Writes a rules file from values that a user sees on a page."""

from getgo.learn.api import Learned, learn

__all__ = ["Learned", "learn"]
