"""Mends rules that a redesign broke, from the rows of their last good run.

The words that its modules share, beside those of `getgo.learn`:

- A *row* is what a record gave in that run, "last night". The baseline has the rows of a few pages.
- A *scope* holds records: it is a page, or a record that has others nested in it.
- A *case* is a record as it is now, with its row if that is known.
- A *reading* is one candidate for a field, tried on every case. A *listing* is the same for `each`.

For each kind of page, `api` calls `pages`, which calls `records`, `follow` and `expect`.
"""

from getgo.learn.mending.api import Mended, mend
from getgo.learn.mending.diagnosis import CannotMend, RuleChange

__all__ = ["CannotMend", "Mended", "RuleChange", "mend"]
