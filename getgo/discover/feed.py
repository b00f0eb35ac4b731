"""An RSS or Atom feed as a source of tasks."""

from dataclasses import dataclass

from getgo.discover.listing import Listing


@dataclass
class Feed(Listing):
    """Follows `task(url)` for the link of each entry in an RSS or Atom feed.

    `since` leaves out entries last updated or published before it; `match` is a regex for their URLs.
    """

    __stored_as__ = "getgo.discover.feed.Feed"

    @property
    def is_window(self) -> bool:
        return True
