"""What the nodes of one document share."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from turbohtml import Comment, Element
from turbohtml import Document as Tree

from getgo.dom.links import resolve
from getgo.dom.pictures import EMBEDS, background_href, picture_href
from getgo.urls import redact

if TYPE_CHECKING:
    from lxml.etree import _Element

# No parsed text holds a NUL, so no page can forge this comment.
_SHELVED = re.compile("<!--\0([0-9a-f]*)-->")


class Document:
    """A parsed document. `base` is what its links are relative to; `encoding` is a WHATWG name.

    Whichever parser built it, the tree is held as turbohtml elements, so that a selector has one meaning.
    """

    xml = False
    has_routes = False
    """Its scripts have run, so a link to `#/a` leads to a page of its own."""
    source: bytes | str = ""
    pair_with_lxml: Callable[[], dict[Element, _Element]] | None = None
    """Set when lxml parsed the page: gives the lxml element that each of ours was copied from."""

    def __init__(self, tree: Tree, url: str, encoding: str) -> None:
        self.tree = tree
        self.root = cast(Element, tree.root)
        self.url = self.base = url
        self.encoding = encoding
        self.memo: dict[object, Any] = {}

    def settle_html(self) -> None:
        """Obey the first `<base>`, show declarative shadow trees, and put other templates out of reach."""
        # A document answers a lone tag name from an index, which the page's own selectors then share.
        if templates := self.tree.select("template"):
            self._shelve(templates)
        if base := self.tree.select_one("base[href]"):
            url = self.resolve(base.attr("href") or "")
            if url and not url.startswith(("data:", "javascript:")):
                self.base = url

    def _shelve(self, templates: list[Element]) -> None:
        shelved: set[Element] = set()
        for template in templates:
            if template in shelved:
                continue
            if template.attr("shadowrootmode") in ("open", "closed"):
                template.insert_before(*template)
                template.extract()
            else:
                shelved.update(template.iter_elements("template"))
                shelf = Comment("\0" + template.inner_html.encode(errors="replace").hex())
                template.clear()
                template.append(shelf)
        self.root.normalize()

    def resolve(self, href: str) -> str | None:
        """`href` made absolute, or None if it is no URL."""
        return resolve(self.base, href, self.encoding)

    def hrefs(self, element: Element) -> list[str]:
        """Where `element` points, or else the links inside it. In XML, as in `<loc>`, its text may say."""
        if element.tag in EMBEDS and not self.xml and (href := picture_href(element)) is not None:
            return [href]
        for name in ("href", "src", "xlink:href", "url" if self.xml else "action"):
            if (href := element.attr(name)) is not None:
                return [href]
        if inside := element.select("a[href]"):
            return [link.attr("href") or "" for link in inside]
        href = element.text if self.xml else element.attr("content") or background_href(element) or ""
        return [href] if href.strip() else []

    def markup(self, element: Element, inner: bool) -> str:
        """The source of `element`, with its templates' content back in place."""
        markup = element.inner_html if inner else element.html
        return _SHELVED.sub(lambda shelf: bytes.fromhex(shelf[1]).decode(), markup)

    @property
    def name(self) -> str:
        """How an error refers to this page."""
        return redact(self.url) or "the page"

    @cached_property
    def order(self) -> dict[Element, int]:
        """Each element's place in the document."""
        return {element: place for place, element in enumerate(self.tree.iter_elements())}

    @cached_property
    def by_id(self) -> dict[str | None, Element]:
        """The first element with each id."""
        return {element.attr("id"): element for element in reversed(self.tree.select("[id]"))}

    @cached_property
    def namespaces(self) -> dict[str, str]:
        """The prefixes that the document declares; the first declaration of each wins."""
        declaring = self.tree.iter_elements() if self.xml else ()
        return {
            name[6:]: element.attr(name) or ""
            for element in reversed(list(declaring))
            for name in element.attrs
            if name.startswith("xmlns:")
        }


def is_shelf(node: object) -> bool:
    """True for the comment in which a template's content is kept."""
    return isinstance(node, Comment) and node.data.startswith("\0")
