"""What a page says of itself to machines: its `<title>`, `<meta>` elements and JSON-LD."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from getgo.dom.document import Document
from getgo.dom.scripts.damaged import read_damaged
from getgo.dom.scripts.things import Thing, every_thing
from getgo.dom.text import collapse

_FORUM = re.compile(r"forum|thread|topic|/t/|discuss|communit|question|/comments/|board")
_TYPE = re.compile(r'"@type"\s*+:\s*+\[?\s*+"(\w++)')


class Head:
    """With no `document` it says nothing, as is right for a part of a page."""

    def __init__(self, document: Document | None) -> None:
        self._document = document
        select = document.tree.select if document else lambda _: []
        self.url = document.url if document else ""
        self.title = next((collapse(each.text) for each in select("title") if not each.closest("svg")), "")
        self.meta: dict[str, str] = {}
        """The first content for each name or property, which is in lower case."""
        for meta in select("meta"):
            name = (
                meta.attr("property") or meta.attr("name") or meta.attr("itemprop") or meta.attr("http-equiv")
            )
            if name and (content := collapse(meta.attr("content") or "")):
                self.meta.setdefault(name.lower(), content)
        self._linked_data = [each.text for each in select("script") if "ld+json" in (each.attr("type") or "")]
        types = {each for script in self._linked_data for each in _TYPE.findall(script)}
        types.update(each.attr("itemtype") or "" for each in select("[itemtype]"))
        self.types = " ".join([self.meta.get("og:type", ""), *types]).lower()
        """Every type of thing that it mentions, as one text."""
        self.is_article = "article" in self.types or "blogposting" in self.types
        self.is_forum = "forum" in self.types or "qapage" in self.types or bool(_FORUM.search(self.url))

    @property
    def scripts(self) -> Iterator[str]:
        """The source of each script."""
        return (each.text for each in self._document.tree.select("script")) if self._document else iter(())

    @cached_property
    def things(self) -> list[Thing]:
        """The objects in its JSON-LD, the page's own first. A broken block is passed over."""
        blocks = []
        for script in self._linked_data:
            with suppress(ValueError, ArithmeticError, RecursionError):
                blocks += read_damaged(script)
        found = every_thing(blocks, self._document) if self._document else ()
        return [thing for thing, at in sorted(found, key=lambda pair: pair[1]) if not at.aside]
