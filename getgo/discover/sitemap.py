"""A site's sitemaps as a source of tasks."""

from dataclasses import dataclass

from getgo.discover.listing import Listing
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import Context
from getgo.urls import normalize, origin_of

_NO_ROBOTS = (401, 403, 404, 410)


@dataclass
class Sitemap(Listing):
    """Follows `task(url)` for each page that a sitemap lists, through any indexes.

    `url` is a sitemap, or a site's root or robots.txt: then the sitemaps that robots.txt names are read, or
    else /sitemap.xml. `since` leaves out entries with an earlier `lastmod`; `match` is a regex for page URLs.
    """

    __stored_as__ = "getgo.discover.sitemap.Sitemap"

    def request(self) -> Request:
        if robots := self._robots_url():
            return Request(robots, accept=_NO_ROBOTS, render=False)
        # Pages go first, so that the queue holds the pages of a few sitemaps and not of the whole site.
        return Request(self.url, priority=-1, render=False)

    def handle(self, response: Response, ctx: Context, /) -> None:
        from getgo.discover.entries import sitemaps_in_robots

        if not self._robots_url():
            return super().handle(response, ctx)
        listed = sitemaps_in_robots(response.text, response.url) if response.status < 300 else []
        for url in listed or [origin_of(normalize(self.url)) + "/sitemap.xml"]:
            self.descend(url, ctx)
        return None

    def _robots_url(self) -> str | None:
        url = normalize(self.url)
        robots = origin_of(url) + "/robots.txt"
        return robots if url in (robots, origin_of(url) + "/") else None
