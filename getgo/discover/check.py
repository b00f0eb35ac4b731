"""The links that `check_links` finds on a page, and the task that checks one."""

from dataclasses import dataclass

from getgo.dom.parse import is_html, parse_page
from getgo.messages.request import Request
from getgo.messages.response import Response
from getgo.protocols import ChecksLink, Context, ReadsMarkup
from getgo.tasks import Kind

# Other kinds of <link>, such as preconnect and pingback, name nothing that a GET should find.
_RELATIONS = "stylesheet icon apple-touch-icon manifest canonical alternate next prev preload"
_LINKING = (
    ":is(a, area)[href], img, :is(script, iframe, frame, source, video, audio, track, embed)[src], "
    f"link[href]:is({', '.join(f'[rel~={each} i]' for each in _RELATIONS.split())})"
)
_ENOUGH = 4 * 2**20
"""No error page is larger, so an answer that is shows the link to be alive."""


@dataclass
class CheckLink(Kind, ChecksLink, ReadsMarkup):
    """Asks for `url`, and reads nothing. It is a GET, since many servers answer a HEAD wrongly."""

    url: str

    __stored_as__ = "getgo.discover.check.CheckLink"

    def request(self) -> Request:
        return Request(self.url, render=False).derive(max_body=_ENOUGH, caching="off")

    def adapt(self, response: Response, ctx: Context, /) -> None:
        return None


def links_to_check(response: Response, parser: str) -> list[str]:
    """Where an HTML page points: to pages, files, pictures, scripts and styles."""
    return parse_page(response, parser).links(_LINKING) if is_html(response) else []
