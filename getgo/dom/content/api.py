"""What `Node.content` gives."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from turbohtml import Element

from getgo.dom.content.byline import find_author, find_date
from getgo.dom.content.choose import Choice
from getgo.dom.content.excerpt import excerpt_of, plain_text
from getgo.dom.content.head import Head
from getgo.dom.content.language import find_language
from getgo.dom.content.model import fitted_weights
from getgo.dom.content.title import find_title
from getgo.dom.document import Document

if TYPE_CHECKING:
    from getgo.dom.node import Node


class Content:
    """The main content of a page, or of one element. Each value is worked out when it is first read."""

    def __init__(self, element: Element, document: Document, as_node: Callable[[Element, Document], Node]):
        self._document, self._as_node = document, as_node
        self._choice = Choice(element, Head(document if element == document.root else None))
        self._choice.choose(fitted_weights())

    @cached_property
    def title(self) -> str | None:
        """Its headline, or the page's title without the site's name."""
        return find_title(self._choice.headline, self._choice.texts, self._choice.head)

    @cached_property
    def author(self) -> str | None:
        """Who wrote it. Commas join several names."""
        return find_author(self._choice)

    @cached_property
    def date(self) -> str | None:
        """The day on which it was published, as `2024-03-01`."""
        return find_date(self._choice)

    @cached_property
    def language(self) -> str | None:
        """A language tag, such as `en` or `pt-BR`: the declared one, or else one told from the text."""
        return find_language(self._choice)

    @cached_property
    def text(self) -> str:
        """Plain text, with a line for each paragraph."""
        return plain_text(self._choice)

    @cached_property
    def markdown(self) -> str:
        """Markdown, with the headline, pictures and absolute links."""
        return self.node.markdown()

    @cached_property
    def node(self) -> Node:
        """A `<body>` that holds a copy of the content's elements."""
        return self._as_node(*excerpt_of(self._choice, self._document))

    def __repr__(self) -> str:
        return f"<Content {self.title!r} {self.text[:40]!r}>"
