"""An element of a parsed page, and everything that can be read from it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, TypeVar, overload

from turbohtml import Document as Tree
from turbohtml import Element, XPath

from getgo.dom.document import Document
from getgo.dom.links import web_links
from getgo.dom.select.selectors import evaluate, select, select_one
from getgo.dom.text import own_text, visible_text
from getgo.errors import ExtractError, NoMatch, nearest

if TYPE_CHECKING:
    from lxml.etree import _Element

    from getgo.dom.content.api import Content
    from getgo.dom.forms.form import Form

T = TypeVar("T")
_REQUIRED: Any = object()
# Most crawls ask this of every page, and XPath gives the texts without an object for each element.
_HREFS = XPath("descendant::a/@href")


class Node:
    """An element of an HTML or XML page.

    A method that takes a selector reads its first match, or this node when the selector is left out. With
    no match it raises `NoMatch`, unless `default` is given. A bad selector raises `SelectorError`.
    """

    __slots__ = ("_document", "_element", "_scope")

    def __init__(self, element: Element, document: Document) -> None:
        self._element = element
        self._document = document
        # The root stands for the whole document, so that selectors can name it.
        self._scope: Element | Tree = document.tree if element is document.root else element

    def css(self, selector: str) -> list[Node]:
        """Every match, in page order."""
        document = self._document
        return [Node(element, document) for element in select(selector, self._scope, document)]

    def first(self, selector: str) -> Node | None:
        """The first match, or None."""
        element = select_one(selector, self._scope, self._document)
        return None if element is None else Node(element, self._document)

    def xpath(self, expression: str, /, **variables: str | float | bool) -> list[Any]:
        """Elements as nodes, texts and attributes as strings, and a computed value as a list of one.

        `variables` are its `$names`. Raises `SelectorError` for a bad expression.
        """
        document = self._document
        return [
            Node(each, document)
            if isinstance(each, Element)
            else Node(document.root, document)
            if isinstance(each, Tree)
            else getattr(each, "data", each)
            for each in evaluate(expression, self._element, document, variables)
        ]

    @overload
    def text(self, selector: str | None = None) -> str: ...
    @overload
    def text(self, selector: str | None = None, *, default: T) -> str | T: ...
    def text(self, selector: str | None = None, *, default: Any = _REQUIRED) -> Any:
        """What a reader sees: no scripts or templates, white space collapsed, blocks kept apart."""
        element = self._element if selector is None else self._find(selector, default)
        return default if element is None else visible_text(element, self._document.xml)

    @overload
    def own_text(self, selector: str | None = None) -> str: ...
    @overload
    def own_text(self, selector: str | None = None, *, default: T) -> str | T: ...
    def own_text(self, selector: str | None = None, *, default: Any = _REQUIRED) -> Any:
        """The text that is in the element itself, and not in its children."""
        element = self._find(selector, default)
        return default if element is None else own_text(element)

    @overload
    def html(self, selector: str | None = None, inner: bool = False) -> str: ...
    @overload
    def html(self, selector: str | None = None, inner: bool = False, *, default: T) -> str | T: ...
    def html(self, selector: str | None = None, inner: bool = False, *, default: Any = _REQUIRED) -> Any:
        """The element's markup; with `inner`, without its own tags."""
        element = self._find(selector, default)
        return default if element is None else self._document.markup(element, inner)

    @overload
    def attr(self, selector: str | None, name: str | None = None) -> str: ...
    @overload
    def attr(self, selector: str | None, name: str | None = None, *, default: T) -> str | T: ...
    @overload
    def attr(self, *, name: str) -> str: ...
    @overload
    def attr(self, *, name: str, default: T) -> str | T: ...
    def attr(self, selector: str | None = None, name: str | None = None, *, default: Any = _REQUIRED) -> Any:
        """An attribute as written: `attr("a", "title")`, or `attr("title")` for this node's own.

        Raises `NoMatch` if the element lacks it, unless `default` is given.
        """
        if name is None:
            selector, name = None, selector or ""
        element = self._find(selector, default)
        value = None if element is None else element.attr(name)
        if element is not None and value is None and default is _REQUIRED:
            raise NoMatch(f"{self._place(selector)} has no attribute {name!r}.{nearest(name, element.attrs)}")
        return default if value is None else value

    @overload
    def url(self, selector: str | None = None) -> str: ...
    @overload
    def url(self, selector: str | None = None, *, default: T) -> str | T: ...
    def url(self, selector: str | None = None, *, default: Any = _REQUIRED) -> Any:
        """The absolute URL in the element's `href` or `src`, or else in the first link inside it.

        A lazy picture gives its real address. Raises `ExtractError` for what is no URL, unless `default`
        is given.
        """
        element = self._find(selector, default)
        hrefs = [] if element is None else self._document.hrefs(element)
        url = self._document.resolve(hrefs[0]) if hrefs else None
        if url is not None or default is not _REQUIRED:
            return url or default
        if not hrefs:
            raise NoMatch(f"{self._place(selector)} has no href or src, and no link inside it.")
        remedy = "" if self._document.base else " Give the page's url when parsing it."
        raise ExtractError(f"{self._place(selector)} links to {hrefs[0][:200]!r}, which is no URL.{remedy}")

    def links(self, selector: str = "a[href]") -> list[str]:
        """The matches' absolute http and https URLs, each once, in page order.

        They have no fragments, except for the client-side routes of a rendered page. Raises `ParseError` if
        there are more than 200,000.
        """
        document = self._document
        hrefs: Any
        if selector == "a[href]":
            hrefs = _HREFS(self._scope)
        else:
            elements = select(selector, self._scope, document)
            hrefs = [element.attr("href") for element in elements]
            if None in hrefs:
                hrefs = [href for element in elements for href in document.hrefs(element)]
        return web_links(document.base, hrefs, document.encoding, routes=document.has_routes)

    def re(self, pattern: str | re.Pattern[str], selector: str | None = None) -> list[Any]:
        """What `re.findall` gives on this node's text, or on that of every match of `selector`."""
        nodes = [self] if selector is None else self.css(selector)
        return [found for node in nodes for found in re.findall(pattern, node.text())]

    def table(self, selector: str | None = None) -> list[dict[str, str]]:
        """A table's rows, by column heading. The table is the match, or the first one inside it.

        Raises `NoMatch` if there is none, and `ExtractError` if it spreads over more than 5,000,000 cells.
        """
        from getgo.dom.tables import read_table

        return read_table(self._holding("table", selector), self._document)

    def form(self, selector: str | None = None) -> Form:
        """The form that the match is, belongs to or holds. If the match is a submit button, it is pressed.

        Raises `NoMatch` if there is none.
        """
        from getgo.dom.forms.controls import CONTROLS
        from getgo.dom.forms.form import Form

        return Form(self._holding(f"form, {CONTROLS}" if selector else "form", selector), self._document)

    @overload
    def js(self, name: str) -> Any: ...
    @overload
    def js(self, name: str, *, default: object) -> Any: ...
    def js(self, name: str, *, default: object = _REQUIRED) -> Any:
        """The literal that a script assigns to `name`, such as `"config"` or `"app.state.user"`.

        No script is run. Raises `NoMatch` if there is none, and `ExtractError` if it cannot be read, or
        if a script changes it in a way that only running would show.
        """
        from getgo.dom.scripts.variables import read_variable

        try:
            return read_variable(name, self._scripts(), self._document.name)
        except NoMatch:
            if default is _REQUIRED:
                raise
            return default

    def json_ld(self, type: str | None = None) -> list[dict[str, Any]]:
        """The JSON-LD objects, with lists and `@graph` opened; or those of one `@type`, the page's own first.

        Raises `ExtractError` for a broken block that may hold what is asked for.
        """
        from getgo.dom.scripts.linkeddata import read_json_ld

        return read_json_ld(self._scripts(), type, self._document)

    def microdata(self, type: str | None = None) -> list[dict[str, Any]]:
        """The microdata items, shaped as JSON-LD is; or those of one type, the page's own first.

        Raises `ExtractError` if `itemref` makes them vast.
        """
        from getgo.dom.metadata import read_microdata

        return read_microdata(self._element, type, self._document)

    def opengraph(self) -> dict[str, Any]:
        """The OpenGraph properties, by names such as `title` and `product_price_amount`."""
        from getgo.dom.metadata import read_opengraph

        return read_opengraph(self._element, self._document)

    def next_data(self) -> Any:
        """A Next.js page's data: the object in `__NEXT_DATA__`, or a list of the app router's trees.

        Raises `NoMatch` if there is none, and `ExtractError` if it cannot be read whole.
        """
        from getgo.dom.scripts.nextjs import read_next

        return read_next(self._scripts(), self._document.name)

    def nuxt_data(self) -> Any:
        """A Nuxt page's payload. Raises `NoMatch` if there is none, and `ExtractError` if it is broken."""
        from getgo.dom.scripts.nuxt import read_nuxt

        return read_nuxt(self._scripts(), self._document.name)

    def markdown(self, selector: str | None = None) -> str:
        """The element as Markdown, with absolute links."""
        from getgo.dom.markdown.render import to_markdown

        return to_markdown(self._require(selector), self._document)

    def content(self) -> Content:
        """The main content, found with no selectors: its title, author, date, language, text and Markdown."""
        from getgo.dom.content.api import Content

        return Content(self._element, self._document, Node)

    def resolve(self, href: str) -> str | None:
        """`href` made absolute as a link on this page would be, or None if it is no URL."""
        return self._document.resolve(href)

    def explain(self, selector: str) -> str:
        """Why `selector` finds nothing from here: the step that fails, and similar names in the page."""
        from getgo.dom.select.misses import explain

        return explain(selector, self._scope, self._document)

    @property
    def tag(self) -> str:
        """The element's name; in XML as it is written, with its prefix."""
        return self._element.tag

    @property
    def attrs(self) -> dict[str, str]:
        """A copy of the attributes."""
        return {name: self._element.attr(name) or "" for name in self._element.attrs}

    @property
    def parent(self) -> Node | None:
        """The element around this one; None for the root."""
        parent = self._element.parent
        return Node(parent, self._document) if isinstance(parent, Element) else None

    @property
    def children(self) -> list[Node]:
        """The elements directly inside this one."""
        return [Node(child, self._document) for child in self._element if isinstance(child, Element)]

    @property
    def page_url(self) -> str:
        """The URL of the page."""
        return self._document.url

    @property
    def lxml(self) -> _Element:
        """This element in an lxml tree of the whole page. Changes to that tree do not show in nodes."""
        from getgo.dom.libxml import twins_of

        return twins_of(self._document)[self._element]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._element == other._element

    def __hash__(self) -> int:
        return hash(self._element)

    def __repr__(self) -> str:
        return f"<Node {self._label()} {self.text()[:40]!r}>"

    def _find(self, selector: str | None, default: object) -> Element | None:
        if selector is None:
            return self._element
        element = select_one(selector, self._scope, self._document)
        if element is None and default is _REQUIRED:
            within = f"in {self._label()} " if self._scope is self._element else ""
            raise NoMatch(
                f"{selector!r} matched nothing {within}on {self._document.name}. {self.explain(selector)}"
            )
        return element

    def _require(self, selector: str | None) -> Element:
        return self._find(selector, _REQUIRED) or self._element

    def _holding(self, kind: str, selector: str | None) -> Element:
        """The match if it is of this `kind`, or else the first such element inside it."""
        element = self._require(selector)
        if element.matches(kind):
            return element
        return Node(element, self._document)._require(kind.partition(",")[0])

    def _scripts(self) -> list[Element]:
        return list(self._element.iter_elements("script", include_self=True))

    def _label(self) -> str:
        classes = (self._element.attr("class") or "").split()[:2]
        return repr(".".join([self.tag, *classes])[:80])[1:-1]

    def _place(self, selector: str | None) -> str:
        return f"{repr(selector) if selector else self._label()} on {self._document.name}"
