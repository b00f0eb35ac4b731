"""What `Node.content` gives."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from turbohtml import Element
from turbohtml.extract import DateExtraction, dates

from getgo.dom.content.choose import choose
from getgo.dom.content.excerpt import excerpt_of
from getgo.dom.content.outline import boxes_of
from getgo.dom.document import Document
from getgo.dom.text import collapse

if TYPE_CHECKING:
    from getgo.dom.node import Node


class Content:
    """The main content of a page or an element. Each value is worked out when it is first read."""

    def __init__(self, element: Element, document: Document, as_node: Callable[[Element, Document], Node]):
        self._document, self._as_node = document, as_node
        self._boxes, self._runs = boxes_of(element)
        choose(self._boxes)

    @cached_property
    def title(self) -> str | None:
        """The heading of the content, without the site's name."""
        heading = self._document.tree.select_one("h1") or self._document.tree.select_one("title")
        return collapse(heading.text).rstrip("¶") if heading else None

    @cached_property
    def author(self) -> str | None:
        """Who wrote it."""
        meta = self._document.tree.select_one("meta[name=author]")
        return meta.attr("content") if meta else None

    @cached_property
    def date(self) -> str | None:
        """The day on which it was published, as `2024-03-01`."""
        found = dates(self._document.root.html, DateExtraction(original=True, extensive_search=False))
        return found.date if found else None

    @cached_property
    def language(self) -> str | None:
        """The language that the page declares, such as `en` or `pt-BR`."""
        return self._document.root.attr("lang") or None

    @cached_property
    def text(self) -> str:
        """Plain text, with a line for each paragraph."""
        return "\n".join(text for box, text in self._runs if box.kept)

    @cached_property
    def markdown(self) -> str:
        """Markdown, with absolute links."""
        return self.node.markdown()

    @cached_property
    def node(self) -> Node:
        """A copy of the content's elements, with all else taken out."""
        return self._as_node(*excerpt_of(self._boxes, self._document))
