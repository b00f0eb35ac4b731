"""Writes a rules file from values that a user sees on a page.

The words that its modules share:

- An *example* is a field's name, with the value that the user gave for it.
- A *sighting* is an element that shows an example, and the *way* to read it: its text, a line, an attribute.
- A *group* has one sighting of each example. A *record* is the element around a group that repeats.
- A *table* is a `[[page]]` table of the rules file.
- A selector's *cost* says how badly it reads or lasts, and a guess's *doubt* how unlikely it is. Both add up,
  and the least wins.
"""

from getgo.learn.api import Learned, alearn, learn
from getgo.learn.trials import Check

__all__ = ["Check", "Learned", "alearn", "learn"]
