"""Parsing with lxml, and copies between its tree and ours."""

import re
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from html import unescape
from html.entities import html5
from typing import cast

import lxml.html
import turbohtml
from lxml import etree
from lxml.etree import _Element
from turbohtml import Comment, Element, Text
from turbohtml import Document as Tree
from turbohtml.etree import from_lxml

from getgo.dom.document import Document, is_shelf
from getgo.errors import ParseError
from getgo.urls import redact

_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)([\w.-]+;)?",
    re.S,
)
_ENTITY_DECLARATION = re.compile(r"<!ENTITY\s+([\w.-]+)")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_STAND_IN = "_comment"
_NOT_NAME = re.compile(r"""[\x00-\x20"&'/<>{}\ufffe\uffff]""")


def read_html(text: str, encoding: str, url: str) -> Document:
    """Parse as `lxml.html` does. Raises `ParseError` where libxml2 gives up on the rest of the page."""
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    # The libxml2 that lxml brings to Windows takes a NUL for the end of the page, and says nothing.
    root = etree.fromstring(text.replace("\0", "\ufffd").encode(errors="replace"), parser)
    for error in parser.error_log:
        if error.level_name == "FATAL":
            raise ParseError(
                f"lxml would drop part of {redact(url) or 'the page'}, from line {error.line}: "
                f'{error.message.strip()}. Use parser="html5".'
            )
    if root is None:
        root = parser.makeelement("html")
    # What follows </html> becomes further roots, which no selector would reach.
    for stray in list(root.itersiblings(etree.Element)):
        if stray.text_content().strip() or len(stray):
            raise ParseError(
                f"lxml would drop what follows </html> in {redact(url) or 'the page'}, from line "
                f'{stray.sourceline}. Use parser="html5".'
            )
    document = Document(_copy_from_lxml(root), url, encoding)
    elements: Iterable[Element] = (tree := document.tree).iter_elements()
    if tree.select_one("template"):
        elements = list(elements)  # Now, before the templates are emptied.
    document.pair_with_lxml = lambda: dict(zip(elements, root.iter(etree.Element), strict=True))
    return document


def read_xml(text: str, encoding: str, url: str) -> Document:
    """Parse strictly, since libxml2's recovery drops text. Raises `ParseError`."""
    source = mend_xml(text.lstrip())
    try:
        root = etree.fromstring(source.encode(), etree.XMLParser(encoding="utf-8", huge_tree=True))
    except etree.XMLSyntaxError as error:
        problem = "it is an HTML page" if source[:14].lower() == "<!doctype html" else error.msg
        raise ParseError(f"{redact(url) or 'the text'} is not well-formed XML: {problem}") from None
    tree = turbohtml.parse_xml(etree.tostring(root, encoding="unicode"))
    # Without default namespaces, XPath finds an element by the name that it is written with.
    for element in tree.select("[xmlns]"):
        del element.attrs["xmlns"]
    document = Document(tree, url, encoding)
    document.xml = True
    document.base = document.resolve(document.root.attr("xml:base") or "") or url
    document.pair_with_lxml = lambda: dict(zip(tree.iter_elements(), root.iter(etree.Element), strict=True))
    return document


def mend_xml(text: str) -> str:
    """`text` with bare `&` escaped, HTML's entities as numbers, and control characters as spaces."""
    declared = set(_ENTITY_DECLARATION.findall(text))

    def mend(found: re.Match[str]) -> str:
        entity = found[1] or ""
        if found[0][0] == "<" or entity[:-1] in declared:
            return found[0]
        if entity.endswith(";") and entity in html5:
            return "".join(f"&#{ord(character)};" for character in unescape(found[0]))
        return "&amp;" + entity

    return _NOT_XML.sub(" ", _AMPERSAND.sub(mend, text) if "&" in text else text)


def _copy_from_lxml(root: _Element) -> Tree:
    """The same tree in turbohtml. It crosses as XML text, six times as fast, unless XML cannot say it."""
    root.getroottree().docinfo.clear()  # Under an XHTML doctype, libxml2 would write more than is there.
    text = etree.tostring(root, encoding="unicode", with_tail=False)
    with suppress(turbohtml.HTMLParseError):
        if "&#xFFFD;" not in text:  # It is written for a control character.
            # In an HTML document, the elements are matched and written as HTML.
            tree = turbohtml.parse("")
            cast(Element, tree.root).replace_with(cast(Element, turbohtml.parse_xml(text).root))
            return tree
    return _copy_by_element(root)


def _copy_by_element(root: _Element) -> Tree:
    """`from_lxml` drops comments, so each crosses over as an element, under a name that no parser gives."""
    if comments := [comment.text or "" for comment in root.iter(etree.Comment)]:
        root = deepcopy(root)
        for comment in list(root.iter(etree.Comment)):
            stand_in = root.makeelement(_STAND_IN)
            stand_in.tail = comment.tail
            cast(_Element, comment.getparent()).replace(comment, stand_in)
    copy = from_lxml(root).node
    for element, comment_text in zip(list(copy.iter_elements(_STAND_IN)), comments, strict=True):
        element.replace_with(Comment(comment_text))
    return cast(Tree, copy.parent)


def twins_of(document: Document) -> dict[Element, _Element]:
    """Each element's counterpart in an lxml tree, which is made once for the page."""
    if twins_of not in document.memo:
        document.memo[twins_of] = (
            document.pair_with_lxml() if document.pair_with_lxml else _copy_to_lxml(document.root)
        )
    return cast(dict[Element, _Element], document.memo[twins_of])


def _copy_to_lxml(root: Element) -> dict[Element, _Element]:
    """Build the same tree in `lxml.html`. What lxml cannot hold in a text becomes a space, in a name `_`."""
    twins: dict[Element, _Element] = {root: lxml.html.Element("html")}
    for element in root.iter_elements(include_self=True):
        twin, last = twins[element], None
        for name in element.attrs:
            twin.set(_NOT_NAME.sub("_", name), _NOT_XML.sub(" ", element.attr(name) or ""))
        for child in element:
            if isinstance(child, Element):
                last = twins[child] = etree.SubElement(twin, _NOT_NAME.sub("_", child.tag))
            elif isinstance(child, Comment) and not is_shelf(child):
                last = lxml.html.HtmlComment("")
                last.text = _NOT_XML.sub(" ", child.data)
                twin.append(last)
            elif isinstance(child, Text) and last is None:
                twin.text = (twin.text or "") + _NOT_XML.sub(" ", child.data)
            elif isinstance(child, Text) and last is not None:
                last.tail = (last.tail or "") + _NOT_XML.sub(" ", child.data)
    return twins
