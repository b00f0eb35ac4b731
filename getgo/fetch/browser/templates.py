"""What `render="auto"` remembers of the pages that it has read."""

from collections import Counter
from dataclasses import dataclass, field

from getgo.dom.parse import parse_page
from getgo.dom.unbuilt import Unbuilt, may_be_unbuilt, sketch_of, unbuilt
from getgo.errors import ParseError
from getgo.messages.response import Response
from getgo.urls import host_of

_REMEMBERED = 5000
_VAIN_TRIES = 2
"""So many pages that gain nothing in the browser show that a template's gaps are not for scripts."""


@dataclass
class PageTemplate:
    """The pages of one host that have the same scripts and the same empty elements.

    For each kind of task, it keeps what every page has lacked, and how often the browser did not help.
    """

    signs: Unbuilt
    needs_browser: bool
    lacking: dict[str, frozenset[str]] = field(default_factory=dict)
    vain_tries: Counter[str] = field(default_factory=Counter)

    def is_in_doubt(self, kind: str, lacking: frozenset[str]) -> bool:
        """Note what a page lacked, and say whether to try it in the browser."""
        # What the server has put in one page, it has left out of the others for a reason of its own.
        always = self.lacking[kind] = self.lacking.get(kind, lacking) & lacking
        return self.needs_browser or (bool(always) and self.vain_tries[kind] < _VAIN_TRIES)


class PageTemplates:
    """Those that one process has met lately."""

    def __init__(self, parser: str) -> None:
        self._parser = parser
        self._plain: dict[tuple[str, object], Unbuilt] = {}
        """By host and sketch, the signs of pages that have content and wait for nothing."""
        self._known: dict[tuple[str, Unbuilt], PageTemplate] = {}

    def of(self, response: Response) -> PageTemplate | None:
        """The template of an answer; None if no script could add to it."""
        if (signs := self._signs_in(response)) is None:
            return None
        key = host_of(response.url), signs
        template = self._known.pop(key, None) or PageTemplate(signs, signs.is_shell)
        if len(self._known) >= _REMEMBERED:
            del self._known[next(iter(self._known))]
        self._known[key] = template
        return template

    def _signs_in(self, response: Response) -> Unbuilt | None:
        if not may_be_unbuilt(response):
            return None
        response.trees = response.trees or {}
        try:
            tree = parse_page(response, self._parser)._document.tree
        except ParseError:
            return None
        if (key := (host_of(response.url), sketch_of(tree))) in self._plain:
            return self._plain[key]
        if (signs := unbuilt(tree)) and not (signs.waiting or signs.is_scant):
            if len(self._plain) >= _REMEMBERED:
                self._plain.clear()
            self._plain[key] = signs
        return signs
